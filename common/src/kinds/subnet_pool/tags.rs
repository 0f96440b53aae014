//! The rules for a pool's tags.

use crate::base::{Findings, Path, is_same_in_database, quote};
use crate::rules::text::{MAX_TEXT_LENGTH, check_length, warn_of_4_byte_characters};

/// The tag by which the Python operator knows its pools.
pub const PYTHON_TAG: &str = "understack-operator-neutron-subnet-pool";
/// How many tags Neutron allows on a pool, and takes in one request.
pub const MAX_TAGS: usize = 50;

pub(super) fn validate(tags: &[String], findings: &mut Findings) {
    let (list, room) = (Path::field("tags"), MAX_TAGS - 1);
    if tags.len() > room {
        let text = format!(
            "has {} tags; the limit is {room}, because Neutron allows {MAX_TAGS} and one is a marker",
            tags.len()
        );
        findings.fault(list.clone(), text);
    }
    for (index, tag) in tags.iter().enumerate() {
        check_length(list.index(index), tag, MAX_TEXT_LENGTH, "", findings);
        warn_of_4_byte_characters(list.index(index), tag, findings);
        let mut earlier =
            tags.iter().take(index.min(MAX_TAGS)).map(String::as_str).chain([PYTHON_TAG]);
        if let Some(other) = earlier.find(|other| other != tag && is_same_in_database(other, tag)) {
            let text = format!(
                "{} and {} are one tag to MySQL, and Neutron can hang if it is sent both; remove one",
                quote(tag),
                quote(other)
            );
            findings.fault(list.index(index), text);
        }
    }
}
