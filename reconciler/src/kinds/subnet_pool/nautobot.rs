//! Reading prefixes from Nautobot.

use std::time::Duration;

use openstack_sync_common::base::{http_url, quote};
use openstack_sync_common::kinds::subnet_pool::{
    Nautobot, Requirements, SyncedPrefix, parse_prefix,
};
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Peer, Transport, join_path};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::runtime::Problem;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Which Nautobots may be called.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "nautobot")]
pub struct NautobotOptions {
    /// A Nautobot that subnet pools may name; repeat it for more. No other is sent a token
    #[arg(long = "nautobot-url", env = "OPENSTACK_SYNC_NAUTOBOT_URL", value_name = "URL")]
    #[arg(value_delimiter = ',', value_parser = |text: &str| base(text).ok_or("give an http or https URL, without a user"))]
    pub urls: Vec<Url>,

    /// The location that a prefix must have, unless its pool names one
    #[arg(
        long = "nautobot-location",
        env = "OPENSTACK_SYNC_NAUTOBOT_LOCATION",
        value_name = "NAME"
    )]
    pub location: Option<String>,
}

/// The URL with one slash at its end, so that two spellings compare equal.
fn base(text: &str) -> Option<Url> {
    Some(join_path(&http_url(text.trim_end_matches('/'))?, &[""]))
}

#[derive(Deserialize)]
struct Prefix {
    id: String,
    prefix: String,
    r#type: Option<Choice>,
    status: Option<Named>,
    namespace: Option<Named>,
    #[serde(default)]
    tags: Vec<Named>,
}

#[derive(Deserialize)]
struct Choice {
    value: String,
}

#[derive(Deserialize)]
struct Named {
    /// Left out if the token may not view the object.
    name: Option<String>,
    display: Option<String>,
}

impl Named {
    fn name(&self) -> Option<&String> {
        self.name.as_ref().or(self.display.as_ref())
    }
}

impl NautobotOptions {
    /// The URL of a pool's Nautobot, if it may be called.
    pub(crate) fn check_allowed(&self, source: &Nautobot) -> Result<Url, Problem> {
        base(&source.url).filter(|url| self.urls.contains(url)).ok_or_else(|| {
            let message = format!(
                "spec.nautobot.url: {} may not be sent a token; allow it with --nautobot-url",
                quote(&source.url)
            );
            Problem::new(Reason::Forbidden, message)
        })
    }

    /// Every prefix that a pool names, or a problem. Never only some of them.
    pub(crate) async fn prefixes(
        &self,
        source: &Nautobot,
        token: &[u8],
        transport: &Transport,
    ) -> Result<Vec<SyncedPrefix>, Problem> {
        #[derive(Deserialize)]
        struct Page {
            results: Vec<Prefix>,
        }
        let base = self.check_allowed(source)?;
        let refused = |why| {
            Problem::new(
                Reason::CredentialsError,
                format!("{why}; correct Secret {}", source.token.secret_name),
            )
        };
        let mut token = HeaderValue::from_bytes(&[b"Token ", token.trim_ascii()].concat())
            .map_err(|_| refused("the Nautobot token is not one line"))?;
        token.set_sensitive(true);
        let require = source.require.clone().unwrap_or_default();
        let location = require.location.as_ref().or(self.location.as_ref());

        let mut prefixes = Vec::new();
        for id in source.prefix_refs.iter().map(|reference| reference.id.to_lowercase()) {
            let request =
                (transport.plain_client()?.get(join_path(&base, &["api", "ipam", "prefixes", ""])))
                    // Without the depth, related objects have no names.
                    .query(&[
                        ("id", Some(&*id)),
                        ("depth", Some("1")),
                        ("location", location.map(String::as_str)),
                    ])
                    .header(AUTHORIZATION, token.clone())
                    .header(ACCEPT, format!("application/json; version={}", source.api_version()))
                    .timeout(TIMEOUT);
            let reply = transport.exchange(Peer::Nautobot, request).await?;
            let at =
                location.map(|name| format!(" at location {}", quote(name))).unwrap_or_default();
            // Any other form is a load balancer's.
            let is_own = || reply.json::<Value>().is_ok_and(|body| body["detail"].is_string());
            match reply.status.as_u16() {
                200 => {}
                401 | 403 if is_own() => return Err(refused("Nautobot refused the token")),
                400 if reply.json::<Value>().is_ok_and(|body| body.get("location").is_some()) => {
                    let message = format!(
                        "Nautobot knows nothing{at}; correct spec.nautobot.require.location"
                    );
                    return Err(Problem::new(Reason::Invalid, message));
                }
                406 if is_own() => {
                    let message = format!(
                        "Nautobot has no API {}; correct spec.nautobot.api_version",
                        source.api_version()
                    );
                    return Err(Problem::new(Reason::Unsupported, message));
                }
                status => {
                    return Err(Problem::new(
                        Reason::Unavailable,
                        format!("Nautobot answered {status}; this is tried again"),
                    ));
                }
            }
            let Some(prefix) =
                reply.json::<Page>()?.results.into_iter().find(|prefix| prefix.id == id)
            else {
                let message = format!(
                    "Nautobot has no prefix {id}{at}; restore it, or correct spec.nautobot"
                );
                return Err(Problem::new(Reason::NautobotPrefixMissing, message));
            };
            check(&prefix, &require)?;
            let url = join_path(&base, &["ipam", "prefixes", &id, ""]).into();
            prefixes.push(SyncedPrefix { cidr: prefix.prefix, id: Some(id), url: Some(url) });
        }
        Ok(prefixes)
    }
}

fn check(prefix: &Prefix, require: &Requirements) -> Result<(), Problem> {
    let mut faults = Vec::new();
    for (field, wanted, actual) in [
        ("namespace", &require.namespace, prefix.namespace.as_ref().and_then(Named::name)),
        ("status", &require.status, prefix.status.as_ref().and_then(Named::name)),
        ("type", &require.r#type, prefix.r#type.as_ref().map(|it| &it.value)),
    ] {
        if let Some(wanted) = wanted.as_ref().filter(|wanted| actual != Some(wanted)) {
            let actual = actual.map_or("none".into(), |actual| quote(actual));
            faults.push(format!("has {field} {actual}, not {}", quote(wanted)));
        }
    }
    let missing = require
        .tags
        .iter()
        .flatten()
        .filter(|tag| prefix.tags.iter().all(|has| has.name() != Some(*tag)));
    faults.extend(
        missing.map(|tag| format!("lacks the tag {}, or the token may not view it", quote(tag))),
    );
    faults.extend(parse_prefix(&prefix.prefix).is_none().then(|| "is not a CIDR".into()));
    if faults.is_empty() {
        return Ok(());
    }
    let message = format!(
        "prefix {} ({}) {}; change it in Nautobot, or spec.nautobot.require",
        quote(&prefix.prefix),
        prefix.id,
        faults.join(", and ")
    );
    Err(Problem::new(Reason::Invalid, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn related_objects_that_the_token_may_not_view_go_by_their_display() {
        let brief =
            |display| json!({"id": "1", "object_type": "t", "url": "u", "display": display});
        let prefix = json!({"id": "1", "prefix": "10.0.0.0/8", "status": brief("Active"), "namespace": brief("Lab")});
        let prefix = Prefix::deserialize(prefix).unwrap();
        let under = |require| check(&prefix, &Requirements::deserialize(require).unwrap());
        assert_eq!(under(json!({"status": "Active", "namespace": "Lab"})), Ok(()));
        assert!(under(json!({"tags": ["a"]})).unwrap_err().message.contains("may not view"));
    }
}
