//! Serving a certificate that the webhook issues itself. The replicas share it through a Secret,
//! and write its CA into the webhook configurations.
//!
//! Every replica runs the same loop. Each write is conditional on what was read, so of two that
//! race, one wins and the other follows.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use serde_json::json;
use tracing::{info, warn};

use crate::rotation::RotationState;
use crate::serving::{PairError, ServingCertificate};

/// Admissions fail for up to this long when something wipes a `caBundle`.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_PROPAGATION_DELAY: Duration = Duration::from_mins(5);

pub struct Settings {
    /// The Secret's name, in the client's default namespace.
    pub secret: String,
    pub names: Vec<String>,
    /// The name of both the mutating and the validating configuration.
    pub configuration: Option<String>,
    pub lifetime: Duration,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {0}: {1}")]
    Api(&'static str, Box<kube::Error>),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error(transparent)]
    Pair(#[from] PairError),
    #[error("there is no {0} named {1:?}; create it, or correct --webhook-configuration")]
    NoConfiguration(String, String),
    #[error("the API server did not answer in time")]
    TimedOut,
}

fn api_error(what: &'static str) -> impl FnOnce(kube::Error) -> Error {
    move |error| Error::Api(what, error.into())
}

struct Rotator {
    client: Client,
    settings: Settings,
    serving: Arc<ServingCertificate>,
    /// The state as last stored. It is written back if the Secret is emptied.
    state: RotationState,
    /// Since when both configurations have held the current bundle.
    published_at: Option<Instant>,
}

/// Serves a certificate of our own, and rotates it, until the process ends.
pub fn serve(client: Client, settings: Settings, serving: Arc<ServingCertificate>) {
    let mut rotator =
        Rotator { client, settings, serving, state: RotationState::default(), published_at: None };
    tokio::spawn(async move {
        let mut last_error = None;
        loop {
            let result = tokio::time::timeout(TIMEOUT, rotator.reconcile())
                .await
                .unwrap_or(Err(Error::TimedOut));
            let new_error = match result {
                // Another replica wrote first, and the next pass reads its result.
                Err(Error::Api(_, error)) if matches!(&*error, kube::Error::Api(s) if s.code == 409) => {
                    None
                }
                other => other.err().map(|error| error.to_string()),
            };
            if let Some(error) = new_error.as_ref().filter(|_| new_error != last_error) {
                warn!(error, "cannot keep the certificate current");
            }
            last_error = new_error;
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    });
}

impl Rotator {
    async fn reconcile(&mut self) -> Result<(), Error> {
        // Read before the Secret, so that an older bundle can never replace a newer one.
        let mut configurations = Vec::new();
        for resource in [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ] {
            let Some(name) = &self.settings.configuration else { break };
            let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
            let found = api.get_opt(name).await.map_err(api_error("read a webhook configuration"));
            let found = found.and_then(|found| {
                found.ok_or_else(|| Error::NoConfiguration(resource.kind, name.clone()))
            });
            configurations.push(found.map(|found| (api, found)));
        }

        // An error here is returned last, so that a wiped `caBundle` is still restored from memory.
        let stored = self.reconcile_secret().await;
        let was_published_at = self.published_at.take();
        let mut was_in_place = true;
        for configuration in configurations {
            let (api, configuration) = configuration?;
            if self.state.current.is_some() {
                was_in_place &= publish(&api, configuration, self.state.bundle()).await?;
            }
        }
        self.published_at = was_published_at.filter(|_| was_in_place).or(Some(Instant::now()));
        stored
    }

    async fn reconcile_secret(&mut self) -> Result<(), Error> {
        let Settings { secret: name, names, lifetime, .. } = &self.settings;
        let api = Api::<Secret>::default_namespaced(self.client.clone());
        let secret = api.get_opt(name).await.map_err(api_error("read the Secret"))?;
        let stored = secret
            .as_ref()
            .and_then(|secret| secret.data.as_ref())
            .map(RotationState::read)
            .unwrap_or_default();
        let known = if stored.current.is_some() { &stored } else { &self.state };

        let propagation_delay = (*lifetime / 10).min(MAX_PROPAGATION_DELAY);
        let is_trusted = *known == self.state
            && self.published_at.is_some_and(|at| at.elapsed() >= propagation_delay);
        let next = known.advance(names, *lifetime, is_trusted, SystemTime::now())?;
        if next != stored {
            let exists = secret.is_some();
            let mut secret = Secret { data: Some(next.write()), ..secret.unwrap_or_default() };
            secret.metadata.name = Some(name.clone());
            match exists {
                true => api.replace(name, &PostParams::default(), &secret).await,
                false => api.create(&PostParams::default(), &secret).await,
            }
            .map_err(api_error("write the Secret"))?;
        }

        if let Some(new) = next.current.as_ref().filter(|_| next.current != self.state.current) {
            self.serving.replace(&new.certificate, &new.key)?;
            info!(secret = name, "serving a new certificate");
        }
        if next != self.state {
            (self.state, self.published_at) = (next, None);
        }
        Ok(())
    }
}

/// Writes the bundle into every webhook of a configuration. Returns whether all had it already.
async fn publish(
    api: &Api<DynamicObject>,
    configuration: DynamicObject,
    bundle: Vec<u8>,
) -> Result<bool, Error> {
    let (bundle, metadata) = (json!(ByteString(bundle)), configuration.metadata);
    let hooks: Vec<_> = (configuration.data["webhooks"].as_array().into_iter().flatten())
        .filter(|hook| hook["clientConfig"]["caBundle"] != bundle)
        .map(|hook| json!({"name": hook["name"], "clientConfig": {"caBundle": bundle}}))
        .collect();
    if hooks.is_empty() {
        return Ok(true);
    }
    let patch =
        json!({"metadata": {"resourceVersion": metadata.resource_version}, "webhooks": hooks});
    let name = metadata.name.unwrap_or_default();
    api.patch(&name, &PatchParams::default(), &Patch::Strategic(patch))
        .await
        .map_err(api_error("write a caBundle"))?;
    info!(configuration = name, "wrote the caBundle");
    Ok(false)
}
