//! Finding what a spec names in Neutron and Glance. It changes nothing, and comes before a node is taken.

use std::net::IpAddr;
use std::time::Instant;

use ipnet::IpNet;
use openstack_sync_common::base::{Findings, Path, is_uuid, quote};
use openstack_sync_common::kinds::instance::{Image, InstanceSpec, Nic};
use openstack_sync_common::model::Reason;
use openstack_sync_openstack::{Api, Collection, Error, ErrorKind, Id, Listed, Service};
use serde::Deserialize;

use super::instance_info::Source;
use super::neutron::{Network, Port, Subnet};
use super::nics;
use super::ports::{self, NewPort, WantedPort};
use crate::resources::Cloud;
use crate::runtime::{Problem, Retry, Stall};

/// Those that the spec needs, as [`Self::connect`] finds.
pub struct Services {
    pub neutron: Option<Service>,
    glance: Option<Service>,
}

pub struct Needs {
    pub source: Source,
    /// One for each NIC.
    pub ports: Vec<WantedPort>,
}

#[derive(Deserialize)]
struct GlanceImage {
    id: Id,
    name: Option<String>,
    status: String,
    visibility: String,
    owner: Option<String>,
    kernel_id: Option<String>,
}

impl Listed for GlanceImage {
    const COLLECTION: &'static Collection =
        &Collection { api: Api::Glance, ..Collection::neutron("images", "image") };

    fn id(&self) -> &Id {
        &self.id
    }
}

/// The allocation and the node of a deployment that has begun, whose own ports are not in its way.
pub type Begun<'a> = Option<(&'a str, &'a str)>;

impl Services {
    pub async fn connect<F: Future<Output = Result<Service, Error>>>(
        spec: &InstanceSpec,
        connect: impl Fn(Api) -> F,
    ) -> Result<Self, Error> {
        let mut services = Self { neutron: None, glance: None };
        if !spec.nics().is_empty() {
            services.neutron = Some(connect(Api::Neutron).await?);
        }
        if spec.image.as_ref().is_some_and(|it| it.url.is_none()) {
            services.glance = Some(connect(Api::Glance).await?);
        }
        Ok(services)
    }

    /// An `Invalid` has every fault at once. No listing from before `since` is used.
    pub async fn find(
        &self,
        spec: &InstanceSpec,
        image: &Image,
        begun: Begun<'_>,
        (ironic, since): (&Cloud, Instant),
    ) -> Result<Needs, Problem> {
        let (mut faults, mut ports) = (Findings::default(), Vec::new());
        let source = match &self.glance {
            None => Some(Source::of_url(image)),
            Some(glance) => find_image(spec, image, glance, &mut faults).await?,
        };
        for (neutron, (index, nic)) in
            self.neutron.iter().cycle().zip(spec.nics().iter().enumerate())
        {
            let mut search = Search {
                service: neutron,
                path: Path::field("nics").index(index),
                faults: &mut faults,
            };
            let wanted = search.nic(nic, begun).await?;
            if let Some(WantedPort::Existing(port)) = &wanted {
                let is_repeated = ports
                    .iter()
                    .any(|it| matches!(it, WantedPort::Existing(it) if it.id == port.id));
                let holder = nics::holder(&port.id, ironic, since)
                    .await?
                    .map(String::from)
                    .unwrap_or_default();
                search.check_unused(
                    port,
                    [&holder, &port.device_id, &port.host],
                    is_repeated,
                    begun,
                );
            }
            ports.extend(wanted);
        }
        match source {
            Some(source) if !faults.has_faults() => Ok(Needs { source, ports }),
            // What is missing may be on its way.
            _ => Err(Problem::new(Reason::Invalid, faults.redacted_faults())
                .retry(Retry::Backoff)
                .stall(Stall::IfItLasts)),
        }
    }
}

async fn find_image(
    spec: &InstanceSpec,
    image: &Image,
    glance: &Service,
    faults: &mut Findings,
) -> Result<Option<Source>, Error> {
    let (field, text) = image
        .id
        .as_deref()
        .map_or(("name", image.name.as_deref().unwrap_or_default()), |id| ("id", id));
    // Any project can give an image any name.
    let is_meant = |it: &GlanceImage| {
        field == "id"
            || it.name.as_deref() == Some(text)
                && (it.visibility == "public" || it.owner.as_deref() == glance.scope.project())
    };
    let mut search = Search { service: glance, path: Path::field("image"), faults };
    let Some(found) = search.one(field, text, &[], is_meant).await? else { return Ok(None) };
    if found.status != "active" {
        let text = format!(
            "{} is {}, and not active; upload its data, or choose another",
            quote(text),
            quote(&found.status)
        );
        faults.fault(Path::field("image").key(field), text);
    }
    if found.kernel_id.is_none() && spec.swap_size_mib.is_some() {
        faults.fault(
            Path::field("swapSizeMiB"),
            format!(
                "is only for a partition image, and {} is a whole disk; remove it",
                quote(text)
            ),
        );
    }
    Ok(Some(Source::of_glance(&found.id, found.kernel_id.is_some())))
}

/// Each method gives `None` after it has noted a fault.
struct Search<'a> {
    service: &'a Service,
    path: Path,
    faults: &'a mut Findings,
}

impl Search<'_> {
    async fn nic(&mut self, nic: &Nic, begun: Begun<'_>) -> Result<Option<WantedPort>, Error> {
        if let Some(name) = &nic.port {
            let is_ours = self.is_ours(name);
            return Ok(self
                .one("port", name, &[], |it: &Port| is_ours(&it.project_id))
                .await?
                .map(WantedPort::Existing));
        }
        let Some((network, subnet)) = self.network_and_subnet(nic).await? else { return Ok(None) };
        let subnets = match &subnet {
            Some(subnet) => vec![subnet.clone()],
            None => self.service.find(&[("network_id", network.as_str())]).await?,
        };
        let address = nic.fixed_ip.as_ref().and_then(|it| it.parse().ok());
        if let Some(address) = address {
            self.check_address(address, &network, &subnets, begun).await?;
        }
        let is_routed = subnets.iter().any(|it| it.segment_id.is_some());
        Ok(Some(WantedPort::New(NewPort {
            network,
            subnet: subnet.map(|it| it.id),
            address,
            is_routed,
        })))
    }

    async fn network_and_subnet(
        &mut self,
        nic: &Nic,
    ) -> Result<Option<(Id, Option<Subnet>)>, Error> {
        let mut network = None;
        if let Some(name) = &nic.network {
            let is_ours = self.is_ours(name);
            let Some(Network { id, .. }) = self
                .one("network", name, &[], |it: &Network| it.shared || is_ours(&it.project_id))
                .await?
            else {
                return Ok(None);
            };
            network = Some(id);
        }
        let Some(name) = &nic.subnet else { return Ok(network.map(|id| (id, None))) };
        let filter = Vec::from_iter(network.iter().map(|id| ("network_id", id.as_str())));
        let is_ours = self.is_ours(name);
        let is_meant = |it: &Subnet| {
            network.as_ref().map_or(is_ours(&it.project_id), |id| *id == it.network_id)
        };
        let subnet = self.one("subnet", name, &filter, is_meant).await?;
        Ok(subnet.map(|it| (it.network_id.clone(), Some(it))))
    }

    /// `users` are the ids of whatever has the port, or empty.
    fn check_unused(
        &mut self,
        port: &Port,
        users: [&String; 3],
        is_repeated: bool,
        begun: Begun<'_>,
    ) {
        let is_another = |it: &&String| !it.is_empty() && begun.is_none_or(|(_, node)| *it != node);
        let user = users.into_iter().find(is_another).map(|it| quote(it));
        if let Some(user) = user.or(is_repeated.then(|| "another of these NICs".into())) {
            self.faults.fault(
                self.path.key("port"),
                format!("{} is in use by {user}; detach it, or name another", port.id),
            );
        }
    }

    async fn check_address(
        &mut self,
        address: IpAddr,
        network: &Id,
        subnets: &[Subnet],
        begun: Begun<'_>,
    ) -> Result<(), Error> {
        let path = self.path.key("fixedIP");
        if !subnets.iter().any(|it| it.cidr.parse::<IpNet>().is_ok_and(|it| it.contains(&address)))
        {
            let ranges = Vec::from_iter(subnets.iter().map(|it| &*it.cidr)).join(", ");
            self.faults.fault(
                path,
                format!(
                    "{address} is in none of the subnets ({ranges}); choose an address that is"
                ),
            );
            return Ok(());
        }
        let filter =
            [("network_id", network.as_str()), ("fixed_ips", &format!("ip_address={address}"))];
        let (users, own) =
            (self.service.find::<Port>(&filter).await?, begun.map(|it| ports::description(it.0)));
        if let Some(port) = users.iter().find(|it| Some(&it.description) != own.as_ref()) {
            self.faults.fault(
                path,
                format!("{address} is taken by the port {}; free it, or choose another", port.id),
            );
        }
        Ok(())
    }

    /// Whether `name` may mean something of a given project. An admin sees every project's, and any project
    /// can use any name.
    fn is_ours(&self, name: &str) -> impl Fn(&str) -> bool + use<> {
        let is_any = is_uuid(name) || !self.service.sees_everything();
        let own = self.service.scope.project().map(str::to_owned);
        move |project| is_any || own.as_deref() == Some(project)
    }

    /// The one resource with this name or UUID.
    async fn one<R: Listed>(
        &mut self,
        field: &str,
        text: &str,
        filter: &[(&'static str, &str)],
        is_meant: impl Fn(&R) -> bool,
    ) -> Result<Option<R>, Error> {
        let mut found = match Id::parse(&text.to_lowercase()).filter(|_| is_uuid(text)) {
            Some(id) => match self.service.get_if_visible(&id).await {
                Err(Error { kind: ErrorKind::Forbidden, .. }) => Vec::new(),
                found => Vec::from_iter(found?),
            },
            // Glance would take the text before a colon for an operator.
            None if R::COLLECTION.api == Api::Glance => {
                self.service.find(&[("name", &format!("eq:{text}"))]).await?
            }
            None => self.service.find(&[filter, &[("name", text)]].concat()).await?,
        };
        found.retain(is_meant);
        let (text, Collection { singular, plural, .. }) = (quote(text), R::COLLECTION);
        let fault = match found.len() {
            1 => return Ok(found.pop()),
            0 if !filter.is_empty() => {
                format!("that network has no {singular} {text}; create it, or correct the name")
            }
            0 if R::COLLECTION.api == Api::Glance => {
                format!(
                    "there is no image {text} that is public or of this credential's project; upload it, or give the id of another"
                )
            }
            0 => {
                format!(
                    "this credential sees no {singular} {text}; create it or correct the name, or for another project's, give its UUID"
                )
            }
            count => {
                let ids = Vec::from_iter(found.iter().map(|it| it.id().as_str())).join(", ");
                format!("{count} {plural} are named {text}; give one of their ids ({ids})")
            }
        };
        self.faults.fault(self.path.key(field), fault);
        Ok(None)
    }
}
