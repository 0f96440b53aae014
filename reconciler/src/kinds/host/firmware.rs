//! The BIOS half of a pass over a host: gather what is wanted, ask [`phases`](super::phases) for
//! the next step, and take it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use openstack_sync_common::base::shorten;
use openstack_sync_common::kinds::firmware::{SettingsSpec, VALID};
use openstack_sync_common::kinds::host::{Apply, HostSpec};
use openstack_sync_common::model::{Object, Reason, Truth};
use openstack_sync_openstack::{Error, ErrorKind, without_quotations};
use serde_json::json;

use super::bios::Reading;
use super::metrics::Metrics;
use super::phases::{Situation, Step, is_applying, is_under_way, refused, stored_apply};
use super::provision::{self, SERVICING};
use super::settings::SettingsController;
use super::turns::Turns;
use super::wish::Wish;
use super::{Node, fleet};
use crate::engine::{Cloud, Companion, Controller, Halt, Notice, Pass, Problem, Retry};

/// How often a node is looked at during an apply.
const POLL: Duration = Duration::from_secs(5);
const AT_ONCE: Retry = Retry::After(Duration::ZERO);

pub struct Firmware {
    settings: Arc<SettingsController>,
    turns: Turns,
    metrics: Metrics,
}

impl Firmware {
    pub fn start(hosts: &Arc<Controller<HostSpec>>) -> Arc<Self> {
        Arc::new(Self {
            settings: SettingsController::start(hosts),
            turns: Turns::default(),
            metrics: Metrics::new(hosts),
        })
    }

    async fn tend(
        &self,
        pass: &mut Pass<'_, HostSpec>,
        spec: &HostSpec,
        cloud: &Cloud,
        mut node: Arc<Node>,
    ) -> Result<Vec<String>, Halt> {
        let mut apply = stored_apply(&pass.entry.object);
        // Release 0.1 stored Ironic's error as it came.
        if let Some(error) = apply.as_mut().and_then(|it| it.error.as_mut())
            && *error != without_quotations(error)
        {
            *error = without_quotations(error);
            pass.details.insert("apply".into(), json!(apply));
        }
        describe(pass, spec, &node);
        let Some((settings, reading)) = self.judged(pass, &node).await? else {
            return match node.bios_interface.as_deref() {
                Some("no-bios") if spec.firmware.is_none() && self.wants_nothing(pass) => {
                    Ok(Vec::new())
                }
                _ => Err(self.not_ready(pass).into()),
            };
        };
        let policy = spec.firmware_policy.unwrap_or_default();
        let decide = |node: &Node, reading: &Reading| {
            let wish = Wish::new(spec, &settings, reading);
            let situation = Situation {
                node,
                policy,
                has_work: !wish.lacking.is_empty(),
                settings: &wish.digest,
            };
            (situation.next(apply.as_ref()), wish)
        };

        let (mut step, mut wish) = decide(&node, &reading);
        self.take_turn(pass, apply.as_ref(), &step, &wish)?;
        // Nothing is stored or sent on the word of a cache. The node comes first: once it has
        // finished, its settings have too.
        if apply.as_ref().is_some_and(is_under_way) || matches!(step, Step::Store(_)) {
            let nodes = cloud.inventory::<Node>().await?;
            nodes.confirm(&cloud.service, std::slice::from_ref(&node.uuid), Instant::now()).await?;
            node = nodes
                .index()
                .get(&node.uuid)
                .filter(|now| now.extra.get() == node.extra.get())
                .cloned()
                .ok_or(Halt::Stale)?;
            let reading = Arc::new(Reading::of(&node.uuid, &cloud.service).await?);
            if self.settings.remember(&settings.key(), &node.uuid, &reading) {
                self.settings.get(&settings.key()).inspect(|entry| entry.wake.notify_one());
            }
            describe(pass, spec, &node);
            (step, wish) = decide(&node, &reading);
            self.take_turn(pass, apply.as_ref(), &step, &wish)?;
        }
        let warnings: Vec<_> = wish.findings.warnings().map(ToString::to_string).collect();
        if apply.is_none() {
            announce_overrides(pass, &warnings);
        }
        self.take(step, pass, cloud, &node, apply, &wish).await?;
        node.boot_is_stuck(spec).map_or(Ok(warnings), |why| {
            Err(Problem::new(Reason::InUse, why).retry(Retry::Never).into())
        })
    }

    async fn take(
        &self,
        step: Step,
        pass: &mut Pass<'_, HostSpec>,
        cloud: &Cloud,
        node: &Node,
        old: Option<Apply>,
        wish: &Wish,
    ) -> Result<(), Halt> {
        let poll = Retry::After(POLL.min(pass.controller.engine.settings.resync));
        let applying = |retry| {
            let message = format!("the node is {}", node.provision_state);
            Halt::from(Problem::new(Reason::FirmwareApplying, message).retry(retry))
        };
        match step {
            Step::Rest if wish.findings.has_faults() => Err(Problem::new(
                Reason::Invalid,
                format!("nothing is applied: {}", wish.findings.redacted_faults()),
            )
            .into()),
            Step::Rest => Ok(()),
            Step::Withhold(why) => Err(wish
                .withheld(&why)
                .retry(if node.reservation.is_some() { poll } else { Retry::Never })
                .into()),
            Step::Wait => Err(applying(poll)),
            Step::Failed(why) => {
                let message = format!(
                    "{}; this is not tried again until the settings change, or the node is mended",
                    shorten(&why, 1500)
                );
                Err(Problem::new(Reason::FirmwareFailed, message).retry(Retry::Never).into())
            }
            Step::Store(Some(Apply { from, .. }))
                if from == "active" && cloud.service.version < SERVICING =>
            {
                let message = format!(
                    "changing an active node needs Ironic API {SERVICING}, and this one offers {}",
                    cloud.service.version
                );
                Err(Problem::new(Reason::Unsupported, message).into())
            }
            Step::Store(new) => {
                self.store(pass, old.as_ref(), new);
                Err(applying(AT_ONCE))
            }
            Step::Send(target) => {
                match provision::request(target, node, &wish.lacking, cloud).await {
                    Ok(()) => {
                        pass.announce(
                            "NodeStateRequested",
                            format!(
                                "asked Ironic to {target} node {}{}",
                                node.uuid,
                                wish.names(" for ")
                            ),
                        );
                        Err(applying(poll))
                    }
                    // Neither is a refusal. The stamp will tell whether the request arrived.
                    Err(
                        error @ Error {
                            kind: ErrorKind::Unavailable | ErrorKind::Credentials, ..
                        },
                    ) => Err(error.into()),
                    Err(refusal) => {
                        let next = old.clone().map(|old| refused(old, refusal.message));
                        self.store(pass, old.as_ref(), next);
                        Err(applying(AT_ONCE))
                    }
                }
            }
        }
    }

    /// The next pass acts on it, and only if it has reached the API server.
    fn store(&self, pass: &mut Pass<'_, HostSpec>, old: Option<&Apply>, new: Option<Apply>) {
        self.metrics.stored(old, new.as_ref());
        pass.details.insert("apply".into(), json!(new));
    }

    /// The settings object and the BIOS, once the former's conditions describe its generation.
    /// Creates the object if there is none.
    async fn judged(
        &self,
        pass: &Pass<'_, HostSpec>,
        node: &Node,
    ) -> Result<Option<(Arc<Object<SettingsSpec>>, Arc<Reading>)>, Halt> {
        let host = &pass.entry.object;
        let Some(entry) = self.settings.get(&host.key()) else {
            if self.settings.is_listed() {
                pass.controller
                    .engine
                    .cluster
                    .create_for(host, &host.key().name, &SettingsSpec::default())
                    .await?;
            }
            return Ok(None);
        };
        let Some((_, reading)) = entry.reading.filter(|(id, _)| *id == node.uuid) else {
            entry.wake.notify_one();
            // After a restart it is about to be read, and the status need not flicker.
            let was_judged =
                entry.object.status.condition(VALID).is_some_and(|it| it.status != Truth::Unknown);
            return if was_judged && pass.memory.failures < 3 {
                Err(Halt::Stale)
            } else {
                Ok(None)
            };
        };
        let valid = entry.object.status.condition(VALID);
        let is_current = valid.is_some_and(|it| {
            it.status != Truth::Unknown
                && it.observed_generation == entry.object.metadata.generation
        });
        Ok((is_current && !reading.current.is_empty()).then_some((entry.object, reading)))
    }

    fn wants_nothing(&self, pass: &Pass<'_, HostSpec>) -> bool {
        let entry = self.settings.get(&pass.entry.object.key());
        entry.is_none_or(|entry| {
            entry.object.spec.as_ref().is_ok_and(|spec| spec.settings.is_empty())
        })
    }

    fn not_ready(&self, pass: &Pass<'_, HostSpec>) -> Problem {
        let entry = self.settings.get(&pass.entry.object.key());
        let valid = entry.as_ref().and_then(|entry| entry.object.status.condition(VALID));
        let why = valid
            .filter(|it| it.status == Truth::Unknown)
            .map_or("they have not been checked yet", |it| &it.message);
        let retry = if entry.as_ref().is_some_and(|entry| entry.reading.is_some()) {
            Retry::Never
        } else {
            Retry::Backoff
        };
        Problem::new(
            Reason::FirmwareNotReady,
            format!("waiting for the HostFirmwareSettings: {why}"),
        )
        .retry(retry)
    }

    /// A step that begins an apply needs one of the fleet's turns.
    fn take_turn(
        &self,
        pass: &Pass<'_, HostSpec>,
        old: Option<&Apply>,
        step: &Step,
        wish: &Wish,
    ) -> Result<(), Problem> {
        if old.is_some_and(is_under_way) || !matches!(step, Step::Store(Some(_))) {
            return Ok(());
        }
        self.turns.take(pass).map_err(|why| wish.withheld(&why).retry(Retry::WithSiblings))
    }
}

impl Companion<HostSpec> for Firmware {
    fn follow<'a>(
        &'a self,
        pass: &'a mut Pass<'_, HostSpec>,
        spec: &'a HostSpec,
        cloud: &'a Cloud,
        node: Arc<Node>,
    ) -> BoxFuture<'a, Result<Vec<String>, Halt>> {
        async move {
            let result = self.tend(pass, spec, cloud, node).await;
            self.turns.keep_or_return(pass);
            result
        }
        .boxed()
    }

    /// A host keeps its turn for as long as its machine is down.
    fn hinders_release(&self, host: &Object<HostSpec>, node: &Node) -> Option<Problem> {
        (is_applying(host) && node.is_moving()).then(|| {
            let message =
                format!("the node is {}; it is let go once that ends", node.provision_state);
            Problem::new(Reason::FirmwareApplying, message).retry(Retry::After(POLL))
        })
    }
}

fn describe(pass: &mut Pass<'_, HostSpec>, spec: &HostSpec, node: &Node) {
    pass.details.insert("provisionState".into(), node.provision_state.as_str().into());
    pass.details
        .insert("agentVersion".into(), json!(node.driver_internal_info.agent_version.as_str()));
    pass.conditions = vec![fleet::agent(spec, node), fleet::driver(node)];
}

/// Each is told once: after that, the status has it.
fn announce_overrides(pass: &mut Pass<'_, HostSpec>, warnings: &[String]) {
    let news = warnings.iter().filter(|it| !pass.entry.object.status.message.contains(*it));
    let notice = |note| Notice { is_warning: true, reason: "SettingOverridden", note };
    pass.notices.extend(news.cloned().map(notice));
}
