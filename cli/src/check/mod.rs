//! `check`: the verdicts of the API server and the webhook on a set of files, as if they were
//! applied in order to an empty cluster.

mod excerpt;
mod identify;
mod judge;
mod render;

use std::any::Any;

use openstack_sync_common::base::{Path, Severity};
use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::{Object, Spec};
use serde::Serialize;
use serde_json::Value;

pub use identify::list_items;
pub use render::human;

use crate::Exit;
use crate::input::yaml::{self, Document, Node, Place};
use crate::input::{self, Source};
use crate::options::{Check, CheckFormat, Manifests};
use excerpt::Excerpt;
use identify::{Identity, identify};
use judge::{Judge, Remark, judge};

/// A finding at its place in a file.
#[derive(Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// Such as `NeutronSegmentRange/rack-7`.
    pub object: Option<String>,
    pub field: Option<String>,
    pub message: String,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    pub files: usize,
    pub objects: usize,
    /// Documents of other people's kinds.
    pub skipped: usize,
    judges: Vec<Box<dyn Judge>>,
}

pub fn run(options: &Check, out: &mut String) -> anyhow::Result<Exit> {
    let mut report = Report::of(&options.manifests)?;
    if options.strict {
        report.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Fault);
    }
    *out = match options.format {
        CheckFormat::Human => render::human(&report),
        CheckFormat::Json => render::json(&report),
        CheckFormat::Github => render::github(&report),
    };
    Ok(if report.count(Severity::Fault) > 0 { Exit::Found } else { Exit::NothingFound })
}

impl Report {
    pub fn of(manifests: &Manifests) -> anyhow::Result<Self> {
        let judges = for_each_crd!(judge());
        let mut report = Self { diagnostics: Vec::new(), files: 0, objects: 0, skipped: 0, judges };
        let namespace = manifests.namespace.as_deref().unwrap_or("default");
        for source in input::sources(&manifests.paths)? {
            report.read(source?, namespace);
        }
        Ok(report)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// The objects of one kind, in the order of the files.
    pub fn objects<S: Spec>(&self) -> &[Object<S>] {
        self.judges
            .iter()
            .find_map(|it| (&**it as &dyn Any).downcast_ref::<judge::Of<S>>())
            .map_or(&[], |it| &it.objects)
    }

    fn read(&mut self, Source { name, text }: Source, namespace: &str) {
        self.files += 1;
        let (text, mut unreadable) =
            text.map_or_else(|why| (String::new(), Some(why)), |text| (text, None));
        let (mut found, mut secrets) = (Vec::new(), Vec::new());
        for document in yaml::documents(&text) {
            match document {
                Ok(Document { root, .. }) => {
                    let before = found.len();
                    for node in list_items(&root) {
                        self.examine(node, namespace, &mut found);
                    }
                    if found.len() > before {
                        secrets.extend(root.secrets());
                    }
                }
                Err(why) => unreadable = Some(why),
            }
        }
        secrets.sort_by_key(|bytes| bytes.start);
        let unparsed = unreadable.as_ref().map(|why| why.place.clone());
        found.extend(
            unreadable.map(|why| (None, Remark::fault(Path::default(), why.place, why.message))),
        );
        found.sort_by_key(|(_, remark)| (remark.place.line, remark.place.column));
        self.diagnostics.extend(found.into_iter().map(
            |(object, Remark { severity, path, place, message })| {
                let excerpt = match unparsed.as_ref() == Some(&place) {
                    true => Excerpt::of_unparsed(&text, &place),
                    false => Excerpt::of(&text, &place, &secrets),
                };
                let Place { line, column, .. } = place;
                let field = Some(path.to_string()).filter(|field| !field.is_empty());
                Diagnostic {
                    severity,
                    file: name.clone(),
                    line,
                    column,
                    object,
                    field,
                    message,
                    excerpt,
                }
            },
        ));
    }

    fn examine(&mut self, node: &Node, namespace: &str, found: &mut Vec<(Option<String>, Remark)>) {
        let manifest = node.to_value();
        let title = title(&manifest);
        let remarks = match identify(&manifest) {
            Identity::Empty => return,
            Identity::Foreign => return self.skipped += 1,
            Identity::Wrong(path, message) => {
                vec![Remark::fault(path.clone(), node.locate(&path, false).clone(), message)]
            }
            Identity::Ours(kind) => {
                let judge = self.judges.iter_mut().find(|judge| judge.kind().kind == kind.kind);
                judge.map(|judge| judge.judge(manifest, node, namespace)).unwrap_or_default()
            }
        };
        self.objects += 1;
        found.extend(remarks.into_iter().map(|remark| (title.clone(), remark)));
    }
}

/// Such as `NeutronSegmentRange/rack-7`.
pub fn title(manifest: &Value) -> Option<String> {
    let (kind, name) = (manifest["kind"].as_str()?, manifest["metadata"]["name"].as_str()?);
    Some(
        openstack_sync_common::base::shorten(&format!("{kind}/{name}"), 300)
            .escape_debug()
            .to_string(),
    )
}
