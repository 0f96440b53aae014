//! What the storm does to hosts, and what it then expects of their machines.

use fastrand::Rng;
use serde_json::json;

use crate::base::until;
use crate::fixtures::repeated;
use crate::lab::Feature;
use crate::machines::{DELL, Machine};
use crate::world::World;

/// A machine, with the serial numbers that it has been asked to have.
struct Host<'a> {
    machine: Machine<'a>,
    state: &'static str,
    boots_before: u64,
    edits: u64,
}

pub struct Hosts<'a>(Vec<Host<'a>>);

impl<'a> Hosts<'a> {
    pub fn new(world: &'a World) -> Self {
        // The names must differ from those of other kinds' resources.
        let machines = [
            (Machine::manageable(world, 901, DELL), "manageable"),
            (Machine::available(world, 902), "available"),
            match Feature::Servicing.is_offered() {
                true => (Machine::active(world, 903), "active"),
                false => (Machine::manageable(world, 903, DELL), "manageable"),
            },
        ];
        Self(Vec::from(machines.map(|(machine, state)| {
            machine.ask_for(json!({"SerialNumber": "S0"}));
            Host { boots_before: boots(&machine), machine, state, edits: 0 }
        })))
    }

    /// Asks for a new value, or pauses and resumes a host or its settings.
    pub fn operate(&mut self, random: &mut Rng) {
        let Host { machine, edits, .. } = random.choice(&mut self.0).unwrap();
        let objects = if random.bool() { machine.hosts() } else { machine.settings() };
        match random.u8(..4) {
            0 => ["true", "false"]
                .iter()
                .for_each(|it| objects.annotate(&machine.name, "paused", it)),
            _ => {
                *edits += 1;
                machine.set_settings(json!({"SerialNumber": format!("S{edits}")}));
            }
        }
    }

    /// Waits until each machine has its last value and is back in its state. Asserts that none has
    /// booted more often than its changes need, and gives the number of boots.
    pub fn check_final_state(&self) -> u64 {
        let check = |Host { machine, state, boots_before, edits }: &Host| {
            let look = || (machine.bios()["SerialNumber"].take(), machine.status());
            until("the last value", look, |(value, status)| {
                *value == format!("S{edits}")
                    && status["syncStatus"] == "Synced"
                    && status["apply"].is_null()
            });
            assert_eq!(machine.node()["provision_state"], *state);
            // Each value is new, so a request that is carried out twice repeats one.
            let runs = machine.runs();
            let sent = repeated(runs.iter().cloned());
            assert_eq!(sent, [""; 0], "{} was sent a value twice", machine.name);
            let boots = boots(machine) - boots_before;
            // An older Ironic boots the agent before the change, after it, and then the instance.
            let each = if Feature::BiosWithoutRamdisk.is_offered() { 1 } else { 3 };
            assert!(
                boots <= each * runs.len() as u64 && runs.len() as u64 <= edits + 1,
                "{boots} boots: {runs:?}"
            );
            boots
        };
        self.0.iter().map(check).sum()
    }
}

fn boots(machine: &Machine) -> u64 {
    machine.record()["boots"].as_u64().unwrap()
}
