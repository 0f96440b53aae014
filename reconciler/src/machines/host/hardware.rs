//! A host's hardware and the versions of its firmware. Each is read only after the node has moved.

use openstack_sync_common::base::shorten;
use openstack_sync_common::kinds::host::{Component, Cpu, Disk, Hardware, HostStatus, Nic};
use openstack_sync_openstack::{Call, Error, ErrorKind, Listed, Microversion, Service};
use reqwest::Method;
use serde_json::{Value, json};

use crate::machines::node::Node;

const INVENTORY: Microversion = Microversion(1, 81);
const FIRMWARE: Microversion = Microversion(1, 86);
const MAX_BYTES: usize = 8000;
/// More disks or NICs than this never fit.
const MAX_ENTRIES: usize = 250;
const MAX_COMPONENTS: usize = 50;
const MAX_TEXT: usize = 100;

/// What cannot be read stays as it is, and is read again in the next pass. It never holds up a BIOS.
pub async fn update(status: &mut HostStatus, node: &Node, service: &Service) {
    match &node.inspection_finished_at {
        // Ironic clears the time while it inspects, and after that has failed.
        None if node.provision_state.starts_with("inspect") => {}
        None => status.hardware = None,
        Some(time) if status.hardware.as_ref().is_some_and(|it| it.inspected_at == *time) => {}
        Some(time)
            if service.version >= INVENTORY
                && let Ok(answer) = read("inventory", node, service).await.inspect_err(log) =>
        {
            status.hardware = Some(summary(&answer["inventory"], time));
        }
        Some(_) => {}
    }
    if !has_firmware(node, service) {
        (status.components, status.components_read_at) = Default::default();
    } else if status.components_read_at.as_ref() != Some(&node.provision_updated_at)
        && !node.is_moving()
        && let Ok(answer) = read_components(node, service).await.inspect_err(log)
    {
        status.components = answer;
        status.components_read_at = Some(node.provision_updated_at.clone());
    }
}

/// Empty if Ironic cannot tell them.
pub async fn read_components(node: &Node, service: &Service) -> Result<Vec<Component>, Error> {
    if !has_firmware(node, service) {
        return Ok(Vec::new());
    }
    Ok(components(&read("firmware", node, service).await?["firmware"]))
}

fn has_firmware(node: &Node, service: &Service) -> bool {
    service.version >= FIRMWARE
        && node.firmware_interface.as_ref().is_some_and(|it| it != "no-firmware")
}

fn log(error: &Error) {
    tracing::debug!(%error, "cannot read the node's hardware");
}

/// Null if Ironic has nothing.
async fn read(what: &str, node: &Node, service: &Service) -> Result<Value, Error> {
    let call = Call { below: &[what], ..Call::new(Method::GET, Node::COLLECTION, Some(node.id())) };
    match service.send(&call).await.and_then(|reply| reply.json()) {
        Err(Error { kind: ErrorKind::Gone, .. }) => Ok(Value::Null),
        answer => answer,
    }
}

/// The inventory comes from a ramdisk or a BMC, so any field may be missing, or be of another type.
fn summary(inventory: &Value, inspected_at: &str) -> Hardware {
    let (system, cpu) = (&inventory["system_vendor"], &inventory["cpu"]);
    let cpu = Cpu {
        model: text(&cpu["model_name"]),
        count: cpu["count"].as_i64(),
        architecture: text(&cpu["architecture"]),
    };
    let disk = |it: &Value| Disk {
        name: text(&it["name"]).map(|name| name.trim_start_matches("/dev/").to_owned()),
        size_gib: it["size"].as_i64().map(|bytes| bytes >> 30),
        rotational: it["rotational"].as_bool(),
    };
    let nic = |it: &Value| Nic {
        name: text(&it["name"]),
        address: text(&it["mac_address"]).map(|it| it.to_lowercase()),
    };
    let (disks, nics) = (list(&inventory["disks"]), list(&inventory["interfaces"]));
    let mut hardware = Hardware {
        inspected_at: inspected_at.to_owned(),
        vendor: text(&system["manufacturer"]),
        model: text(&system["product_name"]),
        serial_number: text(&system["serial_number"]),
        cpu: (cpu != Cpu::default()).then_some(cpu),
        memory_mib: inventory["memory"]["physical_mb"].as_i64(),
        disks: disks.iter().take(MAX_ENTRIES).map(disk).collect(),
        nics: nics.iter().take(MAX_ENTRIES).map(nic).collect(),
        omitted: None,
    };
    while json!(hardware).to_string().len() > MAX_BYTES {
        match hardware.disks.len() > hardware.nics.len() {
            true => drop(hardware.disks.pop()),
            false => drop(hardware.nics.pop()),
        }
    }
    let omitted = disks.len() + nics.len() - hardware.disks.len() - hardware.nics.len();
    Hardware { omitted: i64::try_from(omitted).ok().filter(|it| *it > 0), ..hardware }
}

fn components(firmware: &Value) -> Vec<Component> {
    let component = |it: &Value| {
        Some(Component { name: text(&it["component"])?, version: text(&it["current_version"]) })
    };
    let mut all: Vec<_> = list(firmware).iter().filter_map(component).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all.truncate(MAX_COMPONENTS);
    all
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(|text| shorten(text, MAX_TEXT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_inventory_fits_into_8_kib() {
        let long = "\u{1}é".repeat(5000);
        let inventory = json!({
            "system_vendor": {"manufacturer": long, "product_name": long, "serial_number": long},
            "cpu": {"model_name": long, "architecture": long, "count": "many"},
            "disks": vec![json!({"name": "/dev/sda", "size": 480_103_981_056_u64}); 900],
            "interfaces": vec![json!({"name": long, "mac_address": 7}); 30],
        });
        let hardware = summary(&inventory, "then");
        assert!(json!(hardware).to_string().len() < 8192);
        assert_eq!(json!(hardware.disks[0]), json!({"name": "sda", "sizeGiB": 447}));
        assert_eq!(
            hardware.omitted.unwrap() as usize + hardware.disks.len() + hardware.nics.len(),
            930
        );
        assert_eq!(
            json!(summary(&json!({"disks": 1, "cpu": []}), "then")),
            json!({"inspectedAt": "then"})
        );
    }
}
