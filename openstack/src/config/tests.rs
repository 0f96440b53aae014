use serde_json::json;

use super::*;

fn read(file: &[u8]) -> Result<Config, String> {
    let files = |path: &str| Ok(format!("<{path}>").into_bytes());
    Config::select(&parse(file)?, "site", &files)
}

fn entry(auth: &str, rest: &str) -> Result<Config, String> {
    read(format!("clouds: {{site: {{auth: {{auth_url: 'http://k', {auth}}}, {rest}}}}}").as_bytes())
}

fn auth(config: &Config) -> Value {
    serde_json::from_str::<Value>(config.login.expose_secret()).unwrap()["auth"].take()
}

const USER: &str = "user_id: u, password: hunter2";

#[test]
fn each_scope_is_sent_as_keystone_wants_it() {
    let project = |domain| json!({"project": {"name": "p", "domain": domain}});
    for (keys, scope) in [
        ("project_id: p", json!({"project": {"id": "p"}})),
        ("project_name: p, project_domain_name: d", project(json!({"name": "d"}))),
        ("tenant_name: p, domain_id: d", project(json!({"id": "d"}))),
        ("project-name: p, default_domain: d", project(json!({"id": "d"}))),
        ("domain_name: d", json!({"domain": {"name": "d"}})),
        ("system_scope: all", json!({"system": {"all": true}})),
        ("", Value::Null),
    ] {
        assert_eq!(auth(&entry(&format!("{USER}, {keys}"), "").unwrap())["scope"], scope, "{keys}");
    }
}

#[test]
fn application_credential_sends_no_scope() {
    let keys = "application_credential_id: a, application_credential_secret: s, project_id: p";
    let proof = json!({"id": "a", "secret": "s"});
    let identity = json!({"methods": ["application_credential"], "application_credential": proof});
    assert_eq!(auth(&entry(keys, "").unwrap()), json!({"identity": identity}));
}

#[test]
fn password_that_looks_like_another_type_keeps_its_spelling() {
    for password in ["12345", "007", "no", "1_000"] {
        let config = entry(&format!("user_id: u, password: {password}"), "").unwrap();
        assert_eq!(config.secret.expose_secret(), password);
    }
}

#[test]
fn auth_url_works_with_or_without_its_version() {
    for url in ["https://k/id", "https://k/id/", "https://k/id/v3", "https://k/id/v3/"] {
        let config = entry(&format!("{USER}, auth_url: '{url}'"), "").unwrap();
        assert_eq!(config.tokens_url.as_str(), "https://k/id/v3/auth/tokens");
    }
}

#[test]
fn region_brings_its_own_values() {
    let regions = "regions: [a, {name: b, values: {interface: internalURL, api_timeout: 1.5}}]";
    let first = entry(USER, regions).unwrap();
    assert_eq!((first.ironic.region.as_deref(), &*first.ironic.interface), (Some("a"), "public"));
    let second = entry(USER, &format!("region_name: b, {regions}")).unwrap();
    assert_eq!((&*second.neutron.interface, second.timeout.as_millis()), ("internal", 1500));
}

#[test]
fn files_come_from_the_caller_alone() {
    let tls = entry(USER, "cacert: /etc/ca, cert: c, key: k").unwrap().tls;
    assert_eq!(tls.authority.as_deref(), Some(&b"</etc/ca>"[..]));
    assert_eq!(tls.identity(), Some(&b"<c>\n<k>"[..]));
    assert!(!entry(USER, "verify: False").unwrap().tls.verify);
}

#[test]
fn file_as_windows_saves_it_is_read() {
    let text = "\u{feff}# mine\r\nclouds:\r\n  site:\r\n    auth_url: http://k\r\n    token: t\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [text.as_bytes(), &utf16] {
        assert_eq!(read(file).unwrap().secret.expose_secret(), "t");
    }
}

#[test]
fn bad_entry_is_named_and_no_secret_is_quoted() {
    for (result, reason) in [
        (entry(USER, "auth_type: v3oidcpassword"), "auth_type \"v3oidcpassword\" is not supported"),
        (entry("username: u, password: hunter2", ""), "username needs user_domain_name"),
        (entry("user_id: u", ""), "password is missing"),
        (entry("user_id: u, password: [hunter2]", ""), "password must be text"),
        (entry(USER, "system_scope: all, project_id: p"), "exclude each other"),
        (entry(USER, "api_timeout: -1"), "api_timeout must be"),
        (entry(USER, "network_endpoint_override: 'http://u:hunter2@n'"), "without a user"),
        (read(b"clouds:\n  site:\n    password: hunter2: x"), "line 3"),
        (read(b"clouds: {sites: {}}"), "did you mean sites?"),
        (read(b"hunter2"), "no `clouds:`"),
    ] {
        let message = result.unwrap_err();
        assert!(message.contains(reason) && !message.contains("hunter2"), "{message}");
    }
}
