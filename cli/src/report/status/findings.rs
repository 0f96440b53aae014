//! Which objects need a person, and when each was last compared with OpenStack. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::model::{Reason, Role, Spec};
use serde::Serialize;

use super::leader::Leader;
use super::remedies::{self, quoted};
use super::row::Row;

/// A reconciler that runs has seen a new object by then.
const SEEN_WITHIN: SignedDuration = SignedDuration::from_mins(2);

pub struct StatusReport {
    /// Those that need a person come first.
    pub findings: Vec<Finding>,
    /// Each with when it was last compared with OpenStack, if that is known.
    pub rows: Vec<(Row, Option<Timestamp>)>,
    /// False if the Leases could not be read.
    pub knows_leaders: bool,
    pub now: Timestamp,
}

/// One problem, with all the objects of a namespace that have it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// False for what a person has asked for, and may have forgotten.
    pub needs_person: bool,
    pub namespace: String,
    pub objects: Vec<String>,
    pub reason: String,
    pub message: String,
    pub remedies: Vec<Remedy>,
}

#[derive(Serialize)]
pub struct Remedy {
    pub when: &'static str,
    pub command: String,
}

impl StatusReport {
    /// `leaders` is `None` if they are not known. The commands name `context`, if there is one.
    pub fn new(
        rows: Vec<Row>,
        leaders: Option<&[Leader]>,
        context: Option<&str>,
        now: Timestamp,
    ) -> Self {
        let context = context.map(|it| format!(" --context {}", quoted(it))).unwrap_or_default();
        let kubectl = |namespace: &str| format!("kubectl{context} -n {namespace}");
        let mut findings =
            leaders.map(|it| without_leader(&rows, it, &kubectl, now)).unwrap_or_default();
        findings.extend(of_objects(&rows, &kubectl, now));
        let with_time = |row: Row| {
            let time = last_compared(&row, leaders.unwrap_or_default());
            (row, time)
        };
        Self {
            findings,
            rows: rows.into_iter().map(with_time).collect(),
            knows_leaders: leaders.is_some(),
            now,
        }
    }

    pub fn needs_person(&self) -> bool {
        self.findings.iter().any(|it| it.needs_person)
    }
}

/// `None` for an object that is ready, or that the reconciler is at work on.
fn needs_person(row: &Row, now: Timestamp) -> Option<bool> {
    let Some(reason) = row.reason else {
        return row.created_at.filter(|it| now.duration_since(*it) > SEEN_WITHIN).map(|_| true);
    };
    match reason {
        _ if row.is_stalled || !reason.has_reached_cloud() => Some(true),
        Reason::InUse if row.is_deleting => Some(true),
        Reason::Paused => Some(!row.bad_annotations.is_empty()),
        Reason::Deleting if row.kind.kind == InstanceSpec::KIND.kind => Some(false),
        _ => None,
    }
}

fn of_objects(rows: &[Row], kubectl: &dyn Fn(&str) -> String, now: Timestamp) -> Vec<Finding> {
    let hosts = rows.iter().filter(|it| it.kind.kind == HostSpec::KIND.kind);
    let hosts: HashMap<_, _> = hosts.map(|host| (&host.key, needs_person(host, now))).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        // Settings repeat what their host says.
        let is_repeat = matches!(row.kind.role, Role::Part { .. })
            && row.reason != Some(Reason::Invalid)
            && hosts.get(&row.key).is_some_and(Option::is_some);
        if let Some(needs_person) = needs_person(row, now).filter(|_| !is_repeat) {
            let (reason, message) = match row.reason {
                Some(reason) => (reason.to_string(), row.message.as_str()),
                None => ("NotSeen".into(), "no reconciler has looked at it"),
            };
            let group = (!needs_person, &row.key.namespace, reason, message, remedies::of(row));
            groups.entry(group).or_default().push(row.name());
        }
    }
    let finding = |((is_notice, namespace, reason, message, remedies), objects): (
        (bool, &String, _, &str, Vec<_>),
        Vec<String>,
    )| {
        let fill_in = |(when, command): remedies::Remedy| Remedy {
            when,
            command: command
                .replacen("OBJECTS", &objects.join(" "), 1)
                .replace("KUBECTL ", &(kubectl(namespace) + " ")),
        };
        let remedies = remedies.into_iter().map(fill_in).collect();
        Finding {
            needs_person: !is_notice,
            namespace: namespace.clone(),
            objects,
            reason,
            message: message.into(),
            remedies,
        }
    };
    groups.into_iter().map(finding).collect()
}

/// A status says nothing of the present while its reconciler does not run.
fn without_leader(
    rows: &[Row],
    leaders: &[Leader],
    kubectl: &dyn Fn(&str) -> String,
    now: Timestamp,
) -> Vec<Finding> {
    let instances: BTreeSet<_> = rows.iter().filter_map(|it| it.instance.as_ref()).collect();
    let finding = |instance: &String| {
        let own = Vec::from_iter(leaders.iter().filter(|it| it.instance == *instance));
        let namespace = own.first().map_or(&rows[0].key.namespace, |it| &it.namespace);
        let command =
            format!("{} get pods -l app.kubernetes.io/name=openstack-sync", kubectl(namespace));
        own.iter().all(|it| !it.is_running(now)).then(|| Finding {
            needs_person: true,
            namespace: namespace.clone(),
            objects: vec![format!("instance {instance}")],
            reason: "NoLeader".into(),
            message:
                "no reconciler holds its Lease, so nothing is synced, and every status may be old"
                    .into(),
            remedies: vec![Remedy { when: "See why its pod does not run", command }],
        })
    };
    instances.into_iter().filter_map(finding).collect()
}

/// The last resync of its kind, or else the last change of its status, if that is later.
fn last_compared(row: &Row, leaders: &[Leader]) -> Option<Timestamp> {
    let reason = row.reason?;
    // After an outage, the last resync that worked still counts.
    if reason.has_reached_cloud() && !reason.is_compared() {
        return None;
    }
    // The other kinds act through hosts.
    let is_synced = row.kind.role == Role::Synced;
    let kind = if is_synced { row.kind.kind } else { HostSpec::KIND.kind };
    let is_own = |it: &&Leader| {
        row.instance.as_ref().map_or(it.namespace == row.key.namespace, |own| it.instance == *own)
    };
    let resync = leaders.iter().filter(is_own).filter_map(|it| it.resyncs.of(kind)).max();
    // A pause is stored before the first comparison, and the message then gains that one's result.
    let is_compared = reason != Reason::Paused
        || row.message.contains("; it differs")
        || row.message.contains("; OpenStack ");
    let changed = row.changed_at.filter(|_| is_synced && reason.has_reached_cloud() && is_compared);
    resync.filter(|it| Some(*it) >= row.created_at).max(changed)
}

#[cfg(test)]
mod tests {
    use openstack_sync_common::base::ObjectKey;
    use openstack_sync_common::kinds;
    use openstack_sync_common::model::PREFIX;
    use strum::VariantNames;

    use super::*;

    fn row(name: &str, reason: Reason, message: &str) -> Row {
        Row {
            kind: kinds::by_name("nsr").unwrap(),
            key: ObjectKey::new("ns", name),
            reason: Some(reason),
            message: message.into(),
            is_stalled: true,
            is_deleting: false,
            bad_annotations: Vec::new(),
            instance: None,
            id: None,
            left_behind: Vec::new(),
            secret: Some("clouds".into()),
            created_at: None,
            changed_at: None,
        }
    }

    fn commands(rows: Vec<Row>) -> Vec<String> {
        let report = StatusReport::new(rows, None, Some("a b"), Timestamp::UNIX_EPOCH);
        report
            .findings
            .into_iter()
            .flat_map(|it| it.remedies)
            .map(|it| it.command.replace(PREFIX, ""))
            .collect()
    }

    #[test]
    fn every_reason_has_a_command() {
        for reason in Reason::VARIANTS {
            let row = row("a", reason.parse().unwrap(), &format!("{PREFIX}accept-cloud=c"));
            assert!(!commands(vec![row]).is_empty(), "{reason}");
        }
    }

    #[test]
    fn objects_with_one_problem_share_its_commands_and_keeping_comes_first() {
        let held = |name| Row { is_deleting: true, ..row(name, Reason::PruneHeld, "held") };
        assert_eq!(
            commands(vec![held("a"), held("b")]),
            ["cancel", "confirm"].map(|it| format!(
                "kubectl --context 'a b' -n ns annotate --overwrite nsr/a nsr/b {it}-prune=true"
            ))
        );
    }

    #[test]
    fn ending_a_pause_says_what_it_may_destroy() {
        for (kind, is_deleting, word) in [
            ("nsr", true, "DELETE"),
            ("IronicInstance", true, "ERASE"),
            ("IronicHost", false, "REBOOT"),
        ] {
            let kind = kinds::by_name(kind).unwrap();
            let all = remedies::of(&Row { kind, is_deleting, ..row("a", Reason::Paused, "") });
            assert!(all.last().unwrap().0.contains(word), "{all:?}");
            assert_eq!(all[0].1.ends_with("cancel-prune=true"), is_deleting);
        }
    }

    #[test]
    fn command_is_for_the_secret_that_has_failed() {
        for message in
            ["Secret ns/net: it is missing", "401 [Secret ns/net, entry \"a\", http://k]"]
        {
            let row = row(
                "a",
                Reason::CredentialsError,
                &format!("spec.networkCredentialsRef: {message}"),
            );
            assert!(commands(vec![row])[0].split(' ').any(|it| it == "net"), "{message}");
        }
    }

    #[test]
    fn text_of_a_message_cannot_add_to_a_command() {
        for (reason, annotation, end) in [
            (Reason::CloudChanged, "accept-cloud", "accept-cloud='x; reboot'"),
            (Reason::Conflict, "take-over", "edit nsr/a"),
        ] {
            let row = row("a", reason, &format!("{PREFIX}{annotation}=x; reboot"));
            assert!(commands(vec![row])[0].ends_with(end), "{reason}");
        }
    }
}
