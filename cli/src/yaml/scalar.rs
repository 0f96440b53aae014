//! What an unquoted scalar means to `kubectl`, which reads YAML 1.1.

use serde_json::Value;

/// `None` for infinity and NaN, which JSON cannot hold.
pub fn resolve(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") => {
            return None;
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let plain = text.replace('_', "").to_ascii_lowercase();
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let whole = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let whole = whole.and_then(|n| {
        if plain.starts_with('-') {
            0_i64.checked_sub_unsigned(n).map(Value::from)
        } else {
            Some(n.into())
        }
    });
    whole.or_else(|| {
        let mut fraction =
            Value::from(plain.parse::<f64>().ok().filter(|number| number.is_finite())?);
        openstack_sync_common::base::json::make_numbers_whole(&mut fraction);
        Some(fraction)
    })
}

/// Whether `value` looks different from the `text` that it was read from, as `false` does from
/// `off`, so that the author may have meant a string.
pub fn is_coerced(text: &str, value: &Value) -> bool {
    match value {
        Value::Bool(_) => !text.eq_ignore_ascii_case(&value.to_string()),
        Value::Number(_) => text.replace('_', "") != *value.to_string().as_str(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // An end-to-end test compares more of these with kubectl itself.
    #[test]
    fn scalars_mean_what_they_do_in_yaml_1_1() {
        for (text, value, coerced) in [
            ("off", json!(false), true),
            ("True", json!(true), false),
            ("oFF", json!("oFF"), false),
            ("010", json!(8), true),
            ("09", json!(9), true),
            ("-0x1F", json!(-31), true),
            ("1_000", json!(1000), false),
            ("9.10", json!(9.1), true),
            ("1.2.3", json!("1.2.3"), false),
            ("-inf", json!("-inf"), false),
        ] {
            assert_eq!((resolve(text), is_coerced(text, &value)), (Some(value), coerced), "{text}");
        }
    }
}
