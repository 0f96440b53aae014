//! What an enrolment keeps in its node's `extra`, and how it tells whether someone has moved the node.

use std::fmt::{self, Display};

use openstack_sync_common::base::json::Map;
use openstack_sync_common::kinds::host::{self, Cause};
use openstack_sync_common::kinds::node::{Enrolment, Level, Phase};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::machines::operation::Operation;

pub const ENROLMENT_KEY: &str = "_openstack_sync_enrollment";
/// Written by a host, while the node has an enrolment.
pub const HOST_MOVES_KEY: &str = "_openstack_sync_host_moves";

/// Where a node is. It differs after any move. MySQL keeps whole seconds, so the time alone would not do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position<'a> {
    state: &'a str,
    pub since: &'a str,
    pub inspected_at: &'a str,
}

impl<'a> Position<'a> {
    pub fn of(node: &'a Node) -> Self {
        let inspected_at = node.inspection_finished_at.as_deref().unwrap_or_default();
        Self { state: &node.provision_state, since: &node.provision_updated_at, inspected_at }
    }

    pub fn read(text: &'a str) -> Self {
        let mut parts = text.split(',');
        let mut next = || parts.next().unwrap_or_default();
        Self { state: next(), since: next(), inspected_at: next() }
    }
}

impl Display for Position<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{}", self.state, self.since, self.inspected_at)
    }
}

/// From where to where the operations of a host have moved the node, with nobody else in between.
#[derive(Serialize, Deserialize)]
struct HostMoves {
    from: String,
    /// `None` while an operation is under way.
    to: Option<String>,
}

/// How far a node has come, by its state alone.
pub fn reached(node: &Node) -> Level {
    match &*node.provision_state {
        "enroll" | "verifying" => Level::Enrolled,
        state
            if !["manage", "inspect", "clean", "adopt"].iter().any(|it| state.starts_with(it)) =>
        {
            Level::Available
        }
        _ if node.inspection_finished_at.is_some() => Level::Inspected,
        _ => Level::Manageable,
    }
}

/// The enrolment that the node records. One that was copied from another node counts as none.
pub fn from_extra(node: &Node) -> Option<Enrolment> {
    let stored =
        node.extra.mentions(ENROLMENT_KEY).then(|| node.extra.get().remove(ENROLMENT_KEY))??;
    Enrolment::deserialize(stored).ok().filter(|it| it.node == node.uuid.as_str())
}

/// The part that the node records. It is the same from before a request until its outcome is known.
pub(super) fn for_extra(enrolment: &Enrolment) -> Enrolment {
    let phase = if enrolment.is_under_way() { Phase::Pending } else { enrolment.phase };
    Enrolment { phase, error: None, goal: String::new(), retry: None, ..enrolment.clone() }
}

/// Whether the node is where the enrolment left it, or a host has since. No move leads to `enroll`, so
/// a node there is where it began.
pub(super) fn is_where_it_was_left(enrolment: &Enrolment, node: &Node) -> bool {
    let now = Position::of(node).to_string();
    let by_host =
        |it: HostMoves| it.from == enrolment.position && it.to.is_some_and(|to| to == now);
    node.provision_state == "enroll"
        || enrolment.position == now
        || host_moves(&node.extra.get()).is_some_and(by_host)
}

/// Whether a host has begun an operation where the enrolment left the node, and has not ended it.
pub(super) fn is_with_host(enrolment: &Enrolment, node: &Node) -> bool {
    host_moves(&node.extra.get()).is_some_and(|it| it.from == enrolment.position && it.to.is_none())
}

/// A host must not begin between two steps, or its move would be taken for a person's.
pub fn check_not_enrolling(node: &Node) -> Result<(), Obstacle> {
    match from_extra(node) {
        Some(enrolment) if enrolment.is_under_way() => Err(Obstacle::Enrolling(ENROLMENT_KEY)),
        _ => Ok(()),
    }
}

/// Updates `extra` for a host that replaces its `old` operation there by a `new` one.
pub fn note_host_operation(
    extra: &mut Map,
    node: &Node,
    old: Option<&Operation>,
    new: Option<&Operation>,
) {
    let (moves, now) = (host_moves(extra), Position::of(node).to_string());
    let was_rescued = old
        .is_some_and(|it| it.phase == host::Phase::Failed && it.stamp != node.provision_updated_at);
    let was_moved = new.is_some_and(|it| it.stays_manageable || it.cause == Some(Cause::Moved));
    let moves = match (old, moves) {
        _ if was_rescued || was_moved || !extra.contains_key(ENROLMENT_KEY) => None,
        (None, Some(earlier)) if earlier.to.as_ref() == Some(&now) => Some(earlier.from),
        (None, _) => Some(now.clone()),
        (Some(_), moves) => moves.map(|it| it.from),
    };
    extra.remove(HOST_MOVES_KEY);
    let to = new.is_none().then_some(now);
    extra.extend(moves.map(|from| (HOST_MOVES_KEY.to_owned(), json!(HostMoves { from, to }))));
}

fn host_moves(extra: &Map) -> Option<HostMoves> {
    HostMoves::deserialize(extra.get(HOST_MOVES_KEY)?).ok()
}
