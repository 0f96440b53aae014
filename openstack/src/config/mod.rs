//! One entry of `clouds.yaml`, read as openstacksdk reads it. No message quotes the file, since it
//! holds passwords.

mod login;
mod settings;

use std::time::Duration;

use openstack_sync_common::base::{quote, suggestion};
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde_json::Value;
use url::Url;

use crate::api::Api;
use crate::urls::{join_path, versioned};
pub(crate) use login::PasswordLogin;
use login::login;
use settings::Settings;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the contents of a file that an entry names, or says why not.
pub type Files<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, String>;

#[derive(Debug)]
pub struct Config {
    pub(crate) tokens_url: Url,
    /// The body of a login.
    pub(crate) login: SecretString,
    /// The password, secret or token in it.
    pub(crate) secret: SecretString,
    pub(crate) password_login: Option<PasswordLogin>,
    pub(crate) tls: Tls,
    pub(crate) timeout: Duration,
    ironic: EndpointQuery,
    neutron: EndpointQuery,
}

#[derive(Debug)]
pub(crate) struct Tls {
    pub verify: bool,
    pub authority: Option<Vec<u8>>,
    /// A client certificate and its key.
    pub identity: Option<SecretSlice<u8>>,
}

/// How to find one service's endpoint.
#[derive(Debug)]
pub(crate) struct EndpointQuery {
    pub region: Option<String>,
    pub interface: String,
    pub endpoint: Option<Url>,
}

/// Parses a whole file. Text that merely looks like a number or a boolean stays text.
pub fn parse(file: &[u8]) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    serde_saphyr::from_reader_with_options(file, options).map_err(|error| {
        let place =
            error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        format!(
            "it is not valid YAML{}; check for tabs and no-break spaces, and quote values with : # * or &",
            place.unwrap_or_default()
        )
    })
}

impl Config {
    /// The entry `cloud` of a parsed file.
    pub fn select(file: &Value, cloud: &str, files: Files) -> Result<Self, String> {
        let clouds =
            file["clouds"].as_object().ok_or("it has no `clouds:` at its top; add that")?;
        let entry = clouds.get(cloud).ok_or_else(|| {
            let hint = suggestion(cloud, clouds.keys().map(String::as_str));
            let hint = if hint.is_empty() { "; add it, or name another" } else { &hint };
            format!("it has no cloud {}{hint}", quote(cloud))
        })?;
        Self::read(&Settings::of(entry)?, files)
            .map_err(|why| format!("cloud {}: {why}", quote(cloud)))
    }

    fn read(settings: &Settings, files: Files) -> Result<Self, String> {
        let auth_url =
            settings.url("auth_url")?.ok_or("auth_url is missing; add Keystone's URL")?;
        let (login, secret) = login(settings)?;
        let timeout = match settings.text(&["api_timeout", "timeout"])? {
            None => DEFAULT_TIMEOUT,
            Some(text) => {
                (text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds)))
                    .map(Duration::from_secs_f64)
                    .ok_or("api_timeout must be a number of seconds, above 0 and up to a day")?
            }
        };
        let tokens_url = join_path(&versioned(auth_url, "v3"), &["auth", "tokens"]);
        Ok(Self {
            password_login: PasswordLogin::of(&login, &tokens_url),
            tokens_url,
            login: login.to_string().into(),
            secret,
            tls: tls(settings, files)?,
            timeout,
            ironic: endpoint_query(settings, Api::Ironic)?,
            neutron: endpoint_query(settings, Api::Neutron)?,
        })
    }

    pub(crate) fn endpoint_query(&self, api: Api) -> &EndpointQuery {
        match api {
            Api::Ironic => &self.ironic,
            Api::Neutron => &self.neutron,
        }
    }
}

fn tls(settings: &Settings, files: Files) -> Result<Tls, String> {
    let file = |key: &str| -> Result<Option<Vec<u8>>, String> {
        let read = |path: String| files(&path).map_err(|why| format!("{key}: {why}"));
        settings.text(&[key])?.map(read).transpose()
    };
    let verify =
        settings.flag("verify")? != Some(false) && settings.flag("insecure")? != Some(true);
    let identity = match (file("cert")?, file("key")?) {
        (None, Some(_)) => return Err("key is set without cert; add cert, or remove key".into()),
        (cert, key) => cert.map(|cert| [cert, key.unwrap_or_default()].join(&b'\n').into()),
    };
    Ok(Tls { verify, authority: if verify { file("cacert")? } else { None }, identity })
}

fn endpoint_query(settings: &Settings, api: Api) -> Result<EndpointQuery, String> {
    let own = |key| format!("{}_{key}", api.service_types()[0]);
    let interface = settings.text(&[&own("interface"), "interface", "endpoint_type"])?;
    Ok(EndpointQuery {
        region: settings.text(&[&own("region_name"), "region_name"])?,
        interface: interface.as_deref().unwrap_or("public").to_lowercase().replace("url", ""),
        endpoint: settings.url(&own("endpoint_override"))?,
    })
}

impl Tls {
    pub(crate) fn identity(&self) -> Option<&[u8]> {
        self.identity.as_ref().map(ExposeSecret::expose_secret)
    }
}

#[cfg(test)]
mod tests;
