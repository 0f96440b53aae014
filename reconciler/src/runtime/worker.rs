//! One task per object: make a pass, report it, and wait for a reason to make another.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use openstack_sync_common::base::ObjectKey;
use openstack_sync_common::model::{Object, Spec};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tracing::{Instrument, info_span};

use super::context::Runtime;
use super::outcome::{Abort, Problem, Progress, PruneResult, Retry, Wait};
use super::pass::Pass;
use super::reconciler::Reconciler;
use super::report::{Ending, Reporter};
use super::secrets::CredentialKey;
use super::store::Entry;
use super::unanswered::Unanswered;

/// The jitter adds up to as much again, so that objects that failed together do not retry together.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(350))
    .with_max_delay(Duration::from_secs(40))
    .with_jitter()
    .without_max_times();
/// After this many failures the back-off has reached its longest delay.
const LONGEST_BACKOFF_AFTER: u32 = 8;
/// A burst of changes to siblings within this time causes only one pass.
const SIBLING_DEBOUNCE: Duration = Duration::from_millis(300);
/// Passes under way per kind and credential. It bounds memory, and calls to the API server.
const PASSES_PER_QUEUE: usize = 12;

/// A credential, whether the objects are being deleted, and whether they are at work. Deletions queue apart, so that a
/// namespace can be deleted while its cloud hangs.
type QueueKey = (Option<CredentialKey>, bool, bool);

/// The queues in which one kind's workers wait to make a pass.
#[derive(Default)]
pub struct Queues(Mutex<HashMap<QueueKey, Arc<Semaphore>>>);

impl Queues {
    fn get(&self, key: QueueKey) -> Arc<Semaphore> {
        let mut queues = self.0.lock();
        if !queues.contains_key(&key) {
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
        }
        queues.entry(key).or_insert_with(|| Arc::new(Semaphore::new(PASSES_PER_QUEUE))).clone()
    }
}

pub struct Worker<R: Reconciler> {
    runtime: Arc<Runtime>,
    reconciler: Arc<R>,
    queues: Arc<Queues>,
    key: ObjectKey,
    uid: String,
    state: R::State,
    reporter: Reporter,
    /// Passes in a row that asked for a back-off, since the change at `failing_since`.
    failures: u32,
    failing_since: Option<Instant>,
    unanswered: Option<Unanswered>,
    /// See [`Pass::finish_deletion`].
    kept_because: Option<String>,
}

impl<R: Reconciler> Worker<R> {
    pub fn new(
        runtime: &Arc<Runtime>,
        reconciler: &Arc<R>,
        queues: &Arc<Queues>,
        object: &Object<R::Spec>,
    ) -> Box<Self> {
        let (window, now) = (runtime.config.late_write_window, Instant::now());
        Box::new(Self {
            runtime: runtime.clone(),
            reconciler: reconciler.clone(),
            queues: queues.clone(),
            key: object.key(),
            uid: object.uid().to_owned(),
            state: R::State::default(),
            reporter: Reporter::new(&object.status),
            failures: 0,
            failing_since: None,
            unanswered: object.status.unanswered.map(|it| Unanswered::new(None, it, window, now)),
            kept_because: None,
        })
    }

    /// Runs until the object is gone, or the process stops.
    pub async fn run(mut self: Box<Self>) {
        loop {
            let mut sibling_changes = self.reconciler.store().sibling_changes();
            // Boxed, so that the thousands of idle workers stay small.
            let started = Instant::now();
            let Some((retry, wake)) = Box::pin(self.queue_and_pass()).await else { return };
            let timer = async {
                match retry {
                    Retry::AtResync => pending().await,
                    Retry::After(wait) => tokio::time::sleep(wait).await,
                    Retry::Backoff => tokio::time::sleep(backoff(self.failures)).await,
                    Retry::WhenSiblingChanges => {
                        let _ = sibling_changes.changed().await;
                        tokio::time::sleep(SIBLING_DEBOUNCE).await;
                    }
                    Retry::BackoffAndSiblingChange => {
                        tokio::time::sleep(backoff(self.failures)).await;
                        let _ = sibling_changes.changed().await;
                    }
                }
            };
            // A pass that backs off looks anyway, and an extra one would only add to the load.
            let next_look = (self.unanswered)
                .filter(|it| retry != Retry::Backoff && !it.has_ended(started))
                .map(|it| it.next_look(Instant::now()));
            let stalls_at = self.reporter.stalls_at().filter(|at| *at > started);
            let until_stall = stalls_at.map(|at| at.saturating_duration_since(Instant::now()));
            let at_most = next_look.into_iter().chain(until_stall).min();
            let timer = tokio::time::timeout(at_most.unwrap_or(Duration::MAX), timer);
            tokio::select! {
                () = wake.notified() => {}
                _ = timer => {}
                () = self.runtime.stop.cancelled() => return,
            }
        }
    }

    /// `None` once the object is gone, even if another has its name.
    fn entry(&self) -> Option<Entry<R::Spec>> {
        self.reconciler.store().get(&self.key).filter(|entry| entry.object.uid() == self.uid)
    }

    async fn queue_and_pass(&mut self) -> Option<(Retry, Arc<Notify>)> {
        let runtime = self.runtime.clone();
        let queue = self.entry().map(|Entry { object, .. }| {
            let is_at_work = self.reconciler.is_at_work(&object);
            self.queues.get((self.reconciler.credential(&object), object.is_deleting(), is_at_work))
        })?;
        let _permit = runtime.stop.run_until_cancelled(queue.acquire()).await?;
        let _counted = runtime.passes.token();
        // Boxed again, so that the workers that wait in the queue stay small too.
        let (pass, wake) = {
            let entry = self.entry()?;
            let span = info_span!("pass", kind = <R::Spec as Spec>::KIND.kind, object = %self.key);
            let wake = entry.wake.clone();
            (Box::pin(self.pass(entry).instrument(span)), wake)
        };
        Some((pass.await?, wake))
    }

    /// `None` once there is nothing left to do for the object.
    async fn pass(&mut self, entry: Entry<R::Spec>) -> Option<Retry> {
        let Self {
            runtime, reconciler, state, reporter, failures, unanswered, kept_because, ..
        } = self;
        if self.failing_since.replace(entry.changed_at) != Some(entry.changed_at) {
            *failures = 0;
        }
        let started = Instant::now();
        let mut pass = Pass::new(runtime, reconciler.store(), entry, *failures, *unanswered);
        pass.kept_because = kept_because.take();
        let result = match pass.check_instance().await {
            Err(abort) => Err(abort),
            Ok(()) if pass.object.is_deleting() => finalize(&**reconciler, &mut pass, state).await,
            Ok(()) => reconciler.reconcile(&mut pass, state).await.map(|it| match it {
                Progress::Done(ready) => Ending::Ready(ready),
                Progress::Waiting(wait) => Ending::Waiting(wait),
            }),
        };
        if let Ok(Ending::Ready(_)) = result {
            pass.writes.forget_if_last_look();
        }
        (*unanswered, *kept_because) = (pass.writes.get(), pass.kept_because.take());
        pass.object = pass.writes.take_checked().unwrap_or(pass.object);
        let retry = reporter.report(pass, result, started.elapsed()).await?;
        let backs_off = matches!(retry, Retry::Backoff | Retry::BackoffAndSiblingChange);
        *failures = if backs_off { failures.saturating_add(1) } else { 0 };
        Some(retry)
    }
}

async fn finalize<R: Reconciler>(
    reconciler: &R,
    pass: &mut Pass<'_, R::Spec>,
    state: &mut R::State,
) -> Result<Ending, Abort> {
    if !pass.object.has_finalizer() {
        return Ok(Ending::Finalized);
    }
    // The namespace may be deleted at any time, and no event on the object tells of that. So an
    // object that is being deleted never waits for the resync.
    let sooner = |retry| if retry == Retry::AtResync { Retry::Backoff } else { retry };
    let result = match reconciler.finalize(pass, state).await {
        Ok(Progress::Done(result)) => result,
        Ok(Progress::Waiting(wait)) => {
            return Ok(Ending::Waiting(Wait { retry: sooner(wait.retry), ..wait }));
        }
        Err(Abort::Problem(problem)) => {
            return Err(Problem { retry: sooner(problem.retry), ..problem }.into());
        }
        Err(abort) => return Err(abort),
    };
    let noun = <R::Spec as Spec>::KIND.noun;
    pass.stop_if_dry_run(|| match &result {
        PruneResult::Kept(why) => format!("release the object and keep the {noun}: {why}"),
        _ => "release the object".into(),
    })?;
    pass.set_finalizer(false).await?;
    pass.report_prune(result);
    Ok(Ending::Finalized)
}

fn backoff(failures: u32) -> Duration {
    let earlier = failures.saturating_sub(1).min(LONGEST_BACKOFF_AFTER);
    BACKOFF.build().nth(earlier as usize).unwrap_or_default()
}
