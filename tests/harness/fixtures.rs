//! Each kind as the shared scenarios see it.

use openstack_sync_common::kinds::deploy_template::DeployTemplateSpec;
use openstack_sync_common::kinds::router_flavor::RouterFlavorSpec;
use openstack_sync_common::kinds::runbook::RunbookSpec;
use openstack_sync_common::kinds::segment_range::SegmentRangeSpec;
use openstack_sync_common::kinds::subnet_pool::SubnetPoolSpec;
use openstack_sync_common::model::{KindInfo, Spec};
use serde_json::{Value, json};

use crate::{Service, World, text};

/// A step argument that must never show anywhere.
pub const SECRET: &str = "s3cret-argument";

pub const ALL: &[&dyn Fixture] = &[&Runbooks, &Templates, &Ranges, &Flavors, &Pools];

/// Resources are numbered within a world. Each has four variants, which differ in a field that
/// can change.
pub trait Fixture: Sync {
    fn info(&self) -> &'static KindInfo;
    fn service(&self) -> Service;
    fn collection(&self) -> &'static str;
    fn spec(&self, world: &World, n: u32, variant: u32) -> Value;
    /// The body that creates variant 0 by hand.
    fn body(&self, world: &World, n: u32, marker: &str) -> Value;
    /// Fields that spoil a resource, and strip its marker.
    fn vandalism(&self, world: &World, n: u32) -> Value;
    /// Whether a resource is what a spec asks for.
    fn matches(&self, spec: &Value, resource: &Value) -> bool;

    /// The paths of things that resources shared, and that none uses any more.
    fn leftovers(&self, _: &World) -> Vec<String> {
        Vec::new()
    }

    /// A cloud that sees everything of the kind.
    fn cloud(&self) -> &'static str {
        if self.service() == Service::Ironic { "system" } else { "admin" }
    }

    /// Whether a spec has arguments that the service masks.
    fn has_secrets(&self) -> bool {
        self.service() == Service::Ironic
    }
}

fn name(world: &World, n: u32) -> String {
    format!("{}-{n}", world.name)
}

fn extra(marker: &str) -> Value {
    if marker.is_empty() { json!({}) } else { json!({"_openstack_sync": marker}) }
}

fn masked(steps: &Value) -> Value {
    steps.to_string().replace(SECRET, "******").parse().unwrap()
}

pub struct Runbooks;

impl Fixture for Runbooks {
    fn info(&self) -> &'static KindInfo {
        RunbookSpec::KIND
    }

    fn service(&self) -> Service {
        Service::Ironic
    }

    fn collection(&self) -> &'static str {
        "runbooks"
    }

    fn spec(&self, world: &World, n: u32, variant: u32) -> Value {
        let steps = json!([
            {"interface": "raid", "step": "site_first", "order": 1, "args": {"variant": variant}},
            {"interface": "vendor", "step": "site_last", "order": 2, "args": {"password": SECRET}},
        ]);
        json!({"runbookName": name(world, n), "traits": ["CUSTOM_A"], "steps": steps})
    }

    fn body(&self, world: &World, n: u32, marker: &str) -> Value {
        json!({"name": name(world, n), "steps": self.spec(world, n, 0)["steps"], "extra": extra(marker)})
    }

    fn vandalism(&self, _: &World, _: u32) -> Value {
        json!({"description": "theirs", "extra": {}})
    }

    fn matches(&self, spec: &Value, runbook: &Value) -> bool {
        runbook["name"] == spec["runbookName"]
            && runbook["traits"] == spec["traits"]
            && runbook["steps"] == masked(&spec["steps"])
            && runbook["description"] != "theirs"
    }
}

pub struct Ranges;

impl Fixture for Ranges {
    fn info(&self) -> &'static KindInfo {
        SegmentRangeSpec::KIND
    }

    fn service(&self) -> Service {
        Service::Neutron
    }

    fn collection(&self) -> &'static str {
        "network_segment_ranges"
    }

    fn spec(&self, world: &World, n: u32, variant: u32) -> Value {
        let first = world.first_id + n * 10;
        json!({"name": name(world, n), "network_type": "vxlan", "minimum": first, "maximum": first + 1 + variant})
    }

    fn body(&self, world: &World, n: u32, marker: &str) -> Value {
        crate::merged(self.spec(world, n, 0), json!({"description": marker}))
    }

    fn vandalism(&self, world: &World, n: u32) -> Value {
        json!({"description": "theirs", "maximum": world.first_id + n * 10 + 9})
    }

    fn matches(&self, spec: &Value, range: &Value) -> bool {
        text(range, "/name").trim_start_matches("understack-sr:") == spec["name"]
            && ["minimum", "maximum"].iter().all(|field| range[field] == spec[field])
    }
}

pub struct Templates;

impl Fixture for Templates {
    fn info(&self) -> &'static KindInfo {
        DeployTemplateSpec::KIND
    }

    fn service(&self) -> Service {
        Service::Ironic
    }

    fn collection(&self) -> &'static str {
        "deploy_templates"
    }

    fn spec(&self, world: &World, n: u32, variant: u32) -> Value {
        let args = json!({"variant": variant, "password": SECRET});
        let steps =
            json!([{"interface": "raid", "step": "site_step", "priority": 1, "args": args}]);
        json!({"templateName": format!("CUSTOM_{}_{n}", world.name.to_uppercase()), "steps": steps})
    }

    fn body(&self, world: &World, n: u32, marker: &str) -> Value {
        let spec = self.spec(world, n, 0);
        json!({"name": spec["templateName"], "steps": spec["steps"], "extra": extra(marker)})
    }

    fn vandalism(&self, _: &World, _: u32) -> Value {
        json!({"steps": [{"interface": "raid", "step": "theirs", "priority": 1, "args": {}}], "extra": {}})
    }

    fn matches(&self, spec: &Value, template: &Value) -> bool {
        template["name"] == spec["templateName"] && template["steps"] == masked(&spec["steps"])
    }
}

pub struct Flavors;

impl Flavors {
    /// A profile that no other world shares.
    pub fn profile(world: &World, variant: u32) -> Value {
        let meta_info = json!({"world": world.name, "variant": variant});
        json!({"driver": "neutron_understack.l3_router.vrf.Vrf", "meta_info": meta_info})
    }

    /// The profiles with this world's name in their metadata.
    pub fn profiles(world: &World) -> Vec<Value> {
        let mut all = Service::Neutron.get("service_profiles")["service_profiles"]
            .as_array()
            .unwrap()
            .clone();
        all.retain(|profile| text(profile, "/metainfo").contains(&world.name));
        all
    }
}

impl Fixture for Flavors {
    fn info(&self) -> &'static KindInfo {
        RouterFlavorSpec::KIND
    }

    fn service(&self) -> Service {
        Service::Neutron
    }

    fn collection(&self) -> &'static str {
        "flavors"
    }

    fn spec(&self, world: &World, n: u32, variant: u32) -> Value {
        json!({"name": name(world, n), "service_profiles": [Self::profile(world, variant)]})
    }

    fn body(&self, world: &World, n: u32, marker: &str) -> Value {
        json!({"name": name(world, n), "service_type": "L3_ROUTER_NAT", "description": marker})
    }

    fn vandalism(&self, _: &World, _: u32) -> Value {
        json!({"description": "theirs", "enabled": false})
    }

    fn matches(&self, spec: &Value, flavor: &Value) -> bool {
        let [id] = &flavor["service_profiles"].as_array().unwrap()[..] else { return false };
        let profile = Service::Neutron.get(&format!("service_profiles/{}", text(id, "")));
        let meta_info: Value = text(&profile, "/service_profile/metainfo").parse().unwrap();
        flavor["name"] == spec["name"]
            && flavor["enabled"] == true
            && meta_info["variant"] == spec["service_profiles"][0]["meta_info"]["variant"]
    }

    fn leftovers(&self, world: &World) -> Vec<String> {
        let flavors = Service::Neutron.get("flavors").to_string();
        let ids = Self::profiles(world).into_iter().map(|profile| text(&profile, "/id").to_owned());
        ids.filter(|id| !flavors.contains(id)).map(|id| format!("service_profiles/{id}")).collect()
    }
}

pub struct Pools;

impl Fixture for Pools {
    fn info(&self) -> &'static KindInfo {
        SubnetPoolSpec::KIND
    }

    fn service(&self) -> Service {
        Service::Neutron
    }

    fn collection(&self) -> &'static str {
        "subnetpools"
    }

    fn spec(&self, world: &World, n: u32, variant: u32) -> Value {
        // Neutron merges these two.
        let prefixes = ["10.0.0.0/25", "10.0.0.128/25"];
        json!({"name": name(world, n), "prefixes": prefixes, "default_prefix_length": 25 + variant, "tags": ["ours"]})
    }

    fn body(&self, world: &World, n: u32, marker: &str) -> Value {
        json!({"name": name(world, n), "prefixes": ["10.0.0.0/24"], "default_prefixlen": 25, "description": marker})
    }

    fn vandalism(&self, _: &World, _: u32) -> Value {
        json!({"description": "theirs", "default_prefixlen": 32})
    }

    fn matches(&self, spec: &Value, pool: &Value) -> bool {
        pool["name"] == spec["name"]
            && text(pool, "/default_prefixlen").parse().ok()
                == spec["default_prefix_length"].as_u64()
            && pool["tags"].as_array().unwrap().contains(&json!("ours"))
    }
}

/// A kind about nodes. It creates nothing in OpenStack, so the shared scenarios do not apply.
pub struct Plain(pub &'static KindInfo);

impl Fixture for Plain {
    fn info(&self) -> &'static KindInfo {
        self.0
    }

    fn service(&self) -> Service {
        Service::Ironic
    }

    fn collection(&self) -> &'static str {
        "nodes"
    }

    fn spec(&self, _: &World, _: u32, _: u32) -> Value {
        unreachable!("its tests write their own specs")
    }

    fn body(&self, _: &World, _: u32, _: &str) -> Value {
        unreachable!("its tests enrol their own nodes")
    }

    fn vandalism(&self, _: &World, _: u32) -> Value {
        unreachable!("it runs no shared scenario")
    }

    fn matches(&self, _: &Value, _: &Value) -> bool {
        unreachable!("it runs no shared scenario")
    }
}
