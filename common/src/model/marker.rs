//! The ownership marker that each resource carries in OpenStack:
//! `[openstack-sync/v1 <instance> <namespace>/<name> created|adopted]`, and directly after it the
//! binding, `[<digest>]` or `[<digest> <deletionPolicy>]`.
//!
//! It holds no UID, so that a restore into a rebuilt cluster finds everything again.

use std::fmt::{self, Display};
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common_fields::DeletionPolicy;
use super::instance::InstanceName;
use crate::base::{ObjectKey, digest, is_dns_label};

/// The key of Ironic's `extra` that holds the marker.
pub const EXTRA_KEY: &str = "_openstack_sync";

const OPENING: &str = "[openstack-sync/";
const MAX_NAME: usize = 63;
/// The hex digits of a binding.
const DIGITS: usize = 8;
pub(crate) const LONGEST_BINDING: usize = DIGITS + "[ Orphan]".len();

/// How a resource came to be ours, which decides whether deleting its object deletes it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Created,
    Adopted,
}

/// An object as a marker names it: a long name is cut, and ends in a digest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Holder(ObjectKey);

impl Holder {
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }
}

impl From<&ObjectKey> for Holder {
    fn from(key: &ObjectKey) -> Self {
        let mut key = key.clone();
        if key.name.chars().count() > MAX_NAME {
            let digest = digest(&key.name);
            let start: String = key.name.chars().take(MAX_NAME - 1 - digest.len()).collect();
            // No object's name has a tilde, so a cut name equals no whole one.
            key.name = format!("{start}~{digest}");
        }
        Self(key)
    }
}

impl Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub instance: InstanceName,
    pub holder: Holder,
    pub origin: Origin,
    /// Absent if release 0.1 wrote the marker, or if the description has no room for it.
    pub binding: Option<Binding>,
}

impl Marker {
    pub fn policy(&self) -> Option<DeletionPolicy> {
        self.binding.as_ref()?.policy
    }

    /// Whether it is known, without the object, that the resource is to be deleted with it.
    pub fn permits_deletion(&self) -> bool {
        self.binding.is_some()
            && (self.policy())
                .map_or(self.origin == Origin::Created, |it| it == DeletionPolicy::Delete)
    }
}

impl Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPENING}v1 {} {} {}]", self.instance, self.holder, self.origin)?;
        self.binding.iter().try_for_each(|binding| binding.fmt(f))
    }
}

/// Ties a marker to one resource, so that a copy of it on another can be told apart. It also holds
/// the object's `deletionPolicy`, which must be known after the object has gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    digest: String,
    policy: Option<DeletionPolicy>,
}

impl Binding {
    /// `subject` is the resource's id. Neutron chooses that itself, so its create call binds the
    /// marker to the name, and the next call to the id.
    pub fn new(subject: &str, policy: Option<DeletionPolicy>) -> Self {
        Self { digest: digest(subject)[..DIGITS].to_owned(), policy }
    }

    pub fn is_to(&self, subject: &str) -> bool {
        digest(subject).starts_with(&self.digest)
    }

    /// The binding that `text` starts with.
    pub fn read(text: &str) -> Option<Self> {
        let (fields, _) = text.strip_prefix('[')?.split_once(']')?;
        let (digest, policy) = match fields.split_once(' ') {
            Some((digest, policy)) => (digest, Some(policy.parse().ok()?)),
            None => (fields, None),
        };
        let is_digest = digest.len() == DIGITS && digest.bytes().all(|b| b.is_ascii_hexdigit());
        is_digest.then(|| Self { digest: digest.to_owned(), policy })
    }
}

impl Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.policy {
            Some(policy) => write!(f, "[{} {policy}]", self.digest),
            None => write!(f, "[{}]", self.digest),
        }
    }
}

/// The marker of a resource that several objects share. It names the instance and no object.
pub fn shared_marker(instance: &InstanceName) -> String {
    format!("{OPENING}v1 {instance}]")
}

/// What a resource's marker field says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    Known(Marker),
    /// A marker of another version: someone's, though we cannot tell whose.
    Newer,
}

impl Mark {
    /// Reads the last marker in `text` that is whole, wherever someone's edit has left it.
    pub fn read(text: &str) -> Self {
        places(text).find_map(|place| parse(&text[place])).unwrap_or(Self::None)
    }

    pub fn marker(&self) -> Option<&Marker> {
        match self {
            Self::Known(marker) => Some(marker),
            Self::None | Self::Newer => None,
        }
    }
}

/// Reads the text at one of the `places`. `None` if it is damaged.
fn parse(text: &str) -> Option<Mark> {
    let (fields, rest) = text[OPENING.len()..].split_once(']')?;
    let Some(fields) = fields.strip_prefix("v1 ") else { return Some(Mark::Newer) };
    Some(Mark::Known(Marker { binding: Binding::read(rest), ..parse_v1(fields)? }))
}

fn parse_v1(fields: &str) -> Option<Marker> {
    let [instance, object, origin] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (namespace, name) = object.split_once('/')?;
    let plain = |b: u8| b.is_ascii_alphanumeric() || b"-.~".contains(&b);
    let is_name = (1..=MAX_NAME).contains(&name.len()) && name.bytes().all(plain);
    (is_dns_label(namespace) && is_name).then_some(Marker {
        instance: instance.parse().ok()?,
        holder: Holder(ObjectKey::new(namespace, name)),
        origin: origin.parse().ok()?,
        binding: None,
    })
}

/// Each opening that is closed before the next, with its binding, from the last to the first.
fn places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = text.len();
    text.rmatch_indices(OPENING).filter_map(move |(start, _)| {
        let end = std::mem::replace(&mut next, start);
        let close = start + text[start..end].find(']')? + 1;
        let binding = Binding::read(&text[close..end]).map_or(0, |it| it.to_string().len());
        Some(start..close + binding)
    })
}

/// A description without our markers.
pub fn unmarked(description: &str) -> String {
    let mut text = description.to_owned();
    let last = |text: &str| places(text).next();
    while let Some(place) = last(&text) {
        text = format!("{}{}", text[..place.start].trim_end(), &text[place.end..]);
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marker(name: &str) -> Marker {
        let holder = Holder::from(&ObjectKey::new("openstack", name));
        Marker { instance: "dfw3".parse().unwrap(), holder, origin: Origin::Created, binding: None }
    }

    // These strings are stored in users' clouds: every later release must read them.
    #[test]
    fn version_1_is_written_and_read_exactly() {
        for (name, text) in [
            ("rack-7".to_owned(), "[openstack-sync/v1 dfw3 openstack/rack-7 created]".to_owned()),
            (
                "a".repeat(64),
                format!(
                    "[openstack-sync/v1 dfw3 openstack/{}~ffe054fe7ae0 created]",
                    "a".repeat(50)
                ),
            ),
        ] {
            assert_eq!(marker(&name).to_string(), text);
            assert_eq!(Mark::read(&text), Mark::Known(marker(&name)));
        }
    }

    #[test]
    fn marker_survives_text_on_both_sides() {
        let text = format!("before [x] {} after", marker("a"));
        assert_eq!(Mark::read(&text), Mark::Known(marker("a")));
        assert_eq!(unmarked(&text), "before [x] after");
    }

    #[test]
    fn damaged_marker_hides_no_whole_one() {
        for (damaged, left) in [
            ("[openstack-sync/v1 /v1 d", "[openstack-sync/v1 /v1 d"),
            ("[openstack-sync/v1 junk]", ""),
        ] {
            for text in [format!("{} {damaged}", marker("a")), format!("{damaged} {}", marker("a"))]
            {
                assert_eq!(Mark::read(&text), Mark::Known(marker("a")), "{text}");
                assert_eq!(unmarked(&text), left);
            }
        }
    }

    #[test]
    fn later_version_is_not_taken_for_no_marker() {
        assert_eq!(Mark::read("[openstack-sync/v2 whatever]"), Mark::Newer);
    }

    #[test]
    fn damaged_marker_is_no_marker() {
        for text in ["", "[openstack-sync/v1 a b/c created", "[openstack-sync/v1 a b/c\n made]"] {
            assert_eq!(Mark::read(text), Mark::None, "{text}");
        }
    }

    // So are these.
    #[test]
    fn binding_is_written_and_read_exactly() {
        for (policy, end) in
            [(None, "[ca978112]"), (Some(DeletionPolicy::Orphan), "[ca978112 Orphan]")]
        {
            let bound = Marker { binding: Some(Binding::new("a", policy)), ..marker("a") };
            let text = format!("{}{end}", marker("a"));
            assert_eq!((bound.to_string(), Mark::read(&text)), (text.clone(), Mark::Known(bound)));
            assert_eq!(unmarked(&format!("a {text} [b]")), "a [b]");
        }
        assert!(Binding::new("a", None).is_to("a") && !Binding::new("a", None).is_to("b"));
    }
}
