//! Finding the files below the paths that a command is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

/// Has the syntax of `.gitignore`, for what Git tracks and we are not to read.
const IGNORE_FILE: &str = ".openstack-sync-ignore";

/// Where to look, and what to leave out.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub paths: &'a [PathBuf],
    /// Patterns as in `.gitignore`.
    pub exclude: &'a [String],
    /// If so, what has to be rendered first is not left out, such as the templates of Helm charts.
    pub needs_whole_objects: bool,
}

/// A file, or a folder that could not be listed. Reading it then fails too, and says why.
pub struct File {
    pub path: PathBuf,
    /// Whether it is one of the paths, and not only below one.
    pub is_named: bool,
}

impl Search<'_> {
    /// The files among the paths, and the YAML and JSON files below the folders, each once.
    pub fn files(&self) -> anyhow::Result<Vec<File>> {
        let mut files = Vec::new();
        for path in self.paths {
            if path == Path::new("-") || !path.is_dir() {
                files.push(File { path: path.clone(), is_named: true });
                continue;
            }
            files.extend(self.below(path)?.into_iter().map(|path| File { path, is_named: false }));
        }
        let mut seen = HashSet::new();
        files.retain(|it| seen.insert(it.path.canonicalize().unwrap_or_else(|_| it.path.clone())));
        Ok(files)
    }

    fn below(&self, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let (found, tracked) = (self.walk(folder, true)?, tracked_though_ignored(folder));
        // Such as a build's output, which is ignored and has been asked for.
        if found.is_empty() && (Self { exclude: &[], ..*self }).walk(folder, true)?.is_empty() {
            return self.walk(folder, false);
        }
        if tracked.is_empty() {
            return Ok(found);
        }
        let wanted: HashSet<_> = found.into_iter().chain(tracked).collect();
        Ok(self.walk(folder, false)?.into_iter().filter(|it| wanted.contains(it)).collect())
    }

    fn walk(&self, folder: &Path, obeys_git: bool) -> anyhow::Result<Vec<PathBuf>> {
        let excluded = [
            self.excluded(folder)?,
            self.excluded(Path::new("."))?,
            self.excluded(&std::env::current_dir()?)?,
        ];
        let skips_charts = !self.needs_whole_objects;
        let is_wanted = move |entry: &DirEntry| {
            let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
            !(excluded.iter().any(|it| it.matched(entry.path(), is_folder).is_ignore())
                || skips_charts && is_input_of_chart(entry.path()))
        };
        let whole_path = folder.canonicalize().unwrap_or_default();
        let is_in_repository = whole_path.ancestors().any(|it| it.join(".git").exists());
        // Only the ignore files that a repository shares count, so that every checkout gets one verdict.
        let walk = WalkBuilder::new(folder)
            .standard_filters(false)
            .hidden(true)
            .git_ignore(obeys_git)
            .require_git(is_in_repository)
            .parents(is_in_repository)
            .add_custom_ignore_filename(IGNORE_FILE)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(is_wanted)
            .build();
        let path = |entry: Result<DirEntry, ignore::Error>| match entry {
            Ok(entry) => (entry.file_type()?.is_file() && is_manifest(entry.path()))
                .then(|| entry.into_path()),
            Err(error) => path_of(&error).filter(|it| it.is_dir() || is_manifest(it)).cloned(),
        };
        Ok(walk.filter_map(path).collect())
    }

    /// The patterns of `--exclude`, as if they stood in a `.gitignore` in `folder`.
    fn excluded(&self, folder: &Path) -> anyhow::Result<Gitignore> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in self.exclude {
            let line =
                pattern.strip_prefix("./").map_or(pattern.clone(), |rest| format!("/{rest}"));
            builder.add_line(None, &line).context("--exclude takes a pattern as in .gitignore")?;
        }
        Ok(builder.build()?)
    }
}

/// A `.gitignore` does not hold for a file that Git tracks, and a GitOps tool applies it. Empty without Git.
fn tracked_though_ignored(folder: &Path) -> Vec<PathBuf> {
    let args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"];
    let listed = Command::new("git").current_dir(folder).args(args).output();
    let names = listed.map(|it| it.stdout).unwrap_or_default();
    let paths =
        String::from_utf8_lossy(&names).split('\0').map(|it| folder.join(it)).collect::<Vec<_>>();
    paths.into_iter().filter(|it| is_manifest(it)).collect()
}

fn is_manifest(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|it| ending.eq_ignore_ascii_case(it))
}

/// The folder `templates` of a Helm chart, or one of its files of values.
fn is_input_of_chart(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name == "templates" || name.starts_with("values") && is_manifest(path))
        && path.with_file_name("Chart.yaml").is_file()
}

/// What could not be opened. `None` for a link to a parent folder, which is being read already.
fn path_of(error: &ignore::Error) -> Option<&PathBuf> {
    match error {
        ignore::Error::WithPath { path, err } if err.is_io() => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
