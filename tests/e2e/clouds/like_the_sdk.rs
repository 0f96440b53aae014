//! An entry leads where it leads openstacksdk, and variables where they lead the `openstack` command.

use std::collections::BTreeSet;
use std::process::Command;

use openstack_sync_tests::Service::{Ironic, Keystone, Neutron};
use openstack_sync_tests::lab::{PASSWORD, variable};
use openstack_sync_tests::process::binary;
use openstack_sync_tests::programs::run_in;
use openstack_sync_tests::*;

use super::changed;

/// Each has its own endpoint for both services. The last is not in the catalog.
const PLACES: [&str; 6] =
    ["One public", "One internal", "Two public", "Two internal", "second service", "override"];

/// Lists something in each service with each entry that it is given. A header names the entry.
const SDK: &str = "
import openstack, sys
for name in sys.argv[1:]:
    cloud = openstack.connect(cloud=name)
    cloud.baremetal.get('/nodes', headers={'X-Entry': name})
    cloud.network.get('/subnetpools', headers={'X-Entry': name})
";

/// A catalog with two regions, whose endpoints are proxies in front of the lab's services.
struct Site {
    world: World,
    proxies: Vec<(Service, &'static str, Proxy)>,
}

/// Makes the links in a service's answers lead to its proxy, since openstacksdk follows them.
fn relink(body: &mut Value, from: &str, to: &str) {
    *body = body.to_string().replace(from, to).parse().unwrap();
}

impl Site {
    fn new() -> Self {
        let (world, mut proxies) = (World::new(), Vec::new());
        for (service, place) in
            [Ironic, Neutron].into_iter().flat_map(|it| PLACES.map(|place| (it, place)))
        {
            let proxy = Proxy::in_front_of(service);
            let url = proxy.url.clone();
            proxy.fault(
                Fault::edit(move |reply| relink(&mut reply.body, &service.url(), &url)),
                |_| true,
            );
            proxies.push((service, place, proxy));
        }
        let site = Self { world, proxies };
        let entries = |(service, kind): (Service, &str)| {
            let at = |place: &str, region_and_interface: &str| {
                let (region, interface) = region_and_interface.split_once(' ').unwrap();
                json!({"id": place, "region": region, "region_id": region, "interface": interface, "url": site.url(service, place)})
            };
            let usual: Vec<_> = PLACES[..4].iter().map(|it| at(it, it)).collect();
            [
                json!({"id": kind, "name": "first", "type": kind, "endpoints": usual}),
                json!({"id": format!("{kind}2"), "name": "second", "type": kind, "endpoints": [at(PLACES[4], PLACES[0])]}),
            ]
        };
        let catalog = json!([(Ironic, "baremetal"), (Neutron, "network")].map(entries).concat());
        let url = site.world.keystone.url.clone();
        let edit = Fault::edit(move |reply| {
            relink(&mut reply.body, &Keystone.url(), &url);
            if let Some(token) = reply.body.get_mut("token") {
                token["catalog"] = catalog.clone();
            }
        });
        site.world.keystone.fault(edit, |_| true);
        site
    }

    fn url(&self, service: Service, place: &str) -> &str {
        &self.proxies.iter().find(|it| (it.0, it.1) == (service, place)).unwrap().2.url
    }

    fn write(&self, name: &str, file: Value) {
        std::fs::write(self.world.directory.join(name), file.to_string()).unwrap();
    }

    /// An entry for the user `admin` in the project `admin`, with `changes`.
    fn entry(&self, changes: Value) -> Value {
        let auth = json!({"auth_url": self.world.keystone.url, "username": "admin", "password": PASSWORD,
            "user_domain_name": "Default", "project_name": "admin", "project_domain_name": "Default"});
        changed(json!({"auth": auth}), changes)
    }

    /// Where the chosen listings have gone, and whose they were.
    fn requests(&self, chosen: impl Fn(&proxy::Call) -> bool) -> BTreeSet<String> {
        let mut seen = BTreeSet::new();
        for (service, place, proxy) in &self.proxies {
            let is_listing = |call: &proxy::Call| {
                ["/nodes", "/subnetpools"].iter().any(|it| call.path.contains(it))
            };
            for call in proxy.calls().iter().filter(|call| is_listing(call) && chosen(call)) {
                let check = Keystone.request("GET", "auth/tokens", Value::Null);
                let token =
                    LAB.send(check.header("X-Subject-Token", &call.headers["X-Auth-Token"])).ok();
                let [user, project] =
                    ["user", "project"].map(|it| text(&token["token"][it], "/name"));
                seen.insert(format!("{service:?} at {place}, by {user} in {project}"));
            }
        }
        seen
    }

    /// The requests of one run of a program.
    #[track_caller]
    fn requests_of(&self, program: Command, args: &str, variables: &str) -> BTreeSet<String> {
        let start = std::time::Instant::now();
        let (code, _, errors) = run_in(&self.world, program, args, variables);
        assert!(code < 2 && !errors.contains("Traceback"), "{args} {variables}: {errors}");
        self.requests(|call| call.at >= start)
    }

    #[track_caller]
    fn our_requests(&self, variables: &str) -> BTreeSet<String> {
        self.requests_of(binary("openstack-sync"), "import --secret s --kind ihost,nsp", variables)
    }
}

#[test]
fn entry_reaches_the_endpoints_that_openstacksdk_reaches() {
    let site = Site::new();
    let [ironic, neutron] = [Ironic, Neutron].map(|it| site.url(it, "override"));
    let by_tenant = json!({"username": "manager", "project_name": null, "tenant_name": "tenant"});
    let cases = [
        json!({}),
        json!({"region_name": "Two", "interface": "internal"}),
        json!({"regions": ["Two", "One"]}),
        json!({"region_name": "Two,One", "endpoint_type": "internalURL"}),
        json!({"regions": [{"name": "Two", "values": {"interface": "internal", "auth": {"username": "manager", "project_name": "tenant"}}}]}),
        json!({"interface": ["admin", "internal", "public"]}),
        json!({"region-name": "One", "baremetal_region_name": "Two", "network-interface": "internal"}),
        json!({"bare_metal_interface": "internal", "network_endpoint_type": "internal"}),
        json!({"baremetal_service_name": "second", "network_service_name": "second"}),
        json!({"baremetal_endpoint": ironic, "network_endpoint": neutron}),
        json!({"baremetal_endpoint_override": format!("{ironic}/v1/"), "baremetal_endpoint": site.url(Ironic, "Two public")}),
        json!({"bare_metal_endpoint_override": ironic, "network_endpoint_override": format!("{neutron}/v2.0")}),
        json!({"profile": "ours"}),
        json!({"cloud": "ours", "interface": "public", "auth_type": "v3password"}),
        json!({"auth": by_tenant}),
        json!({"auth": {"user_domain_name": null, "project_domain_name": "Nowhere", "domain_id": "default"}}),
        json!({"auth": {"username": null, "project_name": null}, "user_name": "manager", "project_name": "tenant"}),
    ];
    let names: Vec<_> = (0..cases.len()).map(|n| format!("case{n}")).collect();
    let clouds: Value =
        names.iter().cloned().zip(cases.iter().map(|it| site.entry(it.clone()))).collect();
    site.write("clouds.yaml", json!({"clouds": clouds}));
    site.write("secure.yaml", json!({"clouds": {"case0": {"interface": "internal"}}}));
    site.write(
        "clouds-public.yaml",
        json!({"public-clouds": {"ours": {"regions": ["Two"], "interface": "internal"}}}),
    );

    let mut python = Command::new(variable("LAB_PYTHON"));
    python.args(["-c", SDK]);
    let (code, _, errors) = run_in(&site.world, python, &names.join(" "), "");
    assert_eq!(code, 0, "{errors}");
    let mut reached = BTreeSet::new();
    for (name, case) in names.iter().zip(&cases) {
        let theirs = site.requests(|call| call.headers.get("X-Entry").is_some_and(|it| it == name));
        assert_eq!(theirs.len(), 2, "{case}");
        assert_eq!(site.our_requests(&format!("OS_CLOUD={name}")), theirs, "{case}");
        reached.extend(theirs);
    }
    for place in PLACES {
        assert!(reached.iter().any(|it| it.contains(place)), "no entry leads to {place}");
    }
}

#[test]
fn variables_reach_the_endpoint_that_the_openstack_command_reaches() {
    let site = Site::new();
    site.write(
        "clouds.yaml",
        json!({"clouds": {"site": site.entry(json!({"regions": ["One", "Two"]}))}}),
    );
    let openrc = format!(
        "OS_AUTH_URL={} OS_USERNAME=manager OS_PASSWORD={PASSWORD} OS_USER_DOMAIN_NAME=Default \
         OS_TENANT_NAME=tenant OS_PROJECT_DOMAIN_ID=default OS_REGION_NAME=Two",
        site.world.keystone.url
    );
    let override_ =
        format!("OS_CLOUD=site OS_NETWORK_ENDPOINT_OVERRIDE={}", site.url(Neutron, "override"));
    for variables in [
        "OS_CLOUD=site OS_REGION_NAME=Two",
        "OS_CLOUD=site OS_INTERFACE=internal OS_USERNAME=manager OS_PROJECT_NAME=tenant",
        &override_,
        &openrc,
    ] {
        let theirs = site.requests_of(
            Command::new(variable("LAB_PYTHON").replace("bin/python", "bin/openstack")),
            "subnet pool list",
            variables,
        );
        let mut ours = site.our_requests(variables);
        ours.retain(|it| it.starts_with("Neutron"));
        assert_eq!((ours.len(), &ours), (1, &theirs), "{variables}");
    }
}

#[test]
fn secret_has_the_same_three_files_and_the_reconciler_takes_no_variable() {
    let site = Site::new();
    let pools = site.world.of(&fixtures::Pools);
    let entry = site.entry(json!({"profile": "ours", "auth": {"password": null}}));
    site.world.set_secret("clouds", json!({
        "clouds.yaml": json!({"clouds": {"admin": entry}}).to_string(),
        "secure.yaml": json!({"clouds": {"admin": {"auth": {"password": PASSWORD}}}}).to_string(),
        "clouds-public.yaml": json!({"public-clouds": {"ours": {"regions": ["Two", "One"]}}}).to_string(),
    }));
    let _reconciler = site
        .world
        .reconciler_with_variables(&[("OS_REGION_NAME", "One"), ("OS_INTERFACE", "internal")]);
    pools.sync("a", &pools.spec(1));
    assert_eq!(
        Vec::from_iter(site.requests(|_| true)),
        ["Neutron at Two public, by admin in admin"]
    );
}

#[test]
fn application_credential_of_another_project_than_its_entry_names_is_refused() {
    let world = World::new();
    let pools = world.of(&fixtures::Pools);
    let lab: Value =
        serde_saphyr::from_slice(&std::fs::read(LAB.directory.join("clouds.yaml")).unwrap())
            .unwrap();
    let entry = |project| {
        changed(lab["clouds"]["appcred"].clone(), json!({"auth": {"project_name": project}}))
    };
    world.set_clouds(json!({"admin": entry("tenant")}));
    let _reconciler = pools.reconciler(&[]);
    pools.create("a", &pools.spec(1));
    pools.wait_for_message(
        "a",
        "CredentialsError",
        "is of project \"admin\", and its entry names another",
    );
    world.set_clouds(json!({"admin": entry("admin")}));
    pools.ready("a");
}
