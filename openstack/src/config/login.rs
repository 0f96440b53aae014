//! Who an entry says that we are: the body of a Keystone login, or a standalone Ironic's user.

use openstack_sync_common::base::json::Map;
use openstack_sync_common::base::quote;
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;

use super::settings::Settings;
use crate::urls::{join_path, versioned};

/// The keys that the supported types of `auth` take.
pub(super) const AUTH_KEYS: [&str; 27] = [
    "auth_url",
    "endpoint",
    "username",
    "user_name",
    "user_id",
    "password",
    "passcode",
    "token",
    "auth_token",
    "application_credential_id",
    "application_credential_name",
    "application_credential_secret",
    "system_scope",
    "trust_id",
    "project_id",
    "project_name",
    "tenant_id",
    "tenant_name",
    "domain_id",
    "domain_name",
    "user_domain_id",
    "user_domain_name",
    "project_domain_id",
    "project_domain_name",
    "default_domain_id",
    "default_domain_name",
    "default_domain",
];

const TYPES: [&str; 5] = ["password", "token", "applicationcredential", "none", "http_basic"];

#[derive(Debug)]
pub(crate) enum Auth {
    Keystone(Box<KeystoneLogin>),
    /// An Ironic without Keystone. With a user, it takes HTTP basic authentication.
    Standalone {
        user: Option<String>,
    },
}

#[derive(Debug)]
pub(crate) struct KeystoneLogin {
    pub tokens_url: Url,
    /// The user's name or id, or an application credential's id. A token has none.
    pub user: Option<String>,
    pub body: SecretString,
    pub by_password: Option<PasswordLogin>,
    pub unsent_scope: UnsentScope,
}

/// The scope that an entry names beside an application credential, which has its own.
#[derive(Debug, Default)]
pub(crate) struct UnsentScope {
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub is_system: bool,
}

/// The parts of a login by password, which is the only method for which Keystone locks an account.
#[derive(Debug)]
pub(crate) struct PasswordLogin {
    /// The same for all entries that name this user of this Keystone.
    pub user: String,
    pub scope: Option<String>,
    /// The body of the same login without its scope.
    pub unscoped: SecretString,
}

impl PasswordLogin {
    fn of(body: &Value, tokens_url: &Url) -> Option<Self> {
        let auth = &body["auth"];
        let user = auth.pointer("/identity/password/user")?;
        // In lower case, the default domain's name equals its id.
        let parts =
            ["/id", "/name", "/domain/id", "/domain/name"].iter().filter_map(|it| user.pointer(it));
        Some(Self {
            user: format!("{tokens_url} {}", json!(parts.collect::<Vec<_>>())).to_lowercase(),
            scope: auth.get("scope").map(Value::to_string),
            unscoped: json!({"auth": {"identity": auth["identity"]}}).to_string().into(),
        })
    }
}

fn plain_type(auth_type: &str) -> String {
    auth_type.to_lowercase().trim_start_matches("v3").to_owned()
}

/// Whether the `auth_type` among these keys is a supported one, or is left to be inferred.
pub(super) fn is_supported(keys: &Map) -> bool {
    let auth_type = keys.get("auth_type").and_then(Value::as_str);
    auth_type.is_none_or(|it| it.is_empty() || TYPES.contains(&&*plain_type(it)))
}

/// Gives the secret that it sends too.
pub(super) fn auth(settings: &Settings) -> Result<(Auth, SecretString), String> {
    let has = |key| settings.has(key);
    let implied = match (has("password"), has("application_credential_secret")) {
        // To openstacksdk, an `auth_type` that is null or empty is `none`.
        _ if has("auth_type") && !has("auth_url") => "none",
        (false, true) => "applicationcredential",
        (false, _) if has("token") || has("auth_token") => "token",
        _ => "password",
    };
    let auth_type = settings.text(&["auth_type", "auth_plugin"])?.unwrap_or(implied.to_owned());
    let (method, secret, proof) = match &*plain_type(&auth_type) {
        "none" => return Ok((Auth::Standalone { user: None }, "".into())),
        "http_basic" => {
            let user = Some(settings.require("username")?);
            return Ok((Auth::Standalone { user }, settings.require("password")?.into()));
        }
        "password" => {
            let (mut user, password) = (settings.user()?, settings.require("password")?);
            user["password"] = password.as_str().into();
            ("password", password, json!({"user": user}))
        }
        "token" => {
            let token = settings.text(&["auth_token"])?.filter(|_| !settings.is_set("token"));
            let token = token.map_or_else(|| settings.require("token"), Ok)?;
            let proof = json!({"id": token});
            ("token", token, proof)
        }
        "applicationcredential" => {
            let secret = settings.require("application_credential_secret")?;
            let proof = match settings.text(&["application_credential_id"])? {
                Some(id) => json!({"id": id, "secret": secret}),
                None => {
                    let name = settings.require("application_credential_name")?;
                    json!({"name": name, "user": settings.user()?, "secret": secret})
                }
            };
            ("application_credential", secret, proof)
        }
        _ => {
            return Err(format!(
                "auth_type {} is not supported; use password, v3applicationcredential, token, http_basic or none",
                quote(&auth_type)
            ));
        }
    };
    let id = (method == "application_credential").then_some("/id");
    let user = (["/user/name", "/user/id"].into_iter().chain(id))
        .find_map(|path| Some(proof.pointer(path)?.as_str()?.to_owned()));
    let mut body = json!({"auth": {"identity": {"methods": [method], method: proof}}});
    // An application credential has its scope built in, and Keystone refuses a login that names one.
    let mut unsent_scope = UnsentScope::default();
    if method == "application_credential" {
        let project = |by| settings.text(&[&format!("project_{by}"), &format!("tenant_{by}")]);
        let is_system = settings.is_set("system_scope");
        unsent_scope =
            UnsentScope { project_id: project("id")?, project_name: project("name")?, is_system };
    } else if let Some(scope) = scope(settings)? {
        body["auth"]["scope"] = scope;
    }
    let tokens_url = tokens_url(settings)?;
    let by_password = PasswordLogin::of(&body, &tokens_url);
    let login = KeystoneLogin {
        tokens_url,
        user,
        body: body.to_string().into(),
        by_password,
        unsent_scope,
    };
    Ok((Auth::Keystone(login.into()), secret.into()))
}

fn tokens_url(settings: &Settings) -> Result<Url, String> {
    let url = settings.url("auth_url")?.ok_or(
        "auth_url is missing; add Keystone's URL, or for an Ironic without Keystone, auth_type: none",
    )?;
    if url.path().trim_end_matches('/').ends_with("/v2.0") {
        return Err(
            "auth_url is that of Keystone's API v2.0, which is not supported; use /v3".into()
        );
    }
    Ok(join_path(&versioned(url, "v3"), &["auth", "tokens"]))
}

fn scope(settings: &Settings) -> Result<Option<Value>, String> {
    let project = settings.member(
        "project",
        &["project_id", "tenant_id"],
        &["project_name", "tenant_name"],
    )?;
    match (settings.text(&["system_scope"])?, project) {
        (Some(_), Some(_)) => {
            Err("system_scope and a project exclude each other; remove one".into())
        }
        (Some(all), None) if all.eq_ignore_ascii_case("all") => {
            Ok(Some(json!({"system": {"all": true}})))
        }
        (Some(_), None) => Err("system_scope must be all".into()),
        (None, Some(project)) => Ok(Some(json!({"project": project}))),
        (None, None) => Ok(settings.domain(&["domain"])?.map(|domain| json!({"domain": domain}))),
    }
}

impl Settings {
    /// `{"id": …}` or `{"name": …}`. Any id comes before any name, as in openstacksdk.
    fn domain(&self, prefixes: &[&str]) -> Result<Option<Value>, String> {
        for by in ["id", "name"] {
            for prefix in prefixes {
                if let Some(value) = self.text(&[&format!("{prefix}_{by}")])? {
                    return Ok(Some(json!({by: value})));
                }
            }
        }
        Ok(None)
    }

    /// A user or a project: by id, or by name within its domain.
    fn member(&self, what: &str, ids: &[&str], names: &[&str]) -> Result<Option<Value>, String> {
        if let Some(id) = self.text(ids)? {
            return Ok(Some(json!({"id": id})));
        }
        let Some(name) = self.text(names)? else { return Ok(None) };
        let fallback = self.text(&["default_domain"])?.map(|id| json!({"id": id}));
        // Without a project, `domain` is the scope, and the user's domain only for want of another.
        let has_project = ["project_id", "project_name", "tenant_id", "tenant_name"]
            .iter()
            .any(|it| self.is_set(it));
        let own = format!("{what}_domain");
        let domain = match has_project {
            true => self.domain(&[&own, "domain", "default_domain"])?,
            false => self.domain(&[&own, "default_domain"])?.or(self.domain(&["domain"])?),
        };
        let domain = domain.or(fallback).ok_or_else(|| {
            format!("{} needs {what}_domain_name or {what}_domain_id; add one", names[0])
        })?;
        Ok(Some(json!({"name": name, "domain": domain})))
    }

    fn user(&self) -> Result<Value, String> {
        let user = self.member("user", &["user_id"], &["username", "user_name"])?;
        user.ok_or_else(|| "username is missing; add it, or user_id, under auth".into())
    }
}
