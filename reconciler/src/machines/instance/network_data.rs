//! A config drive's `network_data.json`, in Nova's format. Pure.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::neutron::{FixedIp, Network, Port, Subnet};

/// A port that is attached, and so has the MAC address of its NIC.
pub struct Link {
    pub port: Port,
    pub network: Network,
    /// One for each of the port's addresses.
    pub subnets: Vec<Subnet>,
}

/// Only the first gateway of each IP version becomes a default route.
pub fn build(links: &[Link]) -> Value {
    let (mut devices, mut networks, mut services, mut gateways) =
        (vec![], vec![], vec![], Vec::<IpAddr>::new());
    for (n, Link { port, network, subnets }) in links.iter().enumerate() {
        let link = format!("nic{n}");
        devices.push(json!({"id": link, "type": "phy", "vif_id": port.id, "ethernet_mac_address": port.mac_address, "mtu": network.mtu}));
        for (FixedIp { ip_address, .. }, subnet) in port.fixed_ips.iter().zip(subnets) {
            let gateway = subnet
                .gateway_ip
                .filter(|new| gateways.iter().all(|it| it.is_ipv4() != new.is_ipv4()));
            gateways.extend(gateway);
            let dns: Vec<_> = subnet
                .dns_nameservers
                .iter()
                .map(|it| json!({"type": "dns", "address": it}))
                .collect();
            services.extend(
                dns.iter().filter(|it| !services.contains(*it)).cloned().collect::<Vec<_>>(),
            );
            networks.push(json!({
                "id": format!("network{}", networks.len()),
                "network_id": network.id,
                "link": link,
                "type": kind(*ip_address, subnet),
                "ip_address": ip_address,
                "netmask": subnet.cidr.parse::<IpNet>().ok().map(|it| it.netmask()),
                "routes": routes(subnet, gateway),
                "services": dns,
            }));
        }
    }
    json!({"links": devices, "networks": networks, "services": services})
}

fn kind(address: IpAddr, subnet: &Subnet) -> String {
    match (address, &subnet.ipv6_address_mode) {
        (IpAddr::V4(_), _) if subnet.enable_dhcp => "ipv4_dhcp".into(),
        (IpAddr::V4(_), _) => "ipv4".into(),
        (IpAddr::V6(_), Some(mode)) => format!("ipv6_{mode}"),
        (IpAddr::V6(_), None) => "ipv6".into(),
    }
}

fn routes(subnet: &Subnet, gateway: Option<IpAddr>) -> Vec<Value> {
    let default =
        gateway.map(|it| (if it.is_ipv4() { "0.0.0.0/0" } else { "::/0" }, it.to_string()));
    let others = subnet.host_routes.iter().map(|it| (&*it.destination, it.nexthop.clone()));
    let route = |(to, via): (&str, String)| {
        let to: IpNet = to.parse().ok()?;
        Some(json!({"network": to.network(), "netmask": to.netmask(), "gateway": via}))
    };
    default.into_iter().chain(others).filter_map(route).collect()
}
