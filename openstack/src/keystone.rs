//! Asking Keystone for a token, without getting the account locked.

use std::time::Instant;

use openstack_sync_common::base::digest;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};

use crate::api::Peer;
use crate::config::{Config, KeystoneLogin, PasswordLogin};
use crate::error::{Error, ErrorKind};
use crate::passwords::Next;
use crate::refusal;
use crate::transport::{Reply, Transport};

const NO_ROLE: &str = "Keystone answered 401 to the scope, and accepts the password; correct the \
                       scope in clouds.yaml, or give the user a role in it";

pub(crate) struct Keystone<'a> {
    pub config: &'a Config,
    pub login: &'a KeystoneLogin,
    pub http: &'a Client,
    pub transport: &'a Transport,
}

enum Answer {
    Accepted(Reply),
    /// Keystone's own 401.
    Refused(Error),
}

impl Keystone<'_> {
    /// The answer to a login that succeeded.
    pub async fn log_in(&self) -> Result<Reply, Error> {
        if let Some(login) = &self.login.by_password {
            return self.log_in_with_password(login).await;
        }
        match self.post(&self.login.body).await? {
            Answer::Accepted(reply) => Ok(reply),
            Answer::Refused(error) => Err(error),
        }
    }

    async fn log_in_with_password(&self, login: &PasswordLogin) -> Result<Reply, Error> {
        let (password, scope) =
            (digest(self.config.secret.expose_secret()), login.scope.as_deref());
        let mut refusals = self.transport.refusals(&login.user).lock_owned().await;
        let checks_password = match refusals.next(&password, scope, Instant::now()) {
            Next::Wait(error) => return Err(error),
            next => next == Next::CheckPassword,
        };
        let (refused_scope, error) = 'refused: {
            if checks_password {
                match self.post(&login.unscoped).await? {
                    Answer::Accepted(_) => refusals.accepted(&password, None),
                    Answer::Refused(error) => break 'refused (None, not_sent_again(error)),
                }
            }
            match self.post(&self.login.body).await? {
                Answer::Accepted(reply) => {
                    refusals.accepted(&password, scope);
                    return Ok(reply);
                }
                Answer::Refused(_) if checks_password => {
                    refusals.lacks_role(scope);
                    (scope, ErrorKind::Credentials.error(NO_ROLE))
                }
                Answer::Refused(error) => (scope, not_sent_again(error)),
            }
        };
        refusals.refused(&password, refused_scope, error.clone(), Instant::now());
        Err(error)
    }

    async fn post(&self, body: &SecretString) -> Result<Answer, Error> {
        let request = (self.http.post(self.login.tokens_url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .body(body.expose_secret().to_owned())
            .timeout(self.config.timeout);
        let reply = self.transport.exchange(Peer::Keystone, request).await?;
        if reply.status.is_success() {
            return match reply.header("X-Subject-Token") {
                Some(_) => Ok(Answer::Accepted(reply)),
                None => {
                    Err(reply.with_retry_after(refusal::not_own(reply.from, reply.status.as_u16())))
                }
            };
        }
        let secrets = [self.config.secret.expose_secret()];
        let error = refusal::of_login(reply.status.as_u16(), &reply.body, &secrets);
        if reply.status == StatusCode::UNAUTHORIZED && error.kind == ErrorKind::Credentials {
            return Ok(Answer::Refused(error));
        }
        Err(reply.with_retry_after(error))
    }
}

fn not_sent_again(error: Error) -> Error {
    let message = format!(
        "{error}. The same login is not repeated soon, and four times at most, since that may lock the account; if the password is right, restart the reconciler"
    );
    Error { message, ..error }
}
