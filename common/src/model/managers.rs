//! What an object's metadata shows of the tools that apply it.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use serde::Deserialize;

use super::annotations::PREFIX;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Managers {
    /// Whether Helm has written it, or it has a label or an annotation that is not ours. Argo CD, Flux
    /// and `kubectl apply` each add one, and `kubectl edit` does not.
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
        labels: Option<&BTreeMap<String, String>>,
        annotations: &BTreeMap<String, String>,
        managed_fields: &str,
    ) -> Self {
        let release = annotations.get(RELEASE_NAME).zip(annotations.get(RELEASE_NAMESPACE));
        let mut by_helm: Vec<FieldManager> =
            release.and_then(|_| serde_json::from_str(managed_fields).ok()).unwrap_or_default();
        // Flux's is `helm-controller`.
        by_helm.retain(|it| it.manager.starts_with("helm"));
        let is_server_side = by_helm.iter().any(|it| it.operation == "Apply");
        let helm_release = release.map(|(name, namespace)| {
            Box::new(HelmRelease {
                name: name.clone(),
                namespace: namespace.clone(),
                is_server_side,
            })
        });
        // We set Helm's keys ourselves, so they alone show nothing.
        let is_foreign = |key: &String| {
            !key.starts_with(PREFIX)
                && ![MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE].contains(&&**key)
        };
        let mut keys = labels.into_iter().chain([annotations]).flat_map(BTreeMap::keys);
        Self { is_tracked: !by_helm.is_empty() || keys.any(is_foreign), helm_release }
    }
}

impl HelmRelease {
    /// The metadata with which an object that exists already may become part of the release.
    pub fn metadata(&self) -> ObjectMeta {
        let annotations = [(RELEASE_NAME, &self.name), (RELEASE_NAMESPACE, &self.namespace)];
        ObjectMeta {
            labels: Some([(MANAGED_BY.into(), "Helm".into())].into()),
            annotations: Some(annotations.map(|(key, value)| (key.into(), value.clone())).into()),
            ..ObjectMeta::default()
        }
    }
}
