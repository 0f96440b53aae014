//! Deleting the twins that late creates have made. No object ever had them, so the guards on prune
//! do not apply.

use openstack_sync_common::model::PendingWrite;
use openstack_sync_openstack::{Error, ErrorKind};

use super::context::Context;
use super::kind::Kind;
use crate::resources::{Cloud, Resource, release};
use crate::runtime::Abort;

/// Returns a note for each twin that has to stay, because something uses it.
pub async fn delete<K: Kind>(
    cx: &mut Context<'_, '_, K>,
    cloud: &Cloud,
) -> Result<Vec<String>, Abort> {
    let cache = cloud.cache::<K::Resource>().await?;
    let had_unanswered_create = cx.pass.writes.to_look_for() == Some(PendingWrite::Create);
    let twins: Vec<_> = {
        let index = cache.index();
        cx.lookup(cloud).twins(&index, had_unanswered_create).into_iter().cloned().collect()
    };
    let mut notes = Vec::new();
    for twin in twins {
        let what = format!("{} {}, a duplicate from a late create", K::KIND.noun, twin.title());
        cx.pass.stop_if_dry_run(|| format!("delete {what}"))?;
        let locked = release::lock_and_reread(&*twin, cloud).await?;
        match locked.cloud.delete(&*locked.resource).await {
            Ok(()) => {
                cx.pass.report_change("DuplicateDeleted", format!("deleted {what}"));
                cx.pass.store.wake_siblings();
            }
            Err(Error { kind: ErrorKind::InUse, .. }) => {
                notes.push(format!("{what}, is in use; it is deleted once it is not"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(notes)
}
