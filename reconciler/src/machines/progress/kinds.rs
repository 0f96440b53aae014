//! Where the reconcilers of profiles and of runs differ. Pure.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::RolloutState::{Blocked, Done, Failed, Pending, Running};
use openstack_sync_common::kinds::host::{RetrySeen, RolloutKind};
use openstack_sync_common::kinds::profile::{ProfileHosts, ProfileSpec, ProfileStatus};
use openstack_sync_common::kinds::run::{RunHosts, RunSpec, RunStatus, Started};
use openstack_sync_common::model::{Object, Spec};

use super::summary::Summary;
use crate::machines::rollout::Rollout;

pub trait RolloutSpec: Spec {
    const ROLLOUT_KIND: RolloutKind;

    /// `starts_with` has the hosts of a run that is to start now.
    fn update(
        status: &mut Self::Status,
        object: &Object<Self>,
        rollout: &Rollout,
        summary: &Summary,
        starts_with: Option<Vec<String>>,
    );
}

impl RolloutSpec for ProfileSpec {
    const ROLLOUT_KIND: RolloutKind = RolloutKind::IronicHostProfile;

    fn update(
        status: &mut ProfileStatus,
        object: &Object<Self>,
        _: &Rollout,
        summary: &Summary,
        _: Option<Vec<String>>,
    ) {
        let [up_to_date, updating, pending, blocked, failed] =
            [Done, Running, Pending, Blocked, Failed].map(|it| summary.count(it));
        status.hosts = Some(ProfileHosts {
            matched: summary.matched(),
            up_to_date,
            updating,
            pending,
            blocked,
            failed,
        });
        status.attention.clone_from(&summary.attention);
        RetrySeen::update(&mut status.retry, object, Timestamp::now());
    }
}

impl RolloutSpec for RunSpec {
    const ROLLOUT_KIND: RolloutKind = RolloutKind::IronicHostRun;

    fn update(
        status: &mut RunStatus,
        object: &Object<Self>,
        rollout: &Rollout,
        summary: &Summary,
        starts_with: Option<Vec<String>>,
    ) {
        let [succeeded, running, pending, blocked, failed] =
            [Done, Running, Pending, Blocked, Failed].map(|it| summary.count(it));
        status.hosts = Some(RunHosts {
            matched: summary.matched(),
            succeeded,
            running,
            pending,
            blocked,
            failed,
        });
        status.attention.clone_from(&summary.attention);
        let Some(run) = rollout.run() else { return };
        let last_retry = status.retry.clone();
        RetrySeen::update(&mut status.retry, object, Timestamp::now());
        let steps = run.steps.clone();
        status.started = match run.started.clone() {
            Some(started) if status.retry != last_retry && run.runbook.is_some() => {
                Some(Started { steps, ..started })
            }
            Some(started) => Some(started),
            None => starts_with.map(|hosts| Started { run: run.id.clone(), hosts, steps }),
        };
    }
}
