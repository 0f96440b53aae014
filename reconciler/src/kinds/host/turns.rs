//! The limit on how many hosts have their BIOS changed at once.

use std::collections::HashSet;

use openstack_sync_common::kinds::host::{Apply, HostSpec};
use openstack_sync_common::model::Reason;
use parking_lot::Mutex;
use serde::Deserialize;

use super::phases::{is_applying, is_under_way};
use crate::engine::Pass;

/// The hosts, by UID, that have been given a turn, whether or not their status says so yet.
#[derive(Default)]
pub struct Turns(Mutex<HashSet<String>>);

impl Turns {
    /// Gives the pass's host a turn, or says why there is none.
    pub fn take(&self, pass: &Pass<'_, HostSpec>) -> Result<(), String> {
        let (mut turns, own) = (self.0.lock(), pass.entry.object.uid());
        let store = pass.controller.store.lock();
        let others = store.all().map(|(_, entry)| &entry.object).filter(|host| host.uid() != own);
        let busy: Vec<_> =
            others.filter(|host| turns.contains(host.uid()) || is_applying(host)).collect();
        if busy.len() < pass.controller.engine.settings.kinds.max_firmware_applies {
            turns.insert(own.to_owned());
            return Ok(());
        }
        // Naming the healthy ones too would rewrite every waiting status at every turn.
        let stuck = busy.iter().filter(|host| is_applying(host)).filter_map(|host| {
            let reason = host.status.reason().filter(|it| *it != Reason::FirmwareApplying)?;
            Some(format!("; {} holds a turn and is {reason}", host.key()))
        });
        Err(format!("other hosts are being changed first{}", stuck.collect::<String>()))
    }

    /// At the end of a pass: a turn lasts while an apply is stored, or is about to be.
    pub fn keep_or_return(&self, pass: &Pass<'_, HostSpec>) {
        let host = &pass.entry.object;
        let next = pass.details.get("apply").and_then(|it| Apply::deserialize(it).ok());
        if is_applying(host) || next.as_ref().is_some_and(is_under_way) {
            self.0.lock().insert(host.uid().to_owned());
        } else if self.0.lock().remove(host.uid()) {
            pass.controller.siblings.send_replace(());
        }
    }
}
