//! What keeps one test apart from the others on a shared lab: a namespace, names and proxies.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Once;

use openstack_sync_common::for_each_crd;
use openstack_sync_common::schema::crd;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use serde_json::{Value, json};

use crate::Service::{Ironic, Keystone, Kubernetes, Neutron};
use crate::lab::{IRONIC_VERSION, PASSWORD};
use crate::{Fault, LAB, Proxy, Service, eventually, merged, text};

pub const CRDS: &str = "apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const REGISTRATIONS: &str = "apis/admissionregistration.k8s.io/v1";

/// CRDs belong to the whole cluster, so a test that changes one runs alone.
static CLUSTER: RwLock<()> = RwLock::new(());

type Cleanup = Box<dyn FnOnce(&World) + Send>;

pub struct World {
    /// The namespace, the instance, and the start of every resource's name.
    pub name: String,
    /// The first of 10,000 VXLAN ids that no other world uses.
    pub first_id: u32,
    /// For logs and other files.
    pub directory: PathBuf,
    pub keystone: Proxy,
    pub ironic: Proxy,
    pub neutron: Proxy,
    pub kubernetes: Proxy,
    /// For each kind that the test has used, what removes its objects and resources at the end.
    pub(crate) cleanups: Mutex<BTreeMap<&'static str, Cleanup>>,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    alone: Option<RwLockWriteGuard<'static, ()>>,
}

impl World {
    /// A namespace with the Secret `clouds`, whose clouds are `system`, `admin`, `manager` and `member`.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self::build(Some(CLUSTER.read()), None)
    }

    /// As [`Self::new`], but no other test runs while it exists.
    pub fn alone() -> Self {
        Self::build(None, Some(CLUSTER.write()))
    }

    /// A second namespace, which must not outlive this one.
    pub fn neighbour(&self) -> Self {
        Self::build(None, None)
    }

    fn build(
        shared: Option<RwLockReadGuard<'static, ()>>,
        alone: Option<RwLockWriteGuard<'static, ()>>,
    ) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install_crds);
        // Creating the directory reserves the number, even against earlier runs on the same lab.
        let worlds = LAB.directory.join("worlds");
        std::fs::create_dir_all(&worlds).unwrap();
        let name = |number: u32| format!("w{number:04}");
        let number = (1..).find(|n| std::fs::create_dir(worlds.join(name(*n))).is_ok()).unwrap();
        let world = Self {
            name: name(number),
            first_id: (number % 1500 + 1) * 10_000,
            directory: worlds.join(name(number)),
            keystone: Proxy::in_front_of(Keystone),
            ironic: Proxy::in_front_of(Ironic),
            neutron: Proxy::in_front_of(Neutron),
            kubernetes: Proxy::in_front_of(Kubernetes),
            cleanups: Mutex::default(),
            _shared: shared,
            alone,
        };
        world.create_namespace();
        world
    }

    pub fn create_namespace(&self) {
        Kubernetes.post("api/v1/namespaces", json!({"metadata": {"name": self.name}}));
        self.set_clouds(self.clouds());
    }

    pub fn proxy(&self, service: Service) -> &Proxy {
        match service {
            Kubernetes => &self.kubernetes,
            Keystone => &self.keystone,
            Ironic => &self.ironic,
            Neutron => &self.neutron,
        }
    }

    /// An entry of `clouds.yaml` that leads through this world's proxies.
    pub fn cloud(&self, auth: Value) -> Value {
        json!({
            "auth": merged(json!({"auth_url": self.keystone.url}), auth),
            "region_name": "RegionOne",
            "baremetal_endpoint_override": self.ironic.url,
            "network_endpoint_override": self.neutron.url,
        })
    }

    pub fn clouds(&self) -> Value {
        let project = |name| json!({"project_name": name, "project_domain_name": "Default"});
        let user = |name, scope| {
            self.cloud(merged(
                json!({"username": name, "password": PASSWORD, "user_domain_name": "Default"}),
                scope,
            ))
        };
        json!({
            "system": user("admin", json!({"system_scope": "all"})),
            "admin": user("admin", project("admin")),
            "manager": user("manager", project("tenant")),
            "member": user("member", project("tenant")),
        })
    }

    pub fn set_clouds(&self, clouds: Value) {
        self.set_secret("clouds", json!({"clouds.yaml": json!({"clouds": clouds}).to_string()}));
    }

    pub fn set_secret(&self, name: &str, keys: Value) {
        let path = format!("api/v1/namespaces/{}/secrets", self.name);
        let secret = json!({"metadata": {"name": name}, "stringData": keys});
        if !Kubernetes.call("PUT", &format!("{path}/{name}"), secret.clone()).is_ok() {
            Kubernetes.post(&path, secret);
        }
    }

    pub fn delete_secret(&self, name: &str) {
        Kubernetes.delete(&format!("api/v1/namespaces/{}/secrets/{name}", self.name)).ok();
    }

    /// From now on, the API server calls no webhook for this world.
    pub fn unregister(&self) {
        for sort in ["mutating", "validating"] {
            Kubernetes
                .delete(&format!("{REGISTRATIONS}/{sort}webhookconfigurations/{}", self.name));
        }
    }

    /// Makes Ironic seem to be of an older release, unless it is older still. Gives the version.
    pub fn offer_ironic_up_to(&self, minor: u32) -> String {
        let offered = format!("1.{}", minor.min(*IRONIC_VERSION));
        let version = offered.clone();
        let lower = Fault::edit(move |reply| {
            reply
                .headers
                .insert("X-OpenStack-Ironic-API-Maximum-Version", version.parse().unwrap());
        });
        self.ironic.fault(lower, |call| call.path == "/v1");
        offered
    }

    /// The logs of every program that ran in this world.
    pub fn logs(&self) -> String {
        let files = std::fs::read_dir(&self.directory).unwrap().map(|file| file.unwrap().path());
        let logs = files.filter(|path| path.extension().is_some_and(|ending| ending == "log"));
        logs.map(|path| std::fs::read_to_string(path).unwrap()).collect()
    }
}

pub fn install_crds() {
    use crd::definition;
    for crd in for_each_crd!(definition()) {
        let path = format!("{CRDS}/{}", text(&crd, "/metadata/name"));
        if !Kubernetes.call("PATCH", &path, crd.clone()).is_ok() {
            Kubernetes.post(CRDS, crd.clone());
        }
        let objects = format!(
            "apis/{}/v1alpha1/{}",
            text(&crd, "/spec/group"),
            text(&crd, "/spec/names/plural")
        );
        eventually("the CRD to be served", || {
            Kubernetes.call("GET", &objects, Value::Null).is_ok()
        });
    }
}

impl Drop for World {
    /// Removes what the test made, which would slow later listings or block a CRD's deletion.
    fn drop(&mut self) {
        self.unregister();
        if self.alone.is_some() {
            install_crds();
        }
        for cleanup in std::mem::take(self.cleanups.get_mut()).into_values() {
            cleanup(self);
        }
    }
}
