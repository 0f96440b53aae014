//! Taking the next action of a deployment, and keeping the status in step.

use std::time::Instant;

use openstack_sync_common::kinds::instance::{Deployment, Phase};
use openstack_sync_common::model::{Holder, Reason};
use openstack_sync_openstack::{Error, Id};

use super::allocation::Allocation;
use super::deploy::{self, Stop};
use super::job::{AT_ONCE, Counted, Job, waiting};
use super::next::{self, Action, Deletion};
use super::observe::{self, Held, Seen, decide};
use super::{messages, release, running, status};
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::{polling, sender};
use crate::resources::Resource;
use crate::runtime::{Abort, Conflict, Problem, Progress, PruneResult, Ready, Retry};

/// It is done when the server runs, or when nothing is left of a deleted object's deployment.
pub async fn run(job: &mut Job<'_, '_>, stored: Deployment) -> Result<Progress<Ready>, Abort> {
    job.pass.status.deployment = Some(stored.clone());
    if matches!(stored.phase, Phase::Active | Phase::Lost) && job.deletion == Deletion::None {
        // One listing in each resync serves all servers that are at rest.
        job.cloud.cache::<Node>().await?;
        let since = job.pass.read_since().max(job.cloud.listed_since);
        let seen = observe::read(job, &stored, since).await?;
        let action = decide(job, &stored, &seen);
        if matches!(action, Action::Running | Action::Edited | Action::Lost) {
            return act(job, stored, action, seen).await;
        }
    }
    // No other object takes the allocation over meanwhile, and no host moves the node.
    let ids = Id::parse(&stored.allocation).zip(Id::parse(&stored.node));
    let _locks = match &ids {
        Some((allocation, node)) => Some((
            job.cloud.lock_id::<Allocation>(allocation).await,
            job.cloud.lock_id::<Node>(node).await,
        )),
        None => None,
    };
    let seen = observe::read(job, &stored, Instant::now()).await?;
    if let Some(Held { allocation, .. }) = seen
        .held
        .as_ref()
        .filter(|_| stored.phase != Phase::Active || job.deletion != Deletion::None)
    {
        let (own, mark) = (Holder::from(&job.pass.object.key()), allocation.mark());
        if mark
            .marker()
            .is_some_and(|it| it.holder != own || it.instance != job.pass.runtime.config.instance)
        {
            job.pass.status.deployment = None;
            return Ok(waiting(
                Reason::Deploying,
                "another object has taken the allocation over",
                AT_ONCE,
            ));
        }
    }
    let action = decide(job, &stored, &seen);
    act(job, stored, action, seen).await
}

async fn act(
    job: &mut Job<'_, '_>,
    stored: Deployment,
    action: Action,
    Seen { held, error, .. }: Seen,
) -> Result<Progress<Ready>, Abort> {
    let (spec, node) = (job.spec, held.as_ref().map(|it| &*it.node));
    status::describe(&mut job.pass.status, node);
    if !matches!(action, Action::Wait | Action::Blocked(_)) {
        job.pass.writes.forget_state_change();
    }
    let at_rest =
        |reason, message: String| Err(Problem::new(reason, message).retry(Retry::AtResync).into());
    let retry = match (action, node) {
        (Action::Running, Some(node)) => {
            return Ok(Progress::Done(running::run(job, &stored, node).await?));
        }
        (Action::Failed, _) => {
            job.pass.writes.forget_if_last_look();
            if node.is_none() {
                job.forget_allocation(Some(stored.clone()));
            }
            return at_rest(Reason::DeployFailed, messages::failed(spec, &stored, node));
        }
        (Action::Lost, _) => return at_rest(Reason::InstanceLost, messages::lost(spec, &stored)),
        (Action::NodeFailed, Some(node)) => {
            return at_rest(Reason::NodeFailed, messages::node_failed(&stored, node, &error));
        }
        (Action::Edited, _) => {
            let title = held.map(|it| it.allocation.title()).unwrap_or_default();
            return Err(Problem::conflict(Conflict::Immutable, messages::edited(&title))
                .retry(Retry::AtResync)
                .into());
        }
        (Action::Blocked(obstacle), _) => return blocked(job, &stored, &obstacle),
        (Action::Store(new), _) => {
            store(job, &stored, new, node).await?;
            AT_ONCE
        }
        (Action::Deploy, Some(node)) => send_deploy(job, stored, node).await?,
        (Action::Undeploy, Some(node)) => {
            if job.deletion == Deletion::Allowed {
                release::forget_server(job, node).await?;
            }
            sender::undeploy(node, &job.cloud).await?;
            job.shared.count(Counted::Undeployed);
            note_sent(job, stored, format!("asked Ironic to undeploy node {}", node.title()))
        }
        (Action::Release, _) => {
            match release::run(job, &stored, held.as_ref().map(|it| &*it.allocation)).await? {
                true => return Ok(finish_release(job, &stored)),
                false => Retry::After(2 * polling::LONGEST),
            }
        }
        _ => poll(job),
    };
    let deployment = job.pass.status.deployment.as_ref().ok_or(Abort::Stale)?;
    Ok(match &deployment.error {
        _ if job.deletion != Deletion::None => {
            waiting(Reason::Deleting, messages::progress(deployment, node), retry)
        }
        _ if deployment.phase == Phase::Lost => {
            waiting(Reason::InstanceLost, messages::lost(spec, deployment), retry)
        }
        Some(_) => waiting(Reason::DeployFailed, messages::failure(deployment), retry),
        None => waiting(Reason::Deploying, messages::progress(deployment, node), retry),
    })
}

async fn store(
    job: &mut Job<'_, '_>,
    old: &Deployment,
    mut new: Deployment,
    node: Option<&Node>,
) -> Result<(), Error> {
    match (old.phase, new.phase, node) {
        (Phase::Deploying, Phase::Failed, _) => job.shared.count(Counted::Failed),
        (Phase::Deploying, Phase::Active, Some(node)) if old.sent => {
            job.shared.count(Counted::Finished);
            job.pass.report_change("Deployed", format!("the server runs on node {}", node.title()));
        }
        // Someone else has ended it, so it is no deletion of ours.
        (
            Phase::Deploying | Phase::Active | Phase::Failed | Phase::Lost,
            Phase::Releasing,
            None,
        ) => job.forget_allocation(None),
        (Phase::Active, Phase::Undeploying, Some(node)) => {
            release::note_ports(job, &mut new, node).await?
        }
        _ => {}
    }
    job.pass.status.deployment = Some(new);
    Ok(())
}

async fn send_deploy(
    job: &mut Job<'_, '_>,
    mut deployment: Deployment,
    node: &Node,
) -> Result<Retry, Abort> {
    let (image, _) = job.spec.to_deploy().ok_or(Abort::Stale)?;
    let result = deploy::run(job, &mut deployment, image, node).await;
    job.pass.status.deployment = Some(deployment.clone());
    let why = match result {
        Ok(()) => {
            job.shared.count(Counted::Started);
            return Ok(note_sent(
                job,
                deployment,
                format!("asked Ironic to deploy node {}", node.title()),
            ));
        }
        Err(Stop::Other(abort)) => return Err(abort),
        Err(Stop::Refused(why)) => why,
    };
    // A person who has just taken the node, or a request of ours that arrived late, is no failure.
    let now = job.read::<Node>(&deployment.node, Instant::now()).await?;
    let is_as_before = now.is_some_and(|it| {
        !it.maintenance
            && it.provision_state == "available"
            && it.instance_uuid == node.instance_uuid
    });
    if !is_as_before || job.pass.writes.still_expected().is_some() {
        return Ok(Retry::Backoff);
    }
    let failed = next::failed(&deployment, &why, job.retry());
    store(job, &deployment, failed, Some(node)).await?;
    Ok(AT_ONCE)
}

fn note_sent(job: &mut Job<'_, '_>, deployment: Deployment, note: String) -> Retry {
    job.pass.status.deployment = Some(Deployment { sent: true, ..deployment });
    job.pass.report_change("NodeStateRequested", note);
    job.memory.sent_at = Some(Instant::now());
    poll(job)
}

fn poll(job: &Job<'_, '_>) -> Retry {
    polling::next(job.memory.sent_at, job.pass.runtime.config.resync)
}

fn blocked(
    job: &Job<'_, '_>,
    stored: &Deployment,
    obstacle: &Obstacle,
) -> Result<Progress<Ready>, Abort> {
    let is_deleting = job.deletion != Deletion::None;
    let message = messages::blocked(stored, obstacle, is_deleting);
    let (reason, retry) = match obstacle {
        Obstacle::NoSlot { .. } => (Reason::InUse, Retry::WhenSiblingChanges),
        Obstacle::Locked | Obstacle::Busy(_) if is_deleting => (Reason::Deleting, Retry::Backoff),
        Obstacle::Locked | Obstacle::Busy(_) => (Reason::Deploying, Retry::Backoff),
        _ => (Reason::InUse, Retry::Backoff),
    };
    Ok(match stored.error.as_ref().filter(|_| !is_deleting) {
        Some(_) => waiting(
            Reason::DeployFailed,
            format!("{}; {message}", messages::failure(stored)),
            retry,
        ),
        None => waiting(reason, message, retry),
    })
}

/// A deleted object keeps its `status.id`, so that its deletion counts towards `--prune-limit`.
fn finish_release(job: &mut Job<'_, '_>, stored: &Deployment) -> Progress<Ready> {
    job.pass.store.wake_siblings();
    let left = next::released(stored, job.deletion);
    if job.deletion != Deletion::None {
        job.pass.status.deployment = None;
        status::describe(&mut job.pass.status, None);
        if job.pass.record.has_id(&stored.allocation) && job.pass.record.origin.is_some() {
            job.pass.report_prune(PruneResult::Deleted(format!(
                "{:?} ({})",
                job.spec.hostname, stored.allocation
            )));
        }
        return Progress::Done(Ready::default());
    }
    let (reason, message) = match &left {
        Some(failed) => (Reason::DeployFailed, messages::failed(job.spec, failed, None)),
        None => (Reason::Deploying, "looking for a node".into()),
    };
    job.forget_allocation(left);
    waiting(reason, message, AT_ONCE)
}
