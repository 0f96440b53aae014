//! Resolving a pool's prefixes and its address scope.

use openstack_sync_common::base::Findings;
use openstack_sync_common::kinds::subnet_pool::{Addresses, SubnetPoolSpec, SyncedPrefix};
use openstack_sync_common::model::Reason;

use super::nautobot::NautobotOptions;
use super::resource::SubnetPool;
use super::scope::{self, Placement};
use crate::runtime::Problem;
use crate::sync::{Facts, Sources};

/// The values of a spec, once Nautobot and Neutron have been asked.
pub struct Resolved {
    pub prefixes: Vec<SyncedPrefix>,
    pub ip_version: u8,
    pub scope: Placement,
}

impl Resolved {
    pub fn addresses(&self) -> Addresses {
        Addresses::of(self.prefixes.iter().map(|prefix| &prefix.cidr))
    }
}

impl Facts<SubnetPoolSpec> for Resolved {
    type Flags = NautobotOptions;

    async fn read(
        spec: &SubnetPoolSpec,
        found: Option<&SubnetPool>,
        sources: &Sources<'_, NautobotOptions>,
    ) -> Result<Self, Problem> {
        let literal = |cidr: &String| SyncedPrefix { cidr: cidr.clone(), id: None, url: None };
        let prefixes = match &spec.nautobot {
            None => spec.prefixes.iter().flatten().map(literal).collect(),
            Some(source) => {
                let nautobot = sources.flags;
                nautobot.check_allowed(source)?;
                let token = (sources.secret)(&source.token.secret_name, &source.token.key).await?;
                nautobot.prefixes(source, &token, sources.cloud.service.transport()).await?
            }
        };
        let ip_version = Addresses::of(prefixes.iter().map(|prefix| &prefix.cidr))
            .version()
            .ok_or_else(|| {
                Problem::new(
                    Reason::Invalid,
                    "spec.nautobot.prefix_refs: some are IPv4 and some IPv6; use a pool for each",
                )
            })?;
        let mut findings = Findings::default();
        spec.validate_lengths(Some(ip_version), &mut findings);
        if findings.has_faults() {
            return Err(Problem::new(Reason::Invalid, findings.redacted_faults()));
        }
        Ok(Self {
            prefixes,
            ip_version,
            scope: scope::find(spec, found, ip_version, sources.cloud, sources.changed_at).await?,
        })
    }
}
