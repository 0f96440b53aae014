//! Asking Ironic to move a node to another provision state.

use reqwest::Method;
use serde_json::json;

use super::Node;
use super::bios::Typed;
use super::phases::Target;
use crate::engine::Cloud;
use openstack_sync_openstack::{Call, Error, Listed, Microversion};

pub const SERVICING: Microversion = Microversion(1, 87);
/// Ironic 35. An older one takes `disable_ramdisk`, and then fails the node over it.
const BIOS_WITHOUT_RAMDISK: Microversion = Microversion(1, 111);

/// A cleaning or a servicing has one step, which applies `lacking`.
pub async fn request(
    target: Target,
    node: &Node,
    lacking: &Typed,
    cloud: &Cloud,
) -> Result<(), Error> {
    let mut body = json!({"target": target.to_string()});
    if matches!(target, Target::Clean | Target::Service) {
        let settings: Vec<_> =
            lacking.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        body[format!("{target}_steps")] = json!([{"interface": "bios", "step": "apply_configuration", "args": {"settings": settings}}]);
        // Only a Redfish BIOS step runs without the agent.
        let is_out_of_band =
            node.bios_interface.as_ref().is_some_and(|name| name.contains("redfish"));
        if is_out_of_band && cloud.service.version >= BIOS_WITHOUT_RAMDISK {
            body["disable_ramdisk"] = true.into();
        }
    }
    let call = Call::new(Method::PUT, Node::COLLECTION, Some(&node.uuid));
    cloud
        .service
        .send(&Call { below: &["states", "provision"], body: Some(body), ..call })
        .await
        .map(drop)
}
