//! The calls that change a node's fields, traits and ports.

use std::sync::Arc;

use openstack_sync_common::base::json::Map;
use openstack_sync_openstack::{Call, Error, Listed};
use reqwest::Method;
use serde_json::{Value, json};

use super::port::Port;
use super::resource::WholeNode;
use crate::resources::Cloud;

/// Traits are changed one by one, so that those that someone adds at the same moment survive.
#[derive(Debug)]
pub enum Change {
    /// A JSON patch.
    Patch(Vec<Value>),
    AddTrait(String),
    RemoveTrait(String),
    AddPort(Map),
    PatchPort(Arc<Port>, Vec<Value>),
    RemovePort(Arc<Port>),
}

impl Change {
    /// Returns the node as it then is.
    pub async fn apply(self, node: Arc<WholeNode>, cloud: &Cloud) -> Result<Arc<WholeNode>, Error> {
        match self {
            Self::Patch(patch) => return cloud.update(&*node, patch.into()).await,
            Self::AddTrait(name) => return change_trait(Method::PUT, name, &node, cloud).await,
            Self::RemoveTrait(name) => {
                return change_trait(Method::DELETE, name, &node, cloud).await;
            }
            Self::AddPort(mut body) => {
                body.insert("node_uuid".into(), json!(node.id()));
                cloud.create::<Port>(body.into()).await?;
            }
            Self::PatchPort(port, patch) => drop(cloud.update(&*port, patch.into()).await?),
            Self::RemovePort(port) => cloud.delete(&*port).await?,
        }
        // The same `Arc` would say that nothing has changed.
        Ok(Arc::new(WholeNode::clone(&node)))
    }
}

async fn change_trait(
    method: Method,
    name: String,
    node: &WholeNode,
    cloud: &Cloud,
) -> Result<Arc<WholeNode>, Error> {
    let mut after = node.clone();
    match method {
        Method::PUT => after.fields.traits.insert(name.clone()),
        _ => after.fields.traits.remove(&name),
    };
    let call = Call::new(method, WholeNode::COLLECTION, Some(node.id()));
    cloud.send(Call { below: &["traits", &name], ..call }, after).await
}
