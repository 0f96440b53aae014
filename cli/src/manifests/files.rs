//! Finding and reading the files that a command is given.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use crate::yaml::{Location, ReadError};

const MAX_BYTES: u64 = 64 << 20;

pub struct Source {
    /// The file's name in messages.
    pub name: String,
    pub text: Result<String, ReadError>,
}

/// Reads the files in `paths`, and the YAML and JSON files below its folders, each once.
pub fn read_files(
    paths: &[PathBuf],
) -> anyhow::Result<impl Iterator<Item = anyhow::Result<Source>>> {
    let is_hidden = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_manifest = |entry: &DirEntry| {
        let ending = entry.path().extension().unwrap_or_default();
        entry.file_type().is_file()
            && ["yaml", "yml", "json"].iter().any(|it| ending.eq_ignore_ascii_case(it))
    };
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|it| !is_hidden(it))
        {
            match entry {
                Ok(entry) => files.extend(is_manifest(&entry).then(|| entry.into_path())),
                // A link to a parent folder adds nothing, since that folder is being read already.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let at = error.path().unwrap_or(path);
                    let why = match error.io_error() {
                        _ if at.is_symlink() && !at.exists() => "it is a broken link".into(),
                        Some(cause) => cause.to_string(),
                        None => error.to_string(),
                    };
                    anyhow::bail!("cannot read {}: {why}", at.display())
                }
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files
        .into_iter()
        .map(|file| read(&file).with_context(|| format!("cannot read {}", file.display()))))
}

fn read(path: &Path) -> std::io::Result<Source> {
    let (name, file): (_, Box<dyn Read>) = if path == Path::new("-") {
        ("<stdin>".into(), Box::new(std::io::stdin()))
    } else {
        let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
        (name, Box::new(std::fs::File::open(path)?))
    };
    let (mut file, mut bytes) = (file.take(MAX_BYTES + 1), Vec::new());
    // UTF-8 passes through unchanged, so that a bad byte is reported instead of replaced.
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(&mut file)
        .read_to_end(&mut bytes)?;
    let text = if file.limit() == 0 {
        let message = format!("the file is over {} MiB; split it", MAX_BYTES >> 20);
        Err(ReadError::at(Location::default(), message))
    } else {
        // Files that were concatenated have a BOM at the start of each, which the parser refuses.
        String::from_utf8(bytes).map(|text| text.replace("\n\u{feff}", "\n")).map_err(not_utf8)
    };
    Ok(Source { name, text })
}

fn not_utf8(error: std::string::FromUtf8Error) -> ReadError {
    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
    let line = valid.split(|byte| *byte == b'\n').count();
    let message = "the file is not UTF-8; save it as that".into();
    ReadError::at(Location { line, ..Location::default() }, message)
}
