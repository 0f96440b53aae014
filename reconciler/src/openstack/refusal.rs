//! What a service's error answer means, in words that are safe to show.

use openstack_sync_common::text::shorten;
use serde_json::Value;

use super::redact::{before_quotation, without_secrets};
use super::{Api, Class, Error};

/// The request that was refused.
pub(super) struct Refused<'a> {
    pub api: Api,
    /// The id of the resource that it addressed, if not a whole collection.
    pub id: Option<&'a str>,
    pub secrets: &'a [&'a str],
}

pub(super) fn of_call(call: &Refused, status: u16, body: &[u8]) -> Error {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let (class, said) = match call.api {
        Api::Ironic => {
            let said = ironic_text(&body);
            (ironic_class(status, call.id, &said), before_quotation(&said))
        }
        Api::Neutron => {
            let text = |key| body["NeutronError"][key].as_str().unwrap_or_default();
            let class = neutron_class(status, text("type"), call.id, text("message"));
            (class, format!("{} {}", text("type"), text("message")))
        }
    };
    let remedy = match class {
        Class::Invalid => "correct the spec",
        Class::Credentials => "check that it trusts the Keystone of auth_url",
        Class::Forbidden if call.api == Api::Ironic => "use a system-scoped admin's credential",
        Class::Forbidden => "use the credential of a project's admin",
        Class::Unsupported if call.api == Api::Ironic => "check its version",
        Class::Unsupported => "check that its service plugin for this kind is loaded",
        Class::Taken => "it may belong to a project that this credential cannot see",
        Class::Overlap => "change one of the two",
        Class::InUse => "this is tried again until it is free",
        Class::Gone | Class::Unavailable if (300..400).contains(&status) => {
            "redirects are not followed, so give the final URL"
        }
        Class::Gone | Class::Unavailable => "this is tried again",
    };
    class.error(sentence(call.api.into(), status, &said, call.secrets, remedy))
}

pub(super) fn of_login(status: u16, body: &[u8], secrets: &[&str]) -> Error {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let said = body["error"]["message"].as_str().map(before_quotation);
    let (class, remedy) = match (status, &said) {
        (408 | 429 | 500.., _) => (Class::Unavailable, "this is tried again"),
        (300..400, _) | (_, None) => {
            (Class::Credentials, "check auth_url; redirects are not followed")
        }
        _ => (Class::Credentials, "check the user, the secret and the scope in clouds.yaml"),
    };
    class.error(sentence("Keystone", status, &said.unwrap_or_default(), secrets, remedy))
}

/// Ironic wraps its error in a string.
fn ironic_text(body: &Value) -> String {
    let wrapped = &body["error_message"];
    let inner = wrapped.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let inner = inner.as_ref().unwrap_or(wrapped);
    let places = [&inner["faultstring"], &inner["description"], &body["error"]["message"]];
    places.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
}

fn ironic_class(status: u16, id: Option<&str>, said: &str) -> Class {
    match status {
        400 | 413 => Class::Invalid,
        401 => Class::Credentials,
        403 => Class::Forbidden,
        // A proxy's 404, or that of too low a version, does not name the resource.
        404 if id.is_some_and(|id| said.contains(id)) => Class::Gone,
        405 | 406 => Class::Unsupported,
        409 if said.contains("already exists") => Class::Taken,
        _ => Class::Unavailable,
    }
}

/// Neutron's status codes mislead, so its error type comes first.
fn neutron_class(status: u16, kind: &str, id: Option<&str>, said: &str) -> Class {
    match (kind, status) {
        (
            "NetworkVlanRangeError" | "NetworkTunnelRangeError" | "ServiceProfileDriverNotFound",
            _,
        ) => Class::Invalid,
        ("NetworkSegmentRangeOverlaps" | "AddressScopePrefixConflict", _) => Class::Overlap,
        ("NetworkSegmentRangeReferencedByProject" | "SubnetPoolDeleteError", _) => Class::InUse,
        (_, 409) if kind.ends_with("InUse") => Class::InUse,
        // This is what a resource that the token may not see looks like.
        ("HTTPNotFound" | "", 404) if id.is_some() => Class::Forbidden,
        ("HTTPNotFound", 404) => Class::Unsupported,
        (_, 404) if id.is_some_and(|id| said.contains(id)) => Class::Gone,
        ("OverQuota", _) | (_, 403) => Class::Forbidden,
        (_, 400 | 413) => Class::Invalid,
        (_, 401) => Class::Credentials,
        _ => Class::Unavailable,
    }
}

fn sentence(from: &str, status: u16, said: &str, secrets: &[&str], remedy: &str) -> String {
    match shorten(&without_secrets(said, secrets), 500).trim_end_matches('.') {
        "" => format!("{from} answered {status}; {remedy}"),
        said => format!("{from} answered {status} ({said}); {remedy}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ironic(status: u16, said: &str) -> Error {
        let body = json!({"error_message": json!({"faultstring": said}).to_string()}).to_string();
        let call = Refused { api: Api::Ironic, id: Some("1234"), secrets: &["hunter2"] };
        of_call(&call, status, body.as_bytes())
    }

    #[test]
    fn neutron_is_classed_by_type_and_not_by_status() {
        for (status, kind, id, class) in [
            (500, "NetworkVlanRangeError", None, Class::Invalid),
            (404, "ServiceProfileDriverNotFound", None, Class::Invalid),
            (400, "SubnetPoolDeleteError", Some("1234"), Class::InUse),
            (409, "NetworkSegmentRangeOverlaps", None, Class::Overlap),
            (404, "NetworkSegmentRangeNotFound", Some("1234"), Class::Gone),
            (404, "AddressScopeNotFound", Some("5678"), Class::Unavailable),
            (404, "HTTPNotFound", Some("1234"), Class::Forbidden),
            (404, "HTTPNotFound", None, Class::Unsupported),
            (412, "RevisionNumberConstraintFailed", Some("1234"), Class::Unavailable),
        ] {
            let body = json!({"NeutronError": {"type": kind, "message": "about 1234"}}).to_string();
            let call = Refused { api: Api::Neutron, id, secrets: &[] };
            assert_eq!(of_call(&call, status, body.as_bytes()).class, class, "{kind}");
        }
    }

    #[test]
    fn only_a_404_that_names_the_resource_means_gone() {
        assert_eq!(ironic(404, "Runbook 1234 could not be found.").class, Class::Gone);
        assert_eq!(
            ironic(404, "The API version does not allow runbooks").class,
            Class::Unavailable
        );
    }

    #[test]
    fn echoed_arguments_are_withheld() {
        for said in ["Couldn't apply patch [{'pin': 'abc'}]", "bad {'pin': 'abc'}", "bad hunter2"] {
            let message = ironic(400, said).message;
            assert!(!message.contains("abc") && !message.contains("hunter2"), "{message}");
        }
    }
}
