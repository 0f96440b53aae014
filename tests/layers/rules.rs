//! The rules. Each gives one message for each violation, which names the file and the import.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::imports::Import;
use crate::modules::{Crate, Segments};

pub fn unlayered(code: &Crate, layers: &[&str]) -> Vec<String> {
    (code.modules.iter())
        .filter(|(name, _)| matches!(&name[..], [top] if !layers.contains(&top.as_str())))
        .map(|(name, module)| {
            format!(
                "{}: `{}` is in no layer; see LAYERS in tests/layers/main.rs",
                module.file, name[0]
            )
        })
        .collect()
}

pub fn upward(code: &Crate, layers: &[&str]) -> Vec<String> {
    // The root is at depth 0. A module in no layer has no depth, and `unlayered` reports it.
    let depth = |module: &Segments| match module.first() {
        Some(top) => layers.iter().position(|layer| layer == top).map(|n| n + 1),
        None => Some(0),
    };
    (code.imports().iter())
        .filter(|import| depth(import.from).zip(depth(import.to)).is_some_and(|(a, b)| b < a))
        .map(|import| format!("{import}, which is in a higher layer"))
        .collect()
}

/// The circles among files, then those that exist only when each folder is taken as a whole.
pub fn circles(code: &Crate) -> Vec<String> {
    let imports = code.imports();
    let (mut files, mut folders) = (Graph::new(), Graph::new());
    for import in &imports {
        let (from, to) = (import.from_file, import.to_file);
        files.entry(from).or_default().entry(to).or_insert(import);
        let (from, to) = (entry_beside(from, to), entry_beside(to, from));
        folders.entry(from).or_default().entry(to).or_insert(import);
    }
    let mut among_folders = shortest_circles(&folders);
    among_folders.retain(|circle| circle.iter().any(|(node, _)| node.ends_with('/')));
    let describe = |circle: &Circle| {
        let nodes: Vec<_> = circle.iter().map(|(node, _)| *node).collect();
        let lines: Vec<_> = circle.iter().map(|(_, import)| format!("    {import}")).collect();
        format!("a circle: {} -> {}\n{}", nodes.join(" -> "), nodes[0], lines.join("\n"))
    };
    shortest_circles(&files).iter().chain(&among_folders).map(describe).collect()
}

/// Uses of Kubernetes' crates, and of any layer of `common` above `base`.
pub fn kubernetes_imports(code: &Crate) -> Vec<String> {
    let is_forbidden = |path: &Segments| match path[0].as_str() {
        "openstack_sync_common" => path.get(1).is_some_and(|layer| layer != "base"),
        name => ["kube", "kube_core", "kube_client", "kube_runtime", "k8s_openapi"].contains(&name),
    };
    (code.outside_paths().iter())
        .filter(|(_, path)| is_forbidden(path))
        .map(|(file, path)| {
            format!("{file} imports `{}`, which is about Kubernetes", path.join("::"))
        })
        .collect()
}

/// Every file is a test file, except a `main.rs` or `mod.rs` that has no test.
pub fn imports_between_tests(code: &Crate) -> Vec<String> {
    let is_test_file = |name: &Segments| {
        let module = &code.modules[name];
        module.has_tests || !["/mod.rs", "/main.rs"].iter().any(|end| module.file.ends_with(end))
    };
    (code.imports().iter())
        .filter(|import| is_test_file(import.from) && is_test_file(import.to))
        .map(|import| format!("{import}, another test file; move what they share to tests/harness"))
        .collect()
}

/// For each file or folder, those that it imports, each with one import as evidence.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import<'a>>>;

/// Each member, with its import of the next.
type Circle<'a> = Vec<(&'a str, &'a Import<'a>)>;

/// In the deepest folder that holds both files, the entry that is or holds `file`.
fn entry_beside<'a>(file: &'a str, other: &str) -> &'a str {
    let mut folders = file.match_indices('/').map(|(end, _)| &file[..=end]);
    folders.find(|folder| !other.starts_with(folder)).unwrap_or(file)
}

/// Enough circles to show every node that is in one.
fn shortest_circles<'a>(graph: &Graph<'a>) -> Vec<Circle<'a>> {
    let mut circles: Vec<Circle> = Vec::new();
    for start in graph.keys() {
        if !circles.iter().flatten().any(|(node, _)| node == start) {
            circles.extend(shortest_circle(graph, start));
        }
    }
    circles
}

fn shortest_circle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Circle<'a>> {
    let (mut queue, mut seen) = (VecDeque::from([(start, Circle::new())]), BTreeSet::new());
    while let Some((node, way)) = queue.pop_front() {
        for (next, import) in graph.get(node).into_iter().flatten() {
            let way = [&way[..], &[(node, *import)]].concat();
            if *next == start {
                return Some(way);
            }
            if seen.insert(next) {
                queue.push_back((next, way));
            }
        }
    }
    None
}
