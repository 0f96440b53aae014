//! The operators of conditions and actions, and their arguments, as Ironic 39 defines them.

use serde_json::Value;

use crate::rules::shape::Shape::{Any, Boolean, Custom, List, NonEmptyText, Open, Text};
use crate::rules::shape::{Field, optional, required};

/// Each operator with its arguments, in the order of Ironic's old form of them, a list.
pub(super) type Operators = &'static [(&'static str, &'static [Field])];

const COMPARISON: &[Field] = &[required("values", List(&Any)), optional("force_strings", Boolean)];
const VALUE: &[Field] = &[required("value", Any)];
const PATTERN: &[Field] = &[required("value", Any), required("regex", NonEmptyText)];

pub(super) const CONDITIONS: Operators = &[
    ("eq", COMPARISON),
    ("lt", COMPARISON),
    ("gt", COMPARISON),
    ("matches", PATTERN),
    ("contains", PATTERN),
    ("one-of", &[required("value", Any), optional("values", List(&Any))]),
    (
        "in-net",
        &[
            required("address", NonEmptyText),
            required("subnet", Custom("a network such as 10.0.0.0/24", is_network)),
        ],
    ),
    ("is-empty", VALUE),
    ("is-none", VALUE),
    ("is-true", VALUE),
    ("is-false", VALUE),
];

const PATH: Field = required("path", NonEmptyText);
const PORT: Field = required("port_id", NonEmptyText);
const NAME: Field = required("name", NonEmptyText);
const SET: &[Field] = &[PATH, required("value", Any)];
const EXTEND: &[Field] = &[PATH, required("value", Any), optional("unique", Boolean)];

pub(super) const ACTIONS: Operators = &[
    ("set-attribute", SET),
    ("extend-attribute", EXTEND),
    ("del-attribute", &[PATH]),
    ("set-port-attribute", &[PORT, PATH, required("value", Any)]),
    ("extend-port-attribute", &[PORT, PATH, required("value", Any), optional("unique", Boolean)]),
    ("del-port-attribute", &[PORT, PATH]),
    ("set-capability", &[NAME, required("value", Any)]),
    ("unset-capability", &[NAME]),
    ("add-trait", &[NAME]),
    ("remove-trait", &[NAME]),
    ("set-plugin-data", SET),
    ("extend-plugin-data", EXTEND),
    ("unset-plugin-data", &[PATH]),
    ("fail", &[required("msg", Text)]),
    (
        "log",
        &[
            required("msg", Text),
            optional("level", Custom("debug, info, warning, error or critical", is_log_level)),
        ],
    ),
    (
        "api-call",
        &[
            required("url", NonEmptyText),
            optional("headers", Open(&[])),
            optional("proxies", Open(&[])),
            optional("timeout", Any),
            optional("retries", Any),
            optional("backoff_factor", Any),
        ],
    ),
];

pub(super) fn arguments(operators: Operators, name: &str) -> Option<&'static [Field]> {
    operators.iter().find(|(known, _)| *known == name).map(|(_, fields)| *fields)
}

/// Text with a brace may become one when Ironic fills it in.
fn is_network(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        text.contains('{')
            || text.split('/').next().is_some_and(|it| it.parse::<std::net::IpAddr>().is_ok())
    })
}

fn is_log_level(value: &Value) -> bool {
    let levels = ["debug", "info", "warning", "error", "critical"];
    value.as_str().is_some_and(|text| text.contains('{') || levels.contains(&&*text.to_lowercase()))
}
