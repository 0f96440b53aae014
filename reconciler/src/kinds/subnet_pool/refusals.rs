//! What Neutron would refuse of the pools of a plan.

use openstack_sync_common::kinds::subnet_pool::Addresses;
use openstack_sync_openstack::{Collection, Error, Id, Listed};
use serde::Deserialize;
use serde_json::Value;

use super::resource::SubnetPool;
use super::scope;
use crate::resources::{Cloud, Outlook, Refusals, Resource};

#[derive(Deserialize)]
struct Subnet {
    id: Id,
}

impl Listed for Subnet {
    const COLLECTION: &'static Collection = &Collection::neutron("subnets", "subnet");

    fn id(&self) -> &Id {
        &self.id
    }
}

/// A pool as it would be once the plan is applied.
struct After<'a> {
    outlook: &'a Outlook<SubnetPool>,
    addresses: Addresses,
    is_default: bool,
    /// An id, or what stands for a scope that is yet to be created.
    scope: Option<&'a str>,
}

impl<'a> After<'a> {
    fn of(outlook: &'a Outlook<SubnetPool>) -> Self {
        let (old, new) = (outlook.found.as_deref(), |field| outlook.new_value(field));
        let addresses = match new("prefixes").and_then(Value::as_array) {
            Some(prefixes) => Addresses::of(prefixes.iter().filter_map(Value::as_str)),
            None => Addresses::of(old.iter().flat_map(|it| &it.prefixes)),
        };
        let old_scope = old.and_then(|it| it.address_scope_id.as_ref()).map(Id::as_str);
        Self {
            outlook,
            addresses,
            is_default: new("is_default")
                .map_or(old.is_some_and(|it| it.is_default), |it| it == true),
            scope: new("address_scope_id").map_or(old_scope, Value::as_str),
        }
    }

    fn clash_with(&self, other: &Self) -> Option<String> {
        let (changes, title) =
            (|field| self.outlook.new_value(field).is_some(), &other.outlook.title);
        if changes("is_default")
            && self.is_default
            && other.is_default
            && self.addresses.version() == other.addresses.version()
        {
            return Some(format!(
                "{title} is the default pool of this family; unset its is_default"
            ));
        }
        let is_neighbour = self.scope.is_some() && self.scope == other.scope;
        if !is_neighbour || !changes("prefixes") && !changes("address_scope_id") {
            return None;
        }
        let shared = self.addresses.intersection(&other.addresses).prefixes();
        let first = shared.first()?;
        Some(format!("{title} has {first} too, in the same address scope; change one of the two"))
    }
}

pub async fn foresee(outlooks: &[Outlook<SubnetPool>], cloud: &Cloud) -> Result<Refusals, Error> {
    let is_planned = |id| outlooks.iter().flat_map(|it| &it.found).any(|it| it.id == id);
    let others = Vec::from_iter(cloud.cache::<SubnetPool>().await?.index().all().cloned());
    let others = others.into_iter().filter(|it| !is_planned(it.id.clone())).map(|pool| Outlook {
        title: pool.title(),
        found: Some(pool),
        diffs: Vec::new(),
        is_deleted: false,
    });
    let others = Vec::from_iter(others);
    let staying = outlooks.iter().chain(&others).filter(|it| !it.is_deleted);
    let all = Vec::from_iter(staying.map(After::of));

    let mut refusals = Vec::new();
    for outlook in outlooks {
        let own = After::of(outlook);
        let is_new_and_shared = outlook.new_value("shared") == Some(&Value::Bool(true));
        refusals.push(match &outlook.found {
            Some(pool) if outlook.is_deleted => {
                let filter = [("subnetpool_id", pool.id.as_str())];
                let subnets = cloud.service.find::<Subnet>(&filter).await?;
                subnets.first().map(|it| format!("it has subnets, such as {}; delete them", it.id))
            }
            None if is_new_and_shared
                && let Some(id) = own.scope.and_then(Id::parse)
                && !scope::is_shared(&id, cloud) =>
            {
                Some(format!("a shared pool needs a shared address scope; share {id}"))
            }
            _ => (all.iter())
                .filter(|other| !std::ptr::eq(other.outlook, outlook))
                .find_map(|other| own.clash_with(other)),
        });
    }
    Ok(refusals)
}
