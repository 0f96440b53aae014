//! The rules of admission, as tables of cases: one module per kind.

#![allow(clippy::unwrap_used)]

mod deploy_template;
mod inspection_rule;
mod instance;
mod node;
mod rollouts;
mod router_flavor;
mod runbook;
mod segment_range;
mod subnet_pool;

use openstack_sync_common::admission::{ObjectIndex, review};
use openstack_sync_common::base::{Finding, Findings};
use openstack_sync_common::model::{NoOtherKinds, Object, Spec};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// An object whose spec is `base` with the fields of `changes`.
fn manifest(name: &str, base: Value, changes: Value) -> Value {
    let mut spec = base;
    spec["cloudCredentialsRef"] = json!({"secretName": "s", "cloudName": "c"});
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({"metadata": {"namespace": "ns", "name": name}, "spec": spec})
}

fn object<S: Spec>(manifest: &Value) -> Object<S> {
    serde_json::from_str(&manifest.to_string()).unwrap()
}

fn findings_of<S: Spec>(new: &Value, old: Option<&Value>, others: &[Value]) -> Findings {
    let mut index = ObjectIndex::default();
    for other in others.iter().map(object::<S>) {
        index.track(other);
    }
    review(&object::<S>(new), old.map(object).as_ref(), &index, &NoOtherKinds)
}

/// Asserts that there are exactly these findings, each given by its field and part of its text.
#[track_caller]
fn assert_found<'a>(found: impl Iterator<Item = &'a Finding>, expected: &[(&str, &str)]) {
    let found: Vec<_> =
        found.map(|finding| (finding.path.to_string(), finding.message())).collect();
    let agree = found.len() == expected.len()
        && found.iter().zip(expected).all(|(is, want)| is.0 == want.0 && is.1.contains(want.1));
    assert!(agree, "expected {expected:#?}\nfound {found:#?}");
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
