//! Which endpoint of a service an entry asks for.

use url::Url;

use super::login::Auth;
use super::settings::Settings;
use crate::api::Api;

#[derive(Debug)]
pub(crate) struct EndpointQuery {
    /// False if `has_baremetal`, `has_network` or `has_image` is.
    pub is_enabled: bool,
    /// This and the next are in order of preference.
    pub service_types: Vec<String>,
    pub interfaces: Vec<String>,
    pub service_name: Option<String>,
    pub region: Option<String>,
    /// Replaces the one in the catalog.
    pub endpoint: Option<Url>,
}

impl EndpointQuery {
    pub(super) fn read(settings: &Settings, api: Api, auth: &Auth) -> Result<Self, String> {
        // A key of the service starts with its type, or with an alias of that.
        let own = |key: &str| {
            let spelt = |kind: &&str| format!("{}_{key}", kind.replace('-', "_"));
            let mut keys = api.service_types().iter().map(spelt);
            keys.find(|key| settings.is_set(key)).unwrap_or_else(|| spelt(&api.service_types()[0]))
        };
        let endpoint = settings.url(&own("endpoint_override"))?.or(settings.url(&own("endpoint"))?);
        let endpoint = match (auth, settings.url("endpoint")?) {
            (Auth::Keystone(_), Some(_)) => {
                return Err(
                    "endpoint is only for auth_type none or http_basic; set that, or write \
                            baremetal_endpoint_override"
                        .into(),
                );
            }
            (Auth::Standalone { .. }, None) if api == Api::Ironic && endpoint.is_none() => {
                return Err("baremetal_endpoint_override is missing; add Ironic's URL".into());
            }
            (_, shared) => endpoint.or(shared),
        };
        let interfaces = [
            interfaces(settings, &own("interface"), &own("endpoint_type"))?,
            interfaces(settings, "interface", "endpoint_type")?,
        ];
        let usual_types = || api.service_types().iter().map(|it| it.to_string()).collect();
        let service_type = settings.text(&[&own("service_type")])?;
        Ok(Self {
            is_enabled: settings.flag(&format!("has_{}", api.service_types()[0]))? != Some(false),
            service_types: service_type.map_or_else(usual_types, |it| vec![it]),
            interfaces: interfaces
                .into_iter()
                .find(|it| !it.is_empty())
                .unwrap_or(vec!["public".into()]),
            service_name: settings.text(&[&own("service_name")])?,
            region: settings.text(&[&own("region_name"), "region_name"])?,
            endpoint,
        })
    }
}

/// `old_key` is the earlier name of `key`, and `internalURL` that of `internal`.
fn interfaces(settings: &Settings, key: &str, old_key: &str) -> Result<Vec<String>, String> {
    let read = |key| -> Result<Vec<_>, String> {
        Ok(settings.list(key)?.iter().map(|it| it.to_lowercase().replace("url", "")).collect())
    };
    match (read(key)?, read(old_key)?) {
        (new, old) if new.is_empty() => Ok(old),
        (new, old) if old.is_empty() || old == new => Ok(new),
        _ => Err(format!("{key} and {old_key} name different interfaces; remove one")),
    }
}
