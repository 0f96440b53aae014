//! Reading enough to decide. The reconciler and `plan` both call this.

use openstack_sync_openstack::Id;

use super::decision::{Decision, MaskedValues, Observed, decide};
use super::kind::{Facts, Flags, Kind, Sources};
use crate::resources::{FreshReads, LockGuard, Lookup, Match};
use crate::runtime::{Problem, Progress};

/// Decides from the cache, and reads again what the decision rests on. If the decision is to write
/// to a resource, the result holds that resource's lock.
pub async fn observe<K: Kind>(
    spec: &K,
    lookup: &Lookup<'_, K>,
    sources: &Sources<'_, Flags<K>>,
    masked: MaskedValues,
) -> Result<(Progress<Decision<K>>, Option<LockGuard>), Problem> {
    let mut reads = FreshReads::<K::Resource>::new(sources.cloud, sources.changed_at).await?;
    loop {
        let mut evidence = Vec::new();
        let matched = lookup.find_match(spec, &reads.cache.index(), &mut evidence);
        let would_create = matches!(matched, Ok(Progress::Done(Match { found: None, .. })));
        if would_create && K::MAY_BE_DUPLICATED && reads.list_once().await? {
            continue;
        }

        let decision = async {
            let matched = match matched? {
                Progress::Done(matched) => matched,
                Progress::Waiting(wait) => return Ok(Progress::Waiting(wait)),
            };
            let facts = K::Facts::read(spec, matched.found.as_deref(), sources).await?;
            let (new_id, secrets) =
                (spec.id_to_create().unwrap_or_else(Id::random), sources.secret_values);
            let observed = Observed { matched, facts, secrets, new_id, masked };
            decide(spec, observed, lookup, &reads.cache.index(), &mut evidence).map(Progress::Done)
        };
        let decision = decision.await;
        let writes_to = match &decision {
            Ok(Progress::Done(decision)) if masked != MaskedValues::Never => decision.writes_to(),
            _ => None,
        };
        if reads.confirm(&evidence, writes_to).await? {
            return Ok((decision?, reads.into_lock()));
        }
    }
}
