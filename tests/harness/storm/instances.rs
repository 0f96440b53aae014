//! What the storm does to instances, and what it then expects of their machines.

use fastrand::Rng;
use serde_json::json;

use crate::instances::Network;
use crate::machines::Machine;
use crate::{World, text, until};

/// One server runs throughout, while its object is renamed. Others come and go on a second machine.
pub struct Instances<'a> {
    world: &'a World,
    machines: [Machine<'a>; 2],
    network: Network,
    /// The number in the name of the lasting server's object.
    renamings: usize,
    /// How many others have been created, and whether the last still has its object.
    created: usize,
    is_last_live: bool,
}

impl<'a> Instances<'a> {
    pub fn new(world: &'a World) -> Self {
        let machines = [921, 922].map(|n| Machine::deployable(world, n));
        let it = Self {
            world,
            machines,
            network: Network::new(world),
            renamings: 0,
            created: 0,
            is_last_live: false,
        };
        it.create("lasting-0", "lasting", 0);
        it
    }

    fn create(&self, name: &str, host: &str, machine: usize) {
        let changes = json!({"node": {"candidates": [self.machines[machine].name]}});
        self.world.instances().create(name, &self.world.instance_spec(host, changes));
    }

    fn passing(&self) -> String {
        format!("passing-{}", self.created)
    }

    pub fn operate(&mut self, random: &mut Rng) {
        let (instances, lasting) = (self.world.instances(), format!("lasting-{}", self.renamings));
        let is_ready = |name: &str| {
            instances.get(name).is_some_and(|it| it["status"]["syncStatus"] == "Synced")
        };
        match random.u8(..4) {
            0 if is_ready(&lasting) => {
                self.renamings += 1;
                self.create(&format!("lasting-{}", self.renamings), "lasting", 0);
                instances.annotate(&lasting, "confirm-prune", "true");
                instances.delete(&lasting);
            }
            _ if !self.is_last_live => {
                (self.created, self.is_last_live) = (self.created + 1, true);
                self.create(&self.passing(), &self.passing(), 1);
            }
            // Some are deleted at any point of their deployment.
            n if n == 1 || is_ready(&self.passing()) => {
                self.is_last_live = false;
                instances.annotate(&self.passing(), "confirm-prune", "true");
                instances.delete(&self.passing());
            }
            _ => {}
        }
    }

    /// Waits until each live instance runs, and asserts that nothing else is left. Gives the number of deployments.
    pub fn check_final_state(&self) -> usize {
        let instances = self.world.instances();
        let mut live = vec![format!("lasting-{}", self.renamings)];
        live.extend(self.is_last_live.then(|| self.passing()));
        until("the deleted instances to go", || instances.all(), |all| all.len() == live.len());
        let mut ids: Vec<_> = live.iter().map(|name| instances.ready(name)).collect();
        instances.wait_for_last_looks();
        let mut allocations: Vec<_> =
            self.world.allocations().iter().map(|it| text(it, "/uuid").to_owned()).collect();
        [&mut ids, &mut allocations].into_iter().for_each(|it| it.sort());
        assert_eq!(
            (allocations, self.network.ports().len()),
            (ids, live.len()),
            "{:#?}",
            self.network.ports()
        );

        let [lasting, passing] = &self.machines;
        lasting.assert_untouched();
        assert!(passing.image_writes() <= self.created, "an instance was deployed twice");
        match self.is_last_live {
            true => assert!(
                text(&passing.record(), "/disk/image")
                    .ends_with(&format!("/{}.raw", self.passing()))
            ),
            false => passing.assert_given_back(),
        }
        1 + passing.image_writes()
    }
}
