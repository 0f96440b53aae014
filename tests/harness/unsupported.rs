//! What a test does in place of its own steps, on a release that lacks what it needs.

use serde_json::json;

use crate::fixtures::{RESOURCES, Runbooks};
use crate::lab::IRONIC_VERSION;
use crate::{Feature, Fixture, Objects, World};

impl World {
    /// `None` if Ironic has no such kind, once an object of it has been seen to be `Unsupported`.
    pub fn offered(&self, kind: &'static dyn Fixture) -> Option<Objects<'_>> {
        let is_offered = kind.needs().is_none_or(|feature| !self.lacks(feature));
        is_offered.then(|| self.of(kind))
    }

    /// Each kind of resource that is [`Self::offered`].
    pub fn offered_resources(&self) -> Vec<Objects<'_>> {
        RESOURCES.iter().filter_map(|kind| self.offered(*kind)).collect()
    }

    /// Whether Ironic is too old for a feature. If so, this asserts that a spec which needs the feature
    /// is `Unsupported`, names the version, and causes no write.
    pub fn lacks(&self, feature: Feature) -> bool {
        if feature.is_offered() {
            return false;
        }
        let world = self.neighbour();
        let (objects, needed) = match feature {
            _ if !Feature::Runbooks.is_offered() => (world.of(&Runbooks), Feature::Runbooks),
            Feature::RunbookTraits => (world.of(&Runbooks), feature),
            _ => unreachable!("no spec needs it"),
        };
        let _reconciler = objects.reconciler(&[]);
        objects.create("a", &objects.spec_with(1, json!({"traits": ["CUSTOM_A"]})));
        let versions =
            format!("API 1.{}, and this one offers 1.{}", needed as u32, *IRONIC_VERSION);
        objects.wait_for_message("a", "Unsupported", &versions);
        objects.delete("a");
        objects.gone("a");
        assert_eq!(world.ironic.take_writes(), [""; 0]);
        true
    }
}
