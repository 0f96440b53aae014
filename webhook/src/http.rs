//! The routes `/mutate` and `/validate`: reading a request, and answering with the decision.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{self, DefaultBodyLimit, FromRequest, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use openstack_sync_common::server::CLIENT_TIMEOUT;
use tracing::{debug, warn};

use crate::decide::{DecideError, Handlers, Hook};
use crate::metrics::{Metrics, Outcome, UNKNOWN_KIND};
use crate::refusals::RefusalEvents;
use crate::request::{MAX_BYTES, Request};

pub struct App {
    pub handlers: Handlers,
    pub metrics: Metrics,
    pub refusals: RefusalEvents,
}

pub fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/mutate", post(|State(app), request| admit(app, Hook::Mutate, request)))
        .route("/validate", post(|State(app), request| admit(app, Hook::Validate, request)))
        .layer(DefaultBodyLimit::max(MAX_BYTES))
        .with_state(app)
}

async fn admit(app: Arc<App>, hook: Hook, request: extract::Request) -> Response {
    let started = Instant::now();
    let unread = |response| (UNKNOWN_KIND, Outcome::Error, response);
    let body = tokio::time::timeout(CLIENT_TIMEOUT, Bytes::from_request(request, &())).await;
    let (kind, outcome, response) = match body {
        Ok(Ok(body)) => respond(&app, hook, &body),
        Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let message =
                format!("the request is over {} MiB; shrink the object\n", MAX_BYTES >> 20);
            unread((rejection.status(), message).into_response())
        }
        Ok(Err(rejection)) => unread(rejection.into_response()),
        Err(_) => unread(StatusCode::REQUEST_TIMEOUT.into_response()),
    };
    debug!(kind, hook = <&str>::from(hook), result = <&str>::from(outcome), "answered");
    app.metrics.record(kind, hook, outcome, started.elapsed());
    response
}

/// The response to a body, after the `kind` and the outcome that label it in the metrics.
fn respond(app: &App, hook: Hook, body: &[u8]) -> (&'static str, Outcome, Response) {
    let request = match Request::parse(body) {
        Ok(request) => request,
        Err(malformed) => return error_response(UNKNOWN_KIND, &malformed.into()),
    };
    let kind = app.handlers.find(&request.kind).map_or(UNKNOWN_KIND, |it| it.kind().kind);
    match app.handlers.decide(hook, &request) {
        Ok(mut decision) => {
            if let Some(refused) = decision.refused_name.take() {
                app.refusals.publish(refused);
            }
            (kind, Outcome::of(&decision), Json(decision.into_review(&request.uid)).into_response())
        }
        Err(error) => error_response(kind, &error),
    }
}

fn error_response(kind: &'static str, error: &DecideError) -> (&'static str, Outcome, Response) {
    let code = match error {
        DecideError::Malformed(_) => StatusCode::BAD_REQUEST,
        DecideError::NotReady => StatusCode::SERVICE_UNAVAILABLE,
    };
    // The error may quote a secret in the request, so it goes to the sender and not to the log.
    warn!(kind, code = code.as_u16(), "cannot answer a request");
    (kind, Outcome::Error, (code, format!("{error}\n")).into_response())
}
