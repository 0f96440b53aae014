//! What the kustomizations around a set of files say about them. Nothing is built.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files;
use super::walk::File;
use crate::yaml;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// All paths in it are canonical.
#[derive(Default)]
pub struct Kustomizations {
    patches: HashSet<PathBuf>,
    /// For each file that is a resource, the namespace that it is put into, if any.
    resources: HashMap<PathBuf, Option<String>>,
}

struct Kustomization {
    namespace: Option<String>,
    /// Files, and the folders of other kustomizations.
    resources: Vec<PathBuf>,
    patches: Vec<PathBuf>,
}

impl Kustomizations {
    /// Reads those in the files' folders, and in the folders above them.
    pub fn around(files: &[File]) -> Self {
        let paths: Vec<_> = files.iter().filter_map(|it| it.path.canonicalize().ok()).collect();
        let folders: BTreeSet<_> = paths.iter().flat_map(|it| it.ancestors().skip(1)).collect();
        let all: BTreeMap<_, _> =
            folders.into_iter().filter_map(|it| Some((it, Kustomization::read(it)?))).collect();
        let included: HashSet<_> =
            all.values().flat_map(|it| &it.resources).map(PathBuf::as_path).collect();
        let patches = all.values().flat_map(|it| it.patches.clone()).collect();

        // The outermost namespace wins. A base of several overlays is checked once, with the first.
        let (mut resources, mut seen) = (HashMap::new(), HashSet::new());
        let outermost = all.keys().rev().filter(|it| !included.contains(*it));
        let mut to_visit: Vec<_> = outermost.map(|folder| (*folder, None)).collect();
        while let Some((path, namespace)) = to_visit.pop() {
            match all.get(path) {
                _ if !seen.insert(path) => {}
                Some(it) => {
                    let namespace = namespace.or(it.namespace.as_ref());
                    to_visit.extend(it.resources.iter().map(|path| (path.as_path(), namespace)));
                }
                None => drop(resources.insert(path.to_owned(), namespace.cloned())),
            }
        }
        Self { patches, resources }
    }

    pub fn is_patch(&self, file: &Path) -> bool {
        file.canonicalize()
            .is_ok_and(|it| self.patches.contains(&it) && !self.resources.contains_key(&it))
    }

    /// The namespace that replaces that of the file's objects.
    pub fn namespace(&self, file: &Path) -> Option<&str> {
        self.resources.get(&file.canonicalize().ok()?)?.as_deref()
    }
}

impl Kustomization {
    fn read(folder: &Path) -> Option<Self> {
        let file = NAMES.iter().map(|name| folder.join(name)).find(|it| it.is_file())?;
        let text = files::read(&file).ok()?.text.ok()?;
        let fields =
            yaml::documents(&text).flatten().map(|it| it.root.to_value()).find(Value::is_object)?;
        let paths = |keys: [&str; 3]| {
            let entries = keys.into_iter().filter_map(|key| fields[key].as_array()).flatten();
            let names = entries.filter_map(|it| it.as_str().or(it["path"].as_str()));
            names.filter_map(|name| folder.join(name).canonicalize().ok()).collect()
        };
        Some(Self {
            namespace: fields["namespace"].as_str().filter(|it| !it.is_empty()).map(str::to_owned),
            resources: paths(["resources", "bases", "components"]),
            patches: paths(["patches", "patchesStrategicMerge", "patchesJson6902"]),
        })
    }
}
