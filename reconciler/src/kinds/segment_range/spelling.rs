//! Keeping to one spelling of each physical network.
//!
//! To Neutron, `physnet1` and `PHYSNET1` are two. To MySQL they are one, so a range on the second
//! hangs Neutron if it overlaps the first, and its deletion frees the ids that the first has in use.

use openstack_sync_common::base::{is_same_in_database, quote};
use openstack_sync_common::kinds::segment_range::SegmentRangeSpec;
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Error, ErrorKind};

use super::resource::SegmentRange;
use crate::resources::Index;
use crate::runtime::Problem;
use crate::sync::{Facts, Sources};

/// Shows that the spec's physical network has been compared with those that Neutron has.
pub struct CheckedSpelling;

impl Facts<SegmentRangeSpec> for CheckedSpelling {
    type Flags = ();

    async fn read(
        spec: &SegmentRangeSpec,
        found: Option<&SegmentRange>,
        sources: &Sources<'_, ()>,
    ) -> Result<Self, Problem> {
        let takes_ids =
            found.is_none_or(|it| spec.minimum < it.minimum || spec.maximum > it.maximum);
        if takes_ids && !spec.physical_network().is_empty() {
            check_new_ids(spec, &sources.cloud.cache::<SegmentRange>().await?.index())?;
        }
        Ok(Self)
    }
}

/// Where both spellings exist already, a range may take the ids that the other does not have.
fn check_new_ids(spec: &SegmentRangeSpec, all: &Index<SegmentRange>) -> Result<(), Problem> {
    let name = spec.physical_network();
    let in_the_way = spelt_otherwise(name, all).find(|other| {
        other.default
            || other.minimum <= spec.maximum && spec.minimum <= other.maximum
            || all.all().all(|it| it.physical_network != name)
    });
    let Some(other) = in_the_way else { return Ok(()) };
    let message = format!(
        "spec.physical_network: {} and Neutron's {} are one to MySQL, and a range on both harms Neutron; \
         spell it as Neutron does",
        quote(name),
        quote(&other.physical_network)
    );
    Err(Problem::new(Reason::Invalid, message))
}

/// The harm comes when the last range of one spelling goes.
pub fn check_deletion(range: &SegmentRange, all: &Index<SegmentRange>) -> Result<(), Error> {
    let name = &range.physical_network;
    let is_last = || all.all().all(|it| it.physical_network != *name || it.id == range.id);
    let Some(other) = spelt_otherwise(name, all).next().filter(|_| is_last()) else {
        return Ok(());
    };
    Err(ErrorKind::Invalid.error(format!(
        "the range is not deleted, because on MySQL the deletion of the last range on {} frees the ids \
         that are in use on {}; keep it with the annotation cancel-prune, and have it removed by hand",
        quote(name),
        quote(&other.physical_network)
    )))
}

fn spelt_otherwise<'a>(
    name: &'a str,
    all: &'a Index<SegmentRange>,
) -> impl Iterator<Item = &'a SegmentRange> {
    let ranges = all.all().map(AsRef::as_ref).take_while(|_: &&SegmentRange| !name.is_empty());
    ranges.filter(move |it| {
        it.physical_network != name && is_same_in_database(&it.physical_network, name)
    })
}
