//! The one function that decides which hosts of a profile or a run start next. Pure.

use jiff::Timestamp;
use openstack_sync_common::kinds::host::RolloutState;
use openstack_sync_common::kinds::rollout::Limits;
use openstack_sync_common::model::PREFIX;

use crate::runtime::timestamp;

/// One host of a rollout.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub state: RolloutState,
    /// Whether an operation is under way on it, for this rollout or for anything else.
    pub is_busy: bool,
    /// Whether it has failed, and is to be tried again.
    pub is_retried: bool,
    /// `None` while its node's state is not known.
    pub is_active: Option<bool>,
    /// Its value of the label `topologyKey`.
    pub topology: Option<&'a str>,
    pub succeeded_at: Option<Timestamp>,
}

pub struct Situation<'a> {
    pub limits: &'a Limits,
    pub members: &'a [Member<'a>],
    /// The failures that nodes record and no member shows.
    pub failed_elsewhere: usize,
    /// The same for the times of successes.
    pub succeeded_elsewhere: &'a [Timestamp],
    /// What the profile or the run itself has against any start.
    pub stop: Option<Hold>,
    /// `--max-firmware-applies`, and how many of its slots are free.
    pub ceiling: usize,
    pub free_slots: usize,
    pub now: Timestamp,
}

pub struct Turns {
    /// The place in `members` of each pending host, in the order in which they go, and whether it may
    /// start now.
    pub pending: Vec<(usize, Result<(), Hold>)>,
    /// What keeps every host from starting.
    pub stop: Option<Hold>,
    /// When time alone changes the answer.
    pub changes_at: Option<Timestamp>,
}

/// Why a host does not start yet. A text names no other host, so that it seldom changes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Hold {
    #[error("the rollout's spec has a fault; see its status")]
    Invalid,
    #[error("the rollout is paused")]
    Paused,
    #[error("the run's startBefore has passed")]
    Expired,
    #[error("{0}")]
    RunbookNotReady(String),
    #[error(
        "the runbook has been edited since the run started; undo the edit, or give the run a new value of the annotation {PREFIX}retry"
    )]
    RunbookEdited,
    #[error("the rollout is halted, since more hosts have failed than its maxFailures ({0})")]
    Halted(usize),
    #[error("the rollout's window is closed until {}", timestamp(*.0))]
    Window(Timestamp),
    #[error(
        "the rollout is still at work on a node that has no host; it goes on once that has ended"
    )]
    BusyNode,
    #[error("the canaries go first")]
    Canaries,
    #[error("the canaries soak until {}", timestamp(*.0))]
    Soak(Timestamp),
    #[error("hosts with another value of the topologyKey go first")]
    Topology,
    #[error("maxUnavailable allows {0} at once")]
    MaxUnavailable(usize),
    #[error("--max-firmware-applies allows {0} at once, over all hosts")]
    MaxFirmwareApplies(usize),
    #[error("other work is under way on the host")]
    Busy,
    #[error("the run is about to start")]
    Starting,
    #[error("it is about to get its place in the order")]
    Queued,
}

impl Hold {
    /// Whether it also keeps the work from being sent to a host that has been taken out of service for it.
    pub fn stops_work_under_way(&self) -> bool {
        matches!(self, Self::Invalid | Self::RunbookEdited | Self::Halted(_))
    }
}

pub fn decide(situation: &Situation) -> Turns {
    let Situation { limits, members, now, .. } = situation;
    let mut queue: Vec<_> =
        (0..members.len()).filter(|n| members[*n].state == RolloutState::Pending).collect();
    let canaries = Canaries::of(situation);
    queue.sort_by_key(|n| {
        let member = &members[*n];
        // A host whose state is not known may be idle, so an active one is no canary before it.
        let risk = member.is_active.map_or(1, |is_active| 2 * u8::from(is_active));
        let canary_risk = matches!(canaries, Canaries::Needed(_)).then_some(risk);
        (!member.is_retried, canary_risk, member.topology, risk, member.name)
    });

    let closed_until = limits.window.as_ref().and_then(|it| it.closed_until(*now));
    let soaks_until = if let Canaries::SoakUntil(time) = canaries { Some(time) } else { None };
    let failed = members.iter().filter(|it| it.state == RolloutState::Failed).count();
    let is_halted = failed + situation.failed_elsewhere > limits.max_failures;
    let (hard, soft) =
        situation.stop.clone().into_iter().partition::<Vec<_>, _>(Hold::stops_work_under_way);
    let stop = (hard.into_iter().chain(is_halted.then_some(Hold::Halted(limits.max_failures))))
        .chain(soft)
        .chain(closed_until.map(Hold::Window))
        .next();
    let pending = match stop.clone().or(soaks_until.map(Hold::Soak)) {
        Some(hold) => queue.into_iter().map(|n| (n, Err(hold.clone()))).collect(),
        None => share_out(situation, queue, canaries),
    };
    Turns { pending, stop, changes_at: closed_until.into_iter().chain(soaks_until).min() }
}

#[derive(Clone, Copy)]
enum Canaries {
    /// How many more may start.
    Needed(usize),
    SoakUntil(Timestamp),
    Passed,
}

impl Canaries {
    /// A host that had the values already proves nothing, so only those that succeeded count.
    fn of(Situation { limits, members, succeeded_elsewhere, now, .. }: &Situation) -> Self {
        let Some(last) = limits.canaries.checked_sub(1) else { return Self::Passed };
        let mut times: Vec<_> = members.iter().filter_map(|it| it.succeeded_at).collect();
        times.extend(*succeeded_elsewhere);
        if times.len() < limits.canaries {
            let is_running =
                |it: &&Member| it.state == RolloutState::Running && it.succeeded_at.is_none();
            let begun = times.len() + members.iter().filter(is_running).count();
            return Self::Needed(limits.canaries.saturating_sub(begun));
        }
        match times.select_nth_unstable(last).1.checked_add(limits.soak) {
            Ok(until) if until > *now && !limits.soak.is_zero() => Self::SoakUntil(until),
            _ => Self::Passed,
        }
    }
}

/// Gives the free turns to the first in the queue.
fn share_out(
    situation: &Situation,
    queue: Vec<usize>,
    canaries: Canaries,
) -> Vec<(usize, Result<(), Hold>)> {
    let Situation { limits, members, ceiling, free_slots, .. } = *situation;
    let (max_unavailable, busy) =
        (limits.max_unavailable(members.len()), members.iter().filter(|it| it.is_busy));
    let first = queue.iter().map(|n| &members[*n]).next();
    let topology = busy.clone().next().or(first).and_then(|it| it.topology);
    // After an edit of labels, hosts of several values may be busy. Then none starts.
    let is_one_value = busy.clone().all(|it| it.topology == topology);
    let mut room = max_unavailable.saturating_sub(busy.count());
    let mut canaries = if let Canaries::Needed(count) = canaries { count } else { usize::MAX };
    let mut free_slots = free_slots;
    let take = |left: &mut usize, hold| left.checked_sub(1).map(|rest| *left = rest).ok_or(hold);
    let lower_limit = match ceiling < max_unavailable {
        true => Hold::MaxFirmwareApplies(ceiling),
        false => Hold::MaxUnavailable(max_unavailable),
    };
    let mut turn = |member: &Member| {
        if member.is_busy {
            return Err(Hold::Busy);
        }
        take(&mut canaries, Hold::Canaries)?;
        if member.topology != topology || !is_one_value {
            return Err(Hold::Topology);
        }
        take(&mut room, lower_limit.clone())?;
        take(&mut free_slots, Hold::MaxFirmwareApplies(ceiling))
    };
    queue.into_iter().map(|n| (n, turn(&members[n]))).collect()
}

#[cfg(test)]
mod tests {
    use openstack_sync_common::kinds::rollout::RolloutSpec;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    /// A host is written as its name, and then letters. Its name's first letter is its rack.
    fn member(text: &str) -> Member<'_> {
        let (name, letters) = text.split_once(':').unwrap_or((text, ""));
        let has = |letter| letters.contains(letter);
        let states = [
            ('s', RolloutState::Done),
            ('d', RolloutState::Done),
            ('r', RolloutState::Running),
            ('f', RolloutState::Failed),
            ('b', RolloutState::Blocked),
        ];
        Member {
            name,
            state: states.into_iter().find(|it| has(it.0)).map_or(RolloutState::Pending, |it| it.1),
            is_busy: has('r') || has('o'),
            is_retried: has('t'),
            is_active: (!has('?')).then(|| has('a')),
            topology: Some(&name[..1]),
            succeeded_at: has('s').then_some(Timestamp::UNIX_EPOCH),
        }
    }

    // s: has succeeded. d: had the values already. r: running. f: failed. b: blocked. o: other work is
    // under way. t: retried. a: active. ?: not known.
    #[test]
    fn each_pending_host_starts_or_is_told_the_limit_that_binds() {
        let (two, wide) = (json!({"maxUnavailable": 2}), json!({"maxUnavailable": 9}));
        for (spec, hosts, expected) in [
            (&two, "a1:a a2 a3", "a2 a3:Canaries a1:Canaries"),
            (&two, "a1:a a2:?", "a2 a1:Canaries"),
            (&two, "a1:d a2 a3", "a2 a3:Canaries"),
            (&two, "a1:r a2", "a2:Canaries"),
            (&two, "a1:b a2:a", "a2"),
            (&two, "a1 a2:at", "a2 a1:Canaries"),
            (&two, "a1:s a2 a3 a4", "a2 a3 a4:MaxUnavailable"),
            (&two, "a1:s a2:o a3 a4", "a2:Busy a3 a4:MaxUnavailable"),
            (&two, "a1:s a2:f a3", "a3:Halted"),
            (&two, "a1:s a2 b1", "a2 b1:Topology"),
            (&two, "a1:s a2 b1:r b2", "a2:Topology b2"),
            (&wide, "a1:so a2 b1:r b2", "a2:Topology b2:Topology"),
            (&wide, "a1:s a2 a3 a4 a5", "a2 a3 a4 a5:MaxFirmwareApplies"),
            (&json!({"maxFailures": 1}), "a1:f a2 a3", "a2 a3:Canaries"),
            (
                &json!({"canaries": 0, "maxUnavailable": "50%"}),
                "a1 a2 a3",
                "a1 a2:MaxUnavailable a3:MaxUnavailable",
            ),
            (
                &json!({"canaries": 2, "maxUnavailable": 2}),
                "a1 a2:a b1",
                "a1 b1:Topology a2:Canaries",
            ),
            (&json!({"soak": "61s"}), "a1:s a2", "a2:Soak"),
            (&json!({"soak": "60s"}), "a1:s a2", "a2"),
            (&json!({"window": {"schedule": "5 * * * *", "duration": "1m"}}), "a1", "a1:Window"),
        ] {
            let limits = &RolloutSpec::deserialize(spec).unwrap().limits(&mut Default::default());
            let members: &Vec<_> = &hosts.split(' ').map(member).collect();
            let now = Timestamp::from_second(60).unwrap();
            let situation = Situation {
                limits,
                members,
                failed_elsewhere: 0,
                succeeded_elsewhere: &[],
                stop: None,
                ceiling: 3,
                free_slots: 3,
                now,
            };
            let show = |(n, turn): (usize, Result<(), Hold>)| match turn {
                Ok(()) => members[n].name.to_owned(),
                Err(hold) => format!("{}:{}", members[n].name, <&str>::from(hold)),
            };
            let seen: Vec<_> = decide(&situation).pending.into_iter().map(show).collect();
            assert_eq!(seen.join(" "), expected, "{spec} {hosts}");
        }
    }
}
