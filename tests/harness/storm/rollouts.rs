//! What the storm does with profiles and runs, and what it then expects of their machines.

use fastrand::Rng;
use serde_json::json;

use crate::base::until;
use crate::fixtures::{PROFILES, RUNS, repeated};
use crate::machines::{DELL, Machine};
use crate::rollouts::for_fleet;
use crate::world::World;

/// More would only make the storm wait longer at its end.
const MAX_RUNS: u64 = 12;

pub struct Rollouts<'a> {
    world: &'a World,
    machines: [Machine<'a>; 2],
    edits: u64,
    runs: u64,
}

impl<'a> Rollouts<'a> {
    pub fn new(world: &'a World) -> Self {
        let machines = [Machine::manageable(world, 911, DELL), Machine::available(world, 912)];
        for machine in &machines {
            machine.set(json!({"inspect_interface": "redfish"}));
            machine.join();
        }
        world.of(PROFILES).create("storm", &for_fleet(json!({"settings": {"SerialNumber": "P0"}})));
        let mut rollouts = Self { world, machines, edits: 0, runs: 0 };
        rollouts.add_run();
        rollouts
    }

    fn add_run(&mut self) {
        self.runs += 1;
        let spec = json!({"inspect": true, "startBefore": format!("{}-01-01T00:00:00Z", 2100 + self.runs)});
        self.world.of(RUNS).create(&format!("storm-{}", self.runs), &for_fleet(spec));
    }

    /// Asks for a new value or another run, or pauses and resumes one of the two.
    pub fn operate(&mut self, random: &mut Rng) {
        let (profiles, runs) = (self.world.of(PROFILES), self.world.of(RUNS));
        match random.u8(..6) {
            0 => ["true", "false"].iter().for_each(|it| profiles.annotate("storm", "paused", it)),
            1 => ["true", "false"]
                .iter()
                .for_each(|it| runs.annotate(&format!("storm-{}", self.runs), "paused", it)),
            2 if self.runs < MAX_RUNS => self.add_run(),
            _ => {
                self.edits += 1;
                profiles.edit(
                    "storm",
                    json!({"settings": {"SerialNumber": format!("P{}", self.edits)}}),
                );
            }
        }
    }

    /// Waits until all have ended. Asserts that each run happened once on each machine, and that no value
    /// was sent twice.
    pub fn check_final_state(&self) {
        for run in 1..=self.runs {
            self.world.of(RUNS).wait_for_hosts(
                &format!("storm-{run}"),
                "Reconciled",
                json!({"succeeded": 2}),
            );
        }
        self.world.of(PROFILES).wait_for_hosts("storm", "Reconciled", json!({"upToDate": 2}));
        for (machine, state) in self.machines.iter().zip(["manageable", "available"]) {
            until("the host to rest", || machine.status(), |it| it["syncStatus"] == "Synced");
            assert_eq!(machine.bios()["SerialNumber"], format!("P{}", self.edits));
            assert_eq!(machine.node()["provision_state"], state);
            assert_eq!(
                repeated(machine.runs()),
                [""; 0],
                "{} was sent a value twice",
                machine.name
            );
            let inspections = self.world.ironic.count(|call| {
                call.path.contains(&machine.uuid)
                    && call.body["target"] == "inspect"
                    && call.has_succeeded()
            });
            assert_eq!(inspections as u64, self.runs, "inspections of {}", machine.name);
        }
    }
}
