//! The engine without a cluster: what it would do, and what a cloud holds. It sends no write.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use openstack_sync_common::base::quote;
use openstack_sync_common::model::{Holder, InstanceName, Marker, Object};
use openstack_sync_openstack::{Config, Error, ErrorKind, Id, Listed, Session, Transport};

use super::cloud::{Access, Sites};
use super::decision::{Decision, claim, workable};
use super::observe::observe;
use super::ownership::{Claimant, Others, Standing, Tenure, Viewpoint, digest_of};
use super::{Cloud, Conflict, Export, Kind, Plan, Problem, Resource, Sources};
use crate::kinds;

pub struct Survey {
    /// Each credential, by its name.
    credentials: Vec<(String, Arc<Access>)>,
    sites: Sites,
    started: Instant,
    /// Without one, any instance's marker counts as ours.
    pub instance: Option<InstanceName>,
    /// The one that is watched, besides those of the objects.
    pub namespace: Option<String>,
    pub options: kinds::Options,
    /// What a kind gets when it asks for a key of any Secret.
    pub secret: Result<Vec<u8>, Error>,
}

/// What the reconciler would do for one object.
pub struct Forecast {
    pub id: Option<Id>,
    pub tenure: Tenure,
    /// Its changes are only counted.
    pub plan: Plan<()>,
}

impl<K: Kind> From<Decision<K>> for Forecast {
    fn from(Decision { found, tenure, plan, .. }: Decision<K>) -> Self {
        Self { id: found.map(|found| found.id().clone()), tenure, plan: plan.counted() }
    }
}

/// A resource that is there.
pub struct Found {
    pub id: Id,
    pub name: String,
    pub marker: Option<Marker>,
    /// The project whose private resource it is, if any.
    pub private_to: Option<String>,
}

impl Found {
    fn of(resource: &impl Resource) -> Self {
        Self {
            id: resource.id().clone(),
            name: resource.name().to_owned(),
            marker: resource.mark().marker().cloned(),
            private_to: resource.project().filter(|_| !resource.is_shared()).map(str::to_owned),
        }
    }
}

impl Survey {
    pub fn new(configs: Vec<(String, Config)>) -> Result<Self, Error> {
        // A fence that was never extended lets no write through.
        let transport = Transport::new(Arc::default());
        let open =
            |(name, config)| Ok((name, Access::new(Session::new(config, transport.clone())?)));
        Ok(Self {
            credentials: configs.into_iter().map(open).collect::<Result<_, Error>>()?,
            sites: Sites::default(),
            started: Instant::now(),
            instance: None,
            namespace: None,
            options: kinds::Options::default(),
            secret: Err(ErrorKind::Credentials.error("there is no cluster to read a Secret from")),
        })
    }

    /// The credential that sees the most of a kind, by name, with the kind listed.
    pub async fn connect<K: Kind>(&self) -> Result<(&str, Cloud), Error> {
        let mut best = Err(ErrorKind::Credentials.error("no cloud is named"));
        for (name, access) in &self.credentials {
            match self
                .sites
                .connect(access.clone(), K::Resource::COLLECTION.api, self.started)
                .await
            {
                Ok(cloud) if cloud.service.sees_everything() => {
                    best = Ok((name.as_str(), cloud));
                    break;
                }
                Err(error) if error.kind != ErrorKind::Forbidden => return Err(error),
                other if best.is_err() => best = other.map(|cloud| (name.as_str(), cloud)),
                _ => {}
            }
        }
        let (name, cloud) = best?;
        cloud.inventory::<K::Resource>().await?;
        Ok((name, cloud))
    }

    /// A forecast for each object, in order, as if they were all that the cluster holds.
    pub async fn forecast<K: Kind>(
        &self,
        objects: &[Object<K>],
        cloud: &Cloud,
    ) -> Result<Vec<Result<Forecast, Problem>>, Error> {
        let live = Manifests::new(objects, self.namespace.as_deref());
        let inventory = cloud.inventory::<K::Resource>().await?;
        let mut decisions = Vec::new();
        for object in objects {
            decisions.push(self.decide(object, &live, cloud).await);
        }

        // An object that waits for a name or for ids gets them once their holder has moved.
        let mut moved = HashSet::new();
        loop {
            let leaving = objects.iter().zip(&decisions).filter_map(|(object, decision)| {
                let (spec, found) =
                    (object.spec.as_ref().ok()?, decision.as_ref().ok()?.found.as_ref()?);
                (found.keys() != spec.keys() && moved.insert(found.id().clone()))
                    .then(|| found.id().clone())
            });
            let leaving: Vec<_> = leaving.collect();
            if leaving.is_empty() {
                break;
            }
            leaving.iter().for_each(|id| inventory.index().put(id, None, Instant::now()));
            for (object, decision) in objects.iter().zip(&mut decisions) {
                if decision.as_ref().is_err_and(|problem| {
                    matches!(problem.conflict, Some(Conflict::Overlap | Conflict::Owned))
                }) {
                    *decision = self.decide(object, &live, cloud).await;
                }
            }
        }

        Ok(first_come_first_served(objects, decisions))
    }

    /// The forecast for an object, whatever others there may be.
    pub async fn forecast_alone<K: Kind>(
        &self,
        object: &Object<K>,
        cloud: &Cloud,
    ) -> Result<Forecast, Problem> {
        Ok(self
            .decide(object, &Manifests::new(&[], self.namespace.as_deref()), cloud)
            .await?
            .into())
    }

    async fn decide<K: Kind>(
        &self,
        object: &Object<K>,
        live: &Manifests<'_, K>,
        cloud: &Cloud,
    ) -> Result<Decision<K>, Problem> {
        let (spec, holder) = (workable(object)?, Holder::from(&object.key()));
        let instance = match &self.instance {
            Some(instance) => instance.clone(),
            None => {
                let inventory = cloud.inventory::<K::Resource>().await?;
                let index = inventory.index();
                let mut near =
                    index.marked_for(&holder).into_iter().chain(index.with_any_key(&spec.keys()));
                near.find_map(|it| Some(it.mark().marker()?.instance.clone()))
                    .unwrap_or_else(InstanceName::unnamed)
            }
        };
        let claimant = live.claimant(object, &holder, &instance, cloud);
        let secret = |_: &str, _: &str| std::future::ready(self.secret.clone()).boxed();
        let sources =
            Sources { cloud, changed_at: self.started, secret: &secret, options: &self.options };
        Ok(observe(spec, &claimant, &sources).await?.0)
    }

    /// The instance's resources that none of `objects` keeps or wants. Ask before a forecast.
    pub async fn orphans<K: Kind>(
        &self,
        objects: &[Object<K>],
        cloud: &Cloud,
    ) -> Result<Vec<Found>, Error> {
        let Some(instance) = &self.instance else { return Ok(Vec::new()) };
        let live = Manifests::new(objects, self.namespace.as_deref());
        let inventory = cloud.inventory::<K::Resource>().await?;
        let index = inventory.index();
        let mut wanted = HashSet::new();
        for object in objects {
            let holder = Holder::from(&object.key());
            let claimant = live.claimant(object, &holder, instance, cloud);
            let kept =
                match workable(object).and_then(|it| claim(it, &claimant, &index, &mut vec![])) {
                    Ok((found, _)) => Vec::from_iter(found),
                    Err(_) => index.marked_for(&holder).into_iter().cloned().collect(),
                };
            wanted.extend(kept.iter().map(|it| it.id().clone()));
        }
        let is_orphan = |resource: &&Arc<K::Resource>| {
            resource.mark().marker().is_some_and(|marker| {
                marker.instance == *instance
                    && (live.watches(&marker.holder) || live.by_holder.contains_key(&marker.holder))
            }) && !wanted.contains(resource.id())
                && live.wanted_by(resource).is_none()
        };
        let mut orphans: Vec<_> =
            index.all().filter(is_orphan).map(|it| Found::of(&**it)).collect();
        orphans.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        Ok(orphans)
    }

    /// Every resource of a kind that an object could manage, as the fields of a spec.
    pub async fn export<K: Kind>(&self, cloud: &Cloud) -> Result<Vec<(Found, Export)>, Error> {
        let mut resources: Vec<_> =
            cloud.inventory::<K::Resource>().await?.index().all().cloned().collect();
        resources.retain(|resource| !resource.keys().is_empty());
        resources.sort_by(|a, b| (a.name(), a.id()).cmp(&(b.name(), b.id())));
        let mut exports = Vec::new();
        for resource in resources {
            exports.push((Found::of(&*resource), K::export(&resource, cloud).await?));
        }
        Ok(exports)
    }
}

/// The objects of one kind, as if they were all that the cluster holds.
struct Manifests<'a, K> {
    by_holder: HashMap<Holder, &'a Object<K>>,
    by_name: HashMap<String, Vec<&'a Object<K>>>,
    watched: Option<&'a str>,
}

impl<'a, K: Kind> Manifests<'a, K> {
    fn new(objects: &'a [Object<K>], watched: Option<&'a str>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (object, spec) in objects.iter().filter_map(|it| Some((it, it.spec.as_ref().ok()?))) {
            by_name.entry(spec.keys().swap_remove(0)).or_default().push(object);
        }
        let by_holder = objects.iter().map(|it| (Holder::from(&it.key()), it)).collect();
        Self { by_holder, by_name, watched }
    }

    fn watches(&self, holder: &Holder) -> bool {
        self.watched.is_none_or(|namespace| namespace == holder.namespace())
    }

    fn wanted_by(&self, resource: &K::Resource) -> Option<Holder> {
        let keys = resource.keys();
        let mut namesakes = keys.iter().filter_map(|key| self.by_name.get(key)).flatten();
        let wants = namesakes.find(|it| it.spec.as_ref().is_ok_and(|spec| spec.names(resource)));
        wants.map(|object| Holder::from(&object.key()))
    }

    fn claimant<'c>(
        &'c self,
        object: &'c Object<K>,
        holder: &'c Holder,
        instance: &'c InstanceName,
        cloud: &Cloud,
    ) -> Claimant<'c, K> {
        Claimant {
            instance,
            holder,
            object,
            record: &object.status.record,
            viewpoint: Viewpoint::from(&cloud.service),
            is_edited: true,
            is_preview: true,
            is_resend_due: false,
            others: Box::new((self, holder)),
        }
    }
}

/// The manifests, and the object that asks. Its own namespace counts as watched.
impl<K: Kind> Others<K::Resource> for (&Manifests<'_, K>, &Holder) {
    fn standing(&self, holder: &Holder, resource: &K::Resource) -> Standing {
        let (manifests, asker) = self;
        match manifests.by_holder.get(holder) {
            Some(object) => Standing::of(object, resource),
            None if manifests.watches(holder) || holder.namespace() == asker.namespace() => {
                Standing::Gone
            }
            None => Standing::Unwatched,
        }
    }

    fn wanted_by(&self, resource: &K::Resource) -> Option<Holder> {
        self.0.wanted_by(resource)
    }
}

/// Of objects that would create or claim one resource, the first gets it. Another shares it if it
/// asks for the same.
fn first_come_first_served<K: Kind>(
    objects: &[Object<K>],
    decisions: Vec<Result<Decision<K>, Problem>>,
) -> Vec<Result<Forecast, Problem>> {
    let mut firsts = HashMap::new();
    let mut forecasts = Vec::new();
    for (object, decision) in objects.iter().zip(decisions) {
        forecasts.push(decision.map(Forecast::from).and_then(|forecast| {
            let is_settled = matches!(forecast.tenure, Tenure::Own(_) | Tenure::Share(_));
            let Some(spec) = object.spec.as_ref().ok().filter(|_| !is_settled) else {
                return Ok(forecast);
            };
            // Two names can lead to one resource.
            let wanted = forecast.id.as_ref().map_or_else(|| spec.identity(), Id::to_string);
            let (first, theirs) = firsts.entry(wanted).or_insert((object.key(), spec));
            if *first == object.key() {
                Ok(forecast)
            } else if !K::IS_BORROWED && digest_of(*theirs) == digest_of(spec) {
                Ok(Forecast { plan: Plan::default(), ..forecast })
            } else {
                Err(Problem::owned(&quote(spec.name()), &Holder::from(&*first)))
            }
        }));
    }
    forecasts
}
