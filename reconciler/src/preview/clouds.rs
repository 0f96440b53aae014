//! The credentials and the settings of a preview.

use std::sync::Arc;
use std::time::Instant;

use openstack_sync_common::model::InstanceName;
use openstack_sync_openstack::{Config, Error, ErrorKind, Listed, Session, Transport};

use crate::kinds::KindOptions;
use crate::resources::{Account, Cloud, Clouds, ResourceSpec};

pub struct Preview {
    /// Each credential, by its name in `clouds.yaml`.
    accounts: Vec<(String, Arc<Account>)>,
    clouds: Clouds,
    pub(super) started: Instant,
    /// Without one, any instance's marker counts as ours.
    pub instance: Option<InstanceName>,
    /// The one that is watched, besides those of the objects.
    pub namespace: Option<String>,
    pub options: KindOptions,
    /// What a kind gets when it asks for a key of any Secret.
    pub secret: Result<Vec<u8>, Error>,
}

impl Preview {
    pub fn new(configs: Vec<(String, Config)>) -> Result<Self, Error> {
        // A fence that was never extended lets no write through.
        let transport = Transport::new(Arc::default());
        let open =
            |(name, config)| Ok((name, Account::new(Session::new(config, transport.clone())?)));
        Ok(Self {
            accounts: configs.into_iter().map(open).collect::<Result<_, Error>>()?,
            clouds: Clouds::default(),
            started: Instant::now(),
            instance: None,
            namespace: None,
            options: KindOptions::default(),
            secret: Err(ErrorKind::Credentials.error("there is no cluster to read a Secret from")),
        })
    }

    /// Lists a kind with the credential that sees the most of it, and returns that one's name too.
    pub async fn connect<K: ResourceSpec>(&self) -> Result<(&str, Cloud), Error> {
        let api = K::Resource::COLLECTION.api;
        let mut best = Err(ErrorKind::Credentials.error("no cloud is named"));
        for (name, account) in &self.accounts {
            match self.clouds.connect(account.clone(), api, self.started).await {
                Ok(cloud) if cloud.service.sees_everything() => {
                    best = Ok((name.as_str(), cloud));
                    break;
                }
                Err(error) if error.kind != ErrorKind::Forbidden => return Err(error),
                other if best.is_err() => best = other.map(|cloud| (name.as_str(), cloud)),
                _ => {}
            }
        }
        let (name, cloud) = best?;
        cloud.cache::<K::Resource>().await?;
        Ok((name, cloud))
    }
}
