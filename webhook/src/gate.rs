//! The verdict on a request for one kind. Synchronous: it reads a cache, never the network.

use std::any::Any;
use std::sync::Arc;

use openstack_sync_common::admission::ObjectIndex;
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{KindInfo, Object, OtherKinds, Spec};
use openstack_sync_common::server::watch;
use openstack_sync_common::server::watch::Update;
use openstack_sync_common::{admission, schema, server};
use parking_lot::RwLock;

use crate::change::Change;
use crate::refusals::RefusedName;
use crate::review::{Malformed, Request, Verdict, read};

#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    Mutate,
    Validate,
}

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum NoVerdict {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the webhook has not yet listed the other objects; try again")]
    NotReady,
}

pub trait Gate: Send + Sync {
    fn kind(&self) -> &'static KindInfo;
    fn is_ready(&self) -> bool;
    fn decide(
        &self,
        hook: Hook,
        request: &Request,
        other_kinds: &dyn OtherKinds,
    ) -> Result<Verdict, NoVerdict>;
    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>>;
}

/// The gate of each kind that is handled.
pub struct Gates(pub Vec<Arc<dyn Gate>>);

impl OtherKinds for Gates {
    fn is_cluster(&self) -> bool {
        true
    }

    fn any_spec(&self, kind: &str, key: &ObjectKey) -> Option<Box<dyn Any>> {
        self.0.iter().find(|gate| gate.kind().kind == kind)?.spec(key)
    }
}

/// A gate whose cache a watch keeps current, if the kind is to be handled.
pub fn watching<S: Spec>(
    client: &kube::Client,
    options: &server::Options,
) -> Option<Arc<dyn Gate>> {
    if !options.handles::<S>() {
        return None;
    }
    let api = watch::api(client, options.namespace.as_deref());
    let gate = Cached::<S>::new();
    let cache = gate.clone();
    tokio::spawn(watch::follow(api, move |update| cache.learn(update)));
    Some(gate)
}

pub struct Cached<S> {
    /// `None` until the first listing is complete.
    claims: RwLock<Option<ObjectIndex<S>>>,
}

impl<S: Spec> Cached<S> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { claims: RwLock::new(None) })
    }

    pub fn learn(&self, update: Update<S, ObjectIndex<S>>) {
        match update {
            Update::All(claims) => *self.claims.write() = Some(claims),
            Update::Changed(object) => self.claims.write().get_or_insert_default().track(object),
            Update::Gone(object) => {
                self.claims.write().get_or_insert_default().remove(&object.key())
            }
        }
    }

    fn validate(
        &self,
        request: &Request,
        mut new: Object<S>,
        other_kinds: &dyn OtherKinds,
    ) -> Result<Verdict, NoVerdict> {
        let old: Option<Object<S>> = request.old_object.map(|old| read(old.get())).transpose()?;
        new.metadata.namespace = new.metadata.namespace.or_else(|| request.namespace.clone());
        let findings = admission::review(
            &new,
            old.as_ref(),
            self.claims.read().as_ref().ok_or(NoVerdict::NotReady)?,
            other_kinds,
        );
        let name_of = |object: &Object<S>| object.spec.as_ref().ok().map(|it| it.name().to_owned());
        let is_real = findings.has_faults() && request.dry_run != Some(true);
        let refused_name = name_of(&new)
            .filter(|name| {
                is_real && !name.is_empty() && old.as_ref().and_then(name_of).as_ref() != Some(name)
            })
            .map(|name| RefusedName { kind: S::KIND, object: new.key(), name });
        Ok(Verdict { refused_name, ..Verdict::of(&findings, S::KIND.kind, &new.key().name) })
    }
}

impl<S: Spec> Gate for Cached<S> {
    fn kind(&self) -> &'static KindInfo {
        S::KIND
    }

    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>> {
        Some(Box::new(self.claims.read().as_ref()?.get(key)?.clone()))
    }

    fn is_ready(&self) -> bool {
        self.claims.read().is_some()
    }

    fn decide(
        &self,
        hook: Hook,
        request: &Request,
        other_kinds: &dyn OtherKinds,
    ) -> Result<Verdict, NoVerdict> {
        Ok(match (Change::of(request)?, hook) {
            (Change::Spec { spec, .. }, Hook::Mutate) => mutate::<S>(spec),
            (Change::Spec { object, .. }, Hook::Validate) => {
                self.validate(request, read(object)?, other_kinds)?
            }
            (Change::Metadata { name, new, old }, Hook::Validate) => {
                Verdict::of(&admission::check_annotations(&new, &old), S::KIND.kind, &name)
            }
            _ => Verdict::default(),
        })
    }
}

fn mutate<S: Spec>(spec: &str) -> Verdict {
    let Some(change) = schema::read_json::<S>(spec).ok().and_then(admission::normalise::<S>) else {
        return Verdict::default();
    };
    Verdict { patch: Some(change.patch), ..Verdict::of(&change.findings, S::KIND.kind, "") }
}

#[cfg(test)]
mod tests {
    use openstack_sync_common::kinds::segment_range::SegmentRangeSpec;
    use serde_json::{Value, json};

    use super::*;

    fn range(network_type: &str, maximum: i64) -> Value {
        json!({"metadata": {"name": "a"}, "spec": {
            "cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}, "later": "kept",
            "name": "a", "network_type": network_type, "minimum": 1, "maximum": maximum}})
    }

    fn decide(hook: Hook, new: &Value, old: &Value, ready: bool) -> Result<Verdict, NoVerdict> {
        let operation = match (new, old) {
            (Value::Null, _) => "DELETE",
            (_, Value::Null) => "CREATE",
            _ => "UPDATE",
        };
        let body = json!({"request": {"uid": "u", "kind": {"group": "g", "kind": "k"},
            "operation": operation, "object": new, "oldObject": old}})
        .to_string();
        let claims = RwLock::new(ready.then(ObjectIndex::default));
        Cached::<SegmentRangeSpec> { claims }.decide(
            hook,
            &Request::parse(body.as_bytes())?,
            &Gates(Vec::new()),
        )
    }

    #[test]
    fn patch_touches_only_what_changes() {
        let verdict = decide(Hook::Mutate, &range("GRE", 9), &Value::Null, true).unwrap();
        let replace = json!([{"op": "replace", "path": "/spec/network_type", "value": "gre"}]);
        assert_eq!(json!(verdict.patch), replace);
    }

    #[test]
    fn canonical_or_unparsable_object_gets_no_patch() {
        for object in [range("gre", 9), range("flat", 9), json!({"spec": []}), json!({})] {
            let verdict = decide(Hook::Mutate, &object, &Value::Null, true).unwrap();
            assert!(verdict.patch.is_none() && verdict.refusal.is_none());
        }
    }

    #[test]
    fn invalid_object_is_never_trapped() {
        let bad = range("GRE", 0);
        let mut deleting = range("GRE", -1);
        deleting["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        for (new, old) in [(&Value::Null, &bad), (&bad, &bad), (&bad, &deleting)] {
            for hook in [Hook::Mutate, Hook::Validate] {
                let verdict = decide(hook, new, old, false).unwrap();
                assert!(verdict.patch.is_none() && verdict.refusal.is_none());
            }
        }
        let edit = decide(Hook::Validate, &bad, &range("gre", 9), true).unwrap();
        assert!(edit.refusal.unwrap().contains("spec.maximum: 0 is not a GRE id"));
    }

    #[test]
    fn nothing_is_admitted_before_the_cache_is_filled() {
        let verdict = decide(Hook::Validate, &range("gre", 9), &Value::Null, false);
        assert!(matches!(verdict, Err(NoVerdict::NotReady)));
    }
}
