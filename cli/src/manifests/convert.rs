//! Converting a legacy manifest to the current shape.

use openstack_sync_common::admission::{self, ObjectIndex};
use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::{Findings, Path, quote};
use openstack_sync_common::kinds::router_flavor::RouterFlavorSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::kinds::subnet_pool::SubnetPoolSpec;
use openstack_sync_common::model::{CredentialsRef, NoOtherKinds, Object, Spec};
use openstack_sync_common::rules::ironic::is_trait;
use openstack_sync_common::schema::{self, UnknownFields};
use serde_json::{Value, json};

use super::legacy::{LEGACY_LENGTH_FIELDS, LegacyShape};

/// Converts a manifest in place, and returns what a person must still decide. `credentials` are
/// for a manifest that names none.
pub fn convert(
    shape: LegacyShape,
    manifest: &mut Value,
    credentials: &CredentialsRef,
) -> Vec<String> {
    drop_server_fields(manifest);
    let mut spec = manifest["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|_, value| !value.is_null());
    spec.entry("cloudCredentialsRef").or_insert(json!(credentials));
    let mut findings = Findings::default();
    let finish = match shape {
        LegacyShape::Runbook => {
            convert_runbook(&mut spec, &mut findings);
            set_version_and_validate::<RunbookSpec>
        }
        LegacyShape::FlatFlavor => {
            convert_flavor(&mut spec, &mut findings);
            set_version_and_validate::<RouterFlavorSpec>
        }
        LegacyShape::DraftPool => {
            convert_pool(&mut spec, &mut findings);
            set_version_and_validate::<SubnetPoolSpec>
        }
    };
    manifest["spec"] = spec.into();
    finish(manifest, &mut findings);
    findings.faults().map(ToString::to_string).collect()
}

/// Sets the current `apiVersion`, and reports what the current rules refuse in the manifest.
fn set_version_and_validate<S: Spec>(manifest: &mut Value, findings: &mut Findings) {
    manifest["apiVersion"] = S::KIND.api_version().into();
    schema::check(
        &schema::of::<S>(),
        &manifest["spec"],
        &Path::spec(),
        UnknownFields::Refuse,
        findings,
    );
    if let Ok(object @ Object::<S> { spec: Ok(_), .. }) =
        serde_json::from_str(&manifest.to_string())
    {
        findings.extend(admission::review(&object, None, &ObjectIndex::default(), &NoOtherKinds));
    }
}

/// Removes the fields that `kubectl get` shows and `kubectl apply` must not be given.
fn drop_server_fields(manifest: &mut Value) {
    let remove = |object: Option<&mut Value>, key: &str| {
        object.and_then(Value::as_object_mut).and_then(|it| it.remove(key))
    };
    remove(Some(manifest), "status");
    for key in
        ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"]
    {
        remove(manifest.get_mut("metadata"), key);
    }
    remove(
        manifest.pointer_mut("/metadata/annotations"),
        "kubectl.kubernetes.io/last-applied-configuration",
    );
}

fn convert_runbook(spec: &mut Map, findings: &mut Findings) {
    spec.retain(|field, value| field != "owner" || value != "");
    if spec.get("traits").is_some_and(|traits| *traits != json!([])) {
        return;
    }
    // Before Ironic had traits for runbooks, the name was the trait.
    match spec.get("runbookName").and_then(Value::as_str).unwrap_or_default() {
        name if is_trait(name) => drop(spec.insert("traits".into(), json!([name]))),
        name => {
            let text = format!(
                "is empty, and the name {} is no trait; add the traits of the nodes that may run it",
                quote(name)
            );
            findings.fault(Path::field("traits"), text);
        }
    }
}

fn convert_flavor(spec: &mut Map, findings: &mut Findings) {
    let moved =
        [("driver", "driver"), ("profile_description", "description"), ("meta_info", "meta_info")];
    let profile: Map = moved
        .into_iter()
        .filter_map(|(old, new)| Some((new.to_owned(), spec.remove(old)?)))
        .collect();
    spec.insert("service_profiles".into(), json!([profile]));
    // `service_provider` is redundant: `driver` names the same provider by its class.
    spec.remove("service_provider");
    if let Some(id) = spec.remove("profile_id").filter(|id| id != "") {
        let text = format!(
            "a profile can no longer be named by its id, {id}; make service_profiles[0] equal to \
             `openstack network flavor profile show`, or it is replaced"
        );
        findings.fault(Path::field("profile_id"), text);
    }
}

fn convert_pool(spec: &mut Map, findings: &mut Findings) {
    for (old, new) in LEGACY_LENGTH_FIELDS {
        let length = spec.remove(old);
        spec.extend(length.map(|length| (new.to_owned(), length)));
    }
    spec.remove("ip_version");
    if let Some(quota) = spec.remove("default_quota") {
        let text = format!(
            "{quota} is no longer managed: a pool keeps the quota that it has, and a new one has none; set it by hand if it matters"
        );
        findings.fault(Path::field("default_quota"), text);
    }
}
