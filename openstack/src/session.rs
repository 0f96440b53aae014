//! One credential's login: a token that is renewed before it expires, and after a 401.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use crate::api::Peer;
use crate::cached::Cached;
use crate::config::Config;
use crate::error::{Error, ErrorKind};
use crate::limits::CALLS_PER_CREDENTIAL;
use crate::refusal;
use crate::token::{Scope, Token};
use crate::transport::{Transport, unreadable_reply};
use crate::version::Microversion;

pub struct Session {
    pub(crate) config: Config,
    pub(crate) http: reqwest::Client,
    pub(crate) transport: Arc<Transport>,
    /// One for each [`Api`](super::Api), so that a service that hangs does not stop the other.
    pub(crate) calls: [Arc<Semaphore>; 2],
    login: Cached<Arc<Login>, Error>,
}

pub(crate) struct Login {
    pub secret: SecretString,
    pub token: Token,
    pub scope: Scope,
    renew_at: Instant,
    expires_at: Instant,
    is_discarded: AtomicBool,
    ironic_version: Cached<Microversion, Error>,
}

impl Login {
    /// Makes the next call log in, and discover versions, again.
    pub fn discard(&self) {
        self.is_discarded.store(true, Ordering::Relaxed);
    }

    fn is_usable_until(&self, until: Instant) -> bool {
        Instant::now() < until && !self.is_discarded.load(Ordering::Relaxed)
    }
}

impl Session {
    pub fn new(config: Config, transport: Arc<Transport>) -> Result<Arc<Self>, Error> {
        let http = transport.client(&config.tls)?;
        let calls = [(); 2].map(|()| Arc::new(Semaphore::new(CALLS_PER_CREDENTIAL)));
        Ok(Arc::new(Self { config, http, transport, calls, login: Cached::default() }))
    }

    pub(crate) async fn login(&self) -> Result<Arc<Login>, Error> {
        let mut old = None;
        let is_good =
            |login: &Arc<Login>| old.insert(login.clone()).is_usable_until(login.renew_at);
        match self.login.get(is_good, |_| self.authenticate()).await {
            // If Keystone is down, the old token serves until it expires.
            Err(error) => old.filter(|old| old.is_usable_until(old.expires_at)).ok_or(error),
            login => login,
        }
    }

    async fn authenticate(&self) -> Result<Arc<Login>, Error> {
        #[derive(Deserialize)]
        struct Body {
            token: Token,
        }
        let asked_at = Instant::now();
        let request = (self.http.post(self.config.tokens_url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .body(self.config.login.expose_secret().to_owned())
            .timeout(self.config.timeout);
        let reply = self.transport.exchange(Peer::Keystone, request).await?;
        if !reply.status.is_success() {
            let secrets = [self.config.secret.expose_secret()];
            return Err(reply.with_retry_after(refusal::of_login(
                reply.status.as_u16(),
                &reply.body,
                &secrets,
            )));
        }
        let Body { token } = reply.json()?;
        let secret =
            reply.header("X-Subject-Token").ok_or_else(|| unreadable_reply(reply.from))?.into();
        let scope = token.scope().ok_or_else(|| {
            ErrorKind::Credentials.error("the token has no scope; add project_name or system_scope")
        })?;
        Ok(Arc::new(Login {
            secret,
            scope,
            renew_at: asked_at + token.life().mul_f32(0.8),
            expires_at: asked_at + token.life(),
            token,
            is_discarded: AtomicBool::new(false),
            ironic_version: Cached::default(),
        }))
    }

    /// The microversion to speak to the Ironic at `url`, discovered once per login.
    pub(crate) async fn ironic_version(
        &self,
        login: &Login,
        url: &Url,
    ) -> Result<Microversion, Error> {
        let discover = async |_| {
            let request = self.http.get(url.clone()).timeout(self.config.timeout);
            let reply = self.transport.exchange(Peer::Ironic, request).await?;
            let bound = |which| {
                reply.header(&format!("X-OpenStack-Ironic-API-{which}-Version"))?.parse().ok()
            };
            match (bound("Minimum"), bound("Maximum")) {
                (Some(oldest), Some(newest)) => Microversion::choose(oldest, newest),
                _ => Err(reply.with_retry_after(ErrorKind::Unavailable.error(format!(
                    "{url} answered {} and named no API versions; check that it is Ironic, and up",
                    reply.status.as_u16()
                )))),
            }
        };
        login.ironic_version.get(|_| true, discover).await
    }
}
