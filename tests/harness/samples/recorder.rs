//! Runs the earlier release on the lab, and saves what it wrote.

use std::path::Path;

use serde_json::{Value, json};

use super::format::{self, Placeholders, Sample};
use crate::Service::{Ironic, Kubernetes, Neutron};
use crate::fixtures::{Flavors, HOSTS, Pools, Ranges, Runbooks, SCHEMAS, SETTINGS, Templates};
use crate::machines::{DELL, Machine};
use crate::world::CRDS;
use crate::{Fault, Fixture, World, eventually, merged, text};

/// The fields of a resource that its service fills in, and that a create call cannot give.
const FILLED_IN: &[&str] = &[
    "id",
    "uuid",
    "links",
    "created_at",
    "updated_at",
    "revision_number",
    "tenant_id",
    "default",
    "used",
    "available",
    "ip_version",
];

/// `checkout` holds the release's source, and its reconciler in `target/debug`.
pub fn record(checkout: &Path) {
    let world = World::alone();
    let crds = std::fs::read_to_string(checkout.join("deploy/chart/files/crds.yaml")).unwrap();
    let crds: Vec<Value> = serde_saphyr::from_str_multiple(&crds).unwrap();
    for crd in crds {
        let path = format!("{CRDS}/{}", text(&crd, "/metadata/name"));
        Kubernetes.call("PATCH", &path, json!({"spec": crd["spec"]})).ok();
    }
    let program = checkout.join("target/debug/openstack-sync-reconciler");
    let reconciler = world.reconciler_from(&program, &["--max-firmware-applies=9"]);
    let mut placeholders = Placeholders::of(&world);
    let mut samples = sync_resources(&world, &mut placeholders);
    let machines = sync_hosts(&world, &mut placeholders);
    drop(reconciler);
    world.ironic.clear_faults();
    samples.extend(machines.iter().map(|(name, machine)| host_sample(name, machine)));
    samples.iter_mut().flat_map(|sample| &mut sample.objects).for_each(|object| {
        placeholders.set_uid(object);
        let kept = ["name", "generation", "finalizers", "ownerReferences", "labels", "annotations"];
        object["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&&**key));
    });
    format::save(&samples, &placeholders);
}

/// For each kind, one resource that the release creates and one that it adopts.
fn sync_resources(world: &World, placeholders: &mut Placeholders) -> Vec<Sample> {
    // A world's tunnel ids differ from run to run, where VLAN ids on its own network need not.
    let vlan = |n: u32| json!({"network_type": "vlan", "physical_network": world.name, "minimum": n * 10, "maximum": n * 10 + 1});
    let extra = json!({"extra": {"team": "metal", "tier": 1}});
    let kinds: [(_, &dyn Fixture, _); 5] = [
        ("runbook", &Runbooks, [extra.clone(), json!({})]),
        ("template", &Templates, [extra, json!({})]),
        ("range", &Ranges, [vlan(1), vlan(2)]),
        ("flavor", &Flavors, [json!({"description": "Ours"}), json!({})]),
        ("pool", &Pools, [json!({"tags": ["ours", "blue"]}), json!({})]),
    ];
    let mut samples = Vec::new();
    for (noun, kind, [created, adopted]) in kinds {
        let objects = world.of(kind);
        objects.post(merged(kind.body(world, 2, ""), adopted.clone()));
        for (n, origin, fields) in [(1, "created", created), (2, "adopted", adopted)] {
            let name = format!("{origin}-{noun}");
            let id = objects.sync(&name, &objects.spec_with(n, fields));
            placeholders.set(&format!("id:{name}"), &id);
            objects.wait_for_resyncs();
            let mut resource = without_filled_in(objects.resource(&id).unwrap());
            for profile in resource
                .get_mut("service_profiles")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
            {
                let path = format!("service_profiles/{}", text(profile, ""));
                *profile = without_filled_in(Neutron.get(&path)["service_profile"].take());
            }
            let objects = vec![objects.get(&name).unwrap()];
            samples.push(Sample { name, resource, requests: Vec::new(), objects });
        }
    }
    samples
}

fn without_filled_in(mut resource: Value) -> Value {
    let fields = resource.as_object_mut().unwrap();
    fields.retain(|key, value| !value.is_null() && !FILLED_IN.contains(&&**key));
    resource
}

/// Leaves one host in each state. The last is in mid-apply until the proxy's faults are cleared.
fn sync_hosts<'a>(
    world: &'a World,
    placeholders: &mut Placeholders,
) -> [(&'static str, Machine<'a>); 4] {
    let machines =
        ["ready-host", "refused-host", "clean-failed-host", "applying-host"].map(|name| {
            let machine = Machine::enrol(world, &format!("{}-{name}", world.name), DELL);
            machine.set_provision_state(json!({"target": "manage"}), "manageable");
            placeholders.set(&format!("id:{name}"), &machine.uuid);
            placeholders.set_stamp(name, 0, &machine.node());
            (name, machine)
        });
    let [ready, refused, (failed_name, failed), applying] = &machines;
    let (ready, refused, applying) = (&ready.1, &refused.1, &applying.1);
    let host = |sriov| json!({"firmwarePolicy": "Always", "firmware": {"sriovEnabled": sriov}});

    ready.create_host(merged(host(true), json!({"shard": "cell-1"})));
    ready.set_settings(json!({"BootMode": "Uefi"}));
    ready.wait_for_conditions(["True", "False"]);
    ready.wait_for_reason("Reconciled");

    failed.create_host(host(true));
    failed.set_settings(json!({"SerialNumber": "REFUSED"}));
    failed.wait_for_reason("FirmwareFailed");
    placeholders.set_stamp(failed_name, 1, &failed.node());

    // This node stays healthy, so only the digest in `status.apply` prevents another try.
    let refusal = json!({"error_message": {"faultstring": "the step is not allowed"}});
    let is_provision = |call: &crate::proxy::Call| call.path.ends_with("/provision");
    world.ironic.fault(Fault::Answer(400, Vec::new(), refusal.to_string()), is_provision);
    refused.create_host(host(false));
    refused.set_settings(json!({"QuietBoot": "false", "BootMode": "Uefi"}));
    refused.wait_for_conditions(["True", "False"]);
    refused.hosts().wait_for_resyncs();
    refused.wait_for_reason("FirmwareFailed");

    world.ironic.fault(Fault::HoldReply, is_provision);
    applying.create_host(host(false));
    eventually("the request to take effect", || applying.bios()["SriovGlobalEnable"] == "Disabled");
    machines
}

fn host_sample(name: &str, machine: &Machine) -> Sample {
    let world = machine.hosts().world;
    let [host, settings] = [HOSTS, SETTINGS].map(|kind| world.of(kind).get(&machine.name).unwrap());
    let mut objects = vec![host, settings];
    // The hosts share one schema, which must come after the last of its owners.
    if name == "applying-host" {
        objects.extend(world.of(SCHEMAS).all());
    }
    let node = Ironic.get(&format!("nodes/{}?fields=name,extra,shard", machine.uuid));
    let calls = world.ironic.calls().into_iter();
    let path = format!("{}/states/provision", machine.uuid);
    // The proxy's own refusals never reached Ironic.
    let requests = calls.filter(|call| call.path.ends_with(&path) && call.has_succeeded());
    Sample {
        name: name.to_owned(),
        resource: without_filled_in(node),
        requests: requests.map(|call| call.body).collect(),
        objects,
    }
}
