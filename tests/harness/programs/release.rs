//! A Helm release of the chart. The lab has no kubelet, so the programs run here with the arguments and
//! tokens that their pods would get.

use std::process::Command;

use serde_json::{Value, json};

use crate::Service::Kubernetes;
use crate::kubernetes::chart::helm;
use crate::process::{output, run};
use crate::world::REGISTRATIONS;
use crate::{Answer, Process, World, text, until};

/// The release `site` in a world's namespace. It is uninstalled when this is dropped.
pub struct Release<'a>(pub &'a World);

impl<'a> Release<'a> {
    pub fn install(world: &'a World, args: &[&str]) -> Self {
        let release = Self(world);
        run(helm("install", &world.name, args).arg(format!("--set=instance={}", world.name)));
        release
    }

    pub fn start(&self, component: &str) -> Process {
        let (namespace, name) = (&self.0.name, format!("site-openstack-sync-{component}"));
        let pod = Kubernetes.get(&format!("apis/apps/v1/namespaces/{namespace}/deployments/{name}"))["spec"]["template"].take();
        // The namespace enforces the restricted profile.
        Kubernetes.post(
            &format!("api/v1/namespaces/{namespace}/pods?dryRun=All"),
            json!({"metadata": {"name": "p"}, "spec": pod["spec"]}),
        );
        let account = format!(
            "api/v1/namespaces/{namespace}/serviceaccounts/{}",
            text(&pod, "/spec/serviceAccountName")
        );
        let token = Kubernetes.post(&format!("{account}/token"), json!({"spec": {}}));
        let container = &pod["spec"]["containers"][0];
        assert_eq!(container["command"], json!([format!("openstack-sync-{component}")]));
        let args = container["args"].as_array().unwrap().iter().map(|arg| {
            match text(arg, "").split_once('=') {
                Some((flag @ ("--listen" | "--metrics-listen"), _)) => {
                    format!("{flag}=127.0.0.1:0")
                }
                Some(("--tls-name", _)) => "--tls-name=127.0.0.1".to_owned(),
                _ => text(arg, "").to_owned(),
            }
        });
        let process = Process::start(
            self.0.command(component, text(&token, "/status/token")).args(args),
            &self.0.directory,
        );
        process.wait_until_ready();
        process
    }

    pub fn start_both(&self) -> (Process, Process) {
        let webhook = self.start("webhook");
        for sort in ["mutating", "validating"] {
            let path = format!(
                "{REGISTRATIONS}/{sort}webhookconfigurations/site-openstack-sync-{}",
                self.0.name
            );
            let to_loopback = || {
                let mut configuration = Kubernetes.get(&path);
                for hook in configuration["webhooks"].as_array_mut().unwrap() {
                    let client = &mut hook["clientConfig"];
                    let route = text(client, "/service/path");
                    client["url"] =
                        format!("https://{}{route}", webhook.address("--listen")).into();
                    client["service"] = Value::Null;
                }
                Kubernetes.call("PUT", &path, configuration)
            };
            until("the configuration to change", to_loopback, Answer::is_ok);
        }
        self.0.wait_for_admission();
        (webhook, self.start("reconciler"))
    }

    pub fn may(&self, component: &str, attributes: Value) -> bool {
        let user = format!("system:serviceaccount:{}:site-openstack-sync-{component}", self.0.name);
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        Kubernetes.post("apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]
            == true
    }
}

impl Drop for Release<'_> {
    fn drop(&mut self) {
        output(Command::new("helm").args(["uninstall", "site", "--namespace", &self.0.name]));
    }
}
