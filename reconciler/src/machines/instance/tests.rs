use std::sync::Arc;

use fastrand::Rng;
use openstack_sync_common::kinds::instance::{Deployment, InstanceSpec, Phase};
use openstack_sync_openstack::Scope;
use serde_json::{Value, json};

use super::choice::Wanted;
use super::network_data::{self, Link};
use super::next::{self, Action, Deletion, Inputs};
use super::{config_drive, records};
use crate::machines::gate::Obstacle;
use crate::machines::node::Node;
use crate::resources::testing::{ID, id, merged};

const ALLOCATION: &str = "a110c000-0000-4000-8000-000000000000";

fn spec(changes: Value) -> InstanceSpec {
    let base = json!({
        "cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}, "deletionPolicy": "Delete", "hostname": "Web-1",
        "node": {"resourceClass": "gp"}, "image": {"name": "debian"}, "nics": [{"network": "n"}],
    });
    serde_json::from_value(merged(base, changes)).unwrap()
}

fn record() -> Value {
    json!({"_openstack_sync_deployment_c4719afa76fa": {"hostname": "web-1", "allocation": ALLOCATION, "goal": spec(json!({})).goal()}})
}

/// A node of the allocation, on which our deployment is recorded.
fn node(state: &str, changes: Value) -> Node {
    let is_moving = ["deploying", "wait call-back", "deleting", "servicing"].contains(&state);
    let target = is_moving.then_some("active");
    let base = json!({"provision_state": state, "target_provision_state": target, "instance_uuid": ALLOCATION, "extra": record()});
    Node::example(merged(base, changes))
}

fn deployment(phase: Phase) -> Deployment {
    let error = (phase == Phase::Failed).then(|| "no disk".into());
    Deployment { phase, error, ..Deployment::new(ALLOCATION, ID, &spec(json!({})).goal()) }
}

fn inputs<'a>(
    spec: &'a InstanceSpec,
    stored: &'a Deployment,
    node: Option<&'a Node>,
) -> Inputs<'a> {
    let (deletion, slot) = (Deletion::None, Ok(()));
    Inputs {
        spec,
        stored,
        node,
        has_other_allocation: false,
        has_succeeded: false,
        may_take: true,
        error: "no disk",
        retry: None,
        deletion,
        slot,
        may_still_arrive: false,
    }
}

/// Each case is its phase, its node's state or `gone`, and some words for the circumstances.
#[test]
fn next_action_for_each_case() {
    use Phase::*;
    for (phase, state, words, expected) in [
        (Deploying, "available", "", "Deploy"),
        (Deploying, "available", "sent unanswered", "Wait"),
        (Deploying, "available", "sent", "Store Deploying"),
        (Deploying, "available", "maintenance", "Blocked"),
        (Deploying, "available", "no-slot", "Blocked"),
        (Deploying, "manageable", "", "Blocked"),
        (Deploying, "available", "edited", "Store Releasing"),
        (Deploying, "available", "tenant's", "Store Releasing"),
        (Deploying, "available", "sent unanswered allowed", "Wait"),
        (Deploying, "wait call-back", "sent edited", "Wait"),
        (Deploying, "wait call-back", "sent allowed", "Store Undeploying"),
        (Deploying, "deploying", "sent allowed", "Blocked"),
        (Deploying, "active", "sent", "Store Active"),
        (Deploying, "deploy failed", "sent", "Store Failed"),
        // A status from a backup, whose deployment has succeeded since.
        (Deploying, "deploy failed", "sent unrecorded", "Store Active"),
        (Deploying, "deploy failed", "sent rebuilt", "Store Active"),
        (Deploying, "gone", "sent", "Store Lost"),
        (Failed, "deploy failed", "sent", "Store Undeploying"),
        (Failed, "deploy failed", "sent keep", "Failed"),
        (Failed, "deploy failed", "", "Failed"),
        (Failed, "deploy failed", "keep retry", "Store Undeploying"),
        (Failed, "deploy failed", "sent maintenance", "Blocked"),
        (Failed, "deploy failed", "retry adopting", "Store Active"),
        (Failed, "active", "sent retry edited", "Store Active"),
        (Failed, "rescue", "sent retry", "Store Active"),
        (Failed, "available", "", "Store Releasing"),
        (Failed, "gone", "", "Failed"),
        (Failed, "gone", "edited", "Store Releasing"),
        (Active, "active", "retry", "Running"),
        (Active, "servicing", "", "Running"),
        (Active, "active", "edited", "Edited"),
        (Active, "deploy failed", "retry", "NodeFailed"),
        (Active, "active", "deleting", "Wait"),
        (Active, "active", "allowed", "Store Undeploying"),
        (Active, "active", "allowed protected", "Blocked"),
        (Active, "servicing", "allowed", "Blocked"),
        (Active, "gone", "retry", "Store Lost"),
        (Lost, "gone", "edited", "Lost"),
        (Lost, "gone", "replaced", "Store Releasing"),
        (Failed, "gone", "ports", "Store Releasing"),
        (Lost, "gone", "retry", "Store Releasing"),
        (Lost, "gone", "retry adopting", "Lost"),
        (Undeploying, "active", "allowed", "Undeploy"),
        (Undeploying, "active", "deleting", "Wait"),
        (Undeploying, "active", "", "Store Active"),
        (Undeploying, "deploy failed", "", "Undeploy"),
        (Undeploying, "deploy failed", "moved", "Store Failed"),
        (Undeploying, "active", "sent unanswered deleting", "Wait"),
        (Undeploying, "error", "sent moved", "NodeFailed"),
        (Undeploying, "error", "sent moved retry", "Store Undeploying"),
        (Undeploying, "gone", "sent", "Store Releasing"),
        (Releasing, "available", "", "Release"),
        (Releasing, "available", "maintenance", "Blocked"),
        (Releasing, "active", "", "Store Active"),
    ] {
        let has = |word| words.split(' ').any(|it| it == word);
        let spec = spec(json!({
            "keepOnFailure": has("keep"), "metaData": has("edited").then(|| json!({"a": 1})),
            "allocationUUID": has("adopting").then_some(ALLOCATION),
        }));
        let extra = if has("unrecorded") { json!({}) } else { record() };
        let node = node(
            state,
            json!({"maintenance": has("maintenance"), "protected": has("protected"), "extra": extra}),
        );
        let stamp = if has("moved") { String::new() } else { node.provision_updated_at.clone() };
        let stored = Deployment {
            sent: has("sent"),
            stamp,
            ports: Vec::from_iter(has("ports").then(|| ID.into())),
            ..deployment(phase)
        };
        let deletions = [("allowed", Deletion::Allowed), ("deleting", Deletion::Pending)];
        let action = next::next(&Inputs {
            has_other_allocation: has("replaced"),
            has_succeeded: has("rebuilt"),
            may_take: !has("tenant's"),
            retry: has("retry").then_some("1"),
            deletion: deletions.into_iter().find(|it| has(it.0)).map_or(Deletion::None, |it| it.1),
            slot: if has("no-slot") { Err(Obstacle::Locked) } else { Ok(()) },
            may_still_arrive: has("unanswered"),
            ..inputs(&spec, &stored, Some(&node).filter(|_| state != "gone"))
        });
        let found = match action {
            Action::Store(new) => format!("Store {:?}", new.phase),
            Action::Blocked(_) => "Blocked".into(),
            other => format!("{other:?}"),
        };
        assert_eq!(found, expected, "{phase:?}, {state}, {words}");
    }
}

/// One allocation's life, in any order of passes, Ironic's progress, lost requests, lost or restored statuses,
/// retries and people's changes. The object is never deleted.
#[test]
fn no_order_of_events_deploys_twice_or_undeploys_a_server_that_has_been_seen_to_run() {
    let (spec, mut seen) = (spec(json!({})), [0; 2]);
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let (mut state, mut moves, mut is_recorded, mut maintenance) =
            ("available", 0, false, false);
        let (mut stored, mut retry) = (deployment(Phase::Deploying), None);
        let (mut backup, mut deployments, mut has_run) = (stored.clone(), 0, false);
        for step in 0..60 {
            let before = state;
            match (random.u8(..14), state) {
                (0 | 1, "deploying") => {
                    state = if random.bool() { "active" } else { "deploy failed" }
                }
                (2, "active" | "deploy failed") => state = "deploying",
                (3, _) => maintenance = !maintenance && random.bool(),
                (4, _) => retry = Some(step.to_string()),
                (5, _) => backup = stored.clone(),
                (6, _) => {
                    stored =
                        if random.bool() { backup.clone() } else { deployment(Phase::Deploying) }
                }
                _ => {
                    let extra = if is_recorded { record() } else { json!({}) };
                    let node = node(
                        state,
                        json!({"extra": extra, "maintenance": maintenance, "provision_updated_at": moves.to_string()}),
                    );
                    match next::next(&Inputs {
                        retry: retry.as_deref(),
                        ..inputs(&spec, &stored, Some(&node))
                    }) {
                        Action::Store(new) => stored = new,
                        Action::Running if state == "active" => {
                            (is_recorded, has_run) = (false, true)
                        }
                        Action::Deploy => {
                            assert!(!maintenance && deployments == 0, "seed {seed}");
                            (is_recorded, stored.sent) = (true, true);
                            // Otherwise the request is lost.
                            if random.bool() {
                                (state, deployments) = ("deploying", 1);
                            }
                        }
                        Action::Undeploy => {
                            assert!(
                                !maintenance && !has_run && state == "deploy failed",
                                "seed {seed}"
                            );
                            seen[0] += 1;
                            break;
                        }
                        _ => {}
                    }
                }
            }
            moves += usize::from(state != before);
        }
        seen[1] += usize::from(has_run);
    }
    assert!(seen.iter().all(|it| *it > 60), "{seen:?}");
}

#[test]
fn each_filter_says_when_it_has_left_no_node() {
    let (project, system) = (Scope::Project { id: "p".into(), is_admin: true }, Scope::System);
    let operation = json!({"node": ID, "task": "Bios", "phase": "Applying", "from": "available", "stamp": "", "goal": ""});
    for (filter, scope, changes, expected) in [
        (json!({}), &system, json!({}), ""),
        (json!({}), &system, json!({"resource_class": "other"}), "no node of the resourceClass"),
        (json!({}), &system, json!({"instance_uuid": "i"}), "no node of the resourceClass"),
        (json!({"candidates": ["m", ID.to_uppercase()]}), &system, json!({}), ""),
        (json!({"candidates": ["m"]}), &system, json!({}), "node.candidates"),
        (
            json!({"conductorGroup": ""}),
            &system,
            json!({"conductor_group": "a"}),
            "node.conductorGroup",
        ),
        (
            json!({"traits": ["CUSTOM_A", "CUSTOM_B"]}),
            &system,
            json!({"traits": ["CUSTOM_A"]}),
            "CUSTOM_B",
        ),
        (
            json!({"capabilities": {"a": "b:c"}}),
            &system,
            json!({"properties": {"capabilities": "x:y, a:b:c"}}),
            "",
        ),
        (
            json!({"capabilities": {"a": "b"}}),
            &system,
            json!({"properties": {"capabilities": {"a": "b"}}}),
            "",
        ),
        (
            json!({"capabilities": {"a": "b"}}),
            &system,
            json!({"properties": {"capabilities": 7}}),
            "capability",
        ),
        (json!({}), &system, json!({"owner": "t"}), "node.owner"),
        (json!({}), &system, json!({"lessee": "t"}), "node.owner"),
        (json!({"owner": "t"}), &system, json!({"owner": "t"}), ""),
        (json!({"owner": "t"}), &system, json!({"owner": "t", "lessee": "u"}), "node.owner"),
        (json!({}), &project, json!({"owner": "p"}), ""),
        (json!({}), &project, json!({"owner": "t", "lessee": "p"}), "credential's project"),
        (json!({}), &project, json!({}), "credential's project"),
        (json!({}), &system, json!({"network_interface": "noop"}), "other than noop"),
        (json!({}), &system, json!({"maintenance": true}), "maintenance"),
        (json!({}), &system, json!({"retired": true}), "retired"),
        (json!({}), &system, json!({"power_state": null}), "power state"),
        (
            json!({}),
            &system,
            json!({"extra": {"_openstack_sync_operation": operation}}),
            "IronicHost",
        ),
        (
            json!({}),
            &system,
            json!({"extra": {"_openstack_sync_operation": "of a later release"}}),
            "IronicHost",
        ),
    ] {
        let spec = spec(json!({"node": merged(json!({"resourceClass": "gp"}), filter.clone())}));
        let node =
            merged(json!({"resource_class": "gp", "power_state": "power off"}), changes.clone());
        let wanted = Wanted {
            spec: &spec,
            filter: spec.node.as_ref().unwrap(),
            scope,
            is_partition_image: false,
        };
        let why = wanted.choose(vec![Arc::new(Node::example(node))]).err().unwrap_or_default();
        assert!(
            why.contains(expected) && why.is_empty() == expected.is_empty(),
            "{filter} {changes}: {why}"
        );
    }
}

// Both are stored in users' clouds: every later release must agree with them.
#[test]
fn goal_and_record_keep_their_forms() {
    let spec = spec(json!({"keepOnFailure": true, "sshKeys": [], "deletionPolicy": "Orphan"}));
    assert_eq!(spec.goal(), "6b3dc3682a43");
    let found = records::find([&Arc::new(node("available", json!({})))].into_iter(), &spec);
    assert_eq!(found, Some(deployment(Phase::Deploying)));
}

#[test]
fn user_data_goes_as_it_is_unless_users_must_be_added() {
    let (plain, with_user) =
        (spec(json!({})), spec(json!({"users": [{"name": "a", "admin": false}]})));
    let ignition = r#"{"ignition": {}}"#;
    assert_eq!(config_drive::user_data(&plain, Some(ignition)), Ok(Some(ignition.into())));
    assert!(config_drive::user_data(&with_user, Some(ignition)).is_err());
    let own = "#cloud-config\n{\"users\":[{\"name\":\"a\",\"ssh_authorized_keys\":[]}]}\n";
    assert_eq!(config_drive::user_data(&with_user, None), Ok(Some(own.into())));
    let both = config_drive::user_data(&with_user, Some("#!/bin/sh\n--openstack-sync\n"))
        .unwrap()
        .unwrap();
    assert_eq!(both.matches("\n--openstack-sync").count(), 3, "{both}");
}

#[test]
fn each_ip_version_gets_one_default_route() {
    let link = |address: &str, subnet: Value| {
        let addresses = json!([{"subnet_id": ID, "ip_address": address}]);
        let port = json!({"id": ID, "network_id": ID, "project_id": "", "mac_address": "", "fixed_ips": addresses});
        let subnet = merged(
            json!({"id": ID, "network_id": ID, "project_id": "", "enable_dhcp": true, "dns_nameservers": ["192.0.2.53"]}),
            subnet,
        );
        let network =
            serde_json::from_value(json!({"id": id("n"), "project_id": "", "shared": false}))
                .unwrap();
        Link {
            port: serde_json::from_value(port).unwrap(),
            network,
            subnets: vec![serde_json::from_value(subnet).unwrap()],
        }
    };
    let route = json!([{"destination": "10.0.0.0/8", "nexthop": "198.51.100.9"}]);
    let data = network_data::build(&[
        link("192.0.2.5", json!({"cidr": "192.0.2.0/24", "gateway_ip": "192.0.2.1"})),
        link(
            "198.51.100.5",
            json!({"cidr": "198.51.100.0/25", "gateway_ip": "198.51.100.1", "host_routes": route}),
        ),
        link(
            "2001:db8::5",
            json!({"cidr": "2001:db8::/64", "gateway_ip": "2001:db8::1", "ipv6_address_mode": "slaac"}),
        ),
    ]);
    let shown = data["networks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["type"], it["netmask"], it["routes"]]));
    let route = |network, netmask, gateway| json!([{"network": network, "netmask": netmask, "gateway": gateway}]);
    assert_eq!(
        Vec::from_iter(shown),
        [
            json!(["ipv4_dhcp", "255.255.255.0", route("0.0.0.0", "0.0.0.0", "192.0.2.1")]),
            json!(["ipv4_dhcp", "255.255.255.128", route("10.0.0.0", "255.0.0.0", "198.51.100.9")]),
            json!(["ipv6_slaac", "ffff:ffff:ffff:ffff::", route("::", "::", "2001:db8::1")]),
        ]
    );
    assert_eq!(data["services"], json!([{"type": "dns", "address": "192.0.2.53"}]));
}
