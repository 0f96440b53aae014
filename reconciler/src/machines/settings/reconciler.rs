//! [`Reconciler`] for `HostFirmwareSettings`. It uses the node and the credentials of the host of the
//! same name.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{is_object_name, shorten};
use openstack_sync_common::kinds::firmware::{
    CHANGE_DETECTED, SchemaRef, SettingsSpec, VALID, is_secret,
};
use openstack_sync_common::model::{ConditionStatus, MAX_MESSAGE, Object, Reason};

use super::source::{Looks, NO_HOST, Source, stamp};
use super::{metadata, readiness};
use crate::machines::bios::{BiosReading, Schema};
use crate::machines::shared::Shared;
use crate::runtime::{
    Abort, CredentialKey, Entry, NewCondition, Pass, Progress, Ready, Reconciler, Retry, Store,
    Trigger, Wait, is_foreign, timestamp,
};

/// A BIOS that is not known yet is looked for this many times in each resync.
const FAST_POLLS_PER_RESYNC: u32 = 5;
/// That ends after so many, since some never are known.
const FAST_POLLS_WHILE_UNKNOWN: u32 = 10;
const PASSES_BEFORE_NO_HOST: u32 = 3;

const NOT_READ: &str =
    "Ironic has no BIOS settings for the node yet; it reads them when the node becomes manageable";

pub struct SettingsReconciler {
    shared: Arc<Shared>,
    source: Source,
}

#[derive(Default)]
pub struct State {
    /// The passes in a row that could not read the BIOS.
    unknown_passes: u32,
    looks: Looks,
}

impl Reconciler for SettingsReconciler {
    type Spec = SettingsSpec;
    type State = State;

    fn store(&self) -> &Arc<Store<SettingsSpec>> {
        &self.shared.settings
    }

    fn triggers(&self) -> Vec<Trigger> {
        // The hosts' trigger takes the two stores' locks in the other order. That cannot deadlock only
        // because the reconciler has one thread.
        let store = self.shared.settings.clone();
        vec![Trigger::on(&self.shared.hosts.store, move |host| {
            let is_concerned = store.get(&host.key()).is_some_and(|Entry { object, .. }| {
                readiness::lags_behind(&object, host) || metadata::change(&object, host).is_some()
            });
            Vec::from_iter(is_concerned.then(|| host.key()))
        })]
    }

    fn credential(&self, settings: &Object<SettingsSpec>) -> Option<CredentialKey> {
        CredentialKey::of(&self.shared.hosts.store.get(&settings.key())?.object)
    }

    async fn reconcile(
        &self,
        pass: &mut Pass<'_, SettingsSpec>,
        state: &mut State,
    ) -> Result<Progress<Ready>, Abort> {
        let (hosts, config) = (&self.shared.hosts.store, &pass.runtime.config);
        if !hosts.is_listed() {
            return Err(Abort::Stale);
        }
        let key = pass.object.key();
        let host = hosts.get(&key).map(|entry| entry.object);
        // The other instance writes the status.
        if host.as_ref().is_some_and(|host| is_foreign(host, &config.instance)) {
            return Err(Abort::Stale);
        }
        if config.dry_run {
            // The hosts need the reading, and say what is to be said.
            if self.source.get(pass, &mut state.looks, false).await.is_err() {
                self.shared.save_failed_reading(&key);
            }
            return Err(Abort::DryRun(String::new()));
        }
        if let Some(change) = host.as_ref().and_then(|host| metadata::change(&pass.object, host)) {
            pass.store.refresh(pass.runtime.cluster.patch_metadata(&pass.object, change).await?);
            return Err(Abort::Stale);
        }
        let is_expected = (1..=FAST_POLLS_WHILE_UNKNOWN).contains(&state.unknown_passes);
        let found = self.source.get(pass, &mut state.looks, is_expected).await;
        if let Ok((reading, _)) = &found {
            pass.status.settings = reading.current.clone();
            pass.status.node_version = Some(stamp(&reading.node_version, &reading.current));
        }
        let progress = match found
            .and_then(|it| if it.0.current.is_empty() { Err(NOT_READ.into()) } else { Ok(it) })
        {
            Ok((reading, node)) => {
                state.unknown_passes = 0;
                self.link_schema(pass, &reading.schema, node.properties.vendor.as_str()).await?;
                match set_conditions(pass, &reading) {
                    Ok(false) => Progress::Done(Ready::default()),
                    Ok(true) => Progress::Waiting(readiness::while_differing(
                        &pass.object,
                        host.as_deref(),
                        &reading,
                        Retry::AtResync,
                    )),
                    Err(faults) => {
                        Progress::Waiting(Wait::new(Reason::Invalid, faults, Retry::AtResync))
                    }
                }
            }
            Err(why) => {
                state.unknown_passes = state.unknown_passes.saturating_add(1);
                self.shared.save_failed_reading(&key);
                // Release 0.1 knew a secret only by the word "password".
                pass.status.settings = pass
                    .status
                    .settings
                    .iter()
                    .filter(|(name, value)| !is_secret(name, value))
                    .collect();
                // One `kubectl apply` may create the settings a moment before their host.
                if why == NO_HOST && state.unknown_passes == PASSES_BEFORE_NO_HOST {
                    pass.warn("NoHost", why.clone());
                }
                let unknown = |kind| NewCondition {
                    kind,
                    status: ConditionStatus::Unknown,
                    reason: "NotReady",
                    message: why.clone(),
                };
                pass.conditions = vec![unknown(VALID), unknown(CHANGE_DETECTED)];
                let is_early = state.unknown_passes <= FAST_POLLS_WHILE_UNKNOWN;
                let soon = Retry::After(config.resync / FAST_POLLS_PER_RESYNC);
                let retry = if is_early { soon } else { Retry::AtResync };
                match valid_spec(&pass.object) {
                    Ok(spec) if spec.settings.is_empty() => {
                        Progress::Done(Ready { notes: Vec::new(), retry })
                    }
                    Ok(_) => Progress::Waiting(
                        Wait::new(Reason::FirmwareNotReady, why, retry)
                            .stall(readiness::stall_with(host.as_deref())),
                    ),
                    Err(faults) => Progress::Waiting(Wait::new(
                        Reason::Invalid,
                        faults.redacted_faults(),
                        retry,
                    )),
                }
            }
        };
        if pass.has_changed_status() {
            pass.status.last_updated = Some(timestamp(Timestamp::now()));
        }
        Ok(progress)
    }
}

impl SettingsReconciler {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { source: Source { shared: shared.clone(), schemas: Default::default() }, shared }
    }

    /// Makes `status.schema` name this schema, and gives up an earlier one.
    async fn link_schema(
        &self,
        pass: &mut Pass<'_, SettingsSpec>,
        schema: &Schema,
        vendor: Option<&str>,
    ) -> Result<(), Abort> {
        self.source.schemas.keep(pass, schema, vendor).await?;
        let earlier = pass.status.schema.as_ref().map(|it| &it.name);
        if let Some(earlier) = earlier.filter(|it| **it != schema.name && is_object_name(it)) {
            self.source.schemas.give_up(pass, earlier).await?;
        }
        let (name, namespace) = (schema.name.clone(), pass.object.key().namespace);
        pass.status.schema = Some(SchemaRef { name, namespace });
        Ok(())
    }
}

/// Sets `Valid` and `ChangeDetected`. Returns whether a setting differs, or the faults.
fn set_conditions(
    pass: &mut Pass<'_, SettingsSpec>,
    reading: &BiosReading,
) -> Result<bool, String> {
    let object = pass.object.clone();
    let mut findings = valid_spec(&object).err().unwrap_or_default();
    let wanted = object
        .spec
        .as_ref()
        .map(|spec| spec.compare(&reading.schema.spec, &reading.current, &mut findings));
    let (is_valid, message) = (!findings.has_faults(), findings.redacted_faults());
    let differs = !is_valid || wanted.is_ok_and(|wanted| wanted.values().any(|it| !it.is_met));

    let is_reported = object.status.condition(VALID).is_some_and(|old| {
        old.message == shorten(&message, MAX_MESSAGE)
            && old.observed_generation == object.metadata.generation
    });
    if !is_valid && !is_reported {
        pass.warn("ValidationFailed", message.clone());
    }
    let reason = if is_valid { "Success" } else { "ConfigurationError" };
    pass.conditions = vec![
        NewCondition { kind: VALID, status: is_valid.into(), reason, message: message.clone() },
        NewCondition {
            kind: CHANGE_DETECTED,
            status: differs.into(),
            reason: "Success",
            message: String::new(),
        },
    ];
    if is_valid { Ok(differs) } else { Err(message) }
}
