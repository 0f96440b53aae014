//! Turning a response into an [`Error`] that is safe to show. A response that is not in the
//! service's own form is a load balancer's or a proxy's, and its status means nothing.

use openstack_sync_common::base::shorten;
use serde_json::{Value, json};

use crate::api::{Api, Peer};
use crate::error::{Error, ErrorKind};
use crate::redact::{before_quotation, without_secrets};
use crate::transport::Reply;

/// The services put at least one of these into every response.
const OWN_HEADERS: [&str; 3] =
    ["X-OpenStack-Request-Id", "OpenStack-Request-Id", "X-OpenStack-Ironic-API-Version"];

/// The request that was refused.
pub(crate) struct Refused<'a> {
    pub api: Api,
    /// The id of the resource that it addressed, if not a whole collection.
    pub id: Option<&'a str>,
    pub secrets: &'a [&'a str],
    pub sent: Option<&'a Value>,
}

/// Whether a success is the service's own: a JSON object, or nothing but its headers. The answer to
/// a write may not be read any further, so it must have those headers in either case.
pub(crate) fn is_own_success(reply: &Reply, is_write: bool) -> bool {
    let has_own_header = OWN_HEADERS.iter().any(|name| reply.header(name).is_some());
    match reply.body.trim_ascii() {
        // Neutron 24 answers the addition of a tag with `null`.
        [] | b"null" => has_own_header,
        body => body.starts_with(b"{") && (has_own_header || !is_write),
    }
}

pub(crate) fn of_call(call: &Refused, status: u16, body: &[u8]) -> Error {
    let mut body: Value = serde_json::from_slice(body).unwrap_or_default();
    // Neutron's policy check hides a resource with an error that it does not wrap.
    if body["type"] == "HTTPNotFound" {
        body = json!({"NeutronError": body});
    }
    // Neutron 24 only changes the status, and sends the resource all the same.
    let is_resource = |it: &Value| call.id.is_some_and(|id| it["id"] == id);
    if status == 404 && body.as_object().is_some_and(|it| it.values().any(is_resource)) {
        body = json!({"NeutronError": {"type": "HTTPNotFound"}});
    }
    let key = match call.api {
        Api::Ironic => "error_message",
        Api::Neutron => "NeutronError",
        Api::Glance => "title",
    };
    // The middleware that checks tokens answers in Keystone's form.
    let is_about_token = [401, 503].contains(&status) && keystone_text(&body).is_some();
    if body.get(key).is_none() && !is_about_token {
        return not_own(call.api.into(), status);
    }
    if status == 500
        && let Some(why) = why_not_stored(call, &body)
    {
        // Neutron does not give the cause, so this may be another fault, after which the write stands.
        return Error { is_unanswered: call.api == Api::Neutron, ..ErrorKind::Invalid.error(why) };
    }
    let (kind, said) = match call.api {
        Api::Ironic => {
            let said = ironic_text(&body);
            (ironic_kind(status, call.id, &said), before_quotation(&said))
        }
        Api::Neutron => {
            let text = |key| body["NeutronError"][key].as_str().unwrap_or_default();
            let kind = neutron_kind(status, text("type"), call.id, text("message"));
            (kind, format!("{} {}", text("type"), text("message")))
        }
        Api::Glance => {
            let said = body["message"].as_str().unwrap_or_default();
            let said = said.split("<br").next().unwrap_or_default();
            (kind_by_status(status, call.id, said), said.to_owned())
        }
    };
    let remedy = match kind {
        ErrorKind::Invalid => "correct the spec",
        ErrorKind::Credentials | ErrorKind::NoService => {
            "check that it trusts the Keystone of auth_url"
        }
        ErrorKind::Forbidden if call.api == Api::Ironic => "use a system-scoped admin's credential",
        ErrorKind::Forbidden => "use the credential of a project's admin",
        ErrorKind::Unsupported if call.api == Api::Ironic => "check its version",
        ErrorKind::Unsupported => "check that its service plugin for this kind is loaded",
        ErrorKind::Taken => "it may belong to a project that this credential cannot see",
        ErrorKind::Overlap => "change one of the two",
        ErrorKind::InUse => "this is tried again until it is free",
        ErrorKind::Gone | ErrorKind::Unavailable | ErrorKind::Outdated => "this is tried again",
    };
    // An API that gives up on its conductor answers 500, and the conductor may still do the work.
    let is_unanswered = kind == ErrorKind::Unavailable && status >= 500 && status != 503;
    Error {
        is_unanswered,
        ..kind.error(sentence(call.api.into(), status, &said, call.secrets, remedy))
    }
}

/// The cause of a 500, if the service's database cannot store what was sent.
fn why_not_stored(call: &Refused, body: &Value) -> Option<String> {
    let (api, said) = (call.api, ironic_text(body));
    let is_database = match api {
        Api::Ironic if said.contains("Data too long for column") => {
            let column = said
                .split("for column ")
                .nth(1)?
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let column = column.into_iter().find(|word| !word.is_empty())?;
            return Some(format!(
                "Ironic answered 500, since its database has no room for {column}; shorten it"
            ));
        }
        Api::Ironic => said.contains("Incorrect string value"),
        Api::Neutron => body["NeutronError"]["type"] == "HTTPInternalServerError",
        Api::Glance => false,
    };
    let (field, wide) = wide_character("", call.sent?).filter(|_| is_database)?;
    Some(format!(
        "{api} answered 500 to {wide:?} (U+{:X}) in {field}; a utf8mb3 database cannot store a character \
         above U+FFFF, so remove it",
        u32::from(wide)
    ))
}

/// The first character above U+FFFF, and its field. Ironic stores `args` and `extra` as escaped JSON.
fn wide_character<'a>(field: &'a str, value: &'a Value) -> Option<(&'a str, char)> {
    match value {
        _ if ["args", "extra"].contains(&field) => None,
        Value::String(text) => Some((field, text.chars().find(|c| c.len_utf16() > 1)?)),
        Value::Array(items) => items.iter().find_map(|item| wide_character(field, item)),
        // An operation of a JSON patch.
        Value::Object(map) if let Some(Value::String(path)) = map.get("path") => {
            wide_character(path.split('/').nth(1)?, map.get("value")?)
        }
        Value::Object(map) => map.iter().find_map(|(key, value)| wide_character(key, value)),
        _ => None,
    }
}

pub(crate) fn of_login(status: u16, body: &[u8], secrets: &[&str]) -> Error {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(said) = keystone_text(&body).map(before_quotation) else {
        return not_own(Peer::Keystone, status);
    };
    let (kind, remedy) = match status {
        408 | 429 | 500.. => (ErrorKind::Unavailable, "this is tried again"),
        _ => (ErrorKind::Credentials, "check the user, the secret and the scope in clouds.yaml"),
    };
    kind.error(sentence("Keystone", status, &said, secrets, remedy))
}

/// Whatever answered may have passed the request on first.
pub(crate) fn not_own(from: Peer, status: u16) -> Error {
    let remedy = match (status, from) {
        (300..400, Peer::Keystone) => "check auth_url; redirects are not followed",
        (300..400, _) => "redirects are not followed, so give the final URL",
        (_, Peer::Keystone) => "this is tried again; check auth_url and the load balancer",
        _ => "this is tried again; check the endpoint and the load balancer",
    };
    Error::unanswered(format!("something answered {status} in {from}'s place; {remedy}"))
}

fn keystone_text(body: &Value) -> Option<&str> {
    body["error"]["message"].as_str()
}

/// Ironic wraps its error in a string.
fn ironic_text(body: &Value) -> String {
    let wrapped = &body["error_message"];
    let inner = wrapped.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let inner = inner.as_ref().unwrap_or(wrapped);
    let places = [&inner["faultstring"], &inner["description"], &body["error"]["message"]];
    places.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
}

fn ironic_kind(status: u16, id: Option<&str>, said: &str) -> ErrorKind {
    match status {
        // No conductor for the node's driver or group is alive.
        400 if said.starts_with("No valid host") => ErrorKind::Unavailable,
        405 | 406 => ErrorKind::Unsupported,
        409 if said.contains("already exists") => ErrorKind::Taken,
        409 if said.starts_with("Can not delete node") => ErrorKind::InUse,
        _ => kind_by_status(status, id, said),
    }
}

/// Neutron's status codes mislead, so its error type comes first.
fn neutron_kind(status: u16, error_type: &str, id: Option<&str>, said: &str) -> ErrorKind {
    match (error_type, status) {
        (
            "NetworkVlanRangeError" | "NetworkTunnelRangeError" | "ServiceProfileDriverNotFound",
            _,
        ) => ErrorKind::Invalid,
        ("NetworkSegmentRangeOverlaps" | "AddressScopePrefixConflict", _) => ErrorKind::Overlap,
        ("NetworkSegmentRangeReferencedByProject" | "SubnetPoolDeleteError", _) => ErrorKind::InUse,
        ("IpAddressAlreadyAllocated" | "IpAddressGenerationFailure", _) => ErrorKind::InUse,
        (_, 409) if error_type.ends_with("InUse") => ErrorKind::InUse,
        // This is what a resource that the token may not see looks like.
        ("HTTPNotFound" | "", 404) if id.is_some() => ErrorKind::Forbidden,
        ("HTTPNotFound", 404) => ErrorKind::Unsupported,
        ("OverQuota", _) => ErrorKind::Forbidden,
        _ => kind_by_status(status, id, said),
    }
}

fn kind_by_status(status: u16, id: Option<&str>, said: &str) -> ErrorKind {
    match status {
        400 | 413 => ErrorKind::Invalid,
        401 => ErrorKind::Credentials,
        403 => ErrorKind::Forbidden,
        // A proxy's 404, or that of too low a version, does not name the resource.
        404 if id.is_some_and(|id| said.contains(id)) => ErrorKind::Gone,
        _ => ErrorKind::Unavailable,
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
        let call =
            Refused { api: Api::Ironic, id: Some("1234"), secrets: &["hunter2"], sent: None };
        of_call(&call, status, body.as_bytes())
    }

    #[test]
    fn neutron_is_classed_by_type_and_not_by_status() {
        for (status, error_type, id, kind) in [
            (500, "NetworkVlanRangeError", None, ErrorKind::Invalid),
            (404, "ServiceProfileDriverNotFound", None, ErrorKind::Invalid),
            (400, "SubnetPoolDeleteError", Some("1234"), ErrorKind::InUse),
            (409, "NetworkSegmentRangeOverlaps", None, ErrorKind::Overlap),
            (404, "NetworkSegmentRangeNotFound", Some("1234"), ErrorKind::Gone),
            (404, "AddressScopeNotFound", Some("5678"), ErrorKind::Unavailable),
            (404, "HTTPNotFound", Some("1234"), ErrorKind::Forbidden),
            (404, "HTTPNotFound", None, ErrorKind::Unsupported),
            (412, "RevisionNumberConstraintFailed", Some("1234"), ErrorKind::Unavailable),
        ] {
            let body =
                json!({"NeutronError": {"type": error_type, "message": "about 1234"}}).to_string();
            let call = Refused { api: Api::Neutron, id, secrets: &[], sent: None };
            assert_eq!(of_call(&call, status, body.as_bytes()).kind, kind, "{error_type}");
        }
    }

    #[test]
    fn answer_in_another_form_proves_nothing_whatever_its_status() {
        let other_service = r#"{"error": {"code": 404, "message": "1234"}}"#;
        for status in 300..600 {
            for body in ["", "<html>1234 already exists</html>", r#"{"message": "1234"}"#] {
                let errors = [Api::Ironic, Api::Neutron].map(|api| {
                    of_call(
                        &Refused { api, id: Some("1234"), secrets: &[], sent: None },
                        status,
                        body.as_ref(),
                    )
                });
                for error in errors.into_iter().chain([of_login(status, body.as_ref(), &[])]) {
                    assert_eq!((error.kind, error.is_unanswered), (ErrorKind::Unavailable, true));
                }
            }
        }
        let call = Refused { api: Api::Ironic, id: Some("1234"), secrets: &[], sent: None };
        assert_eq!(of_call(&call, 404, other_service.as_ref()).kind, ErrorKind::Unavailable);
    }

    #[test]
    fn own_refusal_is_final_unless_the_api_gave_up_on_the_conductor() {
        let unanswered = [400, 409, 500, 503].map(|status| ironic(status, "no").is_unanswered);
        assert_eq!(unanswered, [false, false, true, false]);
    }

    #[test]
    fn only_a_404_that_names_the_resource_means_gone() {
        assert_eq!(ironic(404, "Runbook 1234 could not be found.").kind, ErrorKind::Gone);
        assert_eq!(
            ironic(404, "The API version does not allow runbooks").kind,
            ErrorKind::Unavailable
        );
    }

    #[test]
    fn apostrophe_starts_no_quotation() {
        assert!(ironic(400, "It can't be done while retired").message.contains("while retired"));
    }

    #[test]
    fn node_without_a_conductor_is_tried_again() {
        let error = ironic(400, "No valid host was found. Reason: No conductor service registered");
        assert_eq!((error.kind, error.is_unanswered), (ErrorKind::Unavailable, false));
    }

    #[test]
    fn what_the_database_cannot_store_is_invalid_and_any_other_500_is_not() {
        let ironic = |said| json!({"error_message": json!({"faultstring": said}).to_string()});
        let neutron = json!({"NeutronError": {"type": "HTTPInternalServerError"}});
        let wrong_text = ironic("(1366, \"Incorrect string value: 'hunter2'\")");
        let patch =
            json!([{"path": "/extra/a", "value": "🚀"}, {"path": "/description", "value": "😀"}]);
        for (api, answer, sent, cause) in [
            (
                Api::Neutron,
                &neutron,
                json!({"pool": {"tags": ["a", "😀"]}}),
                Some("(U+1F600) in tags"),
            ),
            (Api::Neutron, &neutron, json!({"pool": {"tags": ["é"]}}), None),
            (Api::Ironic, &wrong_text, patch.clone(), Some("(U+1F600) in description")),
            (Api::Ironic, &ironic("Timed out"), patch.clone(), None),
            (
                Api::Ironic,
                &ironic("(1406, \"Data too long for column 'args' at"),
                patch,
                Some("room for args"),
            ),
        ] {
            let call = Refused { api, id: None, secrets: &[], sent: Some(&sent) };
            let Error { kind, message, .. } = of_call(&call, 500, answer.to_string().as_bytes());
            assert_eq!(kind == ErrorKind::Invalid, cause.is_some(), "{message}");
            assert!(message.contains(cause.unwrap_or("tried again")), "{message}");
        }
    }

    #[test]
    fn echoed_arguments_are_withheld() {
        for said in ["Couldn't apply patch [{'pin': 'abc'}]", "bad {'pin': 'abc'}", "bad hunter2"] {
            let message = ironic(400, said).message;
            assert!(!message.contains("abc") && !message.contains("hunter2"), "{message}");
        }
    }
}
