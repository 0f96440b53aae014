//! `crds`: prints the CustomResourceDefinitions.

use openstack_sync_common::for_each_crd;
use openstack_sync_common::schema::crd::definition;

use crate::report::Exit;
use crate::yaml;

pub fn run(out: &mut String) -> anyhow::Result<Exit> {
    out.extend(for_each_crd!(definition()).iter().map(yaml::to_document));
    Ok(Exit::NothingFound)
}
