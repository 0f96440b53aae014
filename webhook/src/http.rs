//! The two routes: thin handlers around the gates.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures::{StreamExt, TryStreamExt};
use openstack_sync_common::base::quote;
use openstack_sync_common::server::CLIENT_TIMEOUT;
use tracing::{debug, warn};

use crate::gate::{Gates, Hook, NoVerdict};
use crate::metrics::{Metrics, Outcome, UNKNOWN_KIND};
use crate::refusals::Refusals;
use crate::review::{GroupKind, MAX_BYTES, Request, Verdict};

pub struct App {
    pub gates: Gates,
    pub metrics: Metrics,
    pub refusals: Refusals,
}

impl App {
    pub fn is_ready(&self) -> bool {
        self.gates.0.iter().all(|gate| gate.is_ready())
    }

    /// Gives the kind's name for the metrics, and the answer.
    fn answer(
        &self,
        hook: Hook,
        body: &[u8],
    ) -> (&'static str, Result<(Verdict, String), NoVerdict>) {
        let request = match Request::parse(body) {
            Ok(request) => request,
            Err(malformed) => return (UNKNOWN_KIND, Err(malformed.into())),
        };
        let GroupKind { group, kind } = &request.kind;
        match self
            .gates
            .0
            .iter()
            .find(|gate| gate.kind().group == group && gate.kind().kind == kind)
        {
            Some(gate) => (
                gate.kind().kind,
                gate.decide(hook, &request, &self.gates).map(|verdict| (verdict, request.uid)),
            ),
            None => {
                let refusal = format!(
                    "this webhook knows no kind {} in {}; upgrade it, or correct its rules or --kind",
                    quote(kind),
                    quote(group)
                );
                let verdict = Verdict { refusal: Some(refusal), ..Verdict::default() };
                (UNKNOWN_KIND, Ok((verdict, request.uid)))
            }
        }
    }
}

pub fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/mutate", post(|State(app), body| admit(app, Hook::Mutate, body)))
        .route("/validate", post(|State(app), body| admit(app, Hook::Validate, body)))
        .with_state(app)
}

async fn admit(app: Arc<App>, hook: Hook, body: Body) -> Response {
    let started = Instant::now();
    let body = match tokio::time::timeout(CLIENT_TIMEOUT, read(body)).await {
        Ok(Some(body)) => body,
        unread => {
            app.metrics.record(UNKNOWN_KIND, hook, Outcome::Error, started.elapsed());
            if unread.is_err() {
                return StatusCode::REQUEST_TIMEOUT.into_response();
            }
            let message =
                format!("the request is over {} MiB; shrink the object\n", MAX_BYTES >> 20);
            return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
        }
    };

    let (kind, answer) = app.answer(hook, &body);
    let (outcome, response) = match answer {
        Ok((mut verdict, uid)) => {
            verdict.refused_name.take().into_iter().for_each(|it| app.refusals.publish(it));
            (Outcome::of(&verdict), Json(verdict.into_review(&uid)).into_response())
        }
        Err(error) => {
            let code = match error {
                NoVerdict::Malformed(_) => StatusCode::BAD_REQUEST,
                NoVerdict::NotReady => StatusCode::SERVICE_UNAVAILABLE,
            };
            // The error may quote the request, so only its sender sees it.
            warn!(kind, code = code.as_u16(), "no verdict on a request");
            (Outcome::Error, (code, format!("{error}\n")).into_response())
        }
    };
    debug!(kind, hook = <&str>::from(hook), result = <&str>::from(outcome), "answered");
    app.metrics.record(kind, hook, outcome, started.elapsed());
    response
}

/// `None` as soon as the body is known to be too large; a declared length settles it at once.
async fn read(body: Body) -> Option<Vec<u8>> {
    let declared = body.size_hint().lower();
    let (mut chunks, mut all) = (body.into_data_stream(), Vec::new());
    while declared.max(all.len() as u64) <= MAX_BYTES as u64 {
        match chunks.next().await {
            Some(Ok(chunk)) => all.extend_from_slice(&chunk),
            // What arrived of a broken body will not parse.
            None | Some(Err(_)) => return Some(all),
        }
    }
    // Closing on a sender who is still writing would reset the connection and lose the answer.
    tokio::spawn(tokio::time::timeout(
        Duration::from_secs(5),
        chunks.try_for_each(async |_| Ok(())),
    ));
    None
}
