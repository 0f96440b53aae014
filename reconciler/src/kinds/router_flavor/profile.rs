//! Service profiles. Flavors share them, and a bound one cannot change, so a profile is marked
//! once, with the instance alone, and replaced rather than updated.

use std::collections::HashSet;
use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_common::kinds::router_flavor::{PYTHON_PROFILE_MARKERS, ProfileSpec};
use openstack_sync_common::model::{Binding, EXTRA_KEY, InstanceName, shared_marker};
use openstack_sync_openstack::{Call, Collection, Error, ErrorKind, Id, Listed};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::resource::Flavor;
use crate::kinds::fields::{line_to_keep, unless};
use crate::resources::{Cloud, Export, Resource, ResourceCache, extra, or_default};

/// Everything that makes two profiles differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contents {
    driver: String,
    description: String,
    is_enabled: bool,
    /// Without the markers. Text that is no JSON object stays as it is.
    meta_info: Value,
}

impl From<&ProfileSpec> for Contents {
    fn from(spec: &ProfileSpec) -> Self {
        Self {
            driver: spec.driver.clone(),
            description: spec.description.clone().unwrap_or_default(),
            is_enabled: spec.is_enabled.unwrap_or(true),
            meta_info: spec.meta_info.clone().unwrap_or_default().into(),
        }
    }
}

impl Contents {
    /// In the form that a spec has.
    pub fn export(&self) -> Map {
        let mut fields = json!(self);
        fields["is_enabled"] = json!(unless(true, self.is_enabled));
        Export::new(fields).0
    }

    /// The lines that a spec of the same driver lacks, if it is to keep this profile.
    pub fn unset_in(&self, spec: &ProfileSpec) -> Option<Vec<String>> {
        let lines = [
            line_to_keep("description", &spec.description, json!(self.description), json!("")),
            line_to_keep("is_enabled", &spec.is_enabled, json!(self.is_enabled), json!(true)),
            line_to_keep("meta_info", &spec.meta_info, self.meta_info.clone(), json!({})),
        ];
        (self.driver == spec.driver).then(|| lines.into_iter().flatten().collect())
    }

    /// With the markers. Ours is bound to `subject`, as a flavor's is.
    fn metainfo(&self, instance: &InstanceName, subject: &str) -> String {
        let mut meta = self.meta_info.clone();
        meta[EXTRA_KEY] =
            format!("{}{}", shared_marker(instance), Binding::new(subject, None)).into();
        for (key, value) in PYTHON_PROFILE_MARKERS {
            meta[key] = value.into();
        }
        meta.to_string()
    }

    fn key(&self) -> String {
        json!(self).to_string()
    }
}

#[derive(Debug, Deserialize)]
pub struct Profile {
    id: Id,
    #[serde(default, deserialize_with = "or_default")]
    driver: String,
    #[serde(default, deserialize_with = "or_default")]
    description: String,
    #[serde(deserialize_with = "or_default")]
    enabled: bool,
    #[serde(deserialize_with = "or_default")]
    metainfo: String,
}

impl Profile {
    pub fn contents(&self) -> Contents {
        let meta_info =
            self.meta().map(|meta| extra::without_markers(&meta, &PYTHON_PROFILE_MARKERS).into());
        Contents {
            driver: self.driver.clone(),
            description: self.description.clone(),
            is_enabled: self.enabled,
            meta_info: meta_info.unwrap_or_else(|| self.metainfo.as_str().into()),
        }
    }

    fn meta(&self) -> Option<Map> {
        if self.metainfo.is_empty() {
            Some(Map::new())
        } else {
            serde_json::from_str(&self.metainfo).ok()
        }
    }

    fn creator(&self, instance: &InstanceName) -> Creator {
        let meta = self.meta().unwrap_or_default();
        let Some(marker) = meta.get(EXTRA_KEY) else {
            let is_pythons = meta.contains_key(PYTHON_PROFILE_MARKERS[0].0);
            return if is_pythons { Creator::Python } else { Creator::Other };
        };
        match marker
            .as_str()
            .and_then(|it| it.strip_prefix(&shared_marker(instance)))
            .map(Binding::read)
        {
            Some(Some(binding)) if binding.is_bound_to(self.id.as_str()) => Creator::Ours,
            Some(Some(binding)) if binding.is_bound_to(&self.contents().key()) => {
                Creator::OursUnfinished
            }
            Some(None) => Creator::OursOrCopy,
            _ => Creator::Other,
        }
    }
}

/// Who created a profile, as far as its markers show.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Creator {
    Ours,
    /// We created it, and have not yet bound its marker to its id.
    OursUnfinished,
    /// Its marker has no binding, as release 0.1 wrote it.
    OursOrCopy,
    Python,
    Other,
}

impl Listed for Profile {
    const COLLECTION: &'static Collection =
        &Collection::neutron("service_profiles", "service_profile");

    fn id(&self) -> &Id {
        &self.id
    }
}

impl Resource for Profile {
    fn name(&self) -> &str {
        &self.driver
    }

    fn keys(&self) -> Vec<String> {
        vec![self.contents().key()]
    }
}

/// The listed profiles. The flavors show that some exist, should the listing be empty.
pub async fn cache(cloud: &Cloud) -> Result<Arc<ResourceCache<Profile>>, Error> {
    cloud.set_known_ids::<Profile>(|| Vec::from_iter(bound_profiles(&cloud.cache_as_it_is())));
    cloud.cache().await
}

/// Binds a profile with these contents, and creates it first if there is none to share.
pub async fn bind(
    flavor: &Flavor,
    contents: &Contents,
    instance: &InstanceName,
    cloud: &Cloud,
) -> Result<Arc<Flavor>, Error> {
    // Held until it is bound, so that it is neither created twice nor deleted as unused.
    let _lock = cloud.lock_name::<Profile>(&contents.key()).await;
    let (cache, flavors) = (cache(cloud).await?, cloud.cache::<Flavor>().await?);
    let bound = bound_profiles(&flavors);
    // Binding someone else's would stop its owner changing it.
    let may_be_shared = |profile: &&Arc<Profile>| match profile.creator(instance) {
        Creator::Ours | Creator::OursUnfinished | Creator::Python => true,
        Creator::OursOrCopy => bound.contains(&profile.id),
        Creator::Other => false,
    };
    // Of twins, the one that is already in use is shared, so that the other can be deleted.
    let rank = |it: &&Arc<Profile>| {
        (!bound.contains(&it.id), it.creator(instance) == Creator::OursUnfinished)
    };
    let shared = (cache.index().with_any_key(&[contents.key()]).into_iter())
        .filter(may_be_shared)
        .min_by_key(rank)
        .cloned();
    let mut profile = match shared {
        Some(profile) => profile,
        None => create(contents, instance, cloud).await?,
    };
    if profile.creator(instance) == Creator::OursUnfinished {
        let metainfo = contents.metainfo(instance, profile.id.as_str());
        profile = cloud.update(&*profile, json!({"metainfo": metainfo})).await?;
    }
    let mut after = flavor.clone();
    after.service_profiles.push(profile.id.clone());
    let call = Call {
        below: &["service_profiles"],
        body: Some(json!({"service_profile": {"id": profile.id}})),
        ..Call::new(Method::POST, Flavor::COLLECTION, Some(&flavor.id))
    };
    // Binding a profile that someone has just deleted is a 500.
    cloud.send(call, after).await.inspect_err(|_| cache.invalidate())
}

async fn create(
    contents: &Contents,
    instance: &InstanceName,
    cloud: &Cloud,
) -> Result<Arc<Profile>, Error> {
    let Contents { driver, description, is_enabled, .. } = contents;
    let metainfo = contents.metainfo(instance, &contents.key());
    let body = json!({"driver": driver, "description": description, "enabled": is_enabled, "metainfo": metainfo});
    cloud.create(body).await.map_err(|error| match error.message.contains("ServiceProfileDriverNotFound") {
        false => error,
        true => ErrorKind::Invalid.error(format!(
            "Neutron does not know the driver {}; correct it, or add it under [service_providers] in neutron.conf",
            quote(driver)
        )),
    })
}

pub async fn unbind(flavor: &Flavor, profile: &Id, cloud: &Cloud) -> Result<Arc<Flavor>, Error> {
    let mut after = flavor.clone();
    after.service_profiles.retain(|id| id != profile);
    let call = Call::new(Method::DELETE, Flavor::COLLECTION, Some(&flavor.id));
    cloud.send(Call { below: &["service_profiles", profile.as_str()], ..call }, after).await
}

fn bound_profiles(flavors: &ResourceCache<Flavor>) -> HashSet<Id> {
    flavors.index().all().flat_map(|flavor| flavor.service_profiles.clone()).collect()
}

/// Deletes this instance's profiles that no flavor binds. `released` lists those that were just
/// unbound from one of our flavors, and so are ours even if their markers could be copies.
pub async fn delete_unused(
    instance: &InstanceName,
    released: &[Id],
    cloud: &Cloud,
) -> Result<(), Error> {
    let (flavors, profiles) = (cloud.cache::<Flavor>().await?, cache(cloud).await?);
    let is_ours = |profile: &Profile| match profile.creator(instance) {
        Creator::Ours | Creator::OursUnfinished => true,
        Creator::OursOrCopy => released.contains(&profile.id),
        Creator::Python | Creator::Other => false,
    };
    let were_bound = bound_profiles(&flavors);
    let unbound: Vec<_> = profiles
        .index()
        .all()
        .filter(|p| !were_bound.contains(&p.id) && is_ours(p))
        .cloned()
        .collect();
    for profile in unbound {
        let _lock = cloud.lock_name::<Profile>(&profile.contents().key()).await;
        if profiles.index().get(&profile.id).is_none()
            || bound_profiles(&flavors).contains(&profile.id)
        {
            continue;
        }
        match cloud.delete(&*profile).await {
            Ok(()) => {
                tracing::info!(id = %profile.id, "deleted a service profile that no flavor binds")
            }
            // Someone has bound it since the listing.
            Err(Error { kind: ErrorKind::InUse, .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
