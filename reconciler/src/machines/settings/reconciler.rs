//! [`Reconciler`] for `HostFirmwareSettings`. It polls Ironic, with the node and the credentials of
//! the host of the same name.

use std::sync::Arc;

use jiff::Timestamp;
use openstack_sync_common::admission::valid_spec;
use openstack_sync_common::base::{ObjectKey, is_object_name, shorten};
use openstack_sync_common::kinds::firmware::{
    CHANGE_DETECTED, SchemaRef, SchemaSpec, SettingsSpec, VALID, is_secret,
};
use openstack_sync_common::model::{ConditionStatus, Holder, MAX_MESSAGE, Object, Reason};
use openstack_sync_openstack::Id;

use super::{metadata, readiness, schemas};
use crate::machines::bios::BiosReading;
use crate::machines::node::Node;
use crate::machines::shared::Shared;
use crate::runtime::{
    Abort, CredentialKey, Entry, NewCondition, Pass, Progress, Ready, Reconciler, Retry, Store,
    Trigger, Wait, is_foreign, timestamp,
};

/// While a change is pending, the BIOS is read this many times in each resync.
const FAST_POLLS_PER_RESYNC: u32 = 5;
/// A BIOS that is not known yet is polled as fast, but only this often, since some never are known.
const FAST_POLLS_WHILE_UNKNOWN: u32 = 10;
const PASSES_BEFORE_NO_HOST: u32 = 3;

const NO_HOST: &str = "there is no IronicHost of this name; create one";

pub struct SettingsReconciler {
    shared: Arc<Shared>,
}

#[derive(Default)]
pub struct State {
    /// The passes in a row that could not read the BIOS.
    unknown_passes: u32,
}

impl Reconciler for SettingsReconciler {
    type Spec = SettingsSpec;
    type State = State;

    fn store(&self) -> &Arc<Store<SettingsSpec>> {
        &self.shared.settings
    }

    fn triggers(&self) -> Vec<Trigger> {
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
            if self.read_bios(&key).await.is_err() {
                self.shared.save_failed_reading(&key);
            }
            return Err(Abort::DryRun(String::new()));
        }
        if let Some(change) = host.as_ref().and_then(|host| metadata::change(&pass.object, host)) {
            pass.store.refresh(pass.runtime.cluster.patch_metadata(&pass.object, change).await?);
            return Err(Abort::Stale);
        }
        // Release 0.1 knew a secret only by the word "password".
        pass.status.settings.retain(|name, value| !is_secret(name, value));
        let soon = Retry::After(config.resync / FAST_POLLS_PER_RESYNC);
        let progress = match self.read_bios(&key).await {
            Ok((reading, vendor)) => {
                state.unknown_passes = 0;
                link_schema(pass, &reading, vendor).await?;
                pass.status.settings = reading.current.clone();
                match set_conditions(pass, &reading) {
                    Ok(false) => Progress::Done(Ready::default()),
                    Ok(true) => Progress::Waiting(readiness::while_differing(
                        &pass.object,
                        host.as_deref(),
                        &reading,
                        soon,
                    )),
                    Err(faults) => Progress::Waiting(Wait::new(Reason::Invalid, faults, soon)),
                }
            }
            Err(why) => {
                state.unknown_passes = state.unknown_passes.saturating_add(1);
                self.shared.save_failed_reading(&key);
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
        Self { shared }
    }

    /// The host's BIOS and its vendor, or why they are not known yet.
    async fn read_bios(
        &self,
        key: &ObjectKey,
    ) -> Result<(Arc<BiosReading>, Option<String>), String> {
        let hosts = &self.shared.hosts;
        let (record, credential, changed_at) = (hosts.claims.lock().get(&Holder::from(key)))
            .map(|host| (host.record.clone(), CredentialKey::of(&host.object), host.changed_at))
            .ok_or(NO_HOST)?;
        let (id, credential) = (record.id.as_deref().and_then(Id::parse).zip(credential))
            .ok_or("the IronicHost has not found its node; see its status")?;
        let cloud = hosts.connect_with(&credential, changed_at).await.map_err(|it| it.message)?;
        if record.cloud.as_deref() != Some(cloud.service.cloud.as_str()) {
            return Err("the IronicHost's credential leads to another cloud; see its status".into());
        }
        let reading =
            Arc::new(BiosReading::read(&id, &cloud.service).await.map_err(|it| it.message)?);
        if self.shared.save_reading(key, &id, &reading) {
            hosts.store.wake(key);
        }
        if reading.current.is_empty() {
            let why = "Ironic has no BIOS settings for the node yet; it reads them when the node \
                       becomes manageable";
            return Err(why.into());
        }
        let nodes = cloud.cache::<Node>().await.map_err(|it| it.message)?;
        let node = nodes.index().get(&id).cloned();
        Ok((reading, node.and_then(|node| node.properties.vendor.as_str().map(str::to_owned))))
    }
}

/// Makes `status.schema` name the schema of this BIOS, and gives up an earlier one.
async fn link_schema(
    pass: &mut Pass<'_, SettingsSpec>,
    reading: &BiosReading,
    hardware_vendor: Option<String>,
) -> Result<(), Abort> {
    let (cluster, object, name) = (&pass.runtime.cluster, &pass.object, reading.schema_name());
    let spec = SchemaSpec { hardware_vendor, ..reading.schema.clone() };
    schemas::add_owner(cluster, object, &name, &spec).await?;
    let earlier = pass.status.schema.as_ref().map(|it| &it.name);
    if let Some(earlier) = earlier.filter(|it| **it != name && is_object_name(it)) {
        schemas::remove_owner(cluster, object, earlier).await?;
    }
    pass.status.schema = Some(SchemaRef { name, namespace: object.key().namespace });
    Ok(())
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
        .map(|spec| spec.compare(&reading.schema, &reading.current, &mut findings));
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
