//! What Keystone says about a token: its life, its scope and its catalog.

use std::fmt::{self, Display};
use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::base::{http_url, quote};
use serde::Deserialize;
use url::Url;

use crate::api::Api;
use crate::config::{EndpointQuery, UnsentScope};
use crate::error::{Error, ErrorKind};
use crate::urls::versioned;

#[derive(Deserialize)]
pub(crate) struct Token {
    issued_at: Option<Timestamp>,
    expires_at: Timestamp,
    project: Option<Named>,
    domain: Option<Named>,
    system: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    roles: Vec<Named>,
    #[serde(default)]
    catalog: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    id: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    name: String,
    r#type: String,
    endpoints: Vec<Endpoint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    region: Option<String>,
    url: String,
}

impl Endpoint {
    fn region(&self) -> &str {
        self.region_id.as_deref().or(self.region.as_deref()).unwrap_or_default()
    }
}

/// What a token may see. Its text is stored in `status.scope`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    System,
    Project { id: String, is_admin: bool },
    Domain(String),
}

impl Scope {
    pub fn project(&self) -> Option<&str> {
        if let Self::Project { id, .. } = self { Some(id) } else { None }
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System => write!(f, "system"),
            Self::Project { id, is_admin: true } => write!(f, "project:{id}:admin"),
            Self::Project { id, is_admin: false } => write!(f, "project:{id}"),
            Self::Domain(id) => write!(f, "domain:{id}"),
        }
    }
}

/// A service in a region, whichever credential or DNS name leads there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CloudId(String);

impl CloudId {
    /// For a service that no catalog lists. Another URL then counts as another cloud.
    pub(crate) fn of_url(url: &Url) -> Self {
        Self(url.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Token {
    /// How long the token is valid. Measured from `issued_at`, so that our clock does not matter.
    pub fn life(&self) -> Duration {
        let life = self.expires_at.duration_since(self.issued_at.unwrap_or_else(Timestamp::now));
        life.try_into().unwrap_or(Duration::ZERO).min(Duration::from_hours(24))
    }

    pub fn is_reader(&self) -> bool {
        self.roles.iter().all(|role| role.name.eq_ignore_ascii_case("reader"))
    }

    /// The token's scope. It is an error if it has none, or another than its entry names.
    pub fn checked_scope(&self, named: &UnsentScope) -> Result<Scope, Error> {
        let no_project = Named::default();
        let Named { id, name } = self.project.as_ref().unwrap_or(&no_project);
        let differs = match (&named.project_id, &named.project_name) {
            _ if named.is_system => self.system.is_none(),
            (Some(named), _) => named != id,
            (None, named) => {
                named.as_ref().is_some_and(|it| it.to_lowercase() != name.to_lowercase())
            }
        };
        if differs {
            return Err(ErrorKind::Credentials.error(format!(
                "the application credential is of project {}, and its entry names another scope; remove \
                 that scope, or use another credential",
                quote(name)
            )));
        }
        self.scope().ok_or_else(|| {
            ErrorKind::Credentials.error("the token has no scope; add project_name or system_scope")
        })
    }

    fn scope(&self) -> Option<Scope> {
        let is_admin = self.roles.iter().any(|role| role.name.eq_ignore_ascii_case("admin"));
        let project = self.project.as_ref().map(|p| Scope::Project { id: p.id.clone(), is_admin });
        project
            .or_else(|| self.system.map(|_| Scope::System))
            .or_else(|| self.domain.as_ref().map(|domain| Scope::Domain(domain.id.clone())))
    }

    /// The cloud that `query` means, and the versioned URL of its API.
    pub fn endpoint(&self, api: Api, query: &EndpointQuery) -> Result<(CloudId, Url), Error> {
        let offered = || {
            (query.service_types.iter())
                .flat_map(|kind| self.catalog.iter().filter(move |entry| entry.r#type == *kind))
                .flat_map(|entry| entry.endpoints.iter().map(move |endpoint| (entry, endpoint)))
        };
        let candidates = || {
            offered().filter(|(entry, at)| {
                query.region.as_ref().is_none_or(|name| at.region() == name)
                    && query
                        .service_name
                        .as_ref()
                        .is_none_or(|name| entry.name == *name || entry.name.is_empty())
            })
        };
        let listed = (query.interfaces.iter())
            .find_map(|interface| candidates().find(|(_, at)| at.interface == *interface));
        let url = query.endpoint.clone().or_else(|| http_url(&listed?.1.url));
        let url =
            versioned(url.ok_or_else(|| no_endpoint(api, query, offered()))?, api.version_path());
        let cloud = match listed.or_else(|| candidates().next()) {
            Some((entry, endpoint)) => CloudId(format!("{}/{}", entry.id, endpoint.region())),
            None => CloudId::of_url(&url),
        };
        Ok((cloud, url))
    }
}

fn no_endpoint<'a>(
    api: Api,
    query: &EndpointQuery,
    offered: impl Iterator<Item = (&'a Entry, &'a Endpoint)>,
) -> Error {
    let named = |name: &str| {
        query.service_name.as_ref().map(|_| format!(" named {}", quote(name))).unwrap_or_default()
    };
    let describe = |(entry, at): (&Entry, &Endpoint)| {
        format!("{} in {}{}", quote(&at.interface), quote(at.region()), named(&entry.name))
    };
    let others: Vec<_> = offered.map(describe).collect();
    let kind = if others.is_empty() { ErrorKind::NoService } else { ErrorKind::Credentials };
    kind.error(format!(
        "the catalog has no {} endpoint of {api} in {}{} (it has: {}); correct interface or \
         region_name, or set {}_endpoint_override",
        quote(&query.interfaces.join(" or ")),
        query.region.as_deref().map_or("any region".into(), quote),
        named(query.service_name.as_deref().unwrap_or_default()),
        if others.is_empty() { "none".into() } else { others.join(", ") },
        api.service_types()[0],
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn find(region: &str, interface: &str, url: Option<&str>) -> Result<(String, String), Error> {
        let at = |interface, region, url| json!({"interface": interface, "region_id": region, "url": url});
        let token = json!({"expires_at": "2026-01-01T09:37:05.000000Z", "catalog": [{
            "id": "i", "type": "baremetal",
            "endpoints": [at("public", "a", "http://a/"), at("internal", "b", "http://b/x/v1")]}]});
        let endpoint_query = EndpointQuery {
            region: Some(region.into()),
            interfaces: vec![interface.into()],
            is_enabled: true,
            service_types: vec!["baremetal".into()],
            service_name: None,
            endpoint: url.and_then(http_url),
        };
        let (cloud, url) =
            Token::deserialize(token).unwrap().endpoint(Api::Ironic, &endpoint_query)?;
        Ok((cloud.0, url.into()))
    }

    #[test]
    fn cloud_is_the_service_and_region_whatever_the_url() {
        assert_eq!(find("a", "public", None), Ok(("i/a".into(), "http://a/v1".into())));
        assert_eq!(find("b", "internal", None), Ok(("i/b".into(), "http://b/x/v1".into())));
        assert_eq!(find("b", "public", Some("http://o")), Ok(("i/b".into(), "http://o/v1".into())));
    }

    #[test]
    fn missing_endpoint_names_those_that_exist() {
        let error = find("b", "public", None).unwrap_err();
        assert!(error.message.contains(r#""public" in "a", "internal" in "b""#), "{error}");
    }
}
