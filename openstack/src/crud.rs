//! Getting, creating, updating and deleting one resource, in Ironic's dialect and in Neutron's.

use std::collections::HashMap;
use std::time::Instant;

use reqwest::Method;
use serde_json::Value;

use crate::api::Api;
use crate::collection::{Call, Listed};
use crate::error::{Error, ErrorKind};
use crate::id::Id;
use crate::service::Service;
use crate::transport::{Reply, unreadable_reply};

impl Service {
    /// `None` only if the service says that this very resource does not exist, to a token whose
    /// rights were confirmed at `since` or later.
    pub async fn get<R: Listed>(&self, id: &Id, since: Instant) -> Result<Option<R>, Error> {
        let is_confirmed = self.has_confirmed_rights(since).await?;
        let found = self.get_if_visible(id).await?;
        if found.is_some() || is_confirmed {
            return Ok(found);
        }
        self.confirm_rights(since).await?;
        self.get_if_visible(id).await
    }

    /// `None` if the resource does not exist, or is hidden from the token.
    pub async fn get_if_visible<R: Listed>(&self, id: &Id) -> Result<Option<R>, Error> {
        match self.resource(&R::COLLECTION.call(Method::GET, Some(id))).await {
            Err(Error { kind: ErrorKind::Gone, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The resource that Ironic takes `name` for. Its database decides whether letter case counts.
    pub async fn get_by_name<R: Listed>(&self, name: &str) -> Result<Option<R>, Error> {
        let below = &[name];
        match self.resource(&Call { below, ..R::COLLECTION.call(Method::GET, None) }).await {
            Err(Error { kind: ErrorKind::Gone, .. }) => Ok(None),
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
            Ok(_) => Ok(()),
            Err(Error { kind: ErrorKind::Gone, .. }) => self.confirm_rights(Instant::now()).await,
            Err(error) => Err(error),
        }
    }

    async fn resource<R: Listed>(&self, call: &Call<'_>) -> Result<R, Error> {
        self.send_and_read(call, |reply| self.parse(call, &reply)).await
    }

    fn parse<R: Listed>(&self, call: &Call<'_>, reply: &Reply) -> Result<R, Error> {
        let resource = match self.api {
            Api::Ironic | Api::Glance => Some(reply.json::<R>()?),
            Api::Neutron => reply.json::<HashMap<String, R>>()?.remove(R::COLLECTION.singular),
        };
        let is_the_one = |resource: &R| call.id.is_none_or(|id| id == resource.id());
        resource.filter(is_the_one).ok_or_else(|| unreadable_reply(reply.from))
    }
}
