//! Any request gets an answer, and a mutation leaves nothing more to mutate. An input is tried as
//! a whole request, and as a manifest inside one.

#![no_main]

use std::sync::Arc;

use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::Spec;
use openstack_sync_common::server::watch::Update;
use openstack_sync_webhook::cache::Cache;
use openstack_sync_webhook::decide::{Handlers, Hook, KindHandler, Others};
use openstack_sync_webhook::request::Request;
use openstack_sync_webhook::response::Decision;
use serde_json::{Value, json};

/// A handler that has `stored` in its cache.
fn handler<S: Spec>(stored: &Value) -> Arc<dyn KindHandler> {
    let handler = Cache::<S>::default();
    handler.apply(Update::All(Default::default()));
    if stored["kind"] == S::KIND.kind
        && let Ok(object) = serde_json::from_str(&stored.to_string())
    {
        handler.apply(Update::Changed(object));
    }
    Arc::new(handler)
}

fn decide(handlers: &Handlers, hook: Hook, body: &[u8]) -> Option<Decision> {
    let request = Request::parse(body).ok()?;
    let handler = handlers.0.iter().find(|handler| handler.kind().kind == request.kind.kind)?;
    handler.decide(hook, &request, &Others { all: handlers, own: handler.kind().kind }).ok()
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
    let handlers = Handlers(for_each_crd!(handler(&old)));
    for body in [input.as_bytes(), &review(&new, &Value::Null), &review(&new, &old)] {
        decide(&handlers, Hook::Validate, body).map(|decision| decision.into_review("u"));
    }
    let patch_of = |it: &Value| decide(&handlers, Hook::Mutate, &review(it, &Value::Null))?.patch;
    if let Some(patch) = patch_of(&new) {
        json_patch::patch(&mut new, &patch).expect("the patch applies");
        assert_eq!(patch_of(&new), None);
    }
});
