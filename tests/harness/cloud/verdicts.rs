//! Requests at the edge of what Ironic and Neutron accept, from `tests/data`.

use serde_json::{Value, json};

use crate::fixtures::{Flavors, IronicNodes, Pools, Ranges, Rules, Runbooks, Templates};
use crate::{Fixture, Objects, merged, repository, text};

/// Each kind, by its name among the cases.
pub const KINDS: &[(&str, &dyn Fixture)] = &[
    ("runbook", &Runbooks),
    ("deploy_template", &Templates),
    ("network_segment_range", &Ranges),
    ("flavor", &Flavors),
    ("subnetpool", &Pools),
    ("inspection_rule", &Rules),
    ("node", &IronicNodes),
    ("port", &IronicNodes),
];

/// The cases of one kind. Each has the request's `body`. `accepted` is the service's recorded
/// answer; the cases of `more-verdicts.json` are sent to it on each run instead. Where both the
/// service and admission refuse, `refusal` is the field and the reason that we must give. Where only
/// the site's settings refuse, `reason` is the one that the object must get.
pub fn cases(kind: &str) -> Vec<Value> {
    let read = |file| std::fs::read(repository("tests/data").join(file)).unwrap();
    let files = ["verdicts.json", "enrolment-verdicts.json", "more-verdicts.json"]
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
        "node" => {
            rename("name", "nodeName");
            rename("resource_class", "resourceClass");
            rename("conductor_group", "conductorGroup");
            rename("driver_info", "driverInfo");
            fields.remove("lessee");
            for name in ["boot", "power"] {
                fields.extend(
                    fields
                        .clone()
                        .get(&format!("{name}_interface"))
                        .map(|it| ("interfaces".into(), json!({name: it}))),
                );
                fields.remove(&format!("{name}_interface"));
            }
            if let Some(address) = spec.pointer("/driverInfo/redfish_address") {
                spec =
                    merged(spec.clone(), json!({"bmc": {"address": address}, "driverInfo": null}));
            }
            spec["deletionPolicy"] = "Delete".into();
        }
        "port" => {
            rename("physical_network", "physicalNetwork");
            rename("local_link_connection", "localLinkConnection");
            rename("pxe_enabled", "pxeEnabled");
            fields.remove("node_uuid");
            spec = objects.spec_with(1, json!({"ports": [spec]}));
        }
        "network_segment_range" if fields.contains_key("description") => return None,
        _ => {}
    }
    spec["cloudCredentialsRef"] = objects.spec(0)["cloudCredentialsRef"].take();
    Some(spec)
}
