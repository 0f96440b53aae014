//! Asking a kind which of the planned changes and deletions its service would refuse.

use std::collections::HashMap;
use std::sync::Arc;

use openstack_sync_common::model::Object;
use openstack_sync_openstack::{Error, ErrorKind, Id};

use super::forecast::{Forecast, Previewable};
use super::orphan::{Fate, Orphan};
use crate::resources::{Cloud, Outlook, Ownership};
use crate::runtime::Problem;

/// Sets the `refusal` of each forecast and each orphan. `listed` has the resources as they are now.
pub async fn foresee<K: Previewable>(
    objects: &[Object<K>],
    (forecasts, orphans): (&mut [Result<Forecast, Problem>], &mut [Orphan]),
    listed: &HashMap<Id, Arc<K::Resource>>,
    cloud: &Cloud,
) -> Result<(), Error> {
    let (mut outlooks, mut answers) = (Vec::new(), Vec::new());
    for (object, forecast) in objects.iter().zip(forecasts) {
        let Ok(Forecast { id, ownership, plan, refusal, .. }) = forecast else { continue };
        if !plan.is_empty() && !matches!(ownership, Ownership::Share(_)) {
            let found = id.as_ref().and_then(|id| listed.get(id)).cloned();
            let (title, diffs) = (object.key().to_string(), plan.diffs.clone());
            outlooks.push(Outlook { found, title, diffs, is_deleted: false });
            answers.push(refusal);
        }
    }
    for Orphan { found, refusal, .. } in orphans.iter_mut().filter(|it| it.fate != Fate::Released) {
        let (title, found) = (found.name.clone(), listed.get(&found.id).cloned());
        outlooks.push(Outlook { found, title, diffs: Vec::new(), is_deleted: true });
        answers.push(refusal);
    }
    match K::refusals(&outlooks, cloud).await {
        Ok(refusals) => answers.into_iter().zip(refusals).for_each(|(answer, it)| *answer = it),
        // The plan itself holds without this.
        Err(Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
