//! One credential's login: a token that is renewed before it expires, and after failed calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use openstack_sync_common::base::quote;
use parking_lot::Mutex;
use reqwest::header::HeaderValue;
use reqwest::{RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

use crate::api::{Api, Peer};
use crate::cached::Cached;
use crate::config::{Auth, Config};
use crate::error::{Endpoint, Error, ErrorKind};
use crate::keystone::Keystone;
use crate::limits::CALLS_PER_CREDENTIAL;
use crate::renewals::Renewals;
use crate::token::{CloudId, Scope, Token};
use crate::transport::{Reply, Transport, unreadable_reply};
use crate::urls::versioned;
use crate::version::Microversion;

/// How long the microversions of an Ironic without Keystone are taken to stay the same.
const STANDALONE_LIFE: Duration = Duration::from_hours(1);

pub struct Session {
    /// Where the credential comes from, such as `entry "admin"`.
    source: String,
    pub(crate) config: Config,
    pub(crate) http: reqwest::Client,
    pub(crate) transport: Arc<Transport>,
    /// One for each [`Api`](super::Api), so that a service that hangs stops no other.
    pub(crate) calls: [Arc<Semaphore>; 3],
    login: Cached<Arc<Login>, Error>,
    /// The same login, which can be read while another task waits for Keystone.
    current: Mutex<Option<Arc<Login>>>,
    after_refusals: Mutex<Renewals>,
    early_renewals: Mutex<Renewals>,
    /// The next call tries to log in again. The token stays in use if that fails.
    is_to_be_renewed: AtomicBool,
}

pub(crate) struct Login {
    pub secret: SecretString,
    /// `None` for an Ironic without Keystone.
    pub token: Option<Token>,
    pub scope: Scope,
    pub asked_at: Instant,
    renew_at: Instant,
    expires_at: Instant,
    is_discarded: AtomicBool,
    ironic_version: Cached<Microversion, Error>,
}

impl Login {
    /// Without Keystone, a 401 may come from a web server in front of Ironic, in any form.
    pub fn standalone_refusal(&self, reply: &Reply) -> Option<Error> {
        (self.token.is_none() && reply.status == StatusCode::UNAUTHORIZED).then(|| {
            ErrorKind::Credentials
                .error("Ironic answered 401; check auth_type, username and password in clouds.yaml")
        })
    }

    fn is_usable_until(&self, until: Instant) -> bool {
        Instant::now() < until && !self.is_discarded.load(Ordering::Relaxed)
    }
}

impl Session {
    pub fn new(
        config: Config,
        source: String,
        transport: Arc<Transport>,
    ) -> Result<Arc<Self>, Error> {
        let http = transport.client(&config.tls)?;
        let calls = [(); 3].map(|()| Arc::new(Semaphore::new(CALLS_PER_CREDENTIAL)));
        let (login, current, after_refusals, early_renewals, is_to_be_renewed) = Default::default();
        Ok(Arc::new(Self {
            source,
            config,
            http,
            transport,
            calls,
            login,
            current,
            after_refusals,
            early_renewals,
            is_to_be_renewed,
        }))
    }

    /// Who logs in, if the entry says so.
    pub fn user(&self) -> Option<&str> {
        match &self.config.auth {
            Auth::Keystone(login) => login.user.as_deref(),
            Auth::Standalone { user } => user.as_deref(),
        }
    }

    /// Adds to an error which credential was used, and at which URL.
    pub(crate) fn locate(&self, error: Error, service: Peer, url: &Url) -> Error {
        let url = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let url = url.trim_end_matches("/auth/tokens").to_owned();
        let user = self.user().map(|it| format!(", user {}", quote(it))).unwrap_or_default();
        Error {
            message: format!("{error} [{}{user}, {url}]", self.source),
            endpoint: Some(Endpoint { service, url }.into()),
            ..error
        }
    }

    /// The same, for an error that concerns the token or its catalog.
    pub(crate) fn locate_at_keystone(&self, error: Error) -> Error {
        match &self.config.auth {
            Auth::Keystone(login) => self.locate(error, Peer::Keystone, &login.tokens_url),
            Auth::Standalone { .. } => error,
        }
    }

    pub(crate) async fn login(&self) -> Result<Arc<Login>, Error> {
        let Some(old) = self.current.lock().clone() else {
            return self.login.get(|_| true, |_| self.authenticate()).await;
        };
        if old.is_usable_until(old.renew_at)
            && !self.is_to_be_renewed.swap(false, Ordering::Relaxed)
        {
            return Ok(old);
        }
        match self.login.get(|login| !Arc::ptr_eq(login, &old), |_| self.authenticate()).await {
            // If Keystone is down, the old token serves until it expires.
            Err(_) if old.is_usable_until(old.expires_at) => Ok(old),
            login => login,
        }
    }

    /// Logs in, unless that was done at `since` or later.
    pub(crate) async fn login_since(&self, since: Instant) -> Result<(), Error> {
        self.login.get(|login| login.asked_at >= since, |_| self.authenticate()).await.map(drop)
    }

    /// For a token or a microversion that a service has refused. Returns whether the next call logs
    /// in, and discovers versions, again. A service that refuses every token gets few new ones.
    pub(crate) fn discard(&self, login: &Login) -> bool {
        let is_discarded = login.is_discarded.load(Ordering::Relaxed)
            || self.after_refusals.lock().allow(Instant::now());
        login.is_discarded.store(is_discarded, Ordering::Relaxed);
        is_discarded
    }

    /// For a token whose catalog or roles may be out of date, as when an endpoint does not answer.
    pub(crate) fn renew_early(&self) {
        if self.early_renewals.lock().allow(Instant::now()) {
            self.is_to_be_renewed.store(true, Ordering::Relaxed);
        }
    }

    async fn authenticate(&self) -> Result<Arc<Login>, Error> {
        self.new_login().await.map_err(|error| self.locate_at_keystone(error))
    }

    async fn new_login(&self) -> Result<Arc<Login>, Error> {
        #[derive(Deserialize)]
        struct Body {
            token: Token,
        }
        let (Self { config, http, transport, .. }, asked_at) = (self, Instant::now());
        let (secret, scope, token) = match &config.auth {
            // Such an Ironic has no policy, so everyone sees everything.
            Auth::Standalone { .. } => (config.secret.clone(), Scope::System, None),
            Auth::Keystone(login) => {
                let reply = Keystone { config, login, http, transport }.log_in().await?;
                let Body { token } = reply.json()?;
                let secret =
                    reply.header("X-Subject-Token").ok_or_else(|| unreadable_reply(reply.from))?;
                (secret.into(), token.checked_scope(&login.unsent_scope)?, Some(token))
            }
        };
        let life = token.as_ref().map_or(STANDALONE_LIFE, Token::life);
        let login = Arc::new(Login {
            secret,
            scope,
            asked_at,
            renew_at: asked_at + life.mul_f32(0.8),
            expires_at: asked_at + life,
            token,
            is_discarded: AtomicBool::new(false),
            ironic_version: Cached::default(),
        });
        Ok(self.current.lock().insert(login).clone())
    }

    /// The cloud that this credential leads to, and the versioned URL of its API.
    pub(crate) fn endpoint(&self, login: &Login, api: Api) -> Result<(CloudId, Url), Error> {
        let query =
            self.config.endpoint_query(api).map_err(|why| ErrorKind::Credentials.error(why))?;
        let why_not = match (&login.token, &query.endpoint) {
            _ if !query.is_enabled => format!("has_{} is false", api.service_types()[0]),
            (Some(token), _) => return token.endpoint(api, query),
            (None, Some(url)) if api == Api::Ironic => {
                let url = versioned(url.clone(), api.version_path());
                return Ok((CloudId::of_url(&url), url));
            }
            (None, _) => "its auth_type is for an Ironic without Keystone".into(),
        };
        Err(ErrorKind::NoService
            .error(format!("this entry of clouds.yaml has no {api}, since {why_not}; use another")))
    }

    /// Adds the token, or the user and the password of an Ironic without Keystone.
    pub(crate) fn authorize(
        &self,
        request: RequestBuilder,
        login: &Login,
    ) -> Result<RequestBuilder, Error> {
        let secret = login.secret.expose_secret();
        Ok(match &self.config.auth {
            Auth::Standalone { user: None } => request,
            Auth::Standalone { user: Some(user) } => request.basic_auth(user, Some(secret)),
            Auth::Keystone(_) => {
                let mut token =
                    HeaderValue::from_str(secret).map_err(|_| unreadable_reply(Peer::Keystone))?;
                token.set_sensitive(true);
                request.header("X-Auth-Token", token)
            }
        })
    }

    /// The microversion to speak to the Ironic at `url`, discovered once per login.
    pub(crate) async fn ironic_version(
        &self,
        login: &Login,
        url: &Url,
    ) -> Result<Microversion, Error> {
        let discover = async |_| {
            self.transport.limits(url).wait_for_retry_after().await;
            let mut request = self.http.get(url.clone()).timeout(self.config.timeout);
            // A web server in front of Ironic may ask for the password here too.
            if login.token.is_none() {
                request = self.authorize(request, login)?;
            }
            let reply = self.transport.exchange(Peer::Ironic, request).await?;
            let bound = |which| {
                reply.header(&format!("X-OpenStack-Ironic-API-{which}-Version"))?.parse().ok()
            };
            match (bound("Minimum"), bound("Maximum")) {
                (Some(oldest), Some(newest)) => Microversion::choose(oldest, newest),
                _ if let Some(error) = login.standalone_refusal(&reply) => Err(error),
                _ => Err(reply.with_retry_after(ErrorKind::Unavailable.error(format!(
                    "{url} answered {} and named no API versions; check that it is Ironic, and up",
                    reply.status.as_u16()
                )))),
            }
        };
        let version = login.ironic_version.get(|_| true, discover).await;
        version.inspect_err(|_| self.renew_early()).map_err(|it| self.locate(it, Peer::Ironic, url))
    }
}
