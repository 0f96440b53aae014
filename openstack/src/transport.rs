//! The one place where a request leaves the process.

use std::collections::HashMap;
use std::error::Error as _;
use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use prometheus::{IntCounterVec, Opts};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::api::Peer;
use crate::config::Tls;
use crate::error::{Error, ErrorKind};
use crate::fence::Fence;
use crate::limits::{Limits, parse_retry_after};
use crate::passwords::Refusals;
use crate::tls::build_client;

/// A page of 1,000 nodes takes about 10 MiB.
const MAX_REPLY: usize = 32 << 20;
/// An error may echo a request of 1 MiB, escaped twice.
const MAX_ERROR: usize = 4 << 20;

/// What all sessions of a process share.
pub struct Transport {
    fence: Arc<Fence>,
    requests: IntCounterVec,
    /// For each endpoint.
    calls_per_second: NonZeroU32,
    limits: Mutex<HashMap<Url, Arc<Limits>>>,
    /// By user. The inner lock is held during a login, so that each learns from the one before.
    refusals: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Refusals>>>>,
    /// For entries without TLS settings of their own, since each client loads the system's CAs.
    plain_client: OnceLock<Result<Client, Error>>,
}

pub struct Reply {
    pub from: Peer,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Adds this reply's `Retry-After` to an error.
    pub fn with_retry_after(&self, error: Error) -> Error {
        let retry_after =
            self.header("Retry-After").and_then(|it| parse_retry_after(it, jiff::Timestamp::now()));
        Error { retry_after, ..error }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|_| unreadable_reply(self.from))
    }
}

/// The parser's own message is left out, since it quotes the reply.
pub(crate) fn unreadable_reply(from: Peer) -> Error {
    Error::unanswered(format!(
        "{from} sent an answer that cannot be read; check what stands before it"
    ))
}

impl Transport {
    /// A transport whose `fence` has never been extended sends no write.
    pub fn new(fence: Arc<Fence>, calls_per_second: NonZeroU32) -> Arc<Self> {
        let options = Opts::new(
            "openstack_sync_openstack_requests_total",
            "Requests to OpenStack; the code is `error` if no answer came.",
        );
        // Not `service`, which a ServiceMonitor sets itself.
        let requests = IntCounterVec::new(options, &["openstack_service", "method", "code"])
            .expect("the name and the labels are valid");
        for (service, methods) in [
            ("keystone", &["POST"][..]),
            ("nautobot", &["GET"]),
            ("ironic", &["GET", "POST", "PUT", "PATCH", "DELETE"]),
            ("neutron", &["GET", "POST", "PUT", "DELETE"]),
        ] {
            for method in methods {
                for code in
                    ["200", "201", "204", "400", "401", "403", "404", "409", "500", "503", "error"]
                {
                    requests.with_label_values(&[service, method, code]);
                }
            }
        }
        let (limits, refusals, plain_client) = Default::default();
        Arc::new(Self { fence, requests, calls_per_second, limits, refusals, plain_client })
    }

    /// The counter of requests, for a Prometheus registry.
    pub fn requests_metric(&self) -> IntCounterVec {
        self.requests.clone()
    }

    pub(crate) fn limits(&self, endpoint: &Url) -> Arc<Limits> {
        let new = || Limits::new(self.calls_per_second).into();
        self.limits.lock().entry(endpoint.clone()).or_insert_with(new).clone()
    }

    pub(crate) fn refusals(&self, user: &str) -> Arc<tokio::sync::Mutex<Refusals>> {
        self.refusals.lock().entry(user.to_owned()).or_default().clone()
    }

    /// A client that trusts the system's CAs, and has no certificate of its own.
    pub fn plain_client(&self) -> Result<Client, Error> {
        let plain = Tls { verify: true, authority: None, identity: None };
        self.plain_client.get_or_init(|| build_client(&plain)).clone()
    }

    pub(crate) fn client(&self, tls: &Tls) -> Result<Client, Error> {
        match tls {
            Tls { verify: true, authority: None, identity: None } => self.plain_client(),
            _ => build_client(tls),
        }
    }

    /// Sends a request, if the fence allows it. Any answer is `Ok`, whatever its status.
    pub async fn exchange(&self, from: Peer, request: RequestBuilder) -> Result<Reply, Error> {
        let (client, request) = request.build_split();
        let request = request.map_err(|_| {
            ErrorKind::Credentials
                .error(format!("a token or version cannot be sent to {from} as a header"))
        })?;
        let (method, origin) =
            (request.method().clone(), request.url().origin().ascii_serialization());
        // A login changes nothing, though it is a POST.
        if !self.fence.allows(method != Method::GET && from != Peer::Keystone) {
            return Err(ErrorKind::Unavailable.error("this process does not hold the Lease"));
        }
        let response = client.execute(request).await;
        let is_sent = !response.as_ref().is_err_and(reqwest::Error::is_connect);
        let reply = receive(from, response).await;
        let code = reply.as_ref().map_or("error", |reply| reply.status.as_str());
        self.requests
            .with_label_values(&[&from.to_string().to_lowercase(), method.as_str(), code])
            .inc();
        tracing::debug!(service = %from, %method, code, "request");
        reply.map_err(|why| Error {
            is_unanswered: is_sent,
            ..ErrorKind::Unavailable.error(format!("{from} at {origin} {why}"))
        })
    }
}

async fn receive(
    from: Peer,
    response: reqwest::Result<reqwest::Response>,
) -> Result<Reply, String> {
    let mut response = response.map_err(|error| explain(from, error))?;
    let limit = if response.status().is_success() { MAX_REPLY } else { MAX_ERROR };
    let declared = response.content_length().unwrap_or(0);
    let mut body = Vec::with_capacity(if declared > limit as u64 { 0 } else { declared as usize });
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(from, error))? {
        if declared > limit as u64 || body.len() + chunk.len() > limit {
            return Err(format!(
                "sent an answer over the limit of {} MiB; check what stands before it, or lower \
                 the size of its pages",
                limit >> 20
            ));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply {
        from,
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        body,
    })
}

fn explain(from: Peer, error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "did not answer in time; check the service, or raise api_timeout".into();
    }
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or_else(|| "no reason given".into(), ToString::to_string);
    let remedy = match from {
        _ if !cause.contains("certificate") => "check the service",
        Peer::Nautobot => "add its CA to reconciler.trustedCAs in the chart, or to SSL_CERT_DIR",
        _ => "check cacert",
    };
    format!("cannot be reached ({cause}); {remedy}")
}
