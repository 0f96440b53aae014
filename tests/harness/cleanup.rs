//! Remembers which kinds a test uses, and removes their objects and resources when it ends.

use crate::{Fixture, Objects, World, text};

impl World {
    pub fn of(&self, kind: &'static dyn Fixture) -> Objects<'_> {
        let cleanup = Box::new(move |world: &World| Objects { world, kind }.purge());
        self.cleanups.lock().entry(kind.info().kind).or_insert(cleanup);
        Objects { world: self, kind }
    }
}

impl Objects<'_> {
    /// Removes every object and resource, without the reconciler.
    pub fn purge(&self) {
        for object in self.all() {
            self.force_delete(text(&object, "/metadata/name"));
        }
        for resource in self.resources() {
            self.remove(&Self::id_of(&resource));
        }
        for path in self.kind.leftovers(self.world) {
            self.kind.service().delete(&path);
        }
    }
}
