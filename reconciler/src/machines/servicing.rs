//! What an older Ironic cannot do for an active node. Pure.

use openstack_sync_common::model::Reason;
use openstack_sync_openstack::Microversion;

use super::node::Node;
use crate::runtime::Problem;

/// Ironic 25. Ironic 24 has servicing from 1.87, but reboots the machine and then fails before the first
/// step, with the machine powered off. With virtual media it never starts the agent at all.
const SERVICING: Microversion = Microversion(1, 91);
/// Ironic 32. Before it, only another servicing makes a node active again after a failed one.
const ABORT: Microversion = Microversion(1, 101);
/// Ironic 35. Before it, the agent of a node in `service wait` is refused unless the node is on fast
/// track. The machine then stays in the ramdisk until the servicing times out.
const AGENT_LOOKUP: Microversion = Microversion(1, 111);

/// Whether a servicing of this node could end well.
pub fn check_service(node: &Node, version: Microversion) -> Result<(), Problem> {
    let message = if version < SERVICING {
        format!(
            "changing an active node needs Ironic API {SERVICING}, and this one offers {version}; upgrade it"
        )
    } else if version < AGENT_LOOKUP && !node.is_on_fast_track() {
        format!(
            "changing an active node needs Ironic API {AGENT_LOOKUP}, and this one offers {version}, which \
             would leave the machine in the ramdisk unless the node is on fast track; upgrade it, or run: \
             openstack baremetal node set {} --driver-info fast_track=true",
            node.uuid
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(Reason::Unsupported, message))
}

/// Whether `abort` would bring the node back from `service failed`.
pub fn check_abort(node: &Node, version: Microversion) -> Result<(), Problem> {
    if node.provision_state != "service failed" || version >= ABORT {
        return Ok(());
    }
    let message = format!(
        "recovering from a failed servicing needs Ironic API {ABORT}, and this one offers {version}; end \
         the node's maintenance, and run a step that works with: openstack baremetal node service"
    );
    Err(Problem::new(Reason::Unsupported, message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn older_ironic_services_only_a_node_on_fast_track() {
        for (minor, fast_track, is_supported) in [
            (90, json!(true), false),
            (91, json!(true), true),
            (110, json!("True"), true),
            (110, json!("no"), false),
            (110, json!(null), false),
            (111, json!(null), true),
        ] {
            let info = json!({"fast_track": fast_track});
            let node = Node::example(json!({"driver_info": info}));
            let verdict = check_service(&node, Microversion(1, minor));
            assert_eq!(verdict.is_ok(), is_supported, "1.{minor} {fast_track}");
        }
    }
}
