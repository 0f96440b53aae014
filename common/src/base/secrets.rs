//! Recognising passwords and tokens, so that they can be kept out of what is printed.
//!
//! Ironic masks only some of them: not a BIOS setting given as a name and a value, not the
//! password in a URL, and nothing in `extra`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::path::Path;
use super::references::SecretKeyRef;

/// What a secret is replaced by. Ironic uses the same mask.
pub const MASK: &str = "******";

/// A key or a setting whose name matches this holds a secret.
const SECRET_WORDS: &str = "pass(?:word|wd|phrase)|(?:(?:\\b|_|admin)(?:pass|pw)|(?-i:Pass|Pw))\\b|pswd|pwd|\
                     secret|token|credentials?\\b|authorization|community|configdrive|\
                     (?:private|api|auth|access|encrypted|ssl)[-_]?key";
/// The values of settings such as `PasswordStatus`, whose names match but which hold no secret.
const NON_SECRET_VALUES: [&str; 7] =
    ["", "enabled", "disabled", "locked", "unlocked", "true", "false"];

/// The keys of a map that say what its `value` is. An inspection rule has a `path`.
pub const NAME_KEYS: [&str; 3] = ["name", "Name", "path"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

/// Whether a key or a setting of this name holds a secret, and not just the name of one.
pub fn is_secret_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?i){SECRET_WORDS}")));
    NAME.is_match(&name[..name.floor_char_boundary(255)])
        && !name.ends_with("secretName")
        && !name.ends_with("Ref")
}

/// Whether the entry `key` of a map holds a secret. `name` is the map's entry of [`NAME_KEYS`], if it has
/// one: a BIOS setting is written as `{name: AdminPassword, value: …}`.
pub fn is_secret_entry(key: &str, name: Option<&str>) -> bool {
    is_secret_name(key) || key.eq_ignore_ascii_case("value") && name.is_some_and(is_secret_name)
}

/// Whether a value could be a password, as opposed to a value such as `Enabled`.
pub fn could_be_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            !NON_SECRET_VALUES.iter().any(|word| word.eq_ignore_ascii_case(text))
        }
        other => other.is_number(),
    }
}

/// Masks the secrets inside text: `user:password@` in a URL, `token=…`, `"password": "…"`.
pub fn redact_text(text: &str) -> Cow<'_, str> {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| regex(r"://(?:[^\s/:]+:\d*[^\d\s/]\S*|[^\s/]+)@"));
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"(?:{SECRET_WORDS}|signature|[?&_]sig\b)[\w-]*");
        let setting = r#"\\?["']\s*,\s*\\?["']value"#;
        let pair = format!(r#"{name}(?:=|: +|(?:{setting})?\\?["']\s*:\s*)(?:basic +|bearer +)?"#);
        let value = r#"\\?"[^"]*"|'[^']*'|[^\s&"']+"#;
        regex(&format!(r"(?i)({pair}|--[\w-]*{name} +|bearer +)(?:{value})"))
    });
    if !text.contains([':', '=', ' ']) {
        return text.into();
    }
    let without_users = USER.replace_all(text, format!("://{MASK}@"));
    PAIR.replace_all(&without_users, format!("${{1}}{MASK}")).into_owned().into()
}

/// Masks every secret in `value`, which is at `path`, and returns their paths.
pub fn redact(path: &Path, value: &mut Value) -> Vec<Path> {
    let mut masked = Vec::new();
    mask_below(&|| path.clone(), value, false, &mut masked);
    masked
}

fn mask_below(path: &dyn Fn() -> Path, value: &mut Value, is_secret: bool, out: &mut Vec<Path>) {
    let safe = match value {
        _ if SecretKeyRef::read(value).is_some() => return,
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                mask_below(&|| path().index(index), item, is_secret, out);
            }
            return;
        }
        Value::Object(map) => {
            let name = NAME_KEYS.iter().find_map(|key| map.get(*key)?.as_str()).map(str::to_owned);
            for (key, entry) in map {
                let is_secret = is_secret || is_secret_entry(key, name.as_deref());
                mask_below(&|| path().key(key), entry, is_secret, out);
            }
            return;
        }
        _ if is_secret && could_be_secret(value) => MASK.to_owned(),
        Value::String(text) => redact_text(text).into_owned(),
        _ => return,
    };
    if *value != safe {
        *value = safe.into();
        out.push(path());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secret_inside_text_is_masked_and_the_rest_stays() {
        for (text, safe) in [
            ("https://me:hunter2@host/a.bin", "https://******@host/a.bin"),
            ("https://me:hun/t@r2@host/a.bin", "https://******@host/a.bin"),
            ("https://me:1hun/t@host/a.bin", "https://******@host/a.bin"),
            ("tool --password hunter2 -v", "tool --password ****** -v"),
            ("Authorization: Bearer hunter2", "Authorization: Bearer ******"),
            ("see https://hunter2@host", "see https://******@host"),
            ("http://h/a?temp_url_sig=hunter2&b=1", "http://h/a?temp_url_sig=******&b=1"),
            ("AdminPassword=hunter2 is weak", "AdminPassword=****** is weak"),
            (r#"{"api_key": "hunter 2", "a": 1}"#, r#"{"api_key": ******, "a": 1}"#),
            ("{'name': 'SysPassword', 'value': 'x'}", "{'name': 'SysPassword', 'value': ******}"),
        ] {
            assert_eq!(redact_text(text), safe);
        }
        for text in ["http://host:8080/a@b", "Reset the password of a BMC", "me@example.com"] {
            assert_eq!(redact_text(text), text);
        }
    }

    #[test]
    fn short_forms_name_a_secret_and_words_that_contain_them_do_not() {
        for name in ["BiosPass", "AdminPw", "bmc_pass", "credentials", "SnmpCommunity", "auth_key"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["bypass", "PciPassthrough", "passes", "PwrLimit", "cloudCredentialsRef"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn secret_is_known_by_its_key_or_by_the_name_beside_it() {
        let setting = |name, value| json!({"name": name, "value": value});
        let mut args = json!({
            "settings": [setting("AdminPassword", "a"), setting("PasswordStatus", "Locked")],
            "tokens": {"site": [1234, true]},
            "secretName": "openstack",
        });
        let masked: Vec<_> = redact(&Path::spec(), &mut args).iter().map(Path::to_string).collect();
        assert_eq!(masked, ["spec.settings[0].value", "spec.tokens.site[0]"]);
        assert_eq!(args["tokens"]["site"], json!([MASK, true]));
    }
}
