//! `NeutronRouterFlavor` in Neutron.

mod profile;
mod resource;
mod routers;

use std::sync::Arc;

use openstack_sync_common::kinds::router_flavor::{
    MAX_LONG_TEXT_LENGTH, PYTHON_MARKER, ROUTER, RouterFlavorSpec,
};
use openstack_sync_common::model::InstanceName;
use openstack_sync_openstack::{Error, ErrorKind, Id};
use serde_json::{Value, json};

use super::description;
use super::fields::{check_immutable, line_to_keep, unless};
use crate::resources::{
    Cloud, Export, Outlook, Plan, PlanContext, Refusals, ResourceSpec, Visibility,
};
use crate::runtime::Problem;
use crate::sync::{Facts, Kind, Sources};
use profile::Contents;
use resource::Flavor;

/// The profiles that a flavor binds.
#[derive(Default)]
pub struct BoundProfiles {
    profiles: Vec<(Id, Contents)>,
    /// Neutron shows them only to an admin.
    are_hidden: bool,
}

impl BoundProfiles {
    async fn of(flavor: &Flavor, cloud: &Cloud) -> Result<Self, Error> {
        let profiles = profile::cache(cloud).await?;
        // This costs a call only for a profile that is newer than the listing.
        profiles.refresh(&cloud.service, &flavor.service_profiles, cloud.listed_since).await?;
        let index = profiles.index();
        let with_contents = |id: &Id| Some((id.clone(), index.get(id)?.contents()));
        let profiles = flavor.service_profiles.iter().filter_map(with_contents).collect();
        Ok(Self { profiles, are_hidden: false })
    }
}

impl Facts<RouterFlavorSpec> for BoundProfiles {
    type Flags = ();

    async fn read(
        _: &RouterFlavorSpec,
        found: Option<&Flavor>,
        sources: &Sources<'_, ()>,
    ) -> Result<Self, Problem> {
        match found {
            Some(flavor) => match Self::of(flavor, sources.cloud).await {
                Err(Error { kind: ErrorKind::Forbidden, .. }) if sources.is_preview => {
                    Ok(Self { profiles: Vec::new(), are_hidden: true })
                }
                bound => Ok(bound?),
            },
            None => Ok(Self::default()),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Change {
    /// The fields of a PUT.
    Put(Value),
    Bind(Contents, InstanceName),
    Unbind(Id),
}

impl ResourceSpec for RouterFlavorSpec {
    type Resource = Flavor;

    const NAMES_ARE_UNIQUE: bool = false;
    const VISIBILITY: Visibility = Visibility::All;
}

impl super::Plain for RouterFlavorSpec {}

impl Kind for RouterFlavorSpec {
    type Facts = BoundProfiles;
    type Change = Change;

    fn unset_fields(&self, found: &Flavor, bound: &BoundProfiles) -> Vec<String> {
        let text = description::text(&found.description, PYTHON_MARKER);
        let lines = [
            line_to_keep("description", &self.description, json!(text), json!("")),
            line_to_keep("is_enabled", &self.is_enabled, json!(found.enabled), json!(true)),
        ];
        let of_profiles = self.service_profiles.iter().enumerate().flat_map(|(index, profile)| {
            let alike = bound.profiles.iter().filter_map(|(_, has)| has.unset_in(profile));
            let lines = alike.min_by_key(Vec::len).unwrap_or_default();
            lines.into_iter().map(move |line| format!("service_profiles[{index}].{line}"))
        });
        lines.into_iter().flatten().chain(of_profiles).collect()
    }

    fn plan(
        &self,
        found: Option<&Flavor>,
        bound: &BoundProfiles,
        context: &PlanContext,
    ) -> Result<Plan<Change>, Problem> {
        let mut plan = Plan::default();
        let mut fields = plan.changed([
            ("name", json!(found.map(|found| &found.name)), json!(self.name)),
            (
                "enabled",
                json!(found.map(|found| found.enabled)),
                json!(self.is_enabled.unwrap_or(true)),
            ),
        ]);
        let (old, new) =
            (found.map_or("", |found| &found.description), self.description.as_deref());
        fields.extend(description::plan(
            old,
            new.unwrap_or_default(),
            PYTHON_MARKER,
            MAX_LONG_TEXT_LENGTH,
            context,
            &mut plan,
        )?);
        match found {
            None => {
                fields.insert("service_type".into(), self.service_type().into());
                plan.create = Some(fields.into());
            }
            Some(found) => {
                check_immutable(self, found, &[&found.service_type])?;
                plan.changes.extend((!fields.is_empty()).then(|| Change::Put(fields.into())));
            }
        }

        if bound.are_hidden {
            plan.masked.push("service_profiles".into());
            return Ok(plan);
        }
        let mut wanted = Vec::new();
        for contents in self.service_profiles.iter().map(Contents::from) {
            if !wanted.contains(&contents) {
                wanted.push(contents);
            }
        }
        let mut surplus = bound.profiles.clone();
        // Bind first and unbind last, so that the flavor is never without a profile.
        for contents in wanted {
            if let Some(place) = surplus.iter().position(|(_, has)| *has == contents) {
                surplus.remove(place);
            } else {
                plan.differs("service_profiles", Value::Null, json!(contents));
                plan.changes.push(Change::Bind(contents, context.marker.instance.clone()));
            }
        }
        for (id, contents) in surplus {
            plan.differs("service_profiles", json!(contents), Value::Null);
            plan.changes.push(Change::Unbind(id));
        }
        Ok(plan)
    }

    async fn apply(
        change: Change,
        flavor: Arc<Flavor>,
        cloud: &Cloud,
    ) -> Result<Arc<Flavor>, Error> {
        match change {
            Change::Put(fields) => cloud.update(&*flavor, fields).await,
            Change::Bind(contents, instance) => {
                profile::bind(&flavor, &contents, &instance, cloud).await
            }
            Change::Unbind(id) => profile::unbind(&flavor, &id, cloud).await,
        }
    }

    async fn foresee_refusals(
        outlooks: &[Outlook<Flavor>],
        cloud: &Cloud,
    ) -> Result<Refusals, Error> {
        routers::foresee(outlooks, cloud).await
    }

    fn unmark(flavor: &Flavor) -> Vec<Change> {
        let description = description::text(&flavor.description, PYTHON_MARKER);
        vec![Change::Put(json!({"description": description}))]
    }

    async fn export(flavor: &Flavor, cloud: &Cloud) -> Result<Export, Error> {
        let BoundProfiles { profiles, .. } = BoundProfiles::of(flavor, cloud).await?;
        Ok(Export::new(json!({
            "name": flavor.name,
            "description": description::text(&flavor.description, PYTHON_MARKER),
            "service_type": unless(ROUTER, &flavor.service_type),
            "is_enabled": unless(true, flavor.enabled),
            "service_profiles": profiles.iter().map(|(_, contents)| contents.export()).collect::<Vec<_>>(),
        })))
    }

    async fn delete_unused(
        instance: &InstanceName,
        before: Option<&Flavor>,
        cloud: &Cloud,
    ) -> Result<(), Error> {
        profile::delete_unused(instance, before.map_or(&[], |it| &it.service_profiles), cloud).await
    }
}
