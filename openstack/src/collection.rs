//! Where a service keeps one type of resource, and a request to it.

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::Api;
use crate::id::Id;
use crate::version::Microversion;
use crate::write_guard::WriteKind;

#[derive(Debug)]
pub struct Collection {
    pub api: Api,
    pub path: &'static str,
    /// The key of a listing.
    pub plural: &'static str,
    /// The key that Neutron wraps one resource in.
    pub singular: &'static str,
    /// The fields to ask Neutron for; none for all.
    pub fields: &'static [&'static str],
    /// Query flags without which a listing is incomplete, each with the microversion that added it.
    pub list_flags: &'static [(&'static str, Microversion)],
    /// The microversion that added the collection.
    pub since: Microversion,
    /// Writes go one at a time, and with a longer time-out.
    pub has_slow_writes: bool,
}

impl Collection {
    pub const fn ironic(plural: &'static str, since: Microversion) -> Self {
        let list_flags = &[("detail", Microversion::NONE)];
        Self { api: Api::Ironic, since, list_flags, ..Self::neutron(plural, "") }
    }

    pub const fn neutron(plural: &'static str, singular: &'static str) -> Self {
        Self {
            api: Api::Neutron,
            path: plural,
            plural,
            singular,
            fields: &[],
            list_flags: &[],
            since: Microversion::NONE,
            has_slow_writes: false,
        }
    }

    pub(crate) fn call<'a>(&'static self, method: Method, id: Option<&'a Id>) -> Call<'a> {
        let query = self.fields.iter().map(|field| ("fields", *field)).collect();
        Call { query, ..Call::new(method, self, id) }
    }

    pub(crate) fn wrap(&self, body: Value) -> Value {
        match self.api {
            Api::Ironic | Api::Glance => body,
            Api::Neutron => json!({self.singular: body}),
        }
    }
}

/// An item of a collection.
pub trait Listed: DeserializeOwned + Send + Sync + 'static {
    const COLLECTION: &'static Collection;

    fn id(&self) -> &Id;

    /// About how many bytes are kept of an item whose JSON was `sent` bytes long.
    fn size(&self, sent: usize) -> usize {
        sent
    }

    /// Neutron's `revision_number`. With it, a write fails if the resource has changed since.
    fn revision(&self) -> Option<u64> {
        None
    }
}

/// One request, to a collection or to something in it.
pub struct Call<'a> {
    pub method: Method,
    pub collection: &'static Collection,
    pub id: Option<&'a Id>,
    /// The path segments after the id. Without an id, the first is the name of a resource.
    pub below: &'a [&'a str],
    pub query: Vec<(&'static str, &'a str)>,
    pub body: Option<Value>,
    /// Refuse the write if the resource has changed since this revision.
    pub revision: Option<u64>,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, collection: &'static Collection, id: Option<&'a Id>) -> Self {
        Self { method, collection, id, below: &[], query: Vec::new(), body: None, revision: None }
    }

    /// `None` for a read.
    pub(crate) fn write_kind(&self) -> Option<WriteKind> {
        match (&self.method, self.id, self.below) {
            (&Method::GET, ..) => None,
            (_, None, _) => Some(WriteKind::Create),
            (_, _, ["states", ..]) => Some(WriteKind::StateChange),
            _ => Some(WriteKind::Change),
        }
    }
}
