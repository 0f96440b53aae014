//! Profiles and runs over emulated machines.

use std::collections::HashSet;

use openstack_sync_common::model::PREFIX;
use serde_json::{Value, json};

use crate::Service::{Ironic, Kubernetes};
use crate::fixtures::{HOSTS, PROFILES, RUNS, Runbooks, SETTINGS};
use crate::machines::Machine;
use crate::{Objects, Process, World, text, until};

/// A `startBefore` that no test lives to see.
pub const FAR_OFF: &str = "2099-01-01T00:00:00Z";

/// `base` with a merge patch, which reaches into maps.
pub fn patched(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

/// The spec of a profile or a run for the hosts of [`Machine::join`], with `changes`.
pub fn for_fleet(changes: Value) -> Value {
    patched(
        json!({"selector": {"matchLabels": {"fleet": "yes"}}, "rollout": {"policy": "Always"}}),
        changes,
    )
}

/// The component with a file that makes it `flashed`.
pub fn component(name: &str, version: &str, flashed: &str) -> Value {
    let url = format!("{}/firmware/{name}/{flashed}", std::env::var("LAB_IMAGES_URL").unwrap());
    json!({"name": name, "version": version, "url": url})
}

impl World {
    /// A reconciler of hosts, profiles, runs and runbooks.
    pub fn fleet_reconciler(&self, args: &[&str]) -> Process {
        self.reconciler(&[&["--kind=ihost,ihp,ihr,irb"], args].concat())
    }

    /// Creates the `IronicRunbook` `burn-in`, whose step the agent records. Gives its trait.
    pub fn create_burn_in(&self) -> String {
        let runbooks = self.of(&Runbooks);
        let step = json!({"interface": "deploy", "step": "burnin_cpu", "order": 1});
        let spec = runbooks.spec_with(1, json!({"steps": [step]}));
        runbooks.create("burn-in", &spec);
        text(&spec, "/traits/0").to_owned()
    }

    /// Removes the hosts, settings, profiles and runs behind the reconciler's back. Gives what applies
    /// their manifests again, with no status, for each of those kinds in turn.
    pub fn lose_cluster(&self) -> [Vec<(Objects<'_>, Value)>; 4] {
        [HOSTS, SETTINGS, PROFILES, RUNS].map(|kind| {
            let objects = self.of(kind);
            let manifest = |it: Value| {
                let (metadata, name) = (&it["metadata"], text(&it, "/metadata/name"));
                objects.force_delete(name);
                let kept = json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}});
                (objects, patched(objects.manifest(name, &it["spec"]), kept))
            };
            objects.all().into_iter().map(manifest).collect()
        })
    }

    /// The most nodes that had an operation under way at one time, by what was written to their `extra`.
    pub fn most_at_once(&self) -> usize {
        let (mut busy, mut most) = (HashSet::new(), 0);
        for call in
            self.ironic.calls().into_iter().filter(|it| it.method == "PATCH" && it.has_succeeded())
        {
            let changes = call.body.as_array().into_iter().flatten();
            for change in changes.filter(|it| it["path"] == "/extra/_openstack_sync_operation") {
                match change["value"]["phase"].as_str() {
                    None | Some("Failed") => busy.remove(&call.path),
                    Some(_) => busy.insert(call.path.clone()),
                };
            }
            most = most.max(busy.len());
        }
        most
    }
}

/// Applies what [`World::lose_cluster`] gave.
pub fn apply_again(manifests: &[(Objects, Value)]) {
    manifests
        .iter()
        .for_each(|(objects, manifest)| drop(Kubernetes.post(&objects.path(""), manifest.clone())));
}

impl Objects<'_> {
    pub fn set_labels(&self, name: &str, labels: Value) -> crate::Answer {
        Kubernetes.call("PATCH", &self.path(name), json!({"metadata": {"labels": labels}}))
    }

    /// Waits for a profile's or a run's reason with these counts among its `status.hosts`.
    #[track_caller]
    pub fn wait_for_hosts(&self, name: &str, reason: &str, counts: Value) -> Value {
        let has_counts = |it: &Value| patched(it["hosts"].clone(), counts.clone()) == it["hosts"];
        until("the counts", || self.wait_for_status(name, reason), has_counts)
    }
}

impl Machine<'_> {
    /// Creates a host with the label `fleet`, which allows anything.
    pub fn join(&self) {
        self.join_with(json!({}));
    }

    /// The same, with `changes` to its manifest.
    pub fn join_with(&self, changes: Value) {
        let spec = patched(
            Objects::using("system"),
            json!({"node": self.name, "firmwarePolicy": "Always"}),
        );
        let metadata = json!({"labels": {"fleet": "yes"}, "annotations": {format!("{PREFIX}allow"): "components,runs"}});
        let manifest =
            patched(self.hosts().manifest(&self.name, &spec), json!({"metadata": metadata}));
        Kubernetes.post(&self.hosts().path(""), patched(manifest, changes));
    }

    /// Lets the node run [`World::create_burn_in`]'s runbook.
    pub fn prepare_for(&self, runbook_trait: &str) {
        self.add_ramdisk();
        let put = || {
            Ironic.call(
                "PUT",
                &format!("nodes/{}/traits", self.uuid),
                json!({"traits": [runbook_trait]}),
            )
        };
        until("the trait", put, crate::Answer::is_ok);
    }

    pub fn burn_ins(&self) -> usize {
        self.record()["steps"].as_array().unwrap().iter().filter(|it| *it == "burnin_cpu").count()
    }

    /// The last two parts of each URL that was flashed, such as `bmc/2.00`.
    pub fn flashed(&self) -> Vec<String> {
        let part = |url: &Value| text(url, "").split_once("/firmware/").unwrap().1.to_owned();
        self.record()["flashed"].as_array().unwrap().iter().map(part).collect()
    }

    /// Waits until the host's status gives this reason for a rollout. Gives the message.
    #[track_caller]
    pub fn wait_for_turn(&self, rollout: &str, reason: &str) -> String {
        let entry = || {
            let all = self.status()["rollouts"].as_array().cloned().unwrap_or_default();
            all.into_iter().find(|it| it["name"] == rollout).unwrap_or_default()
        };
        text(&until(reason, entry, |it| it["reason"] == reason), "/message").to_owned()
    }
}
