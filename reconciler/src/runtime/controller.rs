//! Running a reconciler: the watch, a worker for each object, and the resync.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use openstack_sync_common::model::Spec;

use super::context::Runtime;
use super::reconciler::Reconciler;
use super::store::Store;
use super::worker::{Queues, Worker};

/// How soon, between two resyncs, the metrics show that a credential works again, or that a new one does not.
const ACCESS_CHECKS: Duration = Duration::from_secs(15);

/// Runs `reconciler` in the background, until the process ends.
pub fn start<R: Reconciler>(runtime: &Arc<Runtime>, reconciler: R) {
    let kind = <R::Spec as Spec>::KIND;
    let has_gauges = kind.has_common_status() && !runtime.config.dry_run;
    if has_gauges {
        runtime.metrics.start_gauges(kind.kind, runtime.resyncs.lock().of(kind.kind));
    }
    for trigger in reconciler.triggers() {
        trigger.connect_to(reconciler.store().clone());
    }
    let (runtime, reconciler) = (runtime.clone(), Arc::new(reconciler));
    if has_gauges {
        tokio::spawn(follow_access(runtime.clone(), reconciler.clone()));
    }
    tokio::spawn(async move {
        tokio::join!(
            follow_objects(&runtime, &reconciler),
            follow_secrets(&runtime, &*reconciler),
            begin_resyncs(&runtime, reconciler.store()),
            follow_resyncs(&*reconciler),
        )
    });
}

async fn follow_objects<R: Reconciler>(runtime: &Arc<Runtime>, reconciler: &Arc<R>) {
    let (store, queues) = (reconciler.store(), Arc::new(Queues::default()));
    let follow = store.watch.follow(|update| {
        for object in store.apply(update) {
            tokio::spawn(Worker::new(runtime, reconciler, &queues, &object).run());
        }
    });
    follow.await;
}

async fn follow_secrets<R: Reconciler>(runtime: &Runtime, reconciler: &R) {
    let mut changes = runtime.secrets.changes();
    loop {
        // An error means that some names were missed, so any Secret may have changed.
        let secret = changes.recv().await.ok();
        reconciler.store().wake_where(|object| {
            let Some(secret) = &secret else { return true };
            let is_sent =
                |spec: &R::Spec| spec.secret_keys().iter().any(|it| it.name == secret.name);
            reconciler.credential(object).is_some_and(|key| key.secret == *secret)
                || object.key().namespace == secret.namespace
                    && object.spec.as_ref().is_ok_and(is_sent)
        });
    }
}

async fn begin_resyncs<S: Spec>(runtime: &Runtime, store: &Store<S>) {
    let mut resyncs = runtime.resync.subscribe();
    while resyncs.changed().await.is_ok() {
        store.begin_resync(*resyncs.borrow_and_update());
    }
}

async fn follow_resyncs<R: Reconciler>(reconciler: &R) {
    let mut resyncs = reconciler.store().resyncs();
    resyncs.mark_changed();
    let mut last_ended = None;
    while resyncs.changed().await.is_ok() {
        let Some(started) = *resyncs.borrow_and_update() else { continue };
        // If the last call overran, it must not share a listing with this one.
        reconciler.after_resync(last_ended.map_or(started, |ended| started.max(ended))).await;
        last_ended = Some(Instant::now());
    }
}

/// Shows which credentials fail, and records each resync once none does.
async fn follow_access<R: Reconciler>(runtime: Arc<Runtime>, reconciler: Arc<R>) {
    let (kind, mut resyncs) = (<R::Spec as Spec>::KIND.kind, reconciler.store().resyncs());
    let mut recorded = None;
    loop {
        let current = *resyncs.borrow_and_update();
        if let Some(started) = current {
            let failures = reconciler.access_failures(started).await;
            runtime.metrics.access.show(kind, &failures);
            if failures.is_empty() && recorded.replace(started) != current {
                let now = Timestamp::now();
                runtime.metrics.set_last_resync(kind, now);
                runtime.resyncs.lock().set(kind, now);
            }
        }
        let _ = tokio::time::timeout(ACCESS_CHECKS, resyncs.changed()).await;
    }
}
