//! Tabs that YAML 1.2 allows and `kubectl` does not, such as one on an empty line. Its parser is a
//! port of libyaml, so another port gives its verdict.

use libyaml_safer::Scanner;

use super::location::{Location, ReadError};
use super::parts::Part;

pub(super) fn check_tabs(part: Part) -> Result<(), ReadError> {
    if !part.text.contains('\t') {
        return Ok(());
    }
    let (mut scanner, mut bytes) = (Scanner::new(), part.text.as_bytes());
    scanner.set_input_string(&mut bytes);
    let Some(mark) = scanner.find_map(Result::err).and_then(|it| it.problem_mark()) else {
        return Ok(());
    };
    let at = mark.index as usize;
    if part.text.as_bytes().get(at) != Some(&b'\t') {
        return Ok(());
    }
    let (line, column) = (mark.line as usize + 1, mark.column as usize + 1);
    let message = "kubectl refuses a tab here; remove it, or use spaces".into();
    Err(ReadError::at(part.in_file(Location { line, column, bytes: at..at + 1 }), message))
}
