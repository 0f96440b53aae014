//! What a test does in place of its own steps, on a release that lacks what it needs.

use serde_json::json;

use crate::fixtures::{HOSTS, RESOURCES, Rules, Runbooks};
use crate::lab::IRONIC_VERSION;
use crate::machines::Machine;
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
    /// is `Unsupported`, names the version, and causes no write or no move.
    pub fn lacks(&self, feature: Feature) -> bool {
        if feature.is_offered() {
            return false;
        }
        let world = self.neighbour();
        let (objects, needed) = match feature {
            Feature::Servicing => return world.assert_active_node_is_left_alone(),
            Feature::InspectionRules => (world.of(&Rules), feature),
            _ if !Feature::Runbooks.is_offered() => (world.of(&Runbooks), Feature::Runbooks),
            Feature::RunbookTraits => (world.of(&Runbooks), feature),
            _ => unreachable!("no spec needs it"),
        };
        let _reconciler = objects.reconciler(&[]);
        let has_traits = objects.kind.collection() == "runbooks";
        objects.create(
            "a",
            &objects
                .spec_with(1, if has_traits { json!({"traits": ["CUSTOM_A"]}) } else { json!({}) }),
        );
        let versions =
            format!("API 1.{}, and this one offers 1.{}", needed as u32, *IRONIC_VERSION);
        objects.wait_for_message("a", "Unsupported", &versions);
        objects.delete("a");
        objects.gone("a");
        assert_eq!(world.ironic.take_writes(), [""; 0]);
        true
    }

    fn assert_active_node_is_left_alone(&self) -> bool {
        let (machine, _reconciler) = (Machine::active(self, 1), self.of(HOSTS).reconciler(&[]));
        machine.ask_for(json!({"BootMode": "Bios"}));
        machine.wait_for_message("Unsupported", &format!("API 1.{}", Feature::Servicing as u32));
        assert_eq!(machine.requested_targets(), [""; 0]);
        true
    }
}
