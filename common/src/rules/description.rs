//! Fitting a description and the markers into a resource's one field for them.

use super::text::{check_length, warn_of_4_byte_characters};
use crate::base::{Findings, ObjectKey, Path};
use crate::model::{InstanceName, LONGEST_BINDING, Marker, Origin};

/// A description of at most `limit` characters: `text`, the Python operator's marker if there is
/// one, and ours. The text is never cut. If it is too long, the error is how long it may be.
pub fn marked(
    text: &str,
    python_marker: &str,
    ours: &Marker,
    limit: usize,
) -> Result<String, usize> {
    let (text, room) = (text.trim(), room(python_marker, ours, limit));
    let spare = room.checked_sub(text.chars().count()).ok_or(room)?;
    // Room is needed for the longest binding, so that changing `deletionPolicy` never drops it.
    let binding = ours.binding.clone().filter(|_| spare >= LONGEST_BINDING);
    let ours = Marker { binding, ..ours.clone() }.to_string();
    let parts: Vec<_> =
        [text, python_marker, &ours].into_iter().filter(|it| !it.is_empty()).collect();
    Ok(parts.join(" "))
}

/// What the markers leave of `limit`, without a binding.
fn room(python_marker: &str, ours: &Marker, limit: usize) -> usize {
    let markers = format!("{python_marker} {}", Marker { binding: None, ..ours.clone() });
    limit.saturating_sub(markers.trim_start().len() + 1)
}

/// Refuses a description that leaves no room for the markers, given the longest instance name.
pub(crate) fn check_description(
    text: &str,
    python_marker: &str,
    limit: usize,
    key: &ObjectKey,
    out: &mut Findings,
) {
    let longest = Marker {
        instance: InstanceName::longest(),
        holder: key.into(),
        origin: Origin::Created,
        binding: None,
    };
    let (path, room) = (Path::field("description"), room(python_marker, &longest, limit));
    let why = format!(", because OpenStack allows {limit} and the markers take the rest");
    warn_of_4_byte_characters(path.clone(), text, out);
    check_length(path, text.trim(), room, &why, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Binding, Holder, Mark};

    fn marker(name: &str) -> Marker {
        let holder = Holder::from(&ObjectKey::new("openstack", name));
        Marker { instance: "dfw3".parse().unwrap(), holder, origin: Origin::Created, binding: None }
    }

    #[test]
    fn long_description_drops_the_binding_and_is_never_cut() {
        let bound = Marker { binding: Some(Binding::new("a", None)), ..marker("a") };
        let stored = |length| marked(&"é".repeat(length), "", &bound, 255);
        assert_eq!(Mark::read(&stored(190).unwrap()), Mark::Known(bound.clone()));
        assert_eq!(stored(210), Ok(format!("{} {}", "é".repeat(210), marker("a"))));
        assert_eq!((stored(210).unwrap().chars().count(), stored(211)), (255, Err(210)));
    }
}
