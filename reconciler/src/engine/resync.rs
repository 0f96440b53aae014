//! The resync: every object is woken, and then what belongs to no object is seen to.

use std::time::Instant;

use jiff::Timestamp;

use super::prune::orphans::Census;
use super::{Controller, Kind};

pub async fn forever<K: Kind>(controller: &Controller<K>) {
    tokio::join!(begin_each(controller), sweep_after_each(controller));
}

async fn begin_each<K: Kind>(controller: &Controller<K>) {
    loop {
        tokio::time::sleep(controller.engine.settings.resync).await;
        controller.begin_resync();
    }
}

async fn sweep_after_each<K: Kind>(controller: &Controller<K>) {
    let mut resyncs = controller.resync.subscribe();
    resyncs.mark_changed();
    let (mut census, mut last_ended) = (Census::default(), None);
    while resyncs.changed().await.is_ok() {
        let Some(started) = *resyncs.borrow_and_update() else { continue };
        // No listing may count for two sweeps.
        sweep(controller, &mut census, last_ended.map_or(started, |ended| started.max(ended)))
            .await;
        last_ended = Some(Instant::now());
    }
}

async fn sweep<K: Kind>(controller: &Controller<K>, census: &mut Census, since: Instant) {
    let settings = &controller.engine.settings;
    let due = census.take(controller, since).await;
    if !settings.dry_run {
        controller.engine.metrics.resynced(K::KIND.kind, census.count());
    }
    let may_prune = settings.prune_orphans && controller.history.load().await.is_ok() && {
        let deleted = controller.history.get().recent_deletions(Timestamp::now()).count();
        !settings.prune_limit.is_exceeded_by(deleted + census.count())
    };
    for (cloud, orphans) in due {
        for id in orphans.iter().filter(|_| may_prune) {
            census.prune(controller, &cloud, id).await;
        }
        if !settings.dry_run
            && let Err(error) = K::tidy(&settings.instance, None, &cloud).await
        {
            tracing::debug!(%error, "cannot tidy up");
        }
    }
}
