//! Plans for nodes.

use std::sync::Arc;

use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::{Origin, Reason};
use serde_json::{Value, json};

use super::change::Change;
use super::facts::NodeFacts;
use super::resource::{MARKER_KEY, WholeNode};
use crate::kinds::testing::{ID, merged, plan_with, spec};
use crate::resources::Plan;
use crate::runtime::Problem;
use crate::sync::Kind;

const MAC: &str = "52:54:00:00:00:01";

fn wanted(changes: Value) -> NodeSpec {
    let bmc = json!({"address": "https://bmc", "credentialsRef": {"secretName": "login"}});
    spec(merged(json!({"nodeName": "n", "driver": "redfish", "bmc": bmc}), changes))
}

/// The node that the spec with `earlier` has created, with `changes` since.
fn node(earlier: Value, changes: Value) -> Value {
    let body =
        plan_with(&wanted(earlier), None, &NodeFacts::default(), Origin::Created, false, &[])
            .unwrap()
            .create
            .unwrap();
    let stored = json!({"uuid": ID, "provision_state": "manageable", "provision_updated_at": null, "maintenance": false});
    merged(merged(body, stored), changes)
}

fn whole(node: &Value) -> WholeNode {
    serde_json::from_str(&node.to_string()).unwrap()
}

fn plan(changes: Value, node: &Value, ports: &[Value]) -> Result<Plan<Change>, Problem> {
    let port = |it: &Value| {
        merged(json!({"uuid": ID, "node_uuid": ID, "address": MAC}), it.clone()).to_string()
    };
    let ports = ports.iter().map(|it| Arc::new(serde_json::from_str(&port(it)).unwrap())).collect();
    plan_with(
        &wanted(changes),
        Some(&whole(node)),
        &NodeFacts { ports, ..Default::default() },
        Origin::Created,
        false,
        &[],
    )
}

#[test]
fn only_our_own_entries_are_removed() {
    let earlier =
        json!({"traits": ["CUSTOM_A"], "properties": {"a": 1}, "ports": [{"address": MAC}]});
    let node =
        node(earlier, json!({"traits": ["CUSTOM_A", "CUSTOM_B"], "properties": {"a": 1, "b": 2}}));
    let plan =
        plan(json!({}), &node, &[json!({}), json!({"address": "52:54:00:00:00:02"})]).unwrap();
    assert_eq!(plan.fields(), ["properties.a", "traits", &format!("ports[{MAC}]")]);
    assert!(
        matches!(&plan.changes[..], [Change::Patch(_), Change::RemoveTrait(it), Change::RemovePort(_), Change::Patch(_)] if it == "CUSTOM_A")
    );
}

#[test]
fn change_that_the_state_forbids_waits_and_the_others_are_made() {
    let earlier = json!({"resourceClass": "a", "ports": [{"address": MAC}]});
    let edit = json!({"resourceClass": "b", "interfaces": {"boot": "pxe"}, "description": "d", "ports": [{"address": MAC, "pxeEnabled": true}]});
    let vif = json!({"internal_info": {"tenant_vif_port_id": "v"}});
    for (state, port, waiting) in [
        (json!({}), json!({}), 0),
        (json!({"provision_state": "available"}), json!({}), 1),
        (json!({"provision_state": "active"}), json!({}), 3),
        (json!({"provision_state": "active", "maintenance": true}), json!({}), 1),
        (json!({"provision_state": "active", "maintenance": true}), vif, 2),
        (
            json!({"provision_state": "active", "maintenance": true}),
            json!({"portgroup_uuid": "g"}),
            2,
        ),
        (
            json!({"provision_state": "clean failed", "maintenance": true, "fault": "clean failure"}),
            json!({}),
            3,
        ),
    ] {
        let plan = plan(edit.clone(), &node(earlier.clone(), state.clone()), &[port]).unwrap();
        assert_eq!((plan.waiting.len(), plan.diffs.len()), (waiting, 4 - waiting), "{state}");
    }
}

#[test]
fn node_gets_another_bmc_only_while_it_is_ours_and_in_enroll() {
    let edit =
        json!({"bmc": {"address": "https://other", "credentialsRef": {"secretName": "login"}}});
    for (state, is_ours, is_allowed) in
        [("enroll", true, true), ("manageable", true, false), ("enroll", false, false)]
    {
        let mut node = node(json!({}), json!({"provision_state": state}));
        if !is_ours {
            node["extra"][MARKER_KEY].take();
        }
        assert_eq!(
            plan(edit.clone(), &node, &[]).err().map(|it| it.reason),
            (!is_allowed).then_some(Reason::Conflict)
        );
    }
}

#[test]
fn stored_password_never_follows_a_new_address() {
    let in_enroll = node(json!({}), json!({"provision_state": "enroll"}));
    let refusal = plan(json!({"bmc": {"address": "https://other"}}), &in_enroll, &[]).unwrap_err();
    assert!(refusal.message.contains("credentialsRef"), "{refusal:?}");
    let with_login =
        json!({"bmc": {"address": "https://other", "credentialsRef": {"secretName": "login"}}});
    assert!(plan(with_login, &in_enroll, &[]).unwrap().fields().contains(&"bmc.login".into()));
}

#[test]
fn address_of_any_driver_is_guarded() {
    let at =
        |address| json!({"driver": "ilo", "bmc": null, "driverInfo": {"ilo_address": address}});
    assert!(plan(at("a"), &node(at("a"), json!({})), &[]).unwrap().is_empty());
    assert_eq!(plan(at("b"), &node(at("a"), json!({})), &[]).unwrap_err().reason, Reason::Conflict);
}

#[test]
fn adoption_keeps_the_login_and_never_writes_the_mask_back() {
    let mut node = node(json!({}), json!({"extra": {}}));
    node["driver_info"]["redfish_password"] = "******".into();
    let plan = plan(json!({"driverInfo": {"a": 1}}), &node, &[]).unwrap();
    assert_eq!(plan.fields(), ["driver_info.a", "marker"]);
    assert!(!format!("{:?}", plan.changes).contains("password"));
}

#[test]
fn node_that_anyone_uses_is_not_deleted() {
    for (changes, is_deleted) in [
        (json!({}), true),
        (json!({"provision_state": "available"}), true),
        (json!({"provision_state": "active", "maintenance": true}), false),
        (json!({"provision_state": "clean failed"}), false),
        (json!({"provision_state": "available", "instance_uuid": "i"}), false),
        (json!({"provision_state": "available", "allocation_uuid": "a"}), false),
        (json!({"protected": true}), false),
        (json!({"maintenance": true}), false),
        (json!({"extra": {"_openstack_sync_operation": {"phase": "Applying"}}}), false),
    ] {
        let checked = NodeSpec::check_deletion(
            &whole(&node(json!({}), changes.clone())),
            &Default::default(),
        );
        assert_eq!(checked.is_ok(), is_deleted, "{changes}");
    }
}
