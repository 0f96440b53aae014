//! The routers that would keep a flavor from being deleted, for `plan`.

use openstack_sync_openstack::{Collection, Error, Id, Listed};
use serde::Deserialize;

use super::resource::Flavor;
use crate::resources::{Cloud, Outlook, Refusals};

#[derive(Deserialize)]
struct Router {
    id: Id,
    flavor_id: Option<Id>,
}

impl Listed for Router {
    const COLLECTION: &'static Collection =
        &Collection { fields: &["id", "flavor_id"], ..Collection::neutron("routers", "router") };

    fn id(&self) -> &Id {
        &self.id
    }
}

pub async fn foresee(outlooks: &[Outlook<Flavor>], cloud: &Cloud) -> Result<Refusals, Error> {
    if !outlooks.iter().any(|it| it.is_deleted) {
        return Ok(Vec::new());
    }
    // Neutron has no filter for the flavor.
    let routers = cloud.service.find::<Router>(&[]).await?;
    let refusal = |outlook: &Outlook<Flavor>| {
        let flavor = outlook.found.as_ref().filter(|_| outlook.is_deleted)?;
        let router = routers.iter().find(|it| it.flavor_id.as_ref() == Some(&flavor.id))?;
        Some(format!("routers use it, such as {}; delete them", router.id))
    };
    Ok(outlooks.iter().map(refusal).collect())
}
