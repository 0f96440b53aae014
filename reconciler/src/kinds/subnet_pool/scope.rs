//! Address scopes: found or created, and never deleted once they have their name.
//!
//! A scope has no field for a marker. So it is created under a temporary name, which is a marker,
//! and then renamed. What a late create makes keeps that name, and can safely be deleted.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::subnet_pool::{ScopeSpec, SubnetPoolSpec};
use openstack_sync_common::model::{Binding, InstanceName, Reason, shared_marker};
use openstack_sync_openstack::{Collection, Error, ErrorKind, Id, Listed};
use serde::Deserialize;
use serde_json::{Value, json};

use super::resource::SubnetPool;
use crate::resources::{Cloud, Resource, ResourceCache, or_default};
use crate::runtime::{Conflict, Problem};

#[derive(Debug, Deserialize)]
pub struct AddressScope {
    id: Id,
    #[serde(deserialize_with = "or_default")]
    name: String,
    ip_version: u8,
    #[serde(default, deserialize_with = "or_default")]
    project_id: String,
    #[serde(default, deserialize_with = "or_default")]
    shared: bool,
}

impl Listed for AddressScope {
    const COLLECTION: &'static Collection = &Collection {
        path: "address-scopes",
        ..Collection::neutron("address_scopes", "address_scope")
    };

    fn id(&self) -> &Id {
        &self.id
    }
}

impl Resource for AddressScope {
    fn name(&self) -> &str {
        &self.name
    }
}

/// A scope by name, and what it is to be created with.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedScope {
    pub name: String,
    ip_version: u8,
    shared: bool,
    project_id: String,
    /// Whether another project's shared scope is acceptable. It is, unless the spec names a
    /// project.
    takes_shared: bool,
}

/// The scope that a pool is to be in.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    None,
    In(Id),
    InNew(NamedScope),
}

impl NamedScope {
    /// The project's own scopes of the name, or else the shared ones.
    fn find_in(&self, scopes: &ResourceCache<AddressScope>) -> Vec<Arc<AddressScope>> {
        let index = scopes.index();
        let namesakes = index.with_any_key(std::slice::from_ref(&self.name)).into_iter().cloned();
        let (own, mut others): (Vec<_>, Vec<_>) = namesakes
            .filter(|scope| scope.ip_version == self.ip_version)
            .partition(|scope| scope.project_id == self.project_id);
        others.retain(|scope| scope.shared && self.takes_shared);
        if own.is_empty() { others } else { own }
    }

    /// Neutron allows two scopes of one name, so this looks again under a lock.
    pub async fn find_or_create(
        &self,
        instance: &InstanceName,
        cloud: &Cloud,
    ) -> Result<Id, Error> {
        let Self { name, ip_version, shared, project_id, .. } = self;
        let temporary = format!("{}{}", shared_marker(instance), Binding::new(name, None));
        let _lock = cloud.lock_name::<AddressScope>(&temporary).await;
        let scopes = cache(cloud).await?;
        scopes.list_since(&cloud.service, Instant::now()).await?;
        if let Some(scope) = self.find_in(&scopes).first() {
            return Ok(scope.id.clone());
        }

        let keys = std::slice::from_ref(&temporary);
        let mut earlier: Vec<_> = scopes.index().with_any_key(keys).into_iter().cloned().collect();
        earlier.retain(|it| it.ip_version == *ip_version && it.project_id == *project_id);
        let body = json!({"name": temporary, "ip_version": ip_version, "shared": shared, "project_id": project_id});
        let scope = match earlier.iter().position(|it| it.shared == *shared) {
            Some(place) => earlier.swap_remove(place),
            None => cloud.create::<AddressScope>(body).await?,
        };
        // A rename of one of these may still be on its way.
        for other in earlier {
            cloud.delete(&*other).await?;
        }
        Ok(cloud.update(&*scope, json!({"name": name})).await?.id.clone())
    }
}

/// The listed scopes. The pools show that some exist, should the listing be empty.
async fn cache(cloud: &Cloud) -> Result<Arc<ResourceCache<AddressScope>>, Error> {
    let pools = cloud.cache_as_it_is::<SubnetPool>();
    let used = || pools.index().all().filter_map(|it| it.address_scope_id.clone()).collect();
    cloud.set_known_ids::<AddressScope>(used);
    cloud.cache().await
}

/// Deletes the scopes that still have a temporary name of this instance. Unless a late create is
/// expected, it lists nothing for that, since most pools have no scope.
pub async fn delete_unfinished(instance: &InstanceName, cloud: &Cloud) -> Result<(), Error> {
    let scopes = match cloud.expects_late_creates {
        true => cache(cloud).await?,
        false => cloud.cache_as_it_is(),
    };
    let marker = shared_marker(instance);
    let is_unfinished = |it: &&Arc<AddressScope>| {
        let rest = it.name.strip_prefix(&marker);
        rest.is_some_and(|rest| Binding::read(rest).is_some_and(|it| it.to_string() == rest))
    };
    let unfinished: Vec<_> = scopes.index().all().filter(is_unfinished).cloned().collect();
    for scope in unfinished {
        let _lock = cloud.lock_name::<AddressScope>(&scope.name).await;
        let cloud = cloud.reserve::<AddressScope>().await;
        let now = scopes.read(&cloud.service, &scope.id, Instant::now()).await?;
        if now.as_ref().filter(is_unfinished).is_none() {
            continue;
        }
        match cloud.delete(&*scope).await {
            Ok(()) => tracing::info!(id = %scope.id, "deleted an address scope from a late create"),
            Err(Error { kind: ErrorKind::InUse, .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A scope that seems to be missing is looked for as of `since`.
pub async fn find(
    pool: &SubnetPoolSpec,
    found: Option<&SubnetPool>,
    ip_version: u8,
    cloud: &Cloud,
    since: Instant,
) -> Result<Placement, Problem> {
    let Some(ScopeSpec { id, name, create, shared, project_id }) = &pool.address_scope else {
        return Ok(Placement::None);
    };
    let missing = |what: String, remedy| {
        let message =
            format!("spec.address_scope: there is no IPv{ip_version} scope {what}; {remedy}");
        Problem::new(Reason::Invalid, message)
    };
    let scopes = cache(cloud).await?;
    if let Some(id) = id.as_ref().and_then(|id| Id::parse(&id.to_lowercase())) {
        let scope = scopes.read(&cloud.service, &id, since).await?;
        return if scope.is_some_and(|it| it.ip_version == ip_version) {
            Ok(Placement::In(id))
        } else {
            Err(missing(id.to_string(), "correct the id"))
        };
    }

    // Moving a pool changes how it is routed, so one that is in a scope of the name stays there.
    if let Some(id) = found.and_then(|found| found.address_scope_id.as_ref()) {
        let present = scopes.read(&cloud.service, id, cloud.listed_since).await?;
        let fits = |it: &Arc<AddressScope>| {
            name.as_ref() == Some(&it.name)
                && project_id.as_ref().is_none_or(|id| *id == it.project_id)
        };
        if present.as_ref().is_some_and(fits) {
            return Ok(Placement::In(id.clone()));
        }
    }
    let project = (project_id.as_deref().or(pool.project_id.as_deref()))
        .or(found.map(|found| found.project_id.as_str()))
        .or(cloud.service.scope.project());
    let named = NamedScope {
        name: name.clone().unwrap_or_default(),
        ip_version,
        shared: shared.unwrap_or(true),
        project_id: project.unwrap_or_default().to_owned(),
        takes_shared: project_id.is_none(),
    };
    if named.find_in(&scopes).is_empty() {
        scopes.list_since(&cloud.service, since).await?;
    }
    match &named.find_in(&scopes)[..] {
        [one] => Ok(Placement::In(one.id.clone())),
        [] if create.unwrap_or(true) => Ok(Placement::InNew(named)),
        [] => Err(missing(quote(&named.name), "create it, or remove create: false")),
        several => {
            let ids: Vec<_> = several.iter().map(|scope| scope.id.as_str()).collect();
            let message = format!(
                "spec.address_scope: several scopes are named {} ({}); give the id of one",
                quote(&named.name),
                ids.join(", ")
            );
            Err(Problem::conflict(Conflict::Ambiguous, message))
        }
    }
}

/// For a scope that [`find`] has found.
pub fn is_shared(id: &Id, cloud: &Cloud) -> bool {
    cloud.cache_as_it_is::<AddressScope>().index().get(id).is_none_or(|it| it.shared)
}

/// A scope as a spec names it: by its name, if no other scope has that.
pub async fn export(id: &Id, cloud: &Cloud) -> Result<Value, Error> {
    let scopes = cloud.cache::<AddressScope>().await?;
    let index = scopes.index();
    let has_own_name = |it: &&Arc<AddressScope>| {
        let namesakes = index.with_any_key(&it.keys());
        !it.name.is_empty()
            && namesakes.iter().all(|other| other.id == it.id || other.ip_version != it.ip_version)
    };
    Ok(index
        .get(id)
        .filter(has_own_name)
        .map_or_else(|| json!({"id": id}), |it| json!({"name": it.name})))
}
