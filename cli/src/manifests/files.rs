//! Reading a file as text.

use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::identify::mentions_our_kinds;
use crate::yaml::{Location, ReadError};

const MAX_BYTES: u64 = 64 << 20;
/// The name of standard input in messages.
pub const STDIN: &str = "<stdin>";

pub struct Source {
    pub text: Result<String, ReadError>,
    /// Whether it may hold one of our objects, even if it is not valid.
    pub may_be_ours: bool,
}

/// A file's name in messages.
pub fn name_of(path: &Path) -> String {
    match path == Path::new("-") {
        true => STDIN.into(),
        false => path.strip_prefix(".").unwrap_or(path).display().to_string(),
    }
}

pub fn read(path: &Path) -> std::io::Result<Source> {
    let file: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path)?),
    };
    let (mut file, mut bytes) = (file.take(MAX_BYTES + 1), Vec::new());
    // UTF-8 passes through unchanged, so that a bad byte is reported instead of replaced.
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(&mut file)
        .read_to_end(&mut bytes)?;
    let may_be_ours = mentions_our_kinds(&String::from_utf8_lossy(&bytes));
    let text = if file.limit() == 0 {
        let message = format!("the file is over {} MiB; split it", MAX_BYTES >> 20);
        Err(ReadError::at(Location::default(), message))
    } else {
        // Files that were concatenated have a BOM at the start of each, which the parser refuses.
        String::from_utf8(bytes).map(|text| text.replace("\n\u{feff}", "\n")).map_err(not_utf8)
    };
    Ok(Source { text, may_be_ours })
}

fn not_utf8(error: std::string::FromUtf8Error) -> ReadError {
    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
    let line = valid.split(|byte| *byte == b'\n').count();
    let message = "the file is not UTF-8; save it as that".into();
    ReadError::at(Location { line, ..Location::default() }, message)
}
