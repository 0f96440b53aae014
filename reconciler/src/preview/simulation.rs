//! Playing the passes that the reconciler would make over a set of manifests.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, InstanceName, Marker, Object, Origin, Record};
use openstack_sync_openstack::{Error, Id, Listed};
use parking_lot::Mutex;

use super::clouds::Preview;
use super::competition::{first_come_first_served, refuse_later_ranges};
use super::forecast::{Forecast, Previewable};
use super::managed::Found;
use super::orphan::Orphan;
use super::refusals;
use crate::resources::{Claims, Cloud, Lookup, PassResult, Resource, ResourceCache, ServiceInfo};
use crate::runtime::{Conflict, Problem, Progress, Wait};

/// What would happen if some manifests were all the objects of their kind.
#[derive(Default)]
pub struct Planned {
    /// One for each manifest, in order.
    pub forecasts: Vec<Result<Forecast, Problem>>,
    /// The resources that no manifest keeps or wants: the instance's, or without one, any instance's.
    pub orphans: Vec<Orphan>,
    /// Why there may be more of those.
    pub hidden: Option<String>,
    /// The instances whose markers the manifests' resources have.
    pub instances: HashSet<InstanceName>,
}

impl Preview {
    pub(super) async fn plan_in_cloud<K: Previewable>(
        &self,
        objects: &[Object<K>],
        cloud: &Cloud,
    ) -> Result<Planned, Error> {
        let simulation = Simulation::new(self, objects, cloud).await?;
        let mut instances: HashSet<_> =
            objects.iter().map(|it| simulation.instance_of(it)).collect();
        instances.remove(&InstanceName::unnamed());
        let listed = HashMap::from_iter(
            simulation.cache.index().all().map(|it| (it.id().clone(), it.clone())),
        );
        let mut forecasts = Vec::new();
        for object in objects {
            forecasts.push(simulation.pass(object).await);
        }
        simulation.retry_after_moves(objects, &mut forecasts).await;
        let mut forecasts = first_come_first_served(objects, forecasts);
        refuse_later_ranges(objects, &mut forecasts);
        let mut orphans = simulation.orphans(objects, &forecasts);
        for (object, forecast) in objects.iter().zip(&mut forecasts) {
            if let Some(Wait { reason, message, .. }) = Wait::if_paused(&object.annotations) {
                let unpaused = simulation.pass_if_not_paused(object).await;
                *forecast = unpaused.map(|it| it.paused(format!("{reason}: {message}")));
            }
        }
        // Other kinds read this cache too, as instances do the nodes of hosts.
        for (id, resource) in &listed {
            simulation.cache.index().put(id, Some(resource.clone()), Instant::now());
        }
        refusals::foresee(objects, (&mut forecasts, &mut orphans), &listed, cloud).await?;
        Ok(Planned { forecasts, orphans, hidden: simulation.unwatched(), instances })
    }

    /// The forecast for one manifest, whatever others there may be.
    pub async fn forecast_alone<K: Previewable>(
        &self,
        object: &Object<K>,
        cloud: &Cloud,
    ) -> Result<Forecast, Problem> {
        Simulation::new(self, std::slice::from_ref(object), cloud).await?.pass(object).await
    }
}

struct Simulation<'a, K: Previewable> {
    preview: &'a Preview,
    cloud: &'a Cloud,
    cache: Arc<ResourceCache<K::Resource>>,
    claims: Mutex<Claims<K>>,
    /// The resources that the objects hold before any pass.
    held_before: HashSet<String>,
}

impl<'a, K: Previewable> Simulation<'a, K> {
    async fn new(
        preview: &'a Preview,
        objects: &[Object<K>],
        cloud: &'a Cloud,
    ) -> Result<Self, Error> {
        let instance = preview.instance.clone().unwrap_or_else(InstanceName::unnamed);
        let claims = Mutex::new(Claims::new(instance, preview.namespaces.clone()));
        let cache = cloud.cache().await?;
        let mut simulation = Self { preview, cloud, cache, claims, held_before: HashSet::new() };
        for mut object in objects.iter().cloned() {
            object.status.record = simulation.likely_record(&object);
            simulation.held_before.extend(object.status.record.id.clone());
            simulation.claims.lock().put(Arc::new(object), preview.started);
        }
        Ok(simulation)
    }

    /// `--instance`, or else the one whose marker is on the object's resource.
    fn instance_of(&self, object: &Object<K>) -> InstanceName {
        let of_marker = || {
            let (index, keys) = (self.cache.index(), object.spec.as_ref().map(K::keys).ok()?);
            let marked = index.marked_for(&Holder::from(&object.key()));
            let mut near = marked.into_iter().chain(index.with_any_key(&keys));
            near.find_map(|it| Some(it.mark().marker()?.instance.clone()))
        };
        self.preview.instance.clone().or_else(of_marker).unwrap_or_else(InstanceName::unnamed)
    }

    /// The record that the object's status would have, going by the markers that name it.
    fn likely_record(&self, object: &Object<K>) -> Record {
        let (instance, index) = (self.instance_of(object), self.cache.index());
        let mut marked: Vec<_> = (index.marked_for(&Holder::from(&object.key())).into_iter())
            .filter_map(|it| Some((it, it.mark().marker()?.clone())))
            .filter(|(_, marker)| marker.instance == instance)
            .collect();
        // Among several, a marker without a binding may be a copy, unless the spec names it.
        let is_named = |it: &K::Resource| object.spec.as_ref().is_ok_and(|spec| spec.names(it));
        if marked.iter().any(|(it, _)| is_named(it)) {
            marked.retain(|(it, _)| is_named(it));
        } else if marked.len() > 1 {
            marked.retain(|(_, marker)| marker.binding.is_some());
        }
        match &marked[..] {
            [(resource, marker)] => {
                let mut record = self.record(Some(resource.id()), Some(marker.origin));
                // If the spec's name cannot be edited and differs, a person has renamed the resource.
                if let Some(spec) = object.spec.as_ref().ok().filter(|_| !K::CAN_BE_RENAMED) {
                    record.immutable.insert(K::KIND.name_field.into(), spec.identity());
                }
                record
            }
            several => {
                let names = several.iter().filter_map(|(it, _)| it.keys().into_iter().next());
                Record { acquiring: names.collect(), ..self.record(None, None) }
            }
        }
    }

    fn record(&self, id: Option<&Id>, origin: Option<Origin>) -> Record {
        let ServiceInfo { cloud, scope, .. } = ServiceInfo::from(&self.cloud.service);
        let (cloud, scope) = (Some(cloud), Some(scope.to_string()));
        Record { id: id.map(Id::to_string), origin, cloud, scope, ..Record::default() }
    }

    async fn pass(&self, object: &Object<K>) -> Result<Forecast, Problem> {
        match Wait::if_paused(&object.annotations) {
            Some(wait) => Err(as_problem(wait)),
            None => self.pass_if_not_paused(object).await,
        }
    }

    async fn pass_if_not_paused(&self, object: &Object<K>) -> Result<Forecast, Problem> {
        let (spec, instance) = (valid_spec(object)?, self.instance_of(object));
        let holder = Holder::from(&object.key());
        let mut record =
            self.claims.lock().get(&holder).map(|it| it.record.clone()).unwrap_or_default();
        loop {
            let lookup = Lookup {
                instance: &instance,
                holder: holder.clone(),
                object,
                record: &record,
                service: ServiceInfo::from(&self.cloud.service),
                claims: &self.claims,
                was_just_released: Box::new(|_| false),
            };
            let progress = spec.forecast(&lookup, self.preview, self.cloud).await?;
            drop(lookup);
            match progress {
                Progress::Done(forecast) => return Ok(forecast),
                // It waits for another object to take its resource. Suppose that has happened.
                Progress::Waiting(_) if record.id.is_some() => record.leave_resource(),
                Progress::Waiting(wait) => return Err(as_problem(wait)),
            }
        }
    }

    /// An object that wants a name or ids gets them once the resource that has them has moved.
    async fn retry_after_moves(
        &self,
        objects: &[Object<K>],
        forecasts: &mut [Result<Forecast, Problem>],
    ) {
        let mut moved = HashSet::new();
        loop {
            let moving = objects.iter().zip(&*forecasts).filter_map(|(object, forecast)| {
                let (spec, id) = (object.spec.as_ref().ok()?, forecast.as_ref().ok()?.id.as_ref()?);
                let is_moving = self.cache.index().get(id)?.keys() != spec.keys();
                (is_moving && moved.insert(id.clone())).then(|| id.clone())
            });
            let moving: Vec<_> = moving.collect();
            if moving.is_empty() {
                return;
            }
            moving.iter().for_each(|id| self.cache.index().put(id, None, Instant::now()));
            for (object, forecast) in objects.iter().zip(&mut *forecasts) {
                let conflict = forecast.as_ref().err().and_then(|problem| problem.conflict);
                if matches!(conflict, Some(Conflict::Overlap | Conflict::Owned)) {
                    *forecast = self.pass(object).await;
                }
            }
        }
    }

    /// Why a removed manifest of `--instance` may be overlooked: it has resources beyond `--namespace`.
    fn unwatched(&self) -> Option<String> {
        let (instance, watched) = (self.preview.instance.as_ref()?, &self.preview.namespaces);
        let index = self.cache.index();
        let markers = index.all().filter_map(|it| it.mark().marker().cloned());
        let namespaces = markers.filter(|it| it.instance == *instance);
        let namespaces = namespaces.map(|it| it.holder.namespace().to_owned());
        let other = namespaces.filter(|it| !watched.is_empty() && !watched.contains(it)).min()?;
        Some(format!(
            "instance {instance} also has the namespace {}; leave out --namespace or --instance",
            quote(&other)
        ))
    }

    /// Supposes that each forecast has come true, and asks for the orphans then.
    fn orphans(
        &self,
        objects: &[Object<K>],
        forecasts: &[Result<Forecast, Problem>],
    ) -> Vec<Orphan> {
        let (index, mut claims) = (self.cache.index(), self.claims.lock());
        let mut marked_anew = HashSet::new();
        for (object, forecast) in objects.iter().zip(forecasts) {
            match forecast {
                Ok(Forecast { id, .. }) => {
                    let record = self.record(id.as_ref(), Some(Origin::Created));
                    let record = Record { synced_revision: Some(object.revision()), ..record };
                    claims.save(object, PassResult::of(&record));
                    marked_anew.extend(id);
                }
                Err(problem) if problem.conflict == Some(Conflict::Immutable) => {
                    let claim = claims.get(&Holder::from(&object.key()));
                    let record = claim.map(|it| it.record.clone()).unwrap_or_default();
                    claims
                        .save(object, PassResult { cannot_adopt: true, ..PassResult::of(&record) });
                }
                Err(_) => {}
            }
        }
        let is_orphan = |it: &&Arc<K::Resource>| {
            let was_left = self.held_before.contains(it.id().as_str());
            let marker =
                claims.marker_without_object(it, self.cloud.service.cloud.as_str(), was_left);
            let is_ours =
                |it: Marker| self.preview.instance.as_ref().is_none_or(|own| *own == it.instance);
            !marked_anew.contains(it.id()) && marker.is_some_and(is_ours)
        };
        let mut orphans: Vec<_> =
            index.all().filter(is_orphan).map(|it| Found::of(&**it)).collect();
        orphans.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        orphans.into_iter().map(Orphan::new::<K>).collect()
    }
}

fn as_problem(Wait { reason, message, .. }: Wait) -> Problem {
    Problem::new(reason, message)
}
