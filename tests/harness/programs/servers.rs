//! Starting the reconciler and the webhook in a world.

use std::path::Path;
use std::process::Command;

use k8s_openapi::ByteString;
use openstack_sync_common::kinds;
use serde_json::{Value, json};

use crate::Service::Kubernetes;
use crate::process::binary;
use crate::world::REGISTRATIONS;
use crate::{LAB, Objects, Process, World, fixtures, until};

/// A self-signed certificate for loopback and its key, in PEM.
fn self_signed() -> (String, String) {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (pair.cert.pem(), pair.signing_key.serialize_pem())
}

impl World {
    /// A server's command. It reaches the API server through this world's proxy, with `token`.
    pub fn command(&self, program: &str, token: &str) -> Command {
        let context = json!({"cluster": "lab", "user": "it", "namespace": self.name});
        let kubeconfig = json!({
            "clusters": [{"name": "lab", "cluster": {"server": self.kubernetes.url}}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": context}],
            "current-context": "lab",
        });
        let path = self.directory.join(format!("kubeconfig-{:x}", fastrand::u64(..)));
        std::fs::write(&path, kubeconfig.to_string()).unwrap();
        let mut command = binary(&format!("openstack-sync-{program}"));
        command.env("KUBECONFIG", path);
        command
    }

    /// The defaults are passed in the environment, so that a test's flags override them.
    fn server(&self, program: &str, settings: &[(&str, &str)]) -> Command {
        let mut command = self.command(program, &LAB.kubernetes_token);
        let common = [
            ("NAMESPACE", &*self.name),
            ("METRICS_LISTEN", "127.0.0.1:0"),
            ("LOG_FORMAT", "json"),
            ("LOG_LEVEL", "trace"),
        ];
        for (name, value) in common.iter().chain(settings) {
            command.env(format!("OPENSTACK_SYNC_{name}"), value);
        }
        command
    }

    fn reconciler_command(&self) -> Command {
        let settings = [
            ("INSTANCE", &*self.name),
            ("RESYNC", "1s"),
            ("PRUNE_DELAY", "0s"),
            ("PRUNE_LIMIT", "off"),
            ("LATE_WRITE_WINDOW", "2s"),
            ("LEASE_HOLDER", "only"),
            ("LEASE_DURATION", "60s"),
        ];
        self.server("reconciler", &settings)
    }

    /// A reconciler with a short resync and window for late writes, and no prune delay or limit. All use one lease holder's
    /// name, so a new one becomes leader at once after the last was killed.
    pub fn reconciler(&self, args: &[&str]) -> Process {
        Process::start(self.reconciler_command().args(args), &self.directory)
    }

    /// As [`Self::reconciler`], with more in its environment.
    pub fn reconciler_with_variables(&self, variables: &[(&str, &str)]) -> Process {
        Process::start(self.reconciler_command().envs(variables.iter().copied()), &self.directory)
    }

    /// As [`Self::reconciler`], from another build.
    pub fn reconciler_from(&self, program: &Path, args: &[&str]) -> Process {
        let ours = self.reconciler_command();
        let settings = ours.get_envs().filter_map(|(name, value)| Some((name, value?)));
        Process::start(Command::new(program).envs(settings).args(args), &self.directory)
    }

    /// As [`Self::reconciler`], watching every namespace. It needs [`World::alone`].
    pub fn cluster_wide_reconciler(&self, args: &[&str]) -> Process {
        let mut command = self.reconciler_command();
        Process::start(command.env_remove("OPENSTACK_SYNC_NAMESPACE").args(args), &self.directory)
    }

    /// A webhook that the API server does not call yet.
    pub fn bare_webhook(&self, args: &[&str]) -> Process {
        let mut command = self.server("webhook", &[("LISTEN", "127.0.0.1:0")]);
        Process::start(command.args(args), &self.directory)
    }

    /// Writes a new certificate and key into `directory`, and gives the certificate.
    pub fn write_key_pair(directory: &Path) -> String {
        let (certificate, key) = self_signed();
        std::fs::create_dir_all(directory).unwrap();
        std::fs::write(directory.join("tls.key"), key).unwrap();
        std::fs::write(directory.join("tls.crt"), &certificate).unwrap();
        certificate
    }

    /// A webhook that the API server calls for this world's namespace.
    pub fn webhook(&self) -> Process {
        let certificate = Self::write_key_pair(&self.directory);
        let webhook = self.bare_webhook(&["--tls-dir", self.directory.to_str().unwrap()]);
        webhook.wait_until_ready();
        self.register(&[webhook.address("--listen")], json!(ByteString(certificate.into())));
        self.wait_for_admission();
        webhook
    }

    /// Registers both hooks without `matchConditions`, so that the webhook sees every request.
    pub fn register(&self, addresses: &[String], ca_bundle: Value) {
        let rule = |kind: &&openstack_sync_common::model::KindInfo| json!({"apiGroups": [kind.group], "apiVersions": ["*"], "resources": [kind.plural], "operations": ["*"]});
        for (sort, route) in [("mutating", "mutate"), ("validating", "validate")] {
            let hook = |(n, address): (usize, &String)| {
                json!({
                    "name": format!("{route}.replica-{n}.test"),
                    "clientConfig": {"url": format!("https://{address}/{route}"), "caBundle": ca_bundle},
                    "rules": kinds::all().iter().map(rule).collect::<Vec<_>>(),
                    "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
                    "sideEffects": "NoneOnDryRun",
                    "admissionReviewVersions": ["v1"],
                })
            };
            let hooks: Vec<_> = addresses.iter().enumerate().map(hook).collect();
            let path = format!("{REGISTRATIONS}/{sort}webhookconfigurations");
            Kubernetes.post(&path, json!({"metadata": {"name": self.name}, "webhooks": hooks}));
        }
    }

    /// Waits until the API server calls both hooks.
    pub fn wait_for_admission(&self) {
        let ranges = self.of(&fixtures::Ranges);
        let probe = ranges.spec_with(0, json!({"network_type": "VXLAN", "minimum": 0}));
        until(
            "admission",
            || ranges.dry_run("probe", &probe),
            |answer| answer.text.contains("is not a VXLAN id"),
        );
    }
}

impl Objects<'_> {
    /// A reconciler of this kind alone.
    pub fn reconciler(&self, args: &[&str]) -> Process {
        self.world.reconciler(&[&["--kind", self.label()], args].concat())
    }
}
