//! From an entry's settings to the body of a Keystone login.

use openstack_sync_common::base::quote;
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;

use super::settings::Settings;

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
    pub(super) fn of(body: &Value, tokens_url: &Url) -> Option<Self> {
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

/// The body, and the secret in it.
pub(super) fn login(settings: &Settings) -> Result<(Value, SecretString), String> {
    let has = |key| settings.has(key);
    let implied = match (has("password"), has("application_credential_secret"), has("token")) {
        (false, true, _) => "applicationcredential",
        (false, _, true) => "token",
        _ => "password",
    };
    let auth_type = settings.text(&["auth_type"])?.unwrap_or_else(|| implied.to_owned());
    let (method, secret, proof) = match auth_type.to_lowercase().trim_start_matches("v3") {
        "password" => {
            let (mut user, password) = (settings.user()?, settings.require("password")?);
            user["password"] = password.as_str().into();
            ("password", password, json!({"user": user}))
        }
        "token" => {
            let token = settings.require("token")?;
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
                "auth_type {} is not supported; use password, v3applicationcredential or token",
                quote(&auth_type)
            ));
        }
    };
    let mut auth = json!({"identity": {"methods": [method], method: proof}});
    // An application credential has its scope built in, and Keystone refuses any other.
    if method != "application_credential"
        && let Some(scope) = scope(settings)?
    {
        auth["scope"] = scope;
    }
    Ok((json!({"auth": auth}), secret.into()))
}

fn scope(settings: &Settings) -> Result<Option<Value>, String> {
    if settings.text(&["trust_id"])?.is_some() {
        return Err("trust_id is not supported; use an application credential".into());
    }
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
    /// `{"id": …}` or `{"name": …}`, from the first prefix that has either.
    fn domain(&self, prefixes: &[&str]) -> Result<Option<Value>, String> {
        for prefix in prefixes {
            for by in ["id", "name"] {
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
        let domain = self.domain(&[&format!("{what}_domain"), "domain", "default_domain"])?;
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
