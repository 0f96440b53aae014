//! Planning each manifest in the cloud that its Secret and its `cloudName` lead to.

use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, Object, PREFIX, Reason};
use openstack_sync_openstack::{CloudId, Error};

use super::clouds::{Connected, Connections, Entry, Preview, hidden_by};
use super::forecast::{Forecast, Previewable};
use super::managed::Found;
use super::simulation::Planned;
use crate::resources::{Cloud, Ownership, Visibility};
use crate::runtime::{Conflict, Problem};

impl Preview {
    pub async fn plan<K: Previewable>(&self, objects: &[Object<K>]) -> Result<Planned, Error> {
        let connections = self.connect_all::<K>().await?;
        let Connections { usable: entries, without_service } = &connections;
        let lacks_service = |object: &Object<K>| {
            let is_named = |entry: &Entry| {
                entry.name == cloud_name(object) && entry.secret == self.secret_given_for(object)
            };
            without_service
                .iter()
                .find(|(entry, _)| is_named(entry))
                .map(|(_, error)| Problem::from(error.clone()))
        };
        let clouds = connections.one_for_each_cloud();
        let place_of = |object: &Object<K>| {
            let cloud =
                self.cloud_of(object, entries).filter(|_| lacks_service(object).is_none())?;
            clouds.iter().position(|(_, it)| it.service.cloud == *cloud)
        };
        let places: Vec<_> = objects.iter().map(place_of).collect();

        let forecasts = objects
            .iter()
            .map(|object| Err(lacks_service(object).unwrap_or_else(|| no_entry(object))))
            .collect();
        let hidden = clouds.iter().find_map(|it| hidden_by::<K>(it));
        let mut all = Planned { forecasts, hidden, ..Planned::default() };
        let mut left_elsewhere = Vec::new();
        for (place, entry) in clouds.into_iter().enumerate() {
            let own: Vec<_> = (0..objects.len()).filter(|n| places[*n] == Some(place)).collect();
            let manifests: Vec<_> = own.iter().map(|n| objects[*n].clone()).collect();
            let Planned { forecasts, orphans, hidden, instances } =
                self.plan_in_cloud(&manifests, &entry.1).await?;
            for (n, forecast) in own.into_iter().zip(forecasts) {
                all.forecasts[n] = forecast.and_then(|it| check_absence(it, &objects[n], entry));
            }
            all.hidden = all.hidden.or(hidden);
            all.instances.extend(instances);
            for orphan in orphans {
                let is_holder = |n: &usize| {
                    places[*n] != Some(place) && is_marked_for(&orphan.found, &objects[*n])
                };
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
                all.forecasts[n] = Err(cloud_changed(&orphan.found, cloud));
            }
        }
        Ok(all)
    }

    /// The object's Secret as `--os-cloud` names it, if it does.
    fn secret_given_for<K: Previewable>(&self, object: &Object<K>) -> Option<String> {
        let name = &object.common()?.cloud_credentials_ref.secret_name;
        [format!("{}/{name}", object.key().namespace), name.clone()].into_iter().find(|secret| {
            self.accounts.iter().any(|(entry, _)| entry.secret.as_ref() == Some(secret))
        })
    }

    /// Among the entries for the object's Secret, or else those for any: the cloud of the one with
    /// its `cloudName`, or else the one that they all lead to.
    fn cloud_of<'c, K: Previewable>(
        &self,
        object: &Object<K>,
        entries: &'c [Connected],
    ) -> Option<&'c CloudId> {
        let given = self.secret_given_for(object);
        let own = || entries.iter().filter(|(entry, _)| entry.secret == given);
        if let Some((_, cloud)) = own().find(|(entry, _)| entry.name == cloud_name(object)) {
            return Some(&cloud.service.cloud);
        }
        let first = &own().next()?.1.service.cloud;
        own().all(|(_, cloud)| cloud.service.cloud == *first).then_some(first)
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
    (Entry { name, .. }, cloud): &Connected,
) -> Result<Forecast, Problem> {
    let service = &cloud.service;
    let is_objects_own = name == cloud_name(object);
    let would_see_it = match (K::VISIBILITY, object.spec.as_ref().ok().and_then(K::project_id)) {
        (Visibility::All, _) => true,
        (Visibility::OwnProject, None) => is_objects_own,
        (Visibility::OwnProject, project) if project == service.scope.project() => true,
        _ => is_objects_own && !service.is_reader,
    };
    if forecast.id.is_some() || service.sees_everything() || would_see_it {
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
        "cannot tell which cloud is meant, because --os-cloud leads to several, or to none for this \
         Secret; add {} to it, or {}=ENTRY",
        quote(cloud_name(object)),
        object.common().map_or("", |it| &it.cloud_credentials_ref.secret_name)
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
