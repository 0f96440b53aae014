//! One task per object: a pass, a report, and a wait for a reason to do it again.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::json::Map;
use openstack_sync_common::model::Holder;
use tracing::{Instrument, info_span};

use super::controller::Controller;
use super::pass::{Halt, Memory, Pass};
use super::problem::Retry;
use super::report::Reporter;
use super::store::Entry;
use super::{Conflict, Kind, prune, sync};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Lets a burst of changes to siblings cost one pass.
const SIBLING_PAUSE: Duration = Duration::from_millis(300);

struct Worker<K: Kind> {
    controller: Arc<Controller<K>>,
    holder: Holder,
    uid: String,
    memory: Memory,
    reporter: Option<Reporter>,
}

/// Runs until the object is gone, or the process stops.
pub async fn run<K: Kind>(controller: Arc<Controller<K>>, holder: Holder, uid: String) {
    let stop = controller.engine.stop.clone();
    let mut worker = Worker { controller, holder, uid, memory: Memory::default(), reporter: None };
    loop {
        let mut siblings = worker.controller.siblings.subscribe();
        // Boxed, so that the thousands of workers that wait stay small.
        let Some((retry, wake)) = Box::pin(worker.queue_and_pass()).await else {
            return worker.controller.pending.lock().set(&worker.holder, Vec::new());
        };
        let timer = async {
            match retry {
                Retry::Never => pending().await,
                Retry::After(wait) => tokio::time::sleep(wait).await,
                Retry::Backoff => tokio::time::sleep(backoff(worker.memory.failures)).await,
                Retry::WithSiblings => {
                    let _ = siblings.changed().await;
                    tokio::time::sleep(SIBLING_PAUSE).await;
                }
            }
        };
        tokio::select! {
            () = wake.notified() => {}
            () = timer => {}
            () = stop.cancelled() => return,
        }
    }
}

impl<K: Kind> Worker<K> {
    fn entry(&self) -> Option<Entry<K>> {
        self.controller.store.lock().exactly(&self.holder, &self.uid).cloned()
    }

    async fn queue_and_pass(&mut self) -> Option<(Retry, Arc<tokio::sync::Notify>)> {
        let engine = self.controller.engine.clone();
        let slots = self
            .entry()
            .map(|entry| self.controller.slots(entry.credential(), entry.object.is_deleting()))?;
        let _slot = engine.stop.run_until_cancelled(slots.acquire()).await?;
        let _counted = engine.passes.token();
        // Boxed again, with all that it needs: most workers are waiting in the queue above.
        let (pass, wake) = {
            let entry = self.entry()?;
            let span = info_span!("pass", kind = K::KIND.kind, object = %entry.object.key());
            let wake = entry.wake.clone();
            (Box::pin(self.pass(entry).instrument(span)), wake)
        };
        Some((pass.await?, wake))
    }

    /// `None` once there is nothing left to do for the object.
    async fn pass(&mut self, entry: Entry<K>) -> Option<Retry> {
        let Self { controller, holder, memory, reporter, .. } = self;
        let started = Instant::now();
        if memory.changed_at.replace(entry.changed_at) != Some(entry.changed_at) {
            (memory.failures, memory.has_clashed) = (0, false);
        }
        let reporter = reporter.get_or_insert_with(|| Reporter::new(&entry.object));
        let mut pass = Pass {
            controller,
            holder,
            entry,
            memory,
            notices: Vec::new(),
            details: Map::new(),
            conditions: Vec::new(),
            claims_object: false,
        };
        let ending = async {
            pass.check_instance().await?;
            match pass.entry.object.is_deleting() {
                true => prune::run(&mut pass).await,
                false => sync::run(&mut pass).await,
            }
        };
        let ending = ending.await;
        let cannot_adopt =
            matches!(&ending, Err(Halt::Problem(it)) if it.conflict == Some(Conflict::Immutable));
        if controller.store.lock().conclude(holder, &pass.entry, cannot_adopt) {
            controller.siblings.send_replace(());
        }

        let retry = reporter.report(pass, ending, started.elapsed()).await?;
        memory.failures =
            if retry == Retry::Backoff { memory.failures.saturating_add(1) } else { 0 };
        Some(retry)
    }
}

/// Doubles with each failure, and is spread out so that objects do not return in step.
fn backoff(failures: u32) -> Duration {
    let wait = (FIRST_BACKOFF * (1 << failures.saturating_sub(1).min(8))).min(LONGEST_BACKOFF);
    wait.mul_f32(0.75 + fastrand::f32() / 2.0)
}
