//! The calls that every collection has, in Ironic's dialect and in Neutron's.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::transport::garbled;
use super::{Api, Call, Class, Error, Microversion, Service};

/// A resource's UUID, in any spelling that Ironic lets its creator choose.
/// Nothing else can be one, so it is safe in a URL and in a message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(Arc<str>);

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        let is_uuid = (32..=64).contains(&text.len())
            && text.bytes().all(|b| b.is_ascii_hexdigit() || b"-{}:urni".contains(&b));
        is_uuid.then(|| Self(text.into()))
    }

    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a UUID")
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where a service keeps one sort of resource.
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
    /// Flags that make a listing whole, each with the microversion that brought it.
    pub list_flags: &'static [(&'static str, Microversion)],
    /// The microversion that brought the collection.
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

    pub(super) fn call<'a>(&'static self, method: Method, id: Option<&'a Id>) -> Call<'a> {
        let query = self.fields.iter().map(|field| ("fields", *field)).collect();
        Call { query, ..Call::new(method, self, id) }
    }

    fn wrap(&self, body: Value) -> Value {
        match self.api {
            Api::Ironic => body,
            Api::Neutron => json!({self.singular: body}),
        }
    }
}

/// An item of a collection.
pub trait Listed: DeserializeOwned + Send + Sync + 'static {
    const COLLECTION: &'static Collection;

    fn id(&self) -> &Id;

    /// About how many bytes are kept of an item whose JSON took `sent`.
    fn size(&self, sent: usize) -> usize {
        sent
    }

    /// Neutron's `revision_number`, where a write may be made to depend on it.
    fn revision(&self) -> Option<u64> {
        None
    }
}

impl Service {
    /// `None` only if the service says that this very resource does not exist.
    pub async fn get<R: Listed>(&self, id: &Id) -> Result<Option<R>, Error> {
        match self.resource(&R::COLLECTION.call(Method::GET, Some(id))).await {
            Err(Error { class: Class::Gone, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn create<R: Listed>(&self, body: Value) -> Result<R, Error> {
        let body = Some(R::COLLECTION.wrap(body));
        self.resource(&Call { body, ..R::COLLECTION.call(Method::POST, None) }).await
    }

    /// `body` is a JSON patch in Ironic, and the changed fields in Neutron.
    pub async fn update<R: Listed>(&self, old: &R, body: Value) -> Result<R, Error> {
        let method = if self.api == Api::Ironic { Method::PATCH } else { Method::PUT };
        let (body, revision) = (Some(R::COLLECTION.wrap(body)), old.revision());
        self.resource(&Call { body, revision, ..R::COLLECTION.call(method, Some(old.id())) }).await
    }

    pub async fn delete<R: Listed>(&self, old: &R) -> Result<(), Error> {
        let call = Call::new(Method::DELETE, R::COLLECTION, Some(old.id()));
        match self.send(&Call { revision: old.revision(), ..call }).await {
            Ok(_) | Err(Error { class: Class::Gone, .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn resource<R: Listed>(&self, call: &Call<'_>) -> Result<R, Error> {
        let reply = self.send(call).await?;
        let resource = match self.api {
            Api::Ironic => Some(reply.json::<R>()?),
            Api::Neutron => reply.json::<HashMap<String, R>>()?.remove(R::COLLECTION.singular),
        };
        let is_the_one = |resource: &R| call.id.is_none_or(|id| id == resource.id());
        resource.filter(is_the_one).ok_or_else(|| garbled(reply.from))
    }
}
