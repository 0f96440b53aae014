//! Whether two objects are for the same cloud, as far as that is known without logging in.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::base::ObjectKey;
use crate::model::{ConditionStatus, Object, READY, Reason, Spec};

/// A namespace, a Secret in it, and an entry of that.
type Credential = (String, String, String);

/// What is known of each credential that an object names.
#[derive(Default)]
pub(super) struct KnownClouds(HashMap<Credential, Known>);

#[derive(Default)]
struct Known {
    objects: usize,
    /// `status.cloud` and `status.scope` of the last object that became ready with it.
    place: Option<(String, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    SameScope,
    /// The same cloud, and perhaps another project, in which some names may repeat.
    SameCloud,
    Unknown,
    OtherCloud,
}

impl KnownClouds {
    pub fn add<S: Spec>(&mut self, object: &Object<S>) {
        let Some(credential) =
            object.spec.as_ref().ok().and_then(|it| credential(&object.key(), it))
        else {
            return;
        };
        let (known, status) = (self.0.entry(credential).or_default(), &object.status);
        known.objects += 1;
        let is_ready = status.observed_generation == object.metadata.generation
            && status.condition(READY).is_some_and(|it| it.status == ConditionStatus::True);
        if is_ready {
            known.place =
                status.record.cloud.clone().map(|cloud| (cloud, status.record.scope.clone()));
        } else if status.reason() == Some(Reason::CloudChanged) {
            known.place = None;
        }
    }

    pub fn remove(&mut self, key: &ObjectKey, spec: &impl Spec) {
        if let Some(Entry::Occupied(mut known)) = credential(key, spec).map(|it| self.0.entry(it)) {
            known.get_mut().objects -= 1;
            if known.get().objects == 0 {
                known.remove();
            }
        }
    }

    pub fn relation<S: Spec>(&self, a: (&ObjectKey, &S), b: (&ObjectKey, &S)) -> Relation {
        let (a, b) = (credential(a.0, a.1), credential(b.0, b.1));
        let place =
            |credential: &Option<Credential>| self.0.get(credential.as_ref()?)?.place.as_ref();
        match (place(&a), place(&b)) {
            _ if a == b => Relation::SameScope,
            (Some(a), Some(b)) if a == b => Relation::SameScope,
            (Some(a), Some(b)) if a.0 == b.0 => Relation::SameCloud,
            (Some(_), Some(_)) => Relation::OtherCloud,
            _ => Relation::Unknown,
        }
    }
}

fn credential(key: &ObjectKey, spec: &impl Spec) -> Option<Credential> {
    let reference = &spec.common()?.cloud_credentials_ref;
    Some((key.namespace.clone(), reference.secret_name.clone(), reference.cloud_name.clone()))
}
