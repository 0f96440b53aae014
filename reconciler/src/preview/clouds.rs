//! The credentials and the settings of a preview.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::{ObjectKey, quote};
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::model::{InstanceName, Object};
use openstack_sync_openstack::{
    Api, Config, Error, ErrorKind, Fence, Listed, Service, Session, Transport,
};

use super::rollouts::Rollouts;
use crate::kinds::KindOptions;
use crate::resources::{Account, Cloud, Clouds, ResourceSpec, Visibility};

/// An entry of `clouds.yaml` that a preview may use.
pub struct Entry {
    pub name: String,
    /// If set, it is only for the objects that name this Secret, given with or without its namespace.
    pub secret: Option<String>,
}

pub struct Preview {
    pub(super) accounts: Vec<(Entry, Arc<Account>)>,
    fence: Arc<Fence>,
    clouds: Clouds,
    pub(super) started: Instant,
    /// Without one, any instance's marker counts as ours.
    pub instance: Option<InstanceName>,
    /// Those that are watched; empty for all.
    pub namespaces: Vec<String>,
    pub options: KindOptions,
    /// The manifests of the hosts' `HostFirmwareSettings`.
    pub settings: HashMap<ObjectKey, Object<SettingsSpec>>,
    pub rollouts: Rollouts,
    /// The names of the nodes that manifests enrol.
    pub nodes: HashSet<String>,
    /// What a kind gets when it asks for a key of any Secret.
    pub secret: Result<Vec<u8>, Error>,
}

/// The credentials, as one kind can use them.
pub(super) struct Connections<'a> {
    /// There is at least one, and those that see everything come first.
    pub usable: Vec<Connected<'a>>,
    pub without_service: Vec<(&'a Entry, Error)>,
}

pub(super) type Connected<'a> = (&'a Entry, Cloud);

impl<'a> Connections<'a> {
    /// For each cloud, the credential that sees the most of it.
    pub fn one_for_each_cloud(&self) -> Vec<&Connected<'a>> {
        let mut seen = HashSet::new();
        self.usable.iter().filter(|(_, it)| seen.insert(it.service.cloud.clone())).collect()
    }
}

/// Why a credential's listing of the kind may lack some resources.
pub(super) fn hidden_by<K: ResourceSpec>((entry, cloud): &Connected) -> Option<String> {
    let sees_all = cloud.service.sees_everything() || K::VISIBILITY == Visibility::All;
    (!sees_all).then(|| format!("entry {} does not see every {}", quote(&entry.name), K::KIND.noun))
}

impl Preview {
    pub fn new(configs: Vec<(Entry, Config)>) -> Result<Self, Error> {
        // A fence that was never extended lets no write through.
        let fence = Arc::new(Fence::default());
        let transport = Transport::new(fence.clone(), openstack_sync_openstack::CALLS_PER_SECOND);
        let open = |(entry, config): (Entry, _)| {
            let source = format!("entry {}", quote(&entry.name));
            Ok((entry, Account::new(Session::new(config, source, transport.clone())?)))
        };
        Ok(Self {
            accounts: configs.into_iter().map(open).collect::<Result<_, Error>>()?,
            fence,
            clouds: Clouds::default(),
            started: Instant::now(),
            instance: None,
            namespaces: Vec::new(),
            options: KindOptions::default(),
            settings: HashMap::new(),
            rollouts: Rollouts::default(),
            nodes: HashSet::new(),
            secret: Err(ErrorKind::Credentials.error("there is no cluster to read a Secret from")),
        })
    }

    /// For [`Self::release`].
    pub fn allow_writes(&self) {
        self.fence.extend_to(self.started + Duration::from_hours(24));
    }

    pub(super) fn may_write(&self) -> bool {
        self.fence.allows(true)
    }

    /// Lists a kind with the credential that sees the most of it, and returns that one's name too.
    pub async fn connect<K: ResourceSpec>(&self) -> Result<(&str, Cloud), Error> {
        let (entry, cloud) = self.connect_all::<K>().await?.usable.swap_remove(0);
        cloud.cache::<K::Resource>().await?;
        Ok((&entry.name, cloud))
    }

    /// A second service for one object: by the entry of this name, or else by any that reaches it.
    pub(super) async fn connect_to(&self, api: Api, name: &str) -> Result<Service, Error> {
        let mut accounts = Vec::from_iter(&self.accounts);
        accounts.sort_by_key(|(entry, _)| entry.name != name);
        let mut result = Err(ErrorKind::Credentials.error("no cloud is named"));
        for (_, account) in accounts {
            result = self.clouds.connect(account.clone(), api, self.started).await;
            if result.is_ok() {
                break;
            }
        }
        Ok(result?.service)
    }

    pub(super) async fn connect_all<K: ResourceSpec>(&self) -> Result<Connections<'_>, Error> {
        let (api, mut all, mut without_service) =
            (K::Resource::COLLECTION.api, Vec::new(), Vec::new());
        let mut refusal = ErrorKind::Credentials.error("no cloud is named");
        for (entry, account) in &self.accounts {
            match self.clouds.connect(account.clone(), api, self.started).await {
                Ok(cloud) => all.push((entry, cloud)),
                Err(error @ Error { kind: ErrorKind::Forbidden | ErrorKind::Unsupported, .. }) => {
                    refusal = error
                }
                Err(error @ Error { kind: ErrorKind::NoService, .. }) => {
                    without_service.push((entry, error.clone()));
                    if refusal.kind != ErrorKind::Forbidden {
                        refusal = error
                    }
                }
                Err(error) => return Err(error),
            }
        }
        all.sort_by_key(|(_, cloud)| !cloud.service.sees_everything());
        if all.is_empty() { Err(refusal) } else { Ok(Connections { usable: all, without_service }) }
    }
}
