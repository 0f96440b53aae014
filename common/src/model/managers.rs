//! What an object's metadata shows of the tools that apply it.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use serde::Deserialize;

use super::annotations::PREFIX;

const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Managers {
    /// Whether it has a label, or an annotation that is not ours. Argo CD, Flux, Helm and
    /// `kubectl apply` each add one, and `kubectl edit` does not.
    pub is_tracked: bool,
    pub helm_release: Option<Box<HelmRelease>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HelmRelease {
    name: String,
    namespace: String,
    /// Whether Helm applies the object server-side, as Helm 4 does by default.
    pub is_server_side: bool,
}

#[derive(Deserialize)]
struct FieldManager {
    manager: String,
    operation: String,
}

impl Managers {
    /// `managed_fields` is the JSON text of `metadata.managedFields`.
    pub(crate) fn read(
        has_labels: bool,
        annotations: &BTreeMap<String, String>,
        managed_fields: &str,
    ) -> Self {
        let release = annotations.get(RELEASE_NAME).zip(annotations.get(RELEASE_NAMESPACE));
        let helm_release = release.map(|(name, namespace)| {
            let managers: Vec<FieldManager> =
                serde_json::from_str(managed_fields).unwrap_or_default();
            // Flux's is `helm-controller`.
            let is_server_side =
                managers.iter().any(|it| it.manager.starts_with("helm") && it.operation == "Apply");
            Box::new(HelmRelease {
                name: name.clone(),
                namespace: namespace.clone(),
                is_server_side,
            })
        });
        let is_tracked = has_labels || annotations.keys().any(|key| !key.starts_with(PREFIX));
        Self { is_tracked, helm_release }
    }
}

impl HelmRelease {
    /// The metadata with which an object that exists already may become part of the release.
    pub fn metadata(&self) -> ObjectMeta {
        let annotations = [(RELEASE_NAME, &self.name), (RELEASE_NAMESPACE, &self.namespace)];
        ObjectMeta {
            labels: Some([("app.kubernetes.io/managed-by".into(), "Helm".into())].into()),
            annotations: Some(annotations.map(|(key, value)| (key.into(), value.clone())).into()),
            ..ObjectMeta::default()
        }
    }
}
