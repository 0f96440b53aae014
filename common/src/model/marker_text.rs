//! Finding a marker in text such as a description, and removing it.

use std::ops::Range;

use super::marker::{Binding, Holder, MARKER_START, MAX_NAME, Marker};
use crate::base::{ObjectKey, is_dns_label};

/// What a resource's marker field says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    Known(Marker),
    /// A marker in a later format. The resource has an owner, but this release cannot tell which.
    Newer,
}

impl Mark {
    /// Reads the last marker in `text` that is intact. People may have written text around it.
    pub fn read(text: &str) -> Self {
        marker_ranges(text).find_map(|range| parse(&text[range])).unwrap_or(Self::None)
    }

    pub fn marker(&self) -> Option<&Marker> {
        match self {
            Self::Known(marker) => Some(marker),
            Self::None | Self::Newer => None,
        }
    }
}

/// Reads the text at one of the `marker_ranges`. `None` if it is damaged.
fn parse(text: &str) -> Option<Mark> {
    let (fields, rest) = text[MARKER_START.len()..].split_once(']')?;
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

/// The byte range of everything in `text` that looks like a marker, with its binding, last first.
fn marker_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = text.len();
    text.rmatch_indices(MARKER_START).filter_map(move |(start, _)| {
        let end = std::mem::replace(&mut next, start);
        let close = start + text[start..end].find(']')? + 1;
        let binding = Binding::read(&text[close..end]).map_or(0, |it| it.to_string().len());
        Some(start..close + binding)
    })
}

/// A description without our markers.
pub fn without_markers(description: &str) -> String {
    let mut text = description.to_owned();
    let last = |text: &str| marker_ranges(text).next();
    while let Some(range) = last(&text) {
        text = format!("{}{}", text[..range.start].trim_end(), &text[range.end..]);
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::common_fields::DeletionPolicy;
    use crate::model::marker::Origin;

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
        assert_eq!(without_markers(&text), "before [x] after");
    }

    #[test]
    fn damaged_marker_does_not_hide_an_intact_one() {
        for (damaged, left) in [
            ("[openstack-sync/v1 /v1 d", "[openstack-sync/v1 /v1 d"),
            ("[openstack-sync/v1 junk]", ""),
        ] {
            for text in [format!("{} {damaged}", marker("a")), format!("{damaged} {}", marker("a"))]
            {
                assert_eq!(Mark::read(&text), Mark::Known(marker("a")), "{text}");
                assert_eq!(without_markers(&text), left);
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

    // Bindings are stored in users' clouds too.
    #[test]
    fn binding_is_written_and_read_exactly() {
        for (policy, end) in
            [(None, "[ca978112]"), (Some(DeletionPolicy::Orphan), "[ca978112 Orphan]")]
        {
            let bound = Marker { binding: Some(Binding::new("a", policy)), ..marker("a") };
            let text = format!("{}{end}", marker("a"));
            assert_eq!((bound.to_string(), Mark::read(&text)), (text.clone(), Mark::Known(bound)));
            assert_eq!(without_markers(&format!("a {text} [b]")), "a [b]");
        }
        assert!(
            Binding::new("a", None).is_bound_to("a") && !Binding::new("a", None).is_bound_to("b")
        );
    }
}
