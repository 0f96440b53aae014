//! Any request gets an answer, and a mutation leaves nothing more to mutate. An input is tried as
//! a whole request, and as a manifest inside one.

#![no_main]
#![allow(dead_code)]

#[path = "../../../webhook/src/change.rs"]
mod change;
#[path = "../../../webhook/src/gate.rs"]
mod gate;
#[path = "../../../webhook/src/refusals.rs"]
mod refusals;
#[path = "../../../webhook/src/review.rs"]
mod review;

use std::sync::Arc;

use gate::{Cached, Gate, Gates, Hook};
use openstack_sync_common::watch::Update;
use openstack_sync_common::{Spec, for_each_crd};
use review::{Request, Verdict};
use serde_json::{Value, json};

/// A gate that has `stored` in its cache.
fn gate<S: Spec>(stored: &Value) -> Arc<dyn Gate> {
    let gate = Cached::<S>::new();
    gate.learn(Update::All(Default::default()));
    if stored["kind"] == S::KIND.kind
        && let Ok(object) = serde_json::from_str(&stored.to_string())
    {
        gate.learn(Update::Changed(object));
    }
    gate
}

fn decide(gates: &Gates, hook: Hook, body: &[u8]) -> Option<Verdict> {
    let request = Request::parse(body).ok()?;
    let gate = gates.0.iter().find(|gate| gate.kind().kind == request.kind.kind)?;
    gate.decide(hook, &request, gates).ok()
}

fn review(new: &Value, old: &Value) -> Vec<u8> {
    let operation = if old.is_null() { "CREATE" } else { "UPDATE" };
    let request = json!({"uid": "u", "kind": {"group": "", "kind": new["kind"]},
        "operation": operation, "object": new, "oldObject": old});
    json!({"request": request}).to_string().into_bytes()
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(input).unwrap_or_default();
    let [mut new, old] = [0, 1].map(|at| documents.get(at).cloned().unwrap_or_default());
    let gates = Gates(for_each_crd!(gate(&old)));
    for body in [input.as_bytes(), &review(&new, &Value::Null), &review(&new, &old)] {
        decide(&gates, Hook::Validate, body).map(|verdict| verdict.into_review("u"));
    }
    let patch_of = |it: &Value| decide(&gates, Hook::Mutate, &review(it, &Value::Null))?.patch;
    if let Some(patch) = patch_of(&new) {
        json_patch::patch(&mut new, &patch).unwrap();
        assert_eq!(patch_of(&new), None);
    }
});
