//! Requests at the edge of what Ironic and Neutron accept, from `tests/data`.

use serde_json::{Value, json};

use crate::fixtures::{Flavors, Pools, Ranges, Runbooks, Templates};
use crate::{Fixture, Objects, repository, text};

/// Each kind, by its name among the cases.
pub const KINDS: &[(&str, &dyn Fixture)] = &[
    ("runbook", &Runbooks),
    ("deploy_template", &Templates),
    ("network_segment_range", &Ranges),
    ("flavor", &Flavors),
    ("subnetpool", &Pools),
];

/// The cases of one kind. Each has the request's `body`. In `verdicts.json`, `accepted` is the
/// service's recorded answer; the cases of `more-verdicts.json` are sent to it on each run. Where
/// both the service and admission refuse, `refusal` is the field and the reason that we must give.
pub fn cases(kind: &str) -> Vec<Value> {
    let read = |file| std::fs::read(repository("tests/data").join(file)).unwrap();
    let files = ["verdicts.json", "more-verdicts.json"]
        .map(|file| serde_json::from_slice::<Vec<Value>>(&read(file)));
    files.into_iter().flat_map(Result::unwrap).filter(|case| case["kind"] == kind).collect()
}

/// The spec that asks for a case's request, if a spec can.
pub fn spec_of(case: &Value, objects: Objects) -> Option<Value> {
    let mut spec = case["body"].clone();
    let fields = spec.as_object_mut().unwrap();
    let mut rename = |from: &str, to: &str| {
        if let Some(value) = fields.remove(from) {
            fields.insert(to.into(), value);
        }
    };
    match text(case, "/kind") {
        "runbook" => {
            rename("name", "runbookName");
            rename("disable_ramdisk", "disableRamdisk");
            spec["traits"] = case["traits"].clone();
        }
        "deploy_template" => rename("name", "templateName"),
        "subnetpool" => {
            rename("min_prefixlen", "minimum_prefix_length");
            rename("default_prefixlen", "default_prefix_length");
            rename("max_prefixlen", "maximum_prefix_length");
        }
        "flavor" => {
            rename("enabled", "is_enabled");
            spec["service_profiles"] = json!([{"driver": "neutron_understack.l3_router.svi.Svi"}]);
        }
        "network_segment_range" if fields.contains_key("description") => return None,
        _ => {}
    }
    spec["cloudCredentialsRef"] = objects.spec(0)["cloudCredentialsRef"].take();
    Some(spec)
}
