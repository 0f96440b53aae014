//! Reading Secrets, and noticing when they change.
//!
//! They are polled by name rather than watched, so that the reconciler needs no right to list them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1;
use kube::ResourceExt;
use openstack_sync_common::base::{ObjectKey, is_object_name, quote};
use openstack_sync_common::model::{CredentialsRef, Object, SEND_TO_IRONIC, Spec};
use openstack_sync_openstack::{Cached, Error, ErrorKind};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::cluster::{Cluster, ClusterError};

const POLL: Duration = Duration::from_secs(5);

/// An entry of the `clouds.yaml` in a Secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CredentialKey {
    pub secret: ObjectKey,
    pub cloud: String,
}

impl CredentialKey {
    /// An object may use only the Secrets of its own namespace.
    pub fn of<S: Spec>(object: &Object<S>) -> Option<Self> {
        Some(Self::new(&object.key().namespace, &object.common()?.cloud_credentials_ref))
    }

    pub fn new(namespace: &str, reference: &CredentialsRef) -> Self {
        Self {
            secret: ObjectKey::new(namespace, &reference.secret_name),
            cloud: reference.cloud_name.clone(),
        }
    }
}

pub struct Secret {
    pub values: BTreeMap<String, Vec<u8>>,
    pub may_go_to_ironic: bool,
    /// The UID and `resourceVersion` with which this process first saw these values.
    pub version: String,
}

impl From<v1::Secret> for Secret {
    fn from(secret: v1::Secret) -> Self {
        Self {
            may_go_to_ironic: secret.labels().get(SEND_TO_IRONIC).is_some_and(|it| it == "true"),
            version: [secret.uid(), secret.resource_version()]
                .map(Option::unwrap_or_default)
                .join("/"),
            values: secret.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect(),
        }
    }
}

/// A new annotation is no change.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        (&self.values, self.may_go_to_ironic) == (&other.values, other.may_go_to_ironic)
    }
}

impl Secret {
    pub fn value(&self, key: &str) -> Result<Vec<u8>, String> {
        self.values
            .get(key)
            .cloned()
            .ok_or_else(|| format!("it has no key {}; add one", quote(key)))
    }
}

/// A Secret, or why it cannot be used.
pub type SecretData = Result<Secret, String>;

/// The data as last read, and when that read started.
type CachedSecret = Cached<(Arc<SecretData>, Instant), Error>;

pub struct Secrets {
    cluster: Cluster,
    /// Each Secret in use, and when it was last asked for.
    in_use: Mutex<HashMap<ObjectKey, (Arc<CachedSecret>, Instant)>>,
    changes: broadcast::Sender<ObjectKey>,
}

impl Secrets {
    pub(super) fn start(cluster: Cluster, resync: Duration) -> Arc<Self> {
        let changes = broadcast::Sender::new(64);
        let secrets = Arc::new(Self { cluster, in_use: Mutex::default(), changes });
        tokio::spawn(secrets.clone().poll(resync * 2 + Duration::from_secs(60)));
        secrets
    }

    /// Yields the key of each Secret whose data changes.
    pub(super) fn changes(&self) -> broadcast::Receiver<ObjectKey> {
        self.changes.subscribe()
    }

    /// A Secret as it was at `since` or later. It is the same `Arc` for as long as the data is.
    pub async fn get(&self, key: &ObjectKey, since: Instant) -> Result<Arc<SecretData>, Error> {
        if !is_object_name(&key.name) {
            let message = format!("{} is no Secret's name", quote(&key.name));
            return Err(ErrorKind::Credentials.error(message));
        }
        let cached = {
            let mut in_use = self.in_use.lock();
            let (cached, used) = in_use.entry(key.clone()).or_insert((Arc::default(), since));
            *used = Instant::now();
            cached.clone()
        };
        self.read(key, &cached, since).await
    }

    /// One key of a Secret, as it was at `since` or later.
    pub async fn value(
        self: Arc<Self>,
        secret: ObjectKey,
        key: String,
        since: Instant,
    ) -> Result<Vec<u8>, Error> {
        let data = self.get(&secret, since).await?;
        let value = (*data).as_ref().map_err(Clone::clone).and_then(|it| it.value(&key));
        value.map_err(|why| ErrorKind::Credentials.error(format!("Secret {secret}: {why}")))
    }

    async fn read(
        &self,
        key: &ObjectKey,
        cached: &CachedSecret,
        since: Instant,
    ) -> Result<Arc<SecretData>, Error> {
        let fetch = async |old: Option<(Arc<SecretData>, Instant)>| {
            let started = Instant::now();
            let data = match self.cluster.secret(key).await {
                Ok(Some(secret)) => Ok(Secret::from(secret)),
                Ok(None) => Err("it does not exist; create it, or name another".into()),
                Err(ClusterError::Forbidden(_)) => {
                    Err("the reconciler may not get it; allow that".into())
                }
                Err(error) => return Err(error.into()),
            };
            match old {
                Some((old, _)) if *old == data => return Ok((old, started)),
                // Sending fails only if no controller is listening.
                Some(_) => drop(self.changes.send(key.clone())),
                None => {}
            }
            Ok((Arc::new(data), started))
        };
        Ok(cached.get(|(_, started)| *started >= since, fetch).await?.0)
    }

    async fn poll(self: Arc<Self>, forget_after: Duration) {
        loop {
            tokio::time::sleep(POLL).await;
            self.in_use.lock().retain(|_, (_, used)| used.elapsed() < forget_after);
            let in_use = self.in_use.lock().clone();
            for (secret, (cached, _)) in in_use {
                if let Err(error) = self.read(&secret, &cached, Instant::now()).await {
                    tracing::debug!(%secret, %error, "cannot poll a Secret");
                }
            }
        }
    }
}
