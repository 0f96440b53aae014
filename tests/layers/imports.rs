//! Follows each path that a module mentions, through re-exports, to the module that defines it.

use std::fmt;

use crate::modules::{Crate, Segments};

/// Globs may lead back to each other, so a search gives up after this many `use` lines.
const MAX_DEPTH: usize = 8;

/// One file's use of an item of another file of the same crate.
pub struct Import<'a> {
    pub from: &'a Segments,
    pub from_file: &'a str,
    pub to: &'a Segments,
    pub to_file: &'a str,
    /// As it is written.
    pub path: &'a Segments,
}

impl fmt::Display for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} imports `{}` from {}", self.from_file, self.path.join("::"), self.to_file)
    }
}

enum Resolved {
    Module(Segments),
    /// An item of this module.
    Item(Segments),
    /// Not of this crate: another crate's path, a local variable or a name of the prelude.
    Outside(Segments),
}

impl Crate {
    /// Importing a module by name is not among them; each item used through that name is.
    pub fn imports(&self) -> Vec<Import<'_>> {
        let mut imports = Vec::new();
        for (from, module) in &self.modules {
            // The `use` line of an item stands for each later mention of its name.
            let is_repeat = |path: &Segments| {
                module.aliases.iter().any(|(alias, line)| {
                    (*alias == path[0] && line != path && module.mentions.contains(line))
                        && matches!(self.resolve(from, line, path.len() > 1, 0), Resolved::Item(_))
                })
            };
            for path in module.mentions.iter().filter(|path| !is_repeat(path)) {
                let Resolved::Item(to) = self.resolve(from, path, false, 0) else { continue };
                let (to, target) = self.modules.get_key_value(&to).unwrap();
                if target.file != module.file {
                    let (from_file, to_file) = (&*module.file, &*target.file);
                    imports.push(Import { from, from_file, to, to_file, path });
                }
            }
        }
        imports
    }

    /// Each file with each path that leads out of the crate, written in full. Re-exports count.
    pub fn outside_paths(&self) -> Vec<(&str, Segments)> {
        let mut paths = Vec::new();
        for (name, module) in &self.modules {
            for path in module.mentions.iter().chain(module.aliases.iter().map(|(_, path)| path)) {
                if let Resolved::Outside(path) = self.resolve(name, path, false, 0) {
                    paths.push((&*module.file, path));
                }
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// `is_prefix` says that more segments follow `path`.
    fn resolve(&self, from: &Segments, path: &[String], is_prefix: bool, depth: usize) -> Resolved {
        let mut at = from.clone();
        for (n, segment) in path.iter().enumerate() {
            let rest = &path[n + 1..];
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                "*" => return Resolved::Item(at),
                name => match self.look_up(&at, name, is_prefix || !rest.is_empty(), depth) {
                    Some(Resolved::Module(module)) => at = module,
                    Some(Resolved::Outside(start)) => {
                        return Resolved::Outside([&start, rest].concat());
                    }
                    Some(item) => return item,
                    None if n == 0 => return Resolved::Outside(path.to_vec()),
                    // A macro defines it there.
                    None => return Resolved::Item(at),
                },
            }
        }
        Resolved::Module(at)
    }

    /// What `name` means in the module `at`. A module and a function may share a name, as in
    /// `pub use run::run`; the module is meant where more segments follow.
    fn look_up(
        &self,
        at: &Segments,
        name: &str,
        is_prefix: bool,
        depth: usize,
    ) -> Option<Resolved> {
        let module = self.modules.get(at).filter(|_| depth < MAX_DEPTH)?;
        let child = || {
            let child = [&at[..], &[name.to_owned()]].concat();
            self.modules.contains_key(&child).then_some(Resolved::Module(child))
        };
        let item = || {
            let is_capitalised = name.starts_with(char::is_uppercase);
            (module.items.contains(name) && (is_capitalised || !is_prefix))
                .then(|| Resolved::Item(at.clone()))
        };
        let alias = || {
            // In `use json::json`, the first `json` is not the name that the line brings in.
            let is_own_start = |path: &Segments| path[0] == name && (is_prefix || path.len() == 1);
            let (_, path) =
                module.aliases.iter().find(|(alias, path)| alias == name && !is_own_start(path))?;
            Some(self.resolve(at, path, is_prefix, depth + 1))
        };
        let exported_macro = || {
            let (owner, _) =
                self.modules.iter().find(|(_, it)| it.exported_macros.contains(name))?;
            at.is_empty().then(|| Resolved::Item(owner.clone()))
        };
        let through_glob = || {
            let mut globs = module.globs.iter().filter(|glob| glob[0] != name);
            globs.find_map(|glob| match self.resolve(at, glob, true, depth + 1) {
                Resolved::Module(other) => self.look_up(&other, name, is_prefix, depth + 1),
                _ => None,
            })
        };
        (is_prefix.then(child).flatten())
            .or_else(item)
            .or_else(alias)
            .or_else(exported_macro)
            .or_else(child)
            .or_else(through_glob)
    }
}
