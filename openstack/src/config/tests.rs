use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::*;

fn read_with(files: &[(&str, &[u8])], environment: &Environment) -> Result<Config, String> {
    let find = |names: &[String]| {
        let found = files.iter().find(|(name, _)| names.iter().any(|it| it == name));
        Ok(found.map(|(name, bytes)| (name.to_string(), bytes.to_vec())))
    };
    CloudsFiles::read(find)?
        .select("site", environment, &|path| Ok(format!("<{path}>").into_bytes()))
}

fn read(file: &[u8]) -> Result<Config, String> {
    read_with(&[("clouds.yaml", file)], &Environment::default())
}

fn file(auth: &str, rest: &str) -> Vec<u8> {
    format!("clouds: {{site: {{auth: {{auth_url: 'http://k', {auth}}}, {rest}}}}}").into_bytes()
}

fn entry(auth: &str, rest: &str) -> Result<Config, String> {
    read(&file(auth, rest))
}

fn variables(text: &str) -> Environment {
    Environment::new(
        text.split(' ').flat_map(|it| it.split_once('=')).map(|(k, v)| (k.into(), v.into())),
    )
}

fn login(config: &Config) -> &KeystoneLogin {
    let Auth::Keystone(login) = &config.auth else { panic!("{config:?}") };
    login
}

fn auth(config: &Config) -> Value {
    serde_json::from_str::<Value>(login(config).body.expose_secret()).unwrap()["auth"].take()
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
        assert_eq!(login(&config).tokens_url.as_str(), "https://k/id/v3/auth/tokens");
    }
}

#[test]
fn region_brings_its_own_values() {
    let file =
        file(USER, "regions: [a, {name: b, values: {interface: internalURL, api_timeout: 1.5}}]");
    let in_region = |text| read_with(&[("clouds.yaml", &file)], &variables(text));
    let first = in_region("OS_REGION_NAME=").unwrap().ironic;
    assert_eq!((first.region.as_deref(), &*first.interfaces[0]), (Some("a"), "public"));
    let second = in_region("OS_REGION_NAME=b").unwrap();
    assert_eq!((&*second.neutron.interfaces[0], second.timeout.as_millis()), ("internal", 1500));
    assert!(in_region("OS_REGION_NAME=B").unwrap_err().contains(r#"has only "a", "b""#));
}

#[test]
fn profile_comes_first_and_the_secure_file_last() {
    let files: [(&str, &[u8]); 3] = [
        ("clouds-public.yml", b"public-clouds: {ours: {auth: {auth_url: 'http://{region_name}', user_id: p}, regions: [r]}}"),
        ("clouds.yaml", b"clouds: {site: {profile: ours, auth: {user_id: u, password: old}}}"),
        ("secure.json", br#"{"clouds": {"site": {"auth": {"password": "new"}}}}"#),
    ];
    let config = read_with(&files, &Environment::default()).unwrap();
    assert_eq!(
        auth(&config)["identity"]["password"]["user"],
        json!({"id": "u", "password": "new"})
    );
    assert_eq!(login(&config).tokens_url.as_str(), "http://r/v3/auth/tokens");
}

#[test]
fn variables_override_an_entry_and_are_named_if_they_spoil_it() {
    let file = file(&format!("{USER}, project_name: p"), "");
    let with = |text| read_with(&[("clouds.yaml", &file)], &variables(text));
    let scope = auth(&with("OS_TENANT_NAME=old OS_PROJECT_NAME=new").unwrap())["scope"].take();
    assert_eq!(scope["project"], json!({"name": "new", "domain": {"id": "default"}}));
    assert!(
        with("OS_SYSTEM_SCOPE=all").unwrap_err().contains("with OS_SYSTEM_SCOPE: system_scope and")
    );
    // The `openstack` command has no option for this one.
    assert_eq!(with("OS_BAREMETAL_ENDPOINT_OVERRIDE=http://i").unwrap().ironic.endpoint, None);
}

#[test]
fn files_come_from_the_caller_alone() {
    let tls = entry(USER, "cacert: /etc/ca, cert: c, key: k").unwrap().tls;
    assert_eq!(tls.authority.as_deref(), Some(&b"</etc/ca>"[..]));
    assert_eq!(tls.identity.unwrap().expose_secret(), b"<c>\n<k>");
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
        (entry(&format!("{USER}, projet_name: p"), ""), "did you mean project_name?"),
        (entry(USER, "password: other"), "\"password\" has one value under auth, and another"),
        (entry(USER, "profile: vexxhost"), "profile \"vexxhost\" is not in clouds-public.yaml"),
        (entry(USER, "regions: [a, b], region_name: b"), "takes the first of regions"),
        (entry(USER, "regions: [{name: a, interface: admin}]"), "only name and values"),
        (entry(USER, "interface: public, endpoint_type: adminURL"), "different interfaces"),
        (entry(USER, "endpoint_override: 'http://i'"), "write baremetal_endpoint_override"),
        (entry(USER, "endpoint: 'http://i'"), "only for auth_type none or http_basic"),
        (entry(USER, "network_endpoint: 'http://n/%(project_id)s'"), "has a placeholder"),
        (entry(USER, "service_provider: other"), "service_provider is not supported"),
        (entry(&format!("{USER}, trust_id: t"), ""), "trust_id is not supported"),
        (entry("client_id: c", "auth_type: v3oidcpassword"), "\"v3oidcpassword\" is not supported"),
        (entry(&format!("{USER}, auth_url: 'http://k/v2.0'"), ""), "API v2.0"),
        (read(b"clouds: {site: {auth_type: none}}"), "baremetal_endpoint_override is missing"),
        (read(b"clouds:\n  site:\n    password: hunter2: x"), "line 3"),
        (read(b"clouds: {sites: {}}"), "did you mean sites?"),
        (read(b"hunter2"), "no `clouds:`"),
    ] {
        let message = result.unwrap_err();
        assert!(message.contains(reason) && !message.contains("hunter2"), "{message}");
    }
}
