//! Which BIOS settings hold a secret. Those are never admitted, stored or shown.

use crate::base::secrets::is_secret_name;

pub(super) const NEVER_STORED: &str =
    "is a password or another secret, and those are never stored; remove it";

/// A name that ends in one of these holds a secret.
const SECRET_ENDINGS: &[&str] = &["key", "pin", "psk", "hash", "salt", "pass", "passcode", "pw"];
/// A name that ends in one of these only tells something about a secret.
const DESCRIBING_ENDINGS: &[&str] = &[
    "attempts",
    "check",
    "complexity",
    "count",
    "length",
    "mode",
    "period",
    "policy",
    "prompt",
    "state",
    "status",
    "support",
    "timeout",
    "type",
];
/// The values of switches, such as `ResetKeys` and `BootPassword`.
const SWITCH_WORDS: &[&str] = &[
    "0", "1", "always", "auto", "disable", "disabled", "enable", "enabled", "false", "locked",
    "no", "none", "off", "on", "true", "unlocked", "yes",
];

/// By the name, unless the value shows that the setting is a switch.
pub fn is_secret(name: &str, value: &str) -> bool {
    has_secret_name(name) && !SWITCH_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

pub(super) fn has_secret_name(name: &str) -> bool {
    let last = last_word(name).to_lowercase();
    SECRET_ENDINGS.contains(&&*last)
        || is_secret_name(name) && !DESCRIBING_ENDINGS.contains(&&*last)
}

/// Words are set apart by punctuation or by case. A number or a hex suffix at the end is skipped.
fn last_word(name: &str) -> &str {
    let is_suffix = |end: &str| end.len() == 4 && end.bytes().all(|b| b.is_ascii_hexdigit());
    let stem = name.rsplit_once(['_', '#']).filter(|it| is_suffix(it.1)).map_or(name, |it| it.0);
    let stem = stem.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let before_small = stem.trim_end_matches(|c: char| c.is_ascii_lowercase());
    let before = match before_small.len() == stem.len() {
        true => stem.trim_end_matches(|c: char| c.is_ascii_uppercase()),
        false => {
            before_small.strip_suffix(|c: char| c.is_ascii_uppercase()).unwrap_or(before_small)
        }
    };
    &stem[before.len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_is_known_whatever_its_vendor_calls_it() {
        for name in [
            "SysPassword",
            "IscsiDev1Con1ChapSecret",
            "SHA256SetupPasswordSalt",
            "Password_0250",
            "AdminPwd",
            "KmipKEK_Key",
            "WlanPSK",
            "HddPin2",
            "bmc_pass_01AF",
            "SnmpCommunity",
        ] {
            assert!(is_secret(name, "hunter2") && is_secret(name, ""), "{name}");
        }
    }

    #[test]
    fn switch_and_a_fact_about_a_secret_are_none() {
        for (name, value) in [
            ("PasswordStatus", "Unlocked"),
            ("PasswordCheck_0119", "Setup"),
            ("LoadAuthentication_Key_010A", "Disabled"),
            ("MinimumPasswordLength", "8"),
            ("PuttyKeyPad_0095", "VT100"),
            ("CXLHeaderBypass_00B9", "Some"),
            ("AcPwrRcvry", "Last"),
            ("DiskSpin", "Later"),
            ("é", ""),
        ] {
            assert!(!is_secret(name, value), "{name}");
        }
    }
}
