//! A minimal kind, and a short notation for its objects and resources, for tables of cases.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::base::{Findings, ObjectKey, digest};
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::model::{
    Binding, CommonFields, DeletionPolicy, FINALIZER, Holder, InstanceName, KindInfo, Marker, Meta,
    NoStatus, Object, Origin, PREFIX, Spec,
};
use openstack_sync_openstack::{Collection, Id, Listed, Microversion, Scope};
use parking_lot::Mutex;
use proptest::test_runner::{Config, RngSeed};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::claims::Claims;
use super::index::Index;
use super::ownership::{Lookup, ServiceInfo};
use super::resource::{Resource, ResourceSpec};

pub const ID: &str = "0b5e55ed-0000-4000-8000-00000000000a";
pub const CLOUD: &str = "cloud";

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn merged(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Thing {
    #[serde(flatten)]
    common: CommonFields,
    name: String,
}

impl Spec for Thing {
    const KIND: &'static KindInfo = RunbookSpec::KIND;
    type Status = NoStatus;

    fn common(&self) -> Option<&CommonFields> {
        Some(&self.common)
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn validate(&self, _: &Meta, _: &mut Findings) {}
}

impl ResourceSpec for Thing {
    type Resource = StoredThing;
    const NAMES_ARE_UNIQUE: bool = true;
}

#[derive(Debug, Deserialize)]
pub struct StoredThing {
    id: Id,
    name: String,
    marker: String,
    project: Option<String>,
}

impl Listed for StoredThing {
    const COLLECTION: &'static Collection = &Collection::neutron("things", "thing");

    fn id(&self) -> &Id {
        &self.id
    }
}

impl Resource for StoredThing {
    fn name(&self) -> &str {
        &self.name
    }

    fn marker_field(&self) -> &str {
        &self.marker
    }

    fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }
}

/// The id of the resource that has this name.
pub fn id(name: &str) -> Id {
    Id::parse(&digest(name).repeat(3)).unwrap()
}

/// `name` or `namespace/name`.
pub fn holder(name: &str) -> Holder {
    let (namespace, name) = name.split_once('/').unwrap_or(("ns", name));
    Holder::from(&ObjectKey::new(namespace, name))
}

/// A resource, written as its name and then any of: `by=OBJECT` (our marker), `instance=NAME`,
/// `unbound`, `unfinished` (bound to its name), `copy` (bound to another resource), `Orphan`,
/// `newer`, `project=ID` and `id=WORD` (for a second one of the name).
pub fn resource(text: &str) -> Arc<StoredThing> {
    let (name, words) = (text.split(' ').next().unwrap(), text.split(' '));
    let has = |word: &str| words.clone().any(|it| it == word);
    let value = |key: &str| words.clone().find_map(|it| it.strip_prefix(key));
    let own_id = id(value("id=").unwrap_or(name));
    let subject = if has("copy") { id("another") } else { own_id.clone() };
    let subject = if has("unfinished") { name } else { subject.as_str() };
    let policy = has("Orphan").then_some(DeletionPolicy::Orphan);
    let marker = value("by=").map(|by| Marker {
        instance: value("instance=").unwrap_or("site").parse().unwrap(),
        holder: holder(by),
        origin: Origin::Created,
        binding: (!has("unbound")).then(|| Binding::new(subject, policy)),
    });
    let newer = has("newer").then(|| "[openstack-sync/v2 x]".to_owned());
    let marker = marker.map(|it| it.to_string()).or(newer).unwrap_or_default();
    let project = value("project=").map(str::to_owned);
    Arc::new(StoredThing { id: own_id, name: name.into(), marker, project })
}

pub fn index(resources: &[&str]) -> Index<StoredThing> {
    let mut index = Index::default();
    for resource in resources.iter().map(|text| resource(text)) {
        index.put(&resource.id.clone(), Some(resource), Instant::now());
    }
    index
}

/// An object, written as the name in its spec and then its state: `new`, `synced`, `deleting`, or
/// `was=NAME` for one that is edited and still holds that resource. Any of these may follow:
/// `adopted`, `Orphan`, `elsewhere` (another cloud), and an annotation's name.
pub fn object(name: &str, text: &str) -> Object<Thing> {
    let (wanted, words) = (text.split(' ').next().unwrap(), text.split(' '));
    let has = |word: &str| words.clone().any(|it| it == word);
    let was = words.clone().find_map(|it| it.strip_prefix("was="));
    let annotations: BTreeMap<_, _> = [
        ("paused", "true"),
        ("confirm-prune", "true"),
        ("cancel-prune", "true"),
        ("take-over", "site"),
    ]
    .into_iter()
    .filter(|(name, _)| has(name))
    .map(|(name, value)| (format!("{PREFIX}{name}"), value))
    .collect();
    let status = (!has("new")).then(|| {
        json!({
            "id": id(was.unwrap_or(wanted)),
            "origin": if has("adopted") { "adopted" } else { "created" },
            "cloud": if has("elsewhere") { "another" } else { CLOUD },
            "scope": "system",
            "syncedRevision": format!("{name}/{}", if was.is_some() { 1 } else { 2 }),
        })
    });
    let object = json!({
        "metadata": {
            "namespace": "ns", "name": name, "uid": name, "generation": 2,
            "annotations": annotations, "finalizers": [FINALIZER],
            "deletionTimestamp": has("deleting").then_some("2026-01-01T00:00:00Z"),
        },
        "spec": {
            "cloudCredentialsRef": {"secretName": "s", "cloudName": "c"},
            "deletionPolicy": has("Orphan").then_some("Orphan"),
            "name": wanted,
        },
        "status": status,
    });
    serde_json::from_str(&object.to_string()).unwrap()
}

/// The objects of the instance `site`, which watches the namespace `ns`.
pub struct Objects {
    instance: InstanceName,
    pub claims: Mutex<Claims<Thing>>,
}

impl Objects {
    pub fn new(objects: impl IntoIterator<Item = Object<Thing>>) -> Self {
        let instance: InstanceName = "site".parse().unwrap();
        let mut claims = Claims::new(instance.clone(), vec!["ns".into()]);
        objects.into_iter().for_each(|object| claims.put(object.into(), Instant::now()));
        Self { instance, claims: claims.into() }
    }

    pub fn get(&self, name: &str) -> Arc<Object<Thing>> {
        self.claims.lock().get(&holder(name)).unwrap().object.clone()
    }

    /// With a system-scoped credential.
    pub fn lookup<'a>(&'a self, object: &'a Object<Thing>) -> Lookup<'a, Thing> {
        Lookup {
            instance: &self.instance,
            holder: Holder::from(&object.key()),
            object,
            record: &object.status.record,
            service: ServiceInfo {
                cloud: CLOUD.into(),
                scope: Scope::System,
                version: Microversion::KNOWN,
                sees_everything: true,
            },
            claims: &self.claims,
            was_just_released: Box::new(|released| *released == id("released")),
        }
    }
}
