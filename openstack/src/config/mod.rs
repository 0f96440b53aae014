//! One entry of `clouds.yaml`, read as openstacksdk reads it. No message quotes a value that could
//! be a password.
//!
//! ```text
//! files ─► entry (profile, region) ─► settings (one flat map, with the environment) ─► Config
//! ```

mod endpoints;
mod entry;
mod environment;
mod files;
mod login;
mod settings;

use std::time::Duration;

use secrecy::{SecretSlice, SecretString};

use crate::api::Api;
pub(crate) use endpoints::EndpointQuery;
pub use environment::Environment;
pub use files::{CloudsFiles, FoundFile, of_variables};
pub(crate) use login::{Auth, KeystoneLogin, PasswordLogin, UnsentScope};
use settings::Settings;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the contents of a file that an entry names, or says why not.
pub type Files<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, String>;

#[derive(Debug)]
pub struct Config {
    pub(crate) auth: Auth,
    /// The password, secret or token that `auth` sends. Empty if it sends none.
    pub(crate) secret: SecretString,
    pub(crate) tls: Tls,
    pub(crate) timeout: Duration,
    ironic: EndpointQuery,
    neutron: EndpointQuery,
    /// Few objects need it, so a fault in its keys stops only those.
    glance: Result<EndpointQuery, String>,
}

#[derive(Debug)]
pub(crate) struct Tls {
    pub verify: bool,
    pub authority: Option<Vec<u8>>,
    /// A client certificate and its key.
    pub identity: Option<SecretSlice<u8>>,
}

impl Config {
    fn read(settings: &Settings, files: Files) -> Result<Self, String> {
        let (auth, secret) = login::auth(settings)?;
        let timeout = match settings.text(&["api_timeout", "timeout"])? {
            None => DEFAULT_TIMEOUT,
            Some(text) => {
                (text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds)))
                    .map(Duration::from_secs_f64)
                    .ok_or("api_timeout must be a number of seconds, above 0 and up to a day")?
            }
        };
        Ok(Self {
            secret,
            tls: tls(settings, files)?,
            timeout,
            ironic: EndpointQuery::read(settings, Api::Ironic, &auth)?,
            neutron: EndpointQuery::read(settings, Api::Neutron, &auth)?,
            glance: EndpointQuery::read(settings, Api::Glance, &auth),
            auth,
        })
    }

    pub(crate) fn endpoint_query(&self, api: Api) -> Result<&EndpointQuery, &String> {
        match api {
            Api::Ironic => Ok(&self.ironic),
            Api::Neutron => Ok(&self.neutron),
            Api::Glance => self.glance.as_ref(),
        }
    }
}

fn tls(settings: &Settings, files: Files) -> Result<Tls, String> {
    let file = |key: &str| -> Result<Option<Vec<u8>>, String> {
        let read = |path: String| files(&path).map_err(|why| format!("{key}: {why}"));
        settings.with_region(key)?.map(read).transpose()
    };
    let verify =
        settings.flag("verify")? != Some(false) && settings.flag("insecure")? != Some(true);
    let identity = match (file("cert")?, file("key")?) {
        (None, Some(_)) => return Err("key is set without cert; add cert, or remove key".into()),
        (cert, key) => cert.map(|cert| [cert, key.unwrap_or_default()].join(&b'\n').into()),
    };
    Ok(Tls { verify, authority: if verify { file("cacert")? } else { None }, identity })
}

#[cfg(test)]
mod tests;
