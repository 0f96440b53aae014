//! Direct, blocking access to the lab's services, as their administrator.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Certificate, Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::text;

pub const PASSWORD: &str = "lab-password";

pub static LAB: LazyLock<Lab> = LazyLock::new(Lab::from_environment);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    Kubernetes,
    Keystone,
    Ironic,
    Neutron,
}

pub struct Lab {
    pub directory: PathBuf,
    pub runtime: Runtime,
    pub http: Client,
    pub kubernetes_token: String,
    /// Whether Ironic and Neutron are on MariaDB, and not on SQLite.
    pub has_mariadb: bool,
    /// Such as `2025.1`, or empty for the newest.
    pub release: String,
    tokens: Mutex<HashMap<bool, (String, Instant)>>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.is_ok(), "{}: {}", self.status, self.text);
        self.json()
    }

    /// The message with which the API server refused.
    #[track_caller]
    pub fn refusal(&self) -> String {
        assert!(!self.is_ok(), "it was admitted: {}", self.text);
        text(&self.json(), "/message").to_owned()
    }

    pub fn warnings(&self) -> String {
        self.headers
            .get_all("warning")
            .iter()
            .map(|w| String::from_utf8_lossy(w.as_bytes()))
            .collect()
    }
}

/// One of the variables that `lab env` sets.
pub fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set, so there is no lab; run `make test`"))
}

impl Service {
    pub fn url(self) -> String {
        variable(match self {
            Self::Kubernetes => "LAB_APISERVER_URL",
            Self::Keystone => "LAB_KEYSTONE_URL",
            Self::Ironic => "LAB_IRONIC_URL",
            Self::Neutron => "LAB_NEUTRON_URL",
        })
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Kubernetes => "",
            Self::Keystone => "/v3",
            Self::Ironic => "/v1",
            Self::Neutron => "/v2.0",
        }
    }

    /// Calls the service directly, bypassing the proxies. A null `body` sends no body.
    pub fn call(self, method: &str, path: &str, body: Value) -> Answer {
        LAB.send(self.request(method, path, body))
    }

    /// The same call, not yet sent.
    pub fn request(self, method: &str, path: &str, body: Value) -> RequestBuilder {
        let url = format!("{}{}/{}", self.url(), self.prefix(), path.trim_start_matches('/'));
        let mut request = LAB.http.request(method.parse().unwrap(), url);
        request = match self {
            Self::Kubernetes if method == "PATCH" => request
                .bearer_auth(&LAB.kubernetes_token)
                .header("Content-Type", "application/merge-patch+json"),
            Self::Kubernetes => request.bearer_auth(&LAB.kubernetes_token),
            _ => (request.header("X-Auth-Token", LAB.token(self != Self::Neutron))).header(
                "X-OpenStack-Ironic-API-Version",
                if LAB.release.is_empty() { "1.112" } else { "latest" },
            ),
        };
        if body.is_null() { request } else { request.json(&body) }
    }

    #[track_caller]
    pub fn get(self, path: &str) -> Value {
        self.call("GET", path, Value::Null).ok()
    }

    #[track_caller]
    pub fn post(self, path: &str, body: Value) -> Value {
        self.call("POST", path, body).ok()
    }

    pub fn delete(self, path: &str) -> Answer {
        self.call("DELETE", path, Value::Null)
    }
}

impl Lab {
    fn from_environment() -> Self {
        let directory = PathBuf::from(variable("LAB_DIR"));
        let read = |name| std::fs::read_to_string(directory.join(name)).expect("the lab is not up");
        let ca = Certificate::from_pem(read("ca.crt").as_bytes()).unwrap();
        let http = Client::builder().no_proxy().tls_certs_only([ca]);
        // The services close an idle connection after ten seconds.
        let http = http
            .pool_idle_timeout(Duration::from_secs(3))
            .redirect(reqwest::redirect::Policy::none());
        Self {
            kubernetes_token: read("tokens.csv").split(',').next().unwrap().to_owned(),
            has_mariadb: variable("LAB_MARIADB") == "1",
            release: variable("LAB_RELEASE"),
            runtime: Runtime::new().unwrap(),
            http: http.build().unwrap(),
            tokens: Mutex::default(),
            directory,
        }
    }

    #[track_caller]
    pub fn send(&self, request: RequestBuilder) -> Answer {
        self.try_send(request).unwrap()
    }

    pub fn try_send(&self, request: RequestBuilder) -> reqwest::Result<Answer> {
        self.runtime.block_on(async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok(Answer { status, headers, text: response.text().await? })
        })
    }

    /// The admin's token, for the system or for the project `admin`.
    pub fn token(&self, system: bool) -> String {
        let mut tokens = self.tokens.lock();
        tokens.retain(|_, (_, issued)| issued.elapsed() < Duration::from_mins(30));
        let login = || {
            let domain = json!({"id": "default"});
            let user = json!({"name": "admin", "domain": domain, "password": PASSWORD});
            let project = json!({"project": {"name": "admin", "domain": domain}});
            let scope = if system { json!({"system": {"all": true}}) } else { project };
            let identity = json!({"methods": ["password"], "password": {"user": user}});
            let request = self.http.post(format!("{}/v3/auth/tokens", Service::Keystone.url()));
            let answer =
                self.send(request.json(&json!({"auth": {"identity": identity, "scope": scope}})));
            (answer.headers["X-Subject-Token"].to_str().unwrap().to_owned(), Instant::now())
        };
        tokens.entry(system).or_insert_with(login).0.clone()
    }

    /// The id of a project, user or role.
    pub fn keystone_id(&self, plural: &str, name: &str) -> String {
        text(&Service::Keystone.get(&format!("{plural}?name={name}"))[plural], "/0/id").to_owned()
    }
}
