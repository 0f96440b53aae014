//! Tabs that YAML 1.2 allows and `kubectl` does not, such as one on an empty line. Its parser is a
//! port of libyaml, so another port gives its verdict.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::location::{Location, ReadError};
use super::parts::Part;

pub(super) fn check_tabs(part: Part) -> Result<(), ReadError> {
    if !part.text.contains('\t') {
        return Ok(());
    }
    let mut documents = serde_norway::Deserializer::from_str(part.text);
    let error = documents.find_map(|it| IgnoredAny::deserialize(it).err());
    let is_tab = |it: &serde_norway::Location| part.text.as_bytes().get(it.index()) == Some(&b'\t');
    let Some(place) = error.and_then(|it| it.location()).filter(is_tab) else { return Ok(()) };
    let (line, column, at) = (place.line(), place.column(), place.index());
    let message = "kubectl refuses a tab here; remove it, or use spaces".into();
    Err(ReadError::at(part.in_file(Location { line, column, bytes: at..at + 1 }), message))
}
