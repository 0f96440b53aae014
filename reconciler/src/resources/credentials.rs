//! From an object's `cloudCredentialsRef` to a logged-in service.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use openstack_sync_common::base::quote;
use openstack_sync_openstack::config::{CloudsFiles, Environment};
use openstack_sync_openstack::{Api, Config, Error, ErrorKind, Session, Transport};
use parking_lot::Mutex;

use super::cloud::{Account, Cloud, Clouds};
use crate::runtime::{CredentialKey, SecretData, Secrets};

pub struct Credentials {
    secrets: Arc<Secrets>,
    transport: Arc<Transport>,
    accounts: Mutex<HashMap<CredentialKey, Parsed>>,
    clouds: Clouds,
}

/// The session made from one version of a Secret, or the error. It is dropped once that version is
/// no longer cached.
struct Parsed {
    from: Weak<SecretData>,
    account: Result<Arc<Account>, Error>,
}

impl Credentials {
    pub fn new(secrets: Arc<Secrets>, transport: Arc<Transport>) -> Arc<Self> {
        Arc::new(Self { secrets, transport, accounts: Mutex::default(), clouds: Clouds::default() })
    }

    /// Uses the Secret as it was at `since` or later, and no listing from before `listed_since`.
    pub async fn connect(
        &self,
        key: &CredentialKey,
        api: Api,
        since: Instant,
        listed_since: Instant,
    ) -> Result<Cloud, Error> {
        let account = self.account(key, &self.secrets.get(&key.secret, since).await?)?;
        self.clouds.connect(account, api, listed_since).await
    }

    /// Who this credential last logged in as.
    pub fn user(&self, key: &CredentialKey) -> Option<String> {
        self.accounts.lock().get(key)?.account.as_ref().ok()?.user().map(str::to_owned)
    }

    /// Frees the sessions and caches of Secrets that have changed, or are no longer used.
    pub fn forget_unused(&self) {
        self.accounts.lock().retain(|_, parsed| parsed.from.strong_count() > 0);
    }

    fn account(&self, key: &CredentialKey, data: &Arc<SecretData>) -> Result<Arc<Account>, Error> {
        let (mut accounts, from) = (self.accounts.lock(), Arc::downgrade(data));
        if let Some(parsed) = accounts.get(key).filter(|parsed| parsed.from.ptr_eq(&from)) {
            return parsed.account.clone();
        }
        let source = format!("Secret {}, entry {}", key.secret, quote(&key.cloud));
        let account = read_config(data, &key.cloud)
            .map_err(|why| ErrorKind::Credentials.error(format!("Secret {}: {why}", key.secret)))
            .and_then(|config| Session::new(config, source, self.transport.clone()))
            .map(Account::new);
        accounts.insert(key.clone(), Parsed { from, account: account.clone() });
        account
    }
}

fn read_config(data: &SecretData, cloud: &str) -> Result<Config, String> {
    let data = &data.as_ref().map_err(Clone::clone)?.values;
    let first_key = |names: &[String]| {
        Ok(names.iter().find_map(|name| Some((name.clone(), data.get(name)?.clone()))))
    };
    let clouds = CloudsFiles::read(first_key)?;
    if clouds.is_missing() {
        return Err("it has no key clouds.yaml; add one".into());
    }
    // The file is not trusted, so a path in it names another key of the Secret, and never a file.
    let files = |path: &str| {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        data.get(name).cloned().ok_or(format!("the Secret has no key {}; add it", quote(name)))
    };
    clouds.select(cloud, &Environment::default(), &files)
}
