//! The annotations that control how an object is handled, and the finalizer. No program ever
//! removes an annotation, since a GitOps tool would put it back.

use std::collections::BTreeMap;

use crate::base::{closest_match, digest, is_dns_label, quote, suggestion};

/// The start of every annotation's name.
pub const PREFIX: &str = "openstack-sync.understack.rackspace.net/";
/// Keeps an object until its resource is deleted or released. The Python operator uses the same
/// one.
pub const FINALIZER: &str = "openstack-sync.understack.rackspace.net/finalizer";

/// The label, with the value `true`, of a Secret whose contents may be sent to Ironic.
pub const SEND_TO_IRONIC: &str = "openstack-sync.understack.rackspace.net/send-to-ironic";

const NAMES: [&str; 8] = [
    "paused",
    "confirm-prune",
    "cancel-prune",
    "take-over",
    "accept-cloud",
    "allow",
    "retry",
    "sync",
];
/// The status repeats a value of `sync` up to this many bytes, and has a digest of a longer one.
const MAX_SYNC: usize = 253;
/// What `allow` may list: three checks, two kinds of work on a host, and the steps that Ironic 39 drops
/// from a runbook.
const ALLOWABLE: [&str; 10] = [
    "conflict",
    "large-range",
    "new-bmc",
    "components",
    "runs",
    "wait",
    "hold",
    "reboot",
    "power_on",
    "power_off",
];

/// What an object's annotations ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    paused: bool,
    /// Lets a deletion proceed that the prune guards have held.
    pub confirm_prune: PruneSelection,
    /// Ends a deletion without a write to OpenStack, so that the object can be created again.
    pub cancel_prune: PruneSelection,
    /// The instance that may take the object and its resource from their owner.
    pub take_over: Option<String>,
    /// The cloud that the object may move to.
    pub accept_cloud: Option<String>,
    /// A digest of `retry`. A new one asks to try again what has failed.
    pub retry: Option<String>,
    /// A new value asks for a comparison with OpenStack now.
    pub sync: Option<String>,
    allowed: Vec<&'static str>,
    /// The annotations that are meant for us and cannot be understood, each with what to do.
    pub faults: Vec<(String, String)>,
}

/// Which deletions `confirm-prune` or `cancel-prune` applies to. `"true"` counts only while the
/// object itself is being deleted. Otherwise it must list the resources' UUIDs, since the
/// annotation stays on the object and would apply to later deletions too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PruneSelection(Vec<String>);

impl PruneSelection {
    pub fn is_true(&self) -> bool {
        self.names("true")
    }

    pub fn names(&self, id: &str) -> bool {
        self.0.iter().any(|item| item.eq_ignore_ascii_case(id))
    }
}

impl Annotations {
    pub fn read(all: &BTreeMap<String, String>) -> Self {
        let get = |name: &str| all.get(&format!("{PREFIX}{name}")).map(|value| value.trim());
        let is_true = |name| get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let choice = |name| {
            PruneSelection(items(get(name).unwrap_or_default()).map(str::to_owned).collect())
        };
        let is_listed = |word: &&str| {
            items(get("allow").unwrap_or_default()).any(|item| item.eq_ignore_ascii_case(word))
        };
        Self {
            paused: is_true("paused"),
            confirm_prune: choice("confirm-prune"),
            cancel_prune: choice("cancel-prune"),
            take_over: get("take-over").map(str::to_owned),
            accept_cloud: get("accept-cloud").map(str::to_owned),
            retry: get("retry").map(digest),
            sync: get("sync").map(|it| if it.len() > MAX_SYNC { digest(it) } else { it.into() }),
            allowed: ALLOWABLE.into_iter().filter(is_listed).collect(),
            faults: (all.iter())
                .filter_map(|(key, value)| Some((key.clone(), fault(key, value.trim())?)))
                .collect(),
        }
    }

    /// Whether all writes to OpenStack are stopped, deletion included. An annotation that is not
    /// understood also pauses, since it may be a misspelt `paused`.
    pub fn is_paused(&self) -> bool {
        self.paused || !self.faults.is_empty()
    }

    /// Whether `take-over` names this instance.
    pub fn hands_over_to(&self, instance: &str) -> bool {
        self.take_over.as_deref() == Some(instance)
    }

    /// Whether `allow` lists this word.
    pub fn allows(&self, word: &str) -> bool {
        self.allowed.contains(&word)
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn fault(key: &str, value: &str) -> Option<String> {
    let Some(name) = key.strip_prefix(PREFIX) else {
        let (domain, name) = key.split_once('/')?;
        let is_like_ours = closest_match(domain.split('.').next()?, ["openstack-sync"]).is_some();
        let meant = is_like_ours.then(|| closest_match(name, NAMES))??;
        return Some(format!("has a misspelt prefix; write {PREFIX}{meant}"));
    };
    let refuse = |invalid: &str, remedy: &str| {
        Some(format!("{} is not understood; {remedy}", quote(invalid)))
    };
    let is_among =
        |words: &[&str], it: &str| words.iter().any(|word| word.eq_ignore_ascii_case(it));
    match name {
        "paused" | "confirm-prune" | "cancel-prune" if is_among(&["true", "false"], value) => None,
        "paused" => refuse(value, "give \"true\" or \"false\""),
        "confirm-prune" | "cancel-prune" => {
            let is_id = |item: &str| item.bytes().filter(u8::is_ascii_hexdigit).count() >= 32;
            let invalid = value.split(',').find(|item| !is_id(item))?;
            refuse(invalid, "give \"true\", or the UUIDs of resources that were left behind")
        }
        "allow" => {
            let invalid = items(value).find(|item| !is_among(&ALLOWABLE, item))?;
            refuse(invalid, &format!("list any of {}, with commas", ALLOWABLE.join(", ")))
        }
        "take-over" if !is_dns_label(value) => refuse(value, "give the name of an instance"),
        "accept-cloud" if value.is_empty() => refuse(value, "give the id that the status names"),
        _ if NAMES.contains(&name) => None,
        _ => Some(match suggestion(name, NAMES) {
            hint if hint.is_empty() => format!("is unknown; use one of {}", NAMES.join(", ")),
            hint => format!("is unknown{hint}"),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(key: &str, value: &str) -> Annotations {
        Annotations::read(&[(key.replace("$/", PREFIX), value.to_owned())].into())
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        assert!(read("$/paused", " True").is_paused());
        assert!(!read("$/paused", "false").is_paused());
        let both = read("$/allow", "Conflict, large-range,");
        assert!(both.allows("conflict") && both.allows("large-range") && !both.is_paused());
        assert!(!read("$/allow", "conflict").allows("large-range"));
    }

    #[test]
    fn what_is_not_understood_is_a_fault_and_pauses() {
        for (key, value, remedy) in [
            ("$/pause", "true", "did you mean paused?"),
            ("$/frozen", "true", "use one of paused, "),
            ("$/paused", "yes", "\"yes\" is not understood; give \"true\""),
            ("$/allow", "conflict large-range", "with commas"),
            ("$/confirm-prune", "yes", "or the UUIDs"),
            ("$/take-over", "", "the name of an instance"),
            ("openstack-sync.understack.rackspace.com/paused", "true", "misspelt prefix"),
            ("openstack-sync/pause", "true", ".net/paused"),
        ] {
            let annotations = read(key, value);
            assert!(annotations.is_paused() && annotations.faults[0].1.contains(remedy), "{key}");
        }
    }

    #[test]
    fn other_peoples_annotations_mean_nothing() {
        for key in ["paused", "example.com/paused", "openstack-sync.example.com/team"] {
            assert_eq!(read(key, "true"), Annotations::default());
        }
    }
}
