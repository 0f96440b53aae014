//! Fitting a description and the markers into Neutron's one field for them.

use super::text::{check_length, warn_of_wide_characters};
use crate::base::{Findings, ObjectKey, Path};
use crate::model::{InstanceName, LONGEST_BINDING, Marker, Origin};

/// A description of at most `limit` characters: `text`, the Python operator's marker if there is
/// one, and ours. The text is never cut. If it is too long, the error is how long it may be.
pub fn marked(text: &str, theirs: &str, ours: &Marker, limit: usize) -> Result<String, usize> {
    let (text, room) = (text.trim(), room(theirs, ours, limit));
    let spare = room.checked_sub(text.chars().count()).ok_or(room)?;
    // Measured by the longest, so that a change of policy never takes the binding away.
    let binding = ours.binding.clone().filter(|_| spare >= LONGEST_BINDING);
    let ours = Marker { binding, ..ours.clone() }.to_string();
    let parts: Vec<_> = [text, theirs, &ours].into_iter().filter(|it| !it.is_empty()).collect();
    Ok(parts.join(" "))
}

/// What the markers leave of `limit`, without a binding.
fn room(theirs: &str, ours: &Marker, limit: usize) -> usize {
    let markers = format!("{theirs} {}", Marker { binding: None, ..ours.clone() });
    limit.saturating_sub(markers.trim_start().len() + 1)
}

/// Refuses a description that would leave the markers of some instance no room.
pub(crate) fn check_description(
    text: &str,
    theirs: &str,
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
    let (path, room) = (Path::field("description"), room(theirs, &longest, limit));
    let why = format!(", because Neutron allows {limit} and the markers take the rest");
    warn_of_wide_characters(path.clone(), text, out);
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
    fn binding_gives_way_to_a_long_description_which_is_never_cut() {
        let bound = Marker { binding: Some(Binding::new("a", None)), ..marker("a") };
        let stored = |length| marked(&"é".repeat(length), "", &bound, 255);
        assert_eq!(Mark::read(&stored(190).unwrap()), Mark::Known(bound.clone()));
        assert_eq!(stored(210), Ok(format!("{} {}", "é".repeat(210), marker("a"))));
        assert_eq!((stored(210).unwrap().chars().count(), stored(211)), (255, Err(210)));
    }
}
