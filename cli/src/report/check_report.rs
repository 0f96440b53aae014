//! Checking a set of files, as if they were applied in order to an empty cluster.

use std::any::Any;
use std::path::PathBuf;

use openstack_sync_common::base::{Path, Severity};
use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::{Object, Spec};

use super::diagnostic::{Diagnostic, LocatedFinding};
use super::excerpt::Excerpt;
use super::validator::{KindValidator, Others, Validator, validator};
use crate::manifests::{self, Identity, Source, identify, list_items, title};
use crate::yaml::{self, Document, Location, Node};

pub struct CheckReport {
    pub diagnostics: Vec<Diagnostic>,
    pub files: usize,
    pub objects: usize,
    /// How many documents are of other projects' kinds.
    pub skipped: usize,
    validators: Vec<Box<dyn Validator>>,
}

impl CheckReport {
    /// `namespace` is for the manifests that name none.
    pub fn of(paths: &[PathBuf], namespace: Option<&str>) -> anyhow::Result<Self> {
        let validators = for_each_crd!(validator());
        let mut report =
            Self { diagnostics: Vec::new(), files: 0, objects: 0, skipped: 0, validators };
        let namespace = namespace.unwrap_or("default");
        for source in manifests::read_files(paths)? {
            report.check_file(source?, namespace);
        }
        Ok(report)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// The objects of one kind, in the order of the files.
    pub fn objects<S: Spec>(&self) -> &[Object<S>] {
        self.validators
            .iter()
            .find_map(|it| (&**it as &dyn Any).downcast_ref::<KindValidator<S>>())
            .map_or(&[], |it| &it.objects)
    }

    fn check_file(&mut self, Source { name, text }: Source, namespace: &str) {
        self.files += 1;
        let (text, mut read_error) =
            text.map_or_else(|why| (String::new(), Some(why)), |text| (text, None));
        let (mut found, mut secrets) = (Vec::new(), Vec::new());
        for document in yaml::documents(&text) {
            match document {
                Ok(Document { root, .. }) => {
                    let before = found.len();
                    for node in list_items(&root) {
                        self.check_manifest(node, namespace, &mut found);
                    }
                    if found.len() > before {
                        secrets.extend(yaml::secret_ranges(&root));
                    }
                }
                Err(why) => read_error = Some(why),
            }
        }
        secrets.sort_by_key(|bytes| bytes.start);
        let unparsed = read_error.as_ref().map(|why| why.location.clone());
        found.extend(
            read_error.map(|why| {
                (None, LocatedFinding::fault(Path::default(), why.location, why.message))
            }),
        );
        found.sort_by_key(|(_, finding)| (finding.location.line, finding.location.column));
        self.diagnostics.extend(found.into_iter().map(
            |(object, LocatedFinding { severity, path, location, message })| {
                let excerpt = match unparsed.as_ref() == Some(&location) {
                    true => Excerpt::of_unparsed(&text, &location),
                    false => Excerpt::of(&text, &location, &secrets),
                };
                let Location { line, column, .. } = location;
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

    fn check_manifest(
        &mut self,
        node: &Node,
        namespace: &str,
        found: &mut Vec<(Option<String>, LocatedFinding)>,
    ) {
        let manifest = node.to_value();
        let title = title(&manifest);
        let findings = match identify(&manifest) {
            Identity::Empty => return,
            Identity::Foreign => return self.skipped += 1,
            Identity::Misidentified(path, message) => {
                vec![LocatedFinding::fault(
                    path.clone(),
                    node.locate(&path, false).clone(),
                    message,
                )]
            }
            Identity::Ours(kind) => {
                let place = self.validators.iter().position(|it| it.kind().kind == kind.kind);
                let Some(mut own) = place.map(|place| self.validators.swap_remove(place)) else {
                    return;
                };
                let findings = own.validate(manifest, node, namespace, &Others(&self.validators));
                self.validators.push(own);
                findings
            }
        };
        self.objects += 1;
        found.extend(findings.into_iter().map(|finding| (title.clone(), finding)));
    }
}
