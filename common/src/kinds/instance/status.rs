//! The fields of the status that only an instance has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Status;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct InstanceStatus {
    /// The name of the node that it holds.
    pub node: Option<String>,
    /// That node's provision state.
    pub provision_state: Option<String>,
    /// That node's power state.
    pub power_state: Option<String>,
    /// Whether that node is in maintenance.
    pub maintenance: Option<bool>,
    /// The addresses of the Neutron ports that are attached to the node.
    pub addresses: Option<Vec<Address>>,
    /// The reconciler's own record of the deployment.
    pub deployment: Option<Deployment>,
    /// The nodes whose `extra` records a deployment of this server that has not succeeded.
    pub recorded_on: Option<Vec<RecordedOn>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedOn {
    /// The node's UUID.
    pub node: String,
    /// The host name that the spec gave then.
    pub hostname: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    /// The network's name, or its UUID if it has none.
    pub network: String,
    /// The IP address.
    pub ip: String,
}

// It is stored before each request that moves the node, so that a restart neither loses nor repeats one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deployment {
    /// The UUID of the allocation.
    pub allocation: String,
    /// The UUID of its node.
    pub node: String,
    /// `Deploying`, then `Active`. `Undeploying`: Ironic is to take the server down. `Releasing`: the ports
    /// and the allocation are being deleted. `Failed` and `Lost`: it is not deployed again unasked.
    pub phase: Phase,
    /// Whether Ironic may have the request of this phase. In `Failed`, that to deploy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sent: bool,
    /// When the node's provision state had last changed before the request.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stamp: String,
    /// A digest of the fields of the spec that it was begun with. Empty if it was adopted.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub goal: String,
    /// The UUIDs of the Neutron ports that were created for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<String>,
    /// Why it failed. With another phase than `Failed`, its node is being given back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A digest of the annotation `retry` as this phase began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Deploying,
    Active,
    Undeploying,
    Releasing,
    Failed,
    Lost,
}

impl Deployment {
    /// One that has yet to send anything.
    pub fn new(allocation: &str, node: &str, goal: &str) -> Self {
        let (allocation, node, goal) = (allocation.into(), node.into(), goal.into());
        let (sent, stamp, ports, error, retry) = Default::default();
        Self { allocation, node, phase: Phase::Deploying, sent, stamp, goal, ports, error, retry }
    }
}

impl InstanceStatus {
    pub(super) fn phase_of(status: &Status) -> Option<Phase> {
        Some(status.details.parse::<Self>().deployment?.phase)
    }
}
