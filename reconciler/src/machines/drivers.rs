//! The drivers and interfaces that Ironic has enabled, so that `plan` foresees the refusal of any other.

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use openstack_sync_openstack::{Call, Collection, Error, Microversion};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use crate::resources::{Cloud, Diff, Outlook, Refusals};

const DRIVERS: &Collection = &Collection::ironic("drivers", Microversion(1, 30));

/// `driver_of` gives a node's present driver.
pub async fn foresee<R>(
    outlooks: &[Outlook<R>],
    driver_of: fn(&R) -> &str,
    cloud: &Cloud,
) -> Result<Refusals, Error> {
    #[derive(Deserialize)]
    struct Listing {
        drivers: Vec<Map>,
    }
    let concerns_driver = |it: &Diff| it.field == "driver" || it.field.ends_with("_interface");
    if !outlooks.iter().flat_map(|it| &it.diffs).any(concerns_driver) {
        return Ok(Vec::new());
    }
    let call = Call { query: vec![("detail", "True")], ..Call::new(Method::GET, DRIVERS, None) };
    let Listing { drivers } = cloud.service.send(&call).await?.json()?;
    let refusal = |outlook: &Outlook<R>| {
        let new = outlook.new_value("driver").and_then(Value::as_str);
        let name = new.or(outlook.found.as_deref().map(driver_of))?;
        let Some(driver) = drivers.iter().find(|it| it.get("name") == Some(&name.into())) else {
            let enabled = Value::from_iter(drivers.iter().filter_map(|it| it.get("name").cloned()));
            return new.map(|_| {
                format!("no conductor has the driver {}; use one of {enabled}", quote(name))
            });
        };
        outlook.diffs.iter().find_map(|Diff { field, to, .. }| {
            let enabled = driver.get(&format!("enabled_{field}s"))?;
            (!enabled.as_array()?.contains(to)).then(|| {
                format!("{field} {to} is not enabled for {}; use one of {enabled}", quote(name))
            })
        })
    };
    Ok(outlooks.iter().map(refusal).collect())
}
