//! Calls to one service of one cloud, with one credential.

use std::sync::Arc;
use std::time::Instant;

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, IF_MATCH};
use secrecy::ExposeSecret;
use tokio::sync::OwnedSemaphorePermit;
use url::Url;

use crate::api::Api;
use crate::collection::{Call, Collection};
use crate::error::{Error, ErrorKind};
use crate::id::Id;
use crate::limits::Limits;
use crate::refusal::{self, Refused};
use crate::session::{Login, Session};
use crate::token::{CloudId, Scope, Token};
use crate::transport::{Reply, Transport};
use crate::urls::join_path;
use crate::version::Microversion;
use crate::write_guard::WriteGuard;

/// How many times the usual time-out a slow write gets.
const SLOW_FACTOR: u32 = 4;

#[derive(Clone)]
pub struct Service {
    pub api: Api,
    pub cloud: CloudId,
    pub scope: Scope,
    /// Whether the token has no role but `reader`.
    pub is_reader: bool,
    pub version: Microversion,
    /// Values to redact from the service's error messages.
    pub secrets: Vec<String>,
    /// Asked before each write.
    pub guard: Option<Arc<dyn WriteGuard>>,
    session: Arc<Session>,
    url: Url,
    limits: Arc<Limits>,
    /// Set by [`Self::reserve`].
    permits: Option<Arc<Vec<OwnedSemaphorePermit>>>,
}

impl Service {
    /// Logs in if necessary, and finds the endpoint and its version.
    pub async fn connect(session: &Arc<Session>, api: Api) -> Result<Self, Error> {
        let login = session.login().await?;
        let (cloud, url) =
            session.endpoint(&login, api).map_err(|error| session.locate_at_keystone(error))?;
        if api != Api::Ironic && !matches!(login.scope, Scope::Project { .. }) {
            let error = ErrorKind::Forbidden.error(format!(
                "{api} shows nothing to a token of scope {}; use a project's admin",
                login.scope
            ));
            return Err(session.locate(error, api.into(), &url));
        }
        let version = match api {
            Api::Ironic => session.ironic_version(&login, &url).await?,
            Api::Neutron | Api::Glance => Microversion::NONE,
        };
        Ok(Self {
            api,
            limits: session.transport.limits(&url),
            cloud,
            scope: login.scope.clone(),
            is_reader: login.token.as_ref().is_some_and(Token::is_reader),
            version,
            secrets: Vec::new(),
            guard: None,
            session: session.clone(),
            url,
            permits: None,
        })
    }

    /// Whether no resource is hidden from this token, under the default policy.
    pub fn sees_everything(&self) -> bool {
        match self.api {
            Api::Ironic => self.scope == Scope::System,
            Api::Neutron | Api::Glance => {
                matches!(self.scope, Scope::Project { is_admin: true, .. })
            }
        }
    }

    pub fn transport(&self) -> &Transport {
        &self.session.transport
    }

    /// Waits until the rate limits allow a write to `collection`. Calls through the result are sent
    /// at once, so no time passes between a last check and the write.
    pub async fn reserve(&self, collection: &Collection) -> Self {
        Self { permits: Some(self.permits(collection.has_slow_writes).await), ..self.clone() }
    }

    async fn permits(&self, is_slow: bool) -> Arc<Vec<OwnedSemaphorePermit>> {
        match &self.permits {
            Some(permits) => permits.clone(),
            None => {
                self.limits.permits(&self.session.calls[self.api as usize], is_slow).await.into()
            }
        }
    }

    /// Makes sure that this service's scope and roles were still the user's at `since` or later. A
    /// token stays valid when its user loses a role, and hides resources from then on.
    pub async fn confirm_rights(&self, since: Instant) -> Result<(), Error> {
        self.session.login_since(since).await?;
        self.login().await.map(drop)
    }

    /// Makes a later call log in again, and so learn of roles that the user has gained.
    pub fn renew_token_early(&self) {
        self.session.renew_early();
    }

    pub(crate) async fn has_confirmed_rights(&self, since: Instant) -> Result<bool, Error> {
        Ok(self.login().await?.asked_at >= since)
    }

    /// Sends a call once, or twice if its token turns out to be revoked. Nothing else is
    /// repeated here: after any other failure, the caller must look before it writes again.
    pub async fn send(&self, call: &Call<'_>) -> Result<Reply, Error> {
        self.send_and_read(call, Ok).await
    }

    /// As [`Self::send`]. A write whose answer `read` cannot make sense of counts as unanswered.
    pub(crate) async fn send_and_read<T>(
        &self,
        call: &Call<'_>,
        read: impl FnOnce(Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Collection { since, plural, has_slow_writes, .. } = call.collection;
        if self.version < *since {
            return Err(ErrorKind::Unsupported.error(format!(
                "{plural} need {0} API {since}, and this one offers {1}; upgrade {0}",
                self.api, self.version
            )));
        }
        let is_slow = *has_slow_writes && call.write_kind().is_some();
        let _permits = self.permits(is_slow).await;
        // A reserved call follows a last check, so it cannot wait. It delays the next ones instead.
        let within_budget = self.limits.count_call();
        if self.permits.is_none() {
            self.limits.wait_until(within_budget).await;
        }
        let guard = self.guard.as_ref().zip(call.write_kind());
        let mut may_retry = true;
        loop {
            let login = self.login().await?;
            if let Some((guard, write)) = guard {
                guard.permit(write).await?;
            }
            let error = match self.exchange(call, &login, is_slow).await {
                Err(error) => {
                    self.session.renew_early();
                    self.locate(error)
                }
                Ok(reply) => match self.check(call, &login, &reply) {
                    Ok(()) => break read(reply),
                    Err(error) => error,
                },
            };
            let is_revoked = error.kind == ErrorKind::Credentials && self.session.discard(&login);
            if !is_revoked || !std::mem::take(&mut may_retry) {
                break Err(error);
            }
        }
        .inspect_err(|error| {
            if let Some((guard, write)) = guard.filter(|_| error.is_unanswered) {
                guard.unanswered(write);
            }
        })
    }

    /// Turns anything but the service's own success into an error.
    fn check(&self, call: &Call<'_>, login: &Login, reply: &Reply) -> Result<(), Error> {
        let error = if let Some(error) = login.standalone_refusal(reply) {
            error
        } else if !reply.status.is_success() {
            let own = [login.secret.expose_secret(), self.session.config.secret.expose_secret()];
            let secrets: Vec<_> = self.secrets.iter().map(String::as_str).chain(own).collect();
            let id = call.id.map(Id::as_str).or(call.below.first().copied());
            let refused =
                Refused { api: self.api, id, secrets: &secrets, sent: call.body.as_ref() };
            refusal::of_call(&refused, reply.status.as_u16(), &reply.body)
        } else if refusal::is_own_success(reply, call.write_kind().is_some()) {
            return Ok(());
        } else {
            refusal::not_own(reply.from, reply.status.as_u16())
        };
        if let Some(retry_after) = reply.header("Retry-After") {
            self.limits.pause(retry_after);
        }
        if error.is_unanswered {
            self.session.renew_early();
        } else if reply.status == StatusCode::NOT_ACCEPTABLE {
            // The service now offers other microversions.
            self.session.discard(login);
        }
        // Any other refusal is about the request, and not about the server or the credential.
        let is_general = match error.kind {
            ErrorKind::Unavailable => reply.status != StatusCode::CONFLICT,
            kind => [ErrorKind::Credentials, ErrorKind::Forbidden].contains(&kind),
        };
        Err(if is_general { self.locate(error) } else { error })
    }

    /// Adds to an error the credential and the URL, unless it has them.
    pub fn locate(&self, error: Error) -> Error {
        match error.endpoint {
            Some(_) => error,
            None => self.session.locate(error, self.api.into(), &self.url),
        }
    }

    /// The current token. It is an error if its scope or endpoint differs from those that the
    /// caller saw, since its decisions rest on them.
    async fn login(&self) -> Result<Arc<Login>, Error> {
        let login = self.session.login().await?;
        let (cloud, url) = self.session.endpoint(&login, self.api)?;
        if cloud != self.cloud || url != self.url || login.scope != self.scope {
            return Err(
                ErrorKind::Unavailable.error("the token's scope or catalog has just changed")
            );
        }
        Ok(login)
    }

    async fn exchange(
        &self,
        call: &Call<'_>,
        login: &Login,
        is_slow: bool,
    ) -> Result<Reply, Error> {
        let path = [call.collection.path].into_iter().chain(call.id.map(Id::as_str));
        let path: Vec<_> = path.chain(call.below.iter().copied()).collect();
        let mut request =
            (self.session.http.request(call.method.clone(), join_path(&self.url, &path)))
                .query(&call.query)
                .header(ACCEPT, "application/json")
                .timeout(self.session.config.timeout * if is_slow { SLOW_FACTOR } else { 1 });
        if self.api == Api::Ironic {
            request = request.header("X-OpenStack-Ironic-API-Version", self.version.to_string());
        }
        if let Some(revision) = call.revision {
            request = request.header(IF_MATCH, format!("revision_number={revision}"));
        }
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        self.session
            .transport
            .exchange(self.api.into(), self.session.authorize(request, login)?)
            .await
    }
}
