//! Comparing a paused host with its machine.

use std::sync::Arc;

use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_openstack::Listed;

use super::bios;
use super::fields::{self, NodePlan};
use crate::machines::bios::{BiosDiff, BiosReading, Current};
use crate::machines::shared::Shared;
use crate::resources::Ownership;
use crate::runtime::{Pass, Problem};

/// The fields, settings and components that differ. Nothing else reads the BIOS of a host that has been
/// paused from the start, so that is kept in `own_reading` until the node moves.
pub async fn differences(
    shared: &Shared,
    pass: &mut Pass<'_, HostSpec>,
    own_reading: &mut Option<Arc<BiosReading>>,
) -> Result<Vec<String>, Problem> {
    let (Shared { hosts, settings, catalog, .. }, host) = (shared, pass.object.clone());
    let (spec, cloud) = (valid_spec(&host)?, &hosts.connect_to_read(pass).await?);
    let NodePlan { node, plan, ownership } =
        fields::compare(spec, &hosts.lookup(pass, cloud), cloud, pass.read_since()).await?;
    bios::read_machine(shared, pass, &node, cloud).await?;

    let settings = settings.get(&host.key()).map(|it| it.object);
    let rollouts = catalog.of_host(&host).unwrap_or_default();
    let profiles =
        Vec::from_iter(rollouts.iter().filter_map(|it| Some((it.name(), it.profile()?))));
    let wants_bios = spec.firmware.is_some()
        || settings.iter().flat_map(|it| &it.spec).any(|it| !it.settings.is_empty())
        || profiles.iter().any(|(_, profile)| profile.wants_bios());
    let mut reading = shared.reading(&host.key(), node.id());
    if reading.is_none() && wants_bios {
        own_reading
            .take_if(|it| it.node_version != node.bios_version() || pass.is_sync_requested());
        if own_reading.is_none() {
            *own_reading = Some(BiosReading::read(&node, &cloud.service).await?.into());
        }
        reading.clone_from(own_reading);
    }
    let reading = reading.filter(|it| !it.current.is_empty());
    let current = Current { bios: reading.as_deref(), components: &pass.status.components };
    let diff = BiosDiff::new(spec, settings.as_deref(), &profiles, current);
    if diff.findings.has_faults() {
        return Err(diff.findings.into());
    }
    let mut fields = plan.drift(matches!(ownership, Ownership::Own(_)));
    fields.extend(diff.changes.iter().map(|it| it.field().escape_debug().to_string()));
    fields.extend(
        (wants_bios && reading.is_none()).then(|| "bios, which Ironic has not read".into()),
    );
    Ok(fields)
}
