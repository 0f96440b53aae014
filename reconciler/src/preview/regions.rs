//! Planning each manifest in the cloud that its `cloudName` leads to.

use std::collections::HashSet;

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, Object, PREFIX, Reason};
use openstack_sync_openstack::Error;

use super::clouds::Preview;
use super::forecast::{Forecast, Found, Previewable};
use super::simulation::Planned;
use crate::resources::{Cloud, Ownership};
use crate::runtime::{Conflict, Problem};

/// A credential, by its name in `clouds.yaml`.
type Entry<'a> = (&'a str, Cloud);

impl Preview {
    pub async fn plan<K: Previewable>(&self, objects: &[Object<K>]) -> Result<Planned, Error> {
        let entries = self.connect_all::<K>().await?;
        // For each cloud, the credential that sees the most of it.
        let mut seen = HashSet::new();
        let clouds: Vec<_> =
            entries.iter().filter(|(_, it)| seen.insert(it.service.cloud.clone())).collect();
        let place_of =
            |object: &Object<K>| match entries.iter().find(|(name, _)| *name == cloud_name(object))
            {
                Some((_, named)) => {
                    clouds.iter().position(|(_, it)| it.service.cloud == named.service.cloud)
                }
                None => (clouds.len() == 1).then_some(0),
            };
        let places: Vec<_> = objects.iter().map(place_of).collect();

        let forecasts = objects.iter().map(|object| Err(no_entry(object))).collect();
        let mut all = Planned { forecasts, orphans: Vec::new(), instances: HashSet::new() };
        let mut left_elsewhere = Vec::new();
        for (place, entry) in clouds.into_iter().enumerate() {
            let own: Vec<_> = (0..objects.len()).filter(|n| places[*n] == Some(place)).collect();
            let manifests: Vec<_> = own.iter().map(|n| objects[*n].clone()).collect();
            let Planned { forecasts, orphans, instances } =
                self.plan_in_cloud(&manifests, &entry.1).await?;
            for (n, forecast) in own.into_iter().zip(forecasts) {
                all.forecasts[n] = forecast.and_then(|it| check_absence(it, &objects[n], entry));
            }
            all.instances.extend(instances);
            for orphan in orphans {
                let is_holder =
                    |n: &usize| places[*n] != Some(place) && is_marked_for(&orphan, &objects[*n]);
                match (0..objects.len()).find(is_holder) {
                    Some(n) => left_elsewhere.push((n, orphan, &entry.1)),
                    None => all.orphans.push(orphan),
                }
            }
        }
        for (n, orphan, cloud) in left_elsewhere {
            let is_new = all.forecasts[n]
                .as_ref()
                .is_ok_and(|it| !matches!(it.ownership, Ownership::Own(_)));
            if is_new && objects[n].annotations.accept_cloud.is_none() {
                all.forecasts[n] = Err(cloud_changed(&orphan, cloud));
            }
        }
        Ok(all)
    }
}

fn cloud_name<K: Previewable>(object: &Object<K>) -> &str {
    object.common().map_or("", |it| &it.cloud_credentials_ref.cloud_name)
}

fn is_marked_for<K: Previewable>(found: &Found, object: &Object<K>) -> bool {
    found.marker.as_ref().is_some_and(|it| it.holder == Holder::from(&object.key()))
}

/// A credential that sees only part of a cloud speaks only for an object that uses this very one.
fn check_absence<K: Previewable>(
    forecast: Forecast,
    object: &Object<K>,
    (name, cloud): &Entry,
) -> Result<Forecast, Problem> {
    let service = &cloud.service;
    let is_objects_own = *name == cloud_name(object) && !service.is_reader;
    if forecast.id.is_some() || service.sees_everything() || is_objects_own {
        return Ok(forecast);
    }
    let message = format!(
        "cannot tell whether the {} exists, because {} does not see every one; give --os-cloud an entry that does",
        K::KIND.noun,
        quote(name)
    );
    Err(Problem::new(Reason::CredentialsError, message))
}

fn no_entry<K: Previewable>(object: &Object<K>) -> Problem {
    let message = format!(
        "cannot tell which cloud is meant, because --os-cloud leads to several; add {} to it",
        quote(cloud_name(object))
    );
    Problem::new(Reason::CredentialsError, message)
}

fn cloud_changed(Found { id, .. }: &Found, old: &Cloud) -> Problem {
    let message = format!(
        "its resource ({id}) is in {}, and cloudName leads to another cloud; nothing is written until the \
         object has the annotation {PREFIX}accept-cloud",
        old.service.cloud.as_str()
    );
    Problem::conflict(Conflict::CloudChanged, message)
}
