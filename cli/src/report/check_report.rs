//! Checking a set of files, as if they were applied in order to an empty cluster.

use std::any::Any;

use openstack_sync_common::base::{Path, Severity};
use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::{KindInfo, Object, Spec};

use super::diagnostic::{Diagnostic, LocatedFinding, Unchecked};
use super::excerpt::Excerpt;
use super::validator::{KindValidator, Others, Validator, validator};
use crate::manifests::{
    self, File, Identity, Kustomizations, STDIN, Search, Source, identify, list_items, title,
};
use crate::yaml::{self, Location, Node, ReadError};

const NO_INPUT: &str = "it holds no document; did the command before the pipe fail?";
const IS_PATCH: &str = "this is a kustomize patch; give the output of kustomize build instead";
const IS_ENCRYPTED: &str = "this is encrypted with SOPS; give the output of sops decrypt instead";

pub struct CheckReport {
    pub diagnostics: Vec<Diagnostic>,
    pub unchecked: Vec<Unchecked>,
    pub files: usize,
    pub objects: usize,
    /// How many documents are of other projects' kinds.
    pub skipped: usize,
    validators: Vec<Box<dyn Validator>>,
}

/// What is known of a file before it is read.
struct Context<'a> {
    name: String,
    is_patch: bool,
    /// For the manifests that name none.
    default_namespace: &'a str,
    /// For every manifest.
    namespace: Option<&'a str>,
    /// Whether what has to be rendered or decrypted first is a fault.
    needs_whole_objects: bool,
}

/// A finding, and the title of its object.
type Found = (Option<String>, LocatedFinding);

impl CheckReport {
    /// `namespace` is for the manifests that name none. If the search needs whole objects,
    /// patches and encrypted objects are faults.
    pub fn of(search: Search, namespace: Option<&str>) -> anyhow::Result<Self> {
        let (diagnostics, unchecked, files, objects, skipped) = Default::default();
        let validators = for_each_crd!(validator());
        let mut report = Self { diagnostics, unchecked, files, objects, skipped, validators };
        let files = search.files()?;
        let kustomizations = Kustomizations::around(&files);
        for File { path, is_named } in files {
            let context = Context {
                name: manifests::name_of(&path),
                is_patch: kustomizations.is_patch(&path),
                default_namespace: namespace.unwrap_or("default"),
                namespace: kustomizations.namespace(&path),
                needs_whole_objects: search.needs_whole_objects,
            };
            match manifests::read(&path) {
                Ok(Source { text, may_be_ours }) => {
                    report.check_file(text, is_named || may_be_ours, &context)
                }
                Err(_)
                    if !is_named
                        && !context.needs_whole_objects
                        && path.is_symlink()
                        && !path.exists() =>
                {
                    report.unchecked.push(Unchecked::note(&context.name, "it is a broken link"));
                }
                Err(why) => {
                    let why = path.is_dir().then(|| path.read_dir().err()).flatten().unwrap_or(why);
                    report.unchecked.push(Unchecked::error(&context.name, why));
                }
            }
        }
        Ok(report)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Whether a file that may hold our objects could not be read.
    pub fn is_incomplete(&self) -> bool {
        self.unchecked.iter().any(|it| it.is_error)
    }

    /// The objects of one kind, in the order of the files.
    pub fn objects<S: Spec>(&self) -> &[Object<S>] {
        self.validators
            .iter()
            .find_map(|it| (&**it as &dyn Any).downcast_ref::<KindValidator<S>>())
            .map_or(&[], |it| &it.objects)
    }

    /// A file that does not parse is a fault only if it `may_be_ours`.
    fn check_file(
        &mut self,
        text: Result<String, ReadError>,
        may_be_ours: bool,
        context: &Context,
    ) {
        self.files += 1;
        let (text, mut errors) =
            text.map_or_else(|why| (String::new(), vec![why]), |text| (text, Vec::new()));
        let (mut found, mut secrets, mut is_empty) = (Vec::new(), Vec::new(), true);
        for document in yaml::documents(&text) {
            let Ok(document) = document.map_err(|why| errors.push(why)) else { continue };
            let before = found.len();
            is_empty &= document.root.is_null();
            for node in list_items(&document.root) {
                found.extend(self.check_manifest(node, context));
            }
            if found.len() > before {
                secrets.extend(yaml::secret_ranges(&document.root));
            }
        }
        if let Some(ReadError { location, message }) = errors.first().filter(|_| !may_be_ours) {
            let why =
                format!("it names none of our kinds, and on line {}, {message}", location.line);
            self.unchecked.push(Unchecked::note(&context.name, why));
            errors.clear();
        } else if context.name == STDIN && is_empty && errors.is_empty() {
            self.unchecked.push(Unchecked::error(STDIN, NO_INPUT));
        }

        secrets.sort_by_key(|bytes| bytes.start);
        let diagnostic = |excerpt, (object, finding): Found| {
            let LocatedFinding { severity, path, location, message } = finding;
            let Location { line, column, .. } = location;
            let field = Some(path.to_string()).filter(|field| !field.is_empty());
            let file = context.name.clone();
            Diagnostic { severity, file, line, column, object, field, message, excerpt }
        };
        let parsed = found
            .into_iter()
            .map(|it| diagnostic(Excerpt::of(&text, &it.1.location, &secrets), it));
        let unparsed = errors.into_iter().map(|ReadError { location, message }| {
            let excerpt = Excerpt::of_unparsed(&text, &location);
            diagnostic(excerpt, (None, LocatedFinding::fault(Path::default(), location, message)))
        });
        let mut diagnostics: Vec<_> = parsed.chain(unparsed).collect();
        diagnostics.sort_by_key(|it| (it.line, it.column));
        self.diagnostics.extend(diagnostics);
    }

    fn check_manifest(&mut self, node: &Node, context: &Context) -> Vec<Found> {
        let mut manifest = node.to_value();
        let title = title(&manifest);
        let fault = |path: Path, message: &str| {
            vec![LocatedFinding::fault(
                path.clone(),
                node.locate(&path, false).clone(),
                message.into(),
            )]
        };
        let findings = match identify(&manifest) {
            Identity::Empty => Vec::new(),
            Identity::Encrypted if context.needs_whole_objects => {
                fault(Path::default().key("sops"), IS_ENCRYPTED)
            }
            Identity::Encrypted => {
                self.unchecked.push(Unchecked::note(&context.name, "it is encrypted with SOPS"));
                Vec::new()
            }
            Identity::Foreign => {
                self.skipped += 1;
                Vec::new()
            }
            Identity::Ours(_) | Identity::Misidentified(..)
                if context.is_patch && context.needs_whole_objects =>
            {
                fault(Path::default(), IS_PATCH)
            }
            // With a `target`, a patch may give any kind and name.
            Identity::Misidentified(..) if context.is_patch => Vec::new(),
            Identity::Ours(kind) if context.is_patch => {
                self.with_validator(kind, |own, _| own.validate_patch(manifest, node))
            }
            Identity::Misidentified(path, message) => {
                self.objects += 1;
                fault(path, &message)
            }
            Identity::Ours(kind) => {
                self.objects += 1;
                if let Some((metadata, namespace)) =
                    manifest["metadata"].as_object_mut().zip(context.namespace)
                {
                    metadata.insert("namespace".into(), namespace.into());
                }
                self.with_validator(kind, |own, others| {
                    own.validate(manifest, node, context.default_namespace, others)
                })
            }
        };
        findings.into_iter().map(|finding| (title.clone(), finding)).collect()
    }

    fn with_validator(
        &mut self,
        kind: &KindInfo,
        validate: impl FnOnce(&mut dyn Validator, &Others) -> Vec<LocatedFinding>,
    ) -> Vec<LocatedFinding> {
        let place = self.validators.iter().position(|it| it.kind().kind == kind.kind);
        let Some(mut own) = place.map(|place| self.validators.swap_remove(place)) else {
            return Vec::new();
        };
        let findings = validate(&mut *own, &Others(&self.validators));
        self.validators.push(own);
        findings
    }
}
