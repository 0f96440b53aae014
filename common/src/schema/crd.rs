//! CustomResourceDefinitions, generated from the types.

use serde_json::{Value, json};

use super::generate::of;
use crate::model::{Column, Record, Role, Spec, Status, VERSION};

/// The CRD of one kind.
pub fn definition<S: Spec>() -> Value {
    let kind = S::KIND;
    let schema = object_schema::<S>();
    let (string, date) = (json!("string"), json!("date"));
    let condition = |name, field| format!(r#".status.conditions[?(@.type=="{name}")].{field}"#);
    let of_spec = |name, field: &str, priority| {
        let shape = field
            .split('.')
            .fold(&schema["properties"]["spec"], |schema, key| &schema["properties"][key]);
        printer_column(name, &shape["type"], &format!(".spec.{field}"), priority)
    };
    let own = kind.columns.iter().map(|column| match *column {
        Column::Always(name, field) => of_spec(name, field, 0),
        Column::Wide(name, field) => of_spec(name, field, 1),
        Column::Status(name, field) => {
            printer_column(name, &string, &format!(".status.{field}"), 0)
        }
        Column::WideStatus(name, field) => {
            printer_column(name, &string, &format!(".status.{field}"), 1)
        }
        Column::Count(name, field) => {
            printer_column(name, &json!("integer"), &format!(".status.{field}"), 0)
        }
        Column::Condition(name) => printer_column(name, &string, &condition(name, "status"), 0),
    });
    let common = [
        printer_column("Ready", &string, &condition("Ready", "status"), 0),
        printer_column("Reason", &string, &condition("Ready", "reason"), 0),
        printer_column("ID", &string, ".status.id", 1),
        printer_column("Message", &string, ".status.message", 1),
    ];
    let age = printer_column("Age", &date, ".metadata.creationTimestamp", 0);
    let is_shown = |column: &Value| {
        kind.role == Role::Synced || kind.role == Role::Rollout && column["name"] != "ID"
    };
    let columns: Vec<_> = own.chain(common.into_iter().filter(is_shown)).chain([age]).collect();
    let mut names = json!({
        "kind": kind.kind,
        "listKind": format!("{}List", kind.kind),
        "plural": kind.plural,
        "singular": kind.kind.to_lowercase(),
        "categories": ["openstack-sync"],
    });
    let mut version = json!({
        "name": VERSION,
        "served": true,
        "storage": true,
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": schema},
    });
    // The API server drops an empty field, which Argo CD would then report as a difference.
    if !kind.short_names.is_empty() {
        names["shortNames"] = json!(kind.short_names);
    }
    if !matches!(kind.role, Role::Data { .. }) {
        version["subresources"] = json!({"status": {}});
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.crd_name()},
        "spec": {"group": kind.group, "scope": "Namespaced", "names": names, "versions": [version]},
    })
}

fn printer_column(name: &str, kind: &Value, path: &str, priority: u8) -> Value {
    let mut column = json!({"name": name, "type": kind, "jsonPath": path});
    if priority > 0 {
        column["priority"] = priority.into();
    }
    column
}

/// The schema of a manifest as a person writes it, for checking one without an API server.
pub fn manifest_schema<S: Spec>() -> Value {
    let (string, any) = (json!({"type": "string"}), json!({}));
    let strings = json!({"type": "object", "additionalProperties": string});
    let mut metadata =
        json!({"name": string, "namespace": string, "labels": strings, "annotations": strings});
    // What `kubectl get -o yaml` adds.
    let rest = "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName \
                generation managedFields ownerReferences resourceVersion selfLink uid";
    rest.split(' ').for_each(|name| metadata[name] = any.clone());

    let mut schema = object_schema::<S>();
    schema["required"] = json!(["apiVersion", "kind", "metadata", "spec"]);
    let fields = &mut schema["properties"];
    fields["apiVersion"] = json!({"type": "string", "enum": [S::KIND.api_version()]});
    fields["kind"] = json!({"type": "string", "enum": [S::KIND.kind]});
    fields["metadata"] = json!({"type": "object", "required": ["name"], "properties": metadata});
    fields["status"] = any;
    schema
}

fn object_schema<S: Spec>() -> Value {
    let mut spec = of::<S>();
    let about = spec["description"].take();
    spec["description"] = format!("The {} as it should be in OpenStack.", S::KIND.noun).into();
    let mut status = of::<Status>();
    if S::KIND.role == Role::Rollout {
        let of_resource = of::<Record>()["properties"].take();
        if let Some(fields) = status["properties"].as_object_mut() {
            fields.retain(|name, _| {
                of_resource.get(name).is_none() && !["unanswered", "drift"].contains(&&**name)
            });
        }
    } else if S::KIND.role != Role::Synced {
        let common = &status["properties"];
        status["properties"] = json!({
            "conditions": common["conditions"],
            "observedGeneration": common["observedGeneration"],
        });
        status["properties"]["conditions"]["description"] =
            "What the reconciler makes of the spec.".into();
    }
    for (name, field) in of::<S::Status>()["properties"].as_object().into_iter().flatten() {
        status["properties"][name] = field.clone();
    }
    // Helm and Flux would count an object without a status as healthy.
    status["default"] = json!({"observedGeneration": -1});
    status["properties"]["observedGeneration"]["default"] = (-1).into();
    let mut properties = json!({"spec": spec});
    if !matches!(S::KIND.role, Role::Data { .. }) {
        properties["status"] = status;
    }
    json!({"description": about, "type": "object", "required": ["spec"], "properties": properties})
}
