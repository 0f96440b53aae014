//! From an object's `cloudCredentialsRef` to a session, following changes of the Secret.
//!
//! Secrets are polled by name rather than watched, so that the reconciler needs no right to
//! list them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use openstack_sync_common::base::{ObjectKey, is_object_name, quote};
use openstack_sync_common::model::CredentialsRef;
use openstack_sync_openstack::{Cached, Config, Error, ErrorKind, Session, Transport, config};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::cloud::Access;
use super::cluster::Cluster;

const POLL: Duration = Duration::from_secs(5);

/// A cloud in a Secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CredentialKey {
    pub secret: ObjectKey,
    cloud: String,
}

impl CredentialKey {
    /// An object may use the Secrets of its own namespace, and no other's.
    pub fn new(object: &ObjectKey, reference: &CredentialsRef) -> Self {
        let secret = ObjectKey::new(&object.namespace, &reference.secret_name);
        Self { secret, cloud: reference.cloud_name.clone() }
    }
}

/// A Secret's keys, or why it has none for us.
pub type SecretData = Result<BTreeMap<String, Vec<u8>>, String>;

pub struct Credentials {
    cluster: Cluster,
    transport: Arc<Transport>,
    /// Each Secret in use, and when it was last asked for.
    sources: Mutex<HashMap<ObjectKey, (Arc<Source>, Instant)>>,
    changes: broadcast::Sender<ObjectKey>,
}

/// The last contents, and when they were asked for.
type Source = Cached<(Arc<Contents>, Instant), Error>;

struct Contents {
    data: SecretData,
    clouds: Mutex<HashMap<String, Result<Arc<Access>, Error>>>,
}

impl Credentials {
    pub fn start(cluster: Cluster, transport: Arc<Transport>, resync: Duration) -> Arc<Self> {
        let changes = broadcast::Sender::new(64);
        let credentials = Arc::new(Self { cluster, transport, sources: Mutex::default(), changes });
        tokio::spawn(credentials.clone().poll(resync * 2 + Duration::from_secs(60)));
        credentials
    }

    /// Names each Secret whose contents change.
    pub fn changes(&self) -> broadcast::Receiver<ObjectKey> {
        self.changes.subscribe()
    }

    /// The session for a cloud, as the Secret stood at `since` or later.
    pub async fn access(&self, key: &CredentialKey, since: Instant) -> Result<Arc<Access>, Error> {
        let contents = self.contents(&key.secret, since).await?;
        let mut clouds = contents.clouds.lock();
        clouds.entry(key.cloud.clone()).or_insert_with(|| self.open(key, &contents.data)).clone()
    }

    /// One key of a Secret, as it stood at `since` or later.
    pub async fn value(
        self: Arc<Self>,
        secret: ObjectKey,
        key: String,
        since: Instant,
    ) -> Result<Vec<u8>, Error> {
        let contents = self.contents(&secret, since).await?;
        let value = contents.data.as_ref().map_err(Clone::clone).and_then(|data| {
            data.get(&key).cloned().ok_or_else(|| format!("it has no key {}; add one", quote(&key)))
        });
        value.map_err(|why| ErrorKind::Credentials.error(format!("Secret {secret}: {why}")))
    }

    async fn contents(&self, secret: &ObjectKey, since: Instant) -> Result<Arc<Contents>, Error> {
        if !is_object_name(&secret.name) {
            return Err(ErrorKind::Credentials
                .error(format!("{} is no Secret's name", quote(&secret.name))));
        }
        let source = {
            let mut sources = self.sources.lock();
            let (source, used) = sources.entry(secret.clone()).or_insert((Arc::default(), since));
            *used = Instant::now();
            source.clone()
        };
        self.read(secret, &source, since).await
    }

    fn open(&self, key: &CredentialKey, data: &SecretData) -> Result<Arc<Access>, Error> {
        let config = data.as_ref().map_err(Clone::clone).and_then(|data| {
            let file = data.get("clouds.yaml").ok_or("it has no key clouds.yaml; add one")?;
            // The file is untrusted, so a path in it only ever names another key.
            let files = |path: &str| {
                let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
                data.get(name)
                    .cloned()
                    .ok_or(format!("the Secret has no key {}; add it", quote(name)))
            };
            (config::parse(file).and_then(|file| Config::select(&file, &key.cloud, &files)))
                .map_err(|why| format!("clouds.yaml: {why}"))
        });
        let config = config
            .map_err(|why| ErrorKind::Credentials.error(format!("Secret {}: {why}", key.secret)));
        Ok(Access::new(Session::new(config?, self.transport.clone())?))
    }

    async fn read(
        &self,
        secret: &ObjectKey,
        source: &Source,
        since: Instant,
    ) -> Result<Arc<Contents>, Error> {
        let fetch = async |old: Option<(Arc<Contents>, Instant)>| {
            let asked = Instant::now();
            let data = self.cluster.secret(secret).await?;
            match old {
                Some((old, _)) if old.data == data => return Ok((old, asked)),
                // An error only says that nobody listens.
                Some(_) => drop(self.changes.send(secret.clone())),
                None => {}
            }
            Ok((Arc::new(Contents { data, clouds: Mutex::default() }), asked))
        };
        Ok(source.get(|(_, asked)| *asked >= since, fetch).await?.0)
    }

    async fn poll(self: Arc<Self>, forget_after: Duration) {
        loop {
            tokio::time::sleep(POLL).await;
            self.sources.lock().retain(|_, (_, used)| used.elapsed() < forget_after);
            let sources = self.sources.lock().clone();
            for (secret, (source, _)) in sources {
                if let Err(error) = self.read(&secret, &source, Instant::now()).await {
                    tracing::debug!(%secret, %error, "cannot poll a Secret");
                }
            }
        }
    }
}
