//! Deciding on an admission request. It is synchronous: it reads a cache, never the network.

use std::any::Any;
use std::sync::Arc;

use openstack_sync_common::base::{Findings, ObjectKey, Path, quote};
use openstack_sync_common::model::{
    BootInterface, KindInfo, Object, OtherKinds, Role, Spec, Status, Summary,
};
use openstack_sync_common::{admission, schema};

use crate::cache::Cache;
use crate::exemptions::Change;
use crate::refusals::RefusedName;
use crate::request::{GroupKind, Malformed, Request, parse_object};
use crate::response::Decision;

#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    Mutate,
    Validate,
}

/// Why a request is neither allowed nor denied, and gets an HTTP error instead.
#[derive(Debug, thiserror::Error)]
pub enum DecideError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the webhook has not yet listed the other objects; try again")]
    NotReady,
}

/// Decides on the requests for one kind.
pub trait KindHandler: Send + Sync {
    fn kind(&self) -> &'static KindInfo;
    fn is_ready(&self) -> bool;
    fn decide(
        &self,
        hook: Hook,
        request: &Request,
        other_kinds: &dyn OtherKinds,
    ) -> Result<Decision, DecideError>;
    /// The spec of a stored object, for the rules of other kinds.
    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>>;
    /// What the rules of other kinds need of the stored objects in a namespace.
    fn summaries(&self, namespace: &str) -> Vec<(String, Summary)>;
    /// The boot interfaces that stored objects give a node.
    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface>;
}

/// A handler for each kind that is switched on.
pub struct Handlers(pub Vec<Arc<dyn KindHandler>>);

impl Handlers {
    pub fn is_ready(&self) -> bool {
        self.0.iter().all(|handler| handler.is_ready())
    }

    pub fn find(&self, GroupKind { group, kind }: &GroupKind) -> Option<&dyn KindHandler> {
        self.0.iter().map(Arc::as_ref).find(|it| it.kind().group == group && it.kind().kind == kind)
    }

    /// A request for a kind that has no handler is denied.
    pub fn decide(&self, hook: Hook, request: &Request) -> Result<Decision, DecideError> {
        let Some(handler) = self.find(&request.kind) else {
            let refusal = format!(
                "this webhook knows no kind {} in {}; upgrade it, or correct its rules or --kind",
                quote(&request.kind.kind),
                quote(&request.kind.group)
            );
            return Ok(Decision { refusal: Some(refusal), ..Decision::default() });
        };
        handler.decide(hook, request, &Others { all: self, own: handler.kind().kind })
    }
}

/// The kinds other than the one of a request.
pub struct Others<'a> {
    pub all: &'a Handlers,
    pub own: &'a str,
}

impl OtherKinds for Others<'_> {
    fn is_cluster(&self) -> bool {
        true
    }

    fn any_spec(&self, kind: &str, key: &ObjectKey) -> Option<Box<dyn Any>> {
        self.all.0.iter().find(|handler| handler.kind().kind == kind)?.spec(key)
    }

    fn any_summaries(&self, kind: &str, namespace: &str) -> Vec<(String, Summary)> {
        let handler = self.all.0.iter().find(|handler| handler.kind().kind == kind);
        handler.map(|it| it.summaries(namespace)).unwrap_or_default()
    }

    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface> {
        let others = self.all.0.iter().filter(|handler| handler.kind().kind != self.own);
        others.flat_map(|handler| handler.boot_interfaces(node)).collect()
    }
}

impl<S: Spec> KindHandler for Cache<S> {
    fn kind(&self) -> &'static KindInfo {
        S::KIND
    }

    fn spec(&self, key: &ObjectKey) -> Option<Box<dyn Any>> {
        Some(Box::new(self.read_for_other_kind(|index| index.get(key).cloned())??))
    }

    fn summaries(&self, namespace: &str) -> Vec<(String, Summary)> {
        self.read_for_other_kind(|index| index.summaries(namespace)).unwrap_or_default()
    }

    fn boot_interfaces(&self, node: &str) -> Vec<BootInterface> {
        self.read_for_other_kind(|index| index.boot_interfaces(node)).unwrap_or_default()
    }

    fn is_ready(&self) -> bool {
        self.is_current()
    }

    fn decide(
        &self,
        hook: Hook,
        request: &Request,
        other_kinds: &dyn OtherKinds,
    ) -> Result<Decision, DecideError> {
        Ok(match (Change::of(request)?, hook) {
            (Change::Spec { spec, .. }, Hook::Mutate) => mutate::<S>(spec),
            (Change::Spec { object, .. }, Hook::Validate) => {
                validate(self, request, parse_object(object)?, other_kinds)?
            }
            (Change::Metadata { name, new, old }, Hook::Validate) => {
                let mut findings = admission::check_annotations(&new, &old);
                if new.retry.is_some() && new.retry != old.retry {
                    warn_of(S::warning_of_retry, request, &mut findings);
                }
                if let (true, Some(new), Some(old)) = (
                    S::IS_SELECTED_BY_LABELS || S::KIND.role == Role::Rollout,
                    request.object,
                    request.old_object,
                ) {
                    let (new, old): (Object<S>, _) =
                        (parse_object(new.get())?, parse_object(old.get())?);
                    admission::warn_of_metadata(&new, &old, other_kinds, &mut findings);
                }
                Decision::from_findings(&findings, S::KIND.kind, &name)
            }
            (Change::Deletion, Hook::Validate) => {
                let mut findings = Findings::default();
                warn_of(S::warning_of_deletion, request, &mut findings);
                Decision::from_findings(&findings, S::KIND.kind, "")
            }
            _ => Decision::default(),
        })
    }
}

/// Adds what `warning` says of the stored object, if that can be read.
fn warn_of<S: Spec>(
    warning: fn(&S, &Status) -> Option<String>,
    request: &Request,
    findings: &mut Findings,
) {
    let stored = request.old_object.and_then(|it| parse_object::<Object<S>>(it.get()).ok());
    if let Some(text) = stored.and_then(|it| warning(it.spec.as_ref().ok()?, &it.status)) {
        findings.warn(Path::spec(), text);
    }
}

fn mutate<S: Spec>(spec: &str) -> Decision {
    let Some(change) = schema::read_json::<S>(spec).ok().and_then(admission::normalise::<S>) else {
        return Decision::default();
    };
    Decision {
        patch: Some(change.patch),
        ..Decision::from_findings(&change.findings, S::KIND.kind, "")
    }
}

fn validate<S: Spec>(
    cache: &Cache<S>,
    request: &Request,
    mut new: Object<S>,
    other_kinds: &dyn OtherKinds,
) -> Result<Decision, DecideError> {
    let old = request.old_object.map(|old| parse_object(old.get())).transpose()?;
    new.metadata.namespace = new.metadata.namespace.or_else(|| request.namespace.clone());
    let findings = cache
        .read(|index| admission::review(&new, old.as_ref(), index, other_kinds))
        .ok_or(DecideError::NotReady)?;
    let mut decision = Decision::from_findings(&findings, S::KIND.kind, &new.key().name);
    if findings.has_faults() && request.dry_run != Some(true) {
        decision.refused_name = refused_name(&new, old.as_ref());
    }
    Ok(decision)
}

/// The name in OpenStack that a refused object asked for, unless it had that name already.
fn refused_name<S: Spec>(new: &Object<S>, old: Option<&Object<S>>) -> Option<RefusedName> {
    let name = new.spec.as_ref().ok()?.name();
    let old_name = old.and_then(|old| old.spec.as_ref().ok()).map(Spec::name);
    (!name.is_empty() && old_name != Some(name)).then(|| RefusedName {
        kind: S::KIND,
        object: new.key(),
        name: name.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use openstack_sync_common::kinds::segment_range::SegmentRangeSpec;
    use openstack_sync_common::model::NoOtherKinds;
    use openstack_sync_common::server::watch::Update;
    use serde_json::{Value, json};

    use super::*;

    fn range(network_type: &str, maximum: i64) -> Value {
        json!({"metadata": {"name": "a"}, "spec": {
            "cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}, "later": "kept",
            "name": "a", "network_type": network_type, "minimum": 1, "maximum": maximum}})
    }

    fn decide(hook: Hook, new: &Value, old: &Value, ready: bool) -> Result<Decision, DecideError> {
        let operation = match (new, old) {
            (Value::Null, _) => "DELETE",
            (_, Value::Null) => "CREATE",
            _ => "UPDATE",
        };
        let body = json!({"request": {"uid": "u", "kind": {"group": "g", "kind": "k"},
            "operation": operation, "object": new, "oldObject": old}})
        .to_string();
        let cache = Cache::<SegmentRangeSpec>::default();
        if ready {
            cache.apply(Update::All(Default::default()));
        }
        cache.decide(hook, &Request::parse(body.as_bytes())?, &NoOtherKinds)
    }

    #[test]
    fn patch_touches_only_what_changes() {
        let decision = decide(Hook::Mutate, &range("GRE", 9), &Value::Null, true).unwrap();
        let replace = json!([{"op": "replace", "path": "/spec/network_type", "value": "gre"}]);
        assert_eq!(json!(decision.patch), replace);
    }

    #[test]
    fn canonical_or_unparsable_object_gets_no_patch() {
        for object in [range("gre", 9), range("flat", 9), json!({"spec": []}), json!({})] {
            let decision = decide(Hook::Mutate, &object, &Value::Null, true).unwrap();
            assert!(decision.patch.is_none() && decision.refusal.is_none());
        }
    }

    #[test]
    fn invalid_object_can_still_be_deleted_and_its_metadata_edited() {
        let bad = range("GRE", 0);
        let mut deleting = range("GRE", -1);
        deleting["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        for (new, old) in [(&Value::Null, &bad), (&bad, &bad), (&bad, &deleting)] {
            for hook in [Hook::Mutate, Hook::Validate] {
                let decision = decide(hook, new, old, false).unwrap();
                assert!(decision.patch.is_none() && decision.refusal.is_none());
            }
        }
        let edit = decide(Hook::Validate, &bad, &range("gre", 9), true).unwrap();
        assert!(edit.refusal.unwrap().contains("spec.maximum: 0 is not a GRE id"));
    }

    #[test]
    fn nothing_is_admitted_before_the_cache_is_filled() {
        let decision = decide(Hook::Validate, &range("gre", 9), &Value::Null, false);
        assert!(matches!(decision, Err(DecideError::NotReady)));
    }
}
