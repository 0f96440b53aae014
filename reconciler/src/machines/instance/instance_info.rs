//! A node's `instance_info`, which tells Ironic what to write to the disk. Pure.

use openstack_sync_common::kinds::instance::{Image, InstanceSpec};
use openstack_sync_openstack::Id;
use serde_json::{Value, json};

use crate::machines::node::Node;

/// The image, as the entries that name it.
pub struct Source {
    entries: Value,
    pub is_partition_image: bool,
}

impl Source {
    pub fn of_url(image: &Image) -> Self {
        let is_raw = image.url.as_ref().is_some_and(|it| it.ends_with(".raw"));
        let entries = json!({
            "image_source": image.url,
            "image_checksum": image.checksum,
            "image_disk_format": image.disk_format.as_deref().or(is_raw.then_some("raw")),
            "kernel": image.kernel_url,
            "ramdisk": image.ramdisk_url,
        });
        Self { entries, is_partition_image: !image.is_whole_disk() }
    }

    /// Ironic reads the rest from Glance.
    pub fn of_glance(id: &Id, is_partition_image: bool) -> Self {
        Self { entries: json!({"image_source": id}), is_partition_image }
    }
}

/// It replaces the whole field, since what an earlier user has left there would shape this deployment.
pub fn build(spec: &InstanceSpec, source: &Source, node: &Node) -> Value {
    let mut info = source.entries.clone();
    if source.is_partition_image {
        info["root_gb"] = root_size(spec, node).into();
        info["swap_mb"] = spec.swap_size_mib.into();
    }
    info["traits"] = json!(spec.node.as_ref().map(|it| &it.traits));
    info["capabilities"] = json!(spec.node.as_ref().map(|it| &it.capabilities));
    info.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
    info
}

/// In GiB. By default one is left for the partition table and the config drive.
pub fn root_size(spec: &InstanceSpec, node: &Node) -> Option<i64> {
    let disk = &node.properties.local_gb;
    let disk = disk.as_i64().or_else(|| disk.as_str()?.trim().parse().ok());
    let swap = (spec.swap_size_mib.unwrap_or(0) + 1023) / 1024;
    spec.root_size_gib.or(disk.map(|it| it.saturating_sub(1 + swap))).filter(|it| *it > 0)
}
