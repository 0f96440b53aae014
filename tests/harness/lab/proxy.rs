//! A proxy in front of a real service, which records calls and injects faults.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{Answer, LAB, Service, until};

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    raw: Bytes,
    pub at: Instant,
    /// Set once the service has answered.
    pub answered: Arc<OnceLock<Answered>>,
}

#[derive(Debug)]
pub struct Answered {
    pub status: StatusCode,
    pub after: Duration,
    /// The body, if the call created something.
    pub created: Option<Bytes>,
}

impl Call {
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    pub fn has_succeeded(&self) -> bool {
        self.answered.get().is_some_and(|answer| answer.status.is_success())
    }

    pub fn is_listing(&self) -> bool {
        !self.is_write() && self.path.contains("limit=")
    }
}

#[derive(Clone)]
pub enum Fault {
    None,
    /// The proxy answers, with a status, headers and a body. The service sees nothing.
    Answer(u16, Vec<(&'static str, String)>, String),
    /// Never answers, until the rule is replaced. The service sees nothing.
    Hang,
    /// The proxy answers 504 at once, and the service gets the call this much later.
    Late(Duration),
    /// The service acts, and the connection breaks.
    LoseReply,
    /// The service acts, and its reply comes late.
    Delay(Duration),
    /// The service acts, and its reply comes when the rule is replaced.
    HoldReply,
    /// The service acts, and this changes its reply.
    Edit(Arc<dyn Fn(&mut Reply) + Send + Sync>),
    /// Lowers the `limit` of a listing, as a service with a small maximum page size would.
    PageSize(usize),
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Fault {
    pub fn status(status: u16) -> Self {
        Self::Answer(status, Vec::new(), String::new())
    }

    /// A load balancer's own page.
    pub fn html(status: u16) -> Self {
        let headers = vec![("Content-Type", "text/html".into())];
        Self::Answer(status, headers, format!("<html><h1>{status}</h1></html>"))
    }

    pub fn retry_after(seconds: u32) -> Self {
        Self::Answer(429, vec![("Retry-After", seconds.to_string())], String::new())
    }

    /// Takes every item out of a listing.
    pub fn empty_listing() -> Self {
        Self::edit(|reply| {
            for part in reply.body.as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
                *part = if part.is_array() { json!([]) } else { Value::Null };
            }
        })
    }

    pub fn edit(edit: impl Fn(&mut Reply) + Send + Sync + 'static) -> Self {
        Self::Edit(Arc::new(edit))
    }
}

type Rule = Box<dyn FnMut(&Call) -> Fault + Send>;

struct Shared {
    target: String,
    rule: Mutex<Rule>,
    rule_changes: watch::Sender<()>,
    watch_expiries: watch::Sender<()>,
    are_watches_stalled: watch::Sender<bool>,
    calls: Mutex<Vec<Call>>,
    forbidden: Mutex<Vec<String>>,
}

impl Shared {
    fn forward(&self, call: &Call) -> reqwest::RequestBuilder {
        let (url, mut headers) = (format!("{}{}", self.target, call.path), call.headers.clone());
        headers.remove("host");
        LAB.http.request(call.method.parse().unwrap(), url).headers(headers).body(call.raw.clone())
    }
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Proxy {
    pub fn in_front_of(service: Service) -> Self {
        Self::to(service.url())
    }

    pub fn to(target: String) -> Self {
        let shared = Arc::new(Shared {
            target,
            rule: Mutex::new(Box::new(|_| Fault::None)),
            rule_changes: watch::Sender::new(()),
            watch_expiries: watch::Sender::new(()),
            are_watches_stalled: watch::Sender::new(false),
            calls: Mutex::default(),
            forbidden: Mutex::default(),
        });
        let listener = LAB.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let listener =
            axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        let routes = axum::Router::new().fallback(handle).with_state(shared.clone());
        Self { url, shared, server: LAB.runtime.spawn(axum::serve(listener, routes).into_future()) }
    }

    /// The same proxy over HTTPS. Gives its URL.
    pub fn with_tls(&self, certificate: &str, key: &str) -> String {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(handle).with_state(self.shared.clone());
        let tls = axum_server::tls_rustls::RustlsConfig::from_pem(certificate.into(), key.into());
        LAB.runtime.spawn(async move {
            axum_server::from_tcp_rustls(listener, tls.await?)?
                .serve(routes.into_make_service())
                .await
        });
        url
    }

    /// Replaces the rule that picks a fault for each call. Calls that were being held are released.
    pub fn rule(&self, rule: impl FnMut(&Call) -> Fault + Send + 'static) {
        *self.shared.rule.lock() = Box::new(rule);
        self.shared.rule_changes.send_replace(());
    }

    /// Applies `fault` to the calls that are `chosen`.
    pub fn fault(&self, fault: Fault, mut chosen: impl FnMut(&Call) -> bool + Send + 'static) {
        self.rule(move |call| if chosen(call) { fault.clone() } else { Fault::None });
    }

    /// As [`Self::fault`], for the first of the chosen calls only.
    pub fn fault_once(&self, fault: Fault, mut chosen: impl FnMut(&Call) -> bool + Send + 'static) {
        let mut is_first = true;
        self.fault(fault, move |call| chosen(call) && std::mem::take(&mut is_first));
    }

    pub fn clear_faults(&self) {
        self.rule(|_| Fault::None);
    }

    /// Ends each open watch as the API server does when its history is compacted.
    pub fn expire_watches(&self) {
        self.shared.watch_expiries.send_replace(());
    }

    /// While this is on, watches stay open and deliver nothing. That includes new ones.
    pub fn stall_watches(&self, on: bool) {
        self.shared.are_watches_stalled.send_replace(on);
    }

    /// Passes on a call that a fault has kept from the service, as if it had arrived only now.
    pub fn deliver(&self, call: &Call) -> Answer {
        LAB.send(self.shared.forward(call))
    }

    /// Waits for a call that is `chosen`, and gives the first.
    #[track_caller]
    pub fn wait_for_call(&self, chosen: impl Fn(&Call) -> bool) -> Call {
        let find = || self.shared.calls.lock().iter().find(|call| chosen(call)).cloned();
        until("a call", find, Option::is_some).unwrap()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().clone()
    }

    /// The calls that the service answered with 403.
    pub fn forbidden(&self) -> Vec<String> {
        self.shared.forbidden.lock().clone()
    }

    pub fn count(&self, chosen: impl Fn(&Call) -> bool) -> usize {
        self.shared.calls.lock().iter().filter(|call| chosen(call)).count()
    }

    /// Gives the calls so far, and clears the record of them.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut *self.shared.calls.lock())
    }

    /// The methods of the writes among [`Self::take_calls`].
    pub fn take_writes(&self) -> Vec<String> {
        self.take_calls().into_iter().filter(Call::is_write).map(|call| call.method).collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(bytes) = to_bytes(body, usize::MAX).await else { return broken_connection() };
    let mut call = Call {
        method: parts.method.to_string(),
        path: parts.uri.path_and_query().unwrap().to_string(),
        headers: parts.headers,
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        raw: bytes,
        at: Instant::now(),
        answered: Arc::default(),
    };
    let mut rule_changes = shared.rule_changes.subscribe();
    let fault = shared.rule.lock()(&call);
    shared.calls.lock().push(call.clone());
    match &fault {
        Fault::Answer(status, headers, body) => {
            let headers = axum::response::AppendHeaders(headers.clone());
            return (StatusCode::from_u16(*status).unwrap(), headers, body.clone()).into_response();
        }
        Fault::Hang => {
            let _ = rule_changes.changed().await;
            return broken_connection();
        }
        Fault::Late(delay) => {
            let (delay, request) = (tokio::time::sleep(*delay), shared.forward(&call));
            tokio::spawn(delay.then(|()| request.send()));
            return StatusCode::GATEWAY_TIMEOUT.into_response();
        }
        Fault::PageSize(size) => {
            call.path = call.path.replace("limit=1000", &format!("limit={size}"))
        }
        _ => {}
    }

    // In a task of its own, so that the service acts even if the caller is killed.
    let Ok(Ok(response)) = tokio::spawn(shared.forward(&call).send()).await else {
        return broken_connection();
    };
    let (status, mut headers) = (response.status(), response.headers().clone());
    if status == StatusCode::FORBIDDEN {
        shared.forbidden.lock().push(format!("{} {}", call.method, call.path));
    }
    for name in ["content-length", "transfer-encoding", "connection"] {
        headers.remove(name);
    }
    if call.path.contains("watch=true") {
        return (status, headers, stream(response, &shared)).into_response();
    }
    let Ok(mut body) = response.bytes().await else { return broken_connection() };
    let created = (status == StatusCode::CREATED).then(|| body.clone());
    call.answered.get_or_init(|| Answered { status, after: call.at.elapsed(), created });
    match fault {
        Fault::LoseReply => return broken_connection(),
        Fault::Delay(delay) => tokio::time::sleep(delay).await,
        Fault::HoldReply => drop(rule_changes.changed().await),
        Fault::Edit(edit) => {
            let mut reply =
                Reply { status, headers, body: serde_json::from_slice(&body).unwrap_or_default() };
            edit(&mut reply);
            body = reply.body.as_str().map_or_else(|| reply.body.to_string(), str::to_owned).into();
            return (reply.status, reply.headers, body).into_response();
        }
        _ => {}
    }
    (status, headers, body).into_response()
}

fn broken_connection() -> Response {
    let lost = Err::<Bytes, _>(std::io::Error::other("lost"));
    Body::from_stream(futures::stream::iter([lost])).into_response()
}

fn stream(response: reqwest::Response, shared: &Shared) -> Body {
    let expired = json!({"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1", "code": 410,
        "status": "Failure", "reason": "Expired", "message": "too old resource version"}});
    let expired = Bytes::from(format!("{expired}\n"));
    let (expiries, stalls) =
        (shared.watch_expiries.subscribe(), shared.are_watches_stalled.subscribe());
    let first = Some((response, expiries, stalls, expired));
    Body::from_stream(futures::stream::unfold(first, async |state| {
        let (mut response, mut expiries, mut stalls, expired) = state?;
        let chunk = tokio::select! {
            chunk = response.chunk() => chunk,
            _ = expiries.changed() => return Some((Ok(expired), None)),
        };
        stalls.wait_for(|is_stalled| !is_stalled).await.ok()?;
        Some((chunk.transpose()?, Some((response, expiries, stalls, expired))))
    }))
}
