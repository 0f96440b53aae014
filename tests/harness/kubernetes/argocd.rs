//! Running the health checks that we ship for Argo CD.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::process::run;
use crate::{repository, text};

pub const PATCH: &str = "deploy/argocd/health.yaml";

static SCRIPTS: LazyLock<Value> = LazyLock::new(|| {
    let patch = std::fs::read_to_string(repository(PATCH)).unwrap();
    serde_saphyr::from_str::<Value>(&patch).unwrap()["data"].take()
});

/// The key of `argocd-cm` that has the check for a kind.
pub fn key(api_version: &str, kind: &str) -> String {
    format!("resource.customizations.health.{}_{kind}", api_version.split('/').next().unwrap())
}

/// What Argo CD would show for a stored object. As there, the script has none of Lua's `string` library.
pub fn health(object: &Value) -> String {
    let script = &SCRIPTS[key(text(object, "/apiVersion"), text(object, "/kind"))];
    let status = &object["status"];
    let seen = json!({
        "metadata": {"generation": object["metadata"]["generation"]},
        "status": {"observedGeneration": status["observedGeneration"], "conditions": status["conditions"]},
    });
    let program = format!(
        "local result = load({}, 'health', 't', {{obj = {}, ipairs = ipairs}})()
         assert(type(result.message) == 'string')
         io.write(result.status)",
        literal(script),
        literal(&seen)
    );
    run(Command::new("lua").args(["-e", &program]))
}

/// What an object with this reason of `Ready` may be shown as.
pub fn healths_for(reason: &str) -> &'static [&'static str] {
    match reason {
        "Reconciled" => &["Healthy"],
        "Paused" => &["Suspended"],
        "Unavailable" | "Renaming" | "Deleting" | "InUse" | "FirmwareApplying" | "Enrolling"
        | "NoNodeAvailable" | "Deploying" => &["Progressing"],
        // It depends on what is in the way, or on how long it has been.
        "Invalid" | "Conflict" | "CredentialsError" | "FirmwareNotReady" | "FirmwareDrift"
        | "FirmwareFailed" | "RollingOut" => &["Progressing", "Degraded"],
        _ => &["Degraded"],
    }
}

fn literal(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(", "));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => format!("[====[{text}]====]"),
        Value::Array(items) => table(items.iter().map(literal).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(name, it)| format!("{name} = {}", literal(it))).collect())
        }
        other => other.to_string(),
    }
}
