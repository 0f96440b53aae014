//! Releasing a node: ending the operation on it, and removing our entries from its `extra`.

use openstack_sync_common::kinds::host::{HostSpec, Phase, Request};
use openstack_sync_common::model::{Object, Reason, Spec};

use super::apply::{Applier, ApplyState};
use super::task::{Facts, HostTask};
use crate::machines::agenda::Agenda;
use crate::machines::agenda::note_end;
use crate::machines::fleet::stored_operation;
use crate::machines::gate::check_policy;
use crate::machines::node::Node;
use crate::machines::operation::{OPERATION_KEY, Operation};
use crate::machines::rollout::Attempts;
use crate::resources::prune::guards::{Guards, may_skip_unmark, reason_to_keep};
use crate::resources::release::{FoundResource, Locked, find_resource, lock_and_reread, teardown};
use crate::resources::{Cloud, Manager, Resource, extra};
use crate::runtime::{Abort, Pass, Problem, Progress, PruneResult, Wait};

/// A pass over a host that is being deleted.
pub async fn run(
    applier: &Applier,
    pass: &mut Pass<'_, HostSpec>,
    state: &mut ApplyState,
) -> Result<Progress<PruneResult>, Abort> {
    let kept = |why| Ok(Progress::Done(PruneResult::Kept(why)));
    if let Some(why) = teardown(pass).await? {
        return kept(why);
    }
    if let Some(wait) = Wait::if_paused(&pass.object.annotations) {
        return Ok(Progress::Waiting(wait));
    }
    if pass.object.common().is_none() {
        return kept("the spec names no credentials that can be read".into());
    }
    let result = release_own_node(applier, pass, state).await;
    // An operation outlasts an outage, but not the loss of its credential.
    let may_give_up = |Problem { reason, .. }: &Problem| {
        !is_under_way(&pass.object)
            || matches!(reason, Reason::CredentialsError | Reason::Forbidden | Reason::CloudChanged)
    };
    match result {
        Err(Abort::Problem(problem))
            if may_give_up(&problem)
                && may_skip_unmark(&problem, pass.failures, pass.writes.still_expected()) =>
        {
            kept(format!("its marker could not be removed: {}", problem.message))
        }
        Ok(Progress::Done(result)) => Ok(pass.finish_deletion(result)),
        result => result,
    }
}

pub fn is_under_way(host: &Object<HostSpec>) -> bool {
    stored_operation(host).is_some_and(|it| it.is_under_way())
}

async fn release_own_node(
    applier: &Applier,
    pass: &mut Pass<'_, HostSpec>,
    state: &mut ApplyState,
) -> Result<Progress<PruneResult>, Abort> {
    let hosts = &applier.shared.hosts;
    let cloud = &hosts.connect(pass).await?;
    let found = find_resource(hosts, pass, cloud).await?;
    unmark_other_nodes(hosts, pass, cloud).await?;
    let mut node = match found {
        FoundResource::Own(node, _) => node,
        FoundResource::NotOwn(why) => return Ok(Progress::Done(PruneResult::Kept(why))),
        FoundResource::Nothing => return Ok(Progress::Done(PruneResult::NoResource)),
    };
    let mut operation = stored_operation(&pass.object).filter(|it| it.node == node.uuid);
    // A recovery that has not begun is given up, and the failure stands.
    if let Some(it) = &mut operation
        && it.phase == Phase::Recovering
        && it.request != Some(Request::Sent)
    {
        it.phase = Phase::Failed;
    }
    if let Some(operation) = operation.as_ref().filter(|it| it.is_under_way()) {
        let shared = &*applier.shared;
        let facts = Facts {
            host: pass.object.clone(),
            settings: shared.settings.get(&pass.object.key()).map(|entry| entry.object),
            rollouts: shared.catalog.of_host(&pass.object)?,
            operation: Some(operation.clone()),
            retried_at: None,
            bios: None,
            components: Vec::new(),
        };
        // No further work is sent. A step that runs ends, and the node goes back.
        let agenda = Agenda::new(facts.sources(&node, cloud));
        // With the policy lowered nothing more would be sent, so a step that hangs is not waited for.
        if node.is_moving()
            && check_policy(agenda.works[0].consent.policy, &operation.from).is_err()
        {
            let why = format!(
                "it is left {}, in which Ironic does not let its markers be removed",
                node.provision_state
            );
            return Ok(Progress::Done(PruneResult::Kept(why)));
        }
        pass.stop_if_dry_run(|| "end the change of the BIOS, and release the node".into())?;
        let task = &mut HostTask { shared, facts, agenda, chosen: 0 };
        if let Progress::Waiting(mut wait) =
            applier.advance(pass, state, task, &mut node, cloud).await?
        {
            wait.message += "; it is let go once the change has ended";
            return Ok(Progress::Waiting(wait));
        }
    }

    let policy = pass.object.common().and_then(|common| common.deletion_policy);
    let why = reason_to_keep(policy, None).unwrap_or("it was adopted");
    let mut guards = Guards {
        noun: HostSpec::KIND.noun,
        title: node.title(),
        reason_to_keep: Some(why),
        successor: hosts.successor(&node, cloud),
        delay: hosts.prune.delay,
        waited: pass.deleting_since.map(|since| since.elapsed()).unwrap_or_default(),
        ..Guards::default()
    };
    if let Progress::Waiting(wait) = guards.decide()? {
        return Ok(Progress::Waiting(wait));
    }
    let locked = lock_and_reread(&*node, cloud).await?;
    pass.store.catch_up().await?;
    guards.successor = hosts.successor(&locked.resource, cloud);
    if let Progress::Waiting(wait) = guards.decide()? {
        return Ok(Progress::Waiting(wait));
    }
    let state = &locked.resource.provision_state;
    let why = match operation.as_ref().filter(|it| it.from != *state) {
        Some(it) => {
            format!("{why}; it was {} before a change of its BIOS, and is left {state}", it.from)
        }
        None => why.to_owned(),
    };
    let result = unmark(hosts, pass, &locked, operation.as_ref(), &why).await?;
    if let Some(error) = operation.filter(Operation::has_failed).and_then(|it| it.error) {
        pass.warn("FirmwareFailed", error);
    }
    Ok(Progress::Done(result))
}

/// Releases the nodes that an earlier host of this name marked.
pub async fn unmark_other_nodes(
    hosts: &Manager<HostSpec>,
    pass: &mut Pass<'_, HostSpec>,
    cloud: &Cloud,
) -> Result<(), Abort> {
    let cache = cloud.cache::<Node>().await?;
    let others: Vec<_> = {
        let lookup = hosts.lookup(pass, cloud);
        let index = cache.index();
        lookup.marked(&index).into_iter().filter(|it| !lookup.is_recorded(it)).cloned().collect()
    };
    for node in others {
        let locked = lock_and_reread(&*node, cloud).await?;
        pass.store.catch_up().await?;
        let result = unmark(hosts, pass, &locked, None, "it was adopted").await?;
        pass.report_prune(result);
        pass.store.wake_siblings();
    }
    Ok(())
}

async fn unmark(
    hosts: &Manager<HostSpec>,
    pass: &Pass<'_, HostSpec>,
    Locked { resource: node, cloud, .. }: &Locked<Node>,
    operation: Option<&Operation>,
    why: &str,
) -> Result<PruneResult, Abort> {
    let what = node.title();
    pass.stop_if_dry_run(|| format!("unmark and keep node {what}"))?;
    let old = node.extra.get();
    let mut new = extra::without_markers(&old, &[]);
    // A host that is about to take the node must know what has been tried on it, and any later one
    // what has failed.
    if let Ok(Some(recorded)) = Operation::from_extra(node) {
        if let Some(failed) = operation.filter(|it| it.has_failed()) {
            new.insert(
                OPERATION_KEY.into(),
                failed.for_extra().to_json(&pass.runtime.config.instance),
            );
        } else if !(recorded.has_failed()
            || node.has_failed()
            || hosts.successor(node, cloud).is_some())
        {
            new.remove(OPERATION_KEY);
        }
    }
    if let Some(operation) = operation.filter(|it| it.rollout.is_some()) {
        let mut attempts = Attempts::read(&node.extra);
        note_end(operation, &mut attempts);
        attempts.write(&mut new);
    }
    cloud.update(&**node, extra::patch(&old, &new).into()).await?;
    Ok(PruneResult::Kept(format!("{why}; {what} has lost its markers")))
}
