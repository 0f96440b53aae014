//! What the tests of the kinds' plans share.

use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{Holder, Marker, Origin, Spec};
use openstack_sync_openstack::{Microversion, Scope};
use serde_json::{Value, json};

use crate::resources::{Plan, PlanContext, Resend};
use crate::runtime::Problem;
use crate::sync::Kind;

pub use crate::resources::testing::{ID, merged, seeded};

pub fn spec<S: Spec>(fields: Value) -> S {
    let target = json!({"cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}});
    serde_json::from_value(merged(target, fields)).unwrap()
}

/// Plans as a system admin of the newest Ironic.
pub fn plan_with<K: Kind>(
    spec: &K,
    found: Option<&K::Resource>,
    facts: &K::Facts,
    origin: Origin,
    resend_secrets: bool,
    managed: &[String],
) -> Result<Plan<K::Change>, Problem> {
    let holder = Holder::from(&ObjectKey::new("ns", "a"));
    let marker = &Marker { instance: "site".parse().unwrap(), holder, origin, binding: None };
    let (scope, version) = (&Scope::System, Microversion::KNOWN);
    let resend = if resend_secrets { Resend::New } else { Resend::No };
    let (secrets, annotations) = (&Default::default(), &Default::default());
    spec.plan(
        found,
        facts,
        &PlanContext { marker, scope, version, resend, managed, secrets, annotations },
    )
}
