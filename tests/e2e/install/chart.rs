//! The Helm chart on the real API server.

use std::process::Command;

use openstack_sync_common::kinds;
use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::kubernetes::chart::{helm, helm_as, render};
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::process::{output, run};
use openstack_sync_tests::programs::Release;
use openstack_sync_tests::world::CRDS;
use openstack_sync_tests::*;

fn without_crds() -> World {
    let world = World::alone();
    let paths: Vec<_> =
        kinds::all().iter().map(|kind| format!("{CRDS}/{}", kind.crd_name())).collect();
    paths.iter().for_each(|path| drop(Kubernetes.delete(path)));
    eventually("the CRDs to go", || {
        paths.iter().all(|path| Kubernetes.call("GET", path, Value::Null).status == 404)
    });
    let restricted =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    Kubernetes.call("PATCH", &format!("api/v1/namespaces/{}", world.name), restricted).ok();
    world
}

#[test]
fn default_install_syncs_the_examples_with_the_least_rights() {
    let world = without_crds();
    let release = Release::install(&world, &[]);
    let (webhook, reconciler) = release.start_both();
    let kubectl = |args: &str| {
        run(Command::new("kubectl")
            .current_dir(repository(""))
            .args(["-n", &world.name])
            .args(args.split(' ')))
    };
    world.set_secret(
        "openstack",
        json!({"clouds.yaml": std::fs::read_to_string(LAB.directory.join("clouds.yaml")).unwrap()}),
    );
    let machine = Machine::enrol(&world, "rack7-u12", DELL);
    machine.set_provision_state(json!({"target": "manage"}), "manageable");
    world.set_secret_for_ironic("bmc-rack7", json!({"username": "root", "password": "any"}));
    kubectl("apply -f deploy/examples");
    kubectl(r#"patch irn rack7-u14 --type=merge --patch {"spec":{"deletionPolicy":"Delete"}}"#);
    if !Feature::InspectionRules.is_offered() {
        world.of(&fixtures::Rules).wait_for_reason("note-model", "Unsupported");
        kubectl("delete iir --all");
    }
    // The examples of runbooks have traits.
    if !Feature::RunbookTraits.is_offered() {
        let runbooks = world.of(&fixtures::Runbooks);
        for runbook in runbooks.all() {
            runbooks.wait_for_reason(text(&runbook, "/metadata/name"), "Unsupported");
        }
        kubectl("delete irb --all");
    }
    // No node of its class is available.
    world.instances().wait_for_reason("web-1", "NoNodeAvailable");
    let all = kinds::synced().into_iter();
    let can_be_ready =
        Vec::from_iter(all.filter(|it| it.kind != "IronicInstance").map(|it| it.crd_name()))
            .join(",");
    let synced = kinds::synced().iter().map(|kind| kind.crd_name()).collect::<Vec<_>>().join(",");
    kubectl(&format!("wait {can_be_ready} --all --for=condition=Ready --timeout=90s"));
    kubectl("wait ihp --all --for=condition=Ready --timeout=90s");
    // An edit of a host's labels gets its warning.
    let (hosts, profiles) = (world.of(fixtures::HOSTS), world.of(fixtures::PROFILES));
    profiles.edit("r7615", json!({"rollout": {"policy": "Always"}}));
    hosts.edit("rack7-u12", json!({"firmwarePolicy": "Always"}));
    let label = || {
        let path = format!("{}?dryRun=All", hosts.path("rack7-u12"));
        Kubernetes.call("PATCH", &path, json!({"metadata": {"labels": {"model": "r7615"}}}))
    };
    hosts.annotate("rack7-u12", "allow", "components");
    until_contains(|| format!("{:?}", label().headers), "r7615 will REBOOT this manageable host");
    // The reconciler makes the settings itself if they are missing.
    kubectl("delete hfs rack7-u12");
    kubectl("wait hfs/rack7-u12 --for=create --timeout=90s");
    for kind in fixtures::all()
        .filter(|it| it.collection() != "runbooks" || Feature::RunbookTraits.is_offered())
        .filter(|it| it.needs().is_none_or(Feature::is_offered))
    {
        let what = format!("an object of the kind {} from the examples", kind.info().kind);
        eventually(&what, || !world.of(kind).all().is_empty());
    }

    let secret = |verb, namespace: &str| json!({"verb": verb, "resource": "secrets", "namespace": namespace, "name": "openstack"});
    assert!(release.may("reconciler", secret("get", &world.name)));
    for (component, verb, namespace) in [
        ("webhook", "get", &*world.name),
        ("webhook", "create", &world.name),
        ("webhook", "list", ""),
        ("reconciler", "list", &world.name),
        ("reconciler", "get", "default"),
    ] {
        assert!(!release.may(component, secret(verb, namespace)), "{component} may {verb}");
    }

    let ranges = world.of(&Ranges);
    assert_contains(&ranges.try_annotate("rack-6", "pause", "true").refusal(), "mean paused?");

    // With the webhook down, creates and spec edits are refused, but labels, annotations and deletions work.
    drop(webhook);
    assert_contains(&ranges.try_create("new", &ranges.spec(1)).refusal(), "failed calling webhook");
    assert_contains(
        &ranges.try_edit("rack-6", json!({"maximum": 200})).refusal(),
        "failed calling webhook",
    );
    ranges.annotate("rack-6", "allow", "conflict");
    label().ok();
    kubectl(&format!("annotate irb --all {PREFIX}confirm-prune=true"));
    let resources: usize = fixtures::RESOURCES
        .iter()
        .chain(fixtures::ENROLMENT)
        .map(|kind| world.of(*kind).all().len())
        .sum();
    kubectl(&format!("delete {synced} --all --wait=false"));
    ranges.edit("rack-6", json!({"deletionPolicy": "Delete"}));
    reconciler.expect_metric("prune_total", &["deleted"], resources as u32);
    reconciler.stop();
    assert_eq!(world.kubernetes.forbidden(), [""; 0], "a permission is missing");
}

#[test]
fn cluster_wide_install_takes_over_the_python_operators_crds_and_leaves_them() {
    let world = without_crds();
    let ranges = world.of(&Ranges);
    // As another Helm release leaves it, with a rule and a column of its own.
    let mut theirs =
        render(&[]).into_iter().find(|doc| doc["spec"]["names"]["shortNames"][0] == "nsr").unwrap();
    theirs["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
    theirs["metadata"]["annotations"] =
        json!({"meta.helm.sh/release-name": "python", "meta.helm.sh/release-namespace": "python"});
    theirs["spec"]["versions"][0]["additionalPrinterColumns"] = json!([]);
    theirs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        ["shared"]["default"] = true.into();
    Kubernetes.post(&format!("{CRDS}?fieldManager=python"), theirs.clone());
    let old =
        until("their object", || ranges.try_create("a", &ranges.spec(1)), Answer::is_ok).json();

    let release = Release::install(
        &world,
        &[
            "--take-ownership",
            "--force-conflicts",
            "--set=clusterWide=true,networkPolicy.enabled=true,dashboard.enabled=true",
        ],
    );
    let crd = || Kubernetes.get(&format!("{CRDS}/{}", text(&theirs, "/metadata/name")));
    assert_eq!(crd()["spec"]["versions"][0]["additionalPrinterColumns"][0]["name"], "Range");
    let (_webhook, reconciler) = release.start_both();
    ranges.ready("a");
    // A refusal and a rename each need a permission on Events.
    ranges.try_create("refused", &ranges.spec_with(3, json!({"maximum": 0}))).refusal();
    ranges.expect_event("refused", "Refused");
    ranges.edit("a", json!({"name": ranges.spec(2)["name"]}));
    ranges.ready("a");
    assert!(!release.may("reconciler", json!({"verb": "list", "resource": "secrets"})));
    assert_eq!(world.kubernetes.forbidden(), [""; 0], "a permission is missing");

    reconciler.stop();
    drop(release);
    assert_eq!(crd()["metadata"]["deletionTimestamp"], Value::Null);
    assert_eq!(ranges.get("a").unwrap()["metadata"]["uid"], old["metadata"]["uid"]);
}

#[test]
fn deleting_the_releases_namespace_finishes_and_keeps_the_cloud() {
    let world = without_crds();
    let release = Release::install(&world, &[]);
    let (_webhook, reconciler) = release.start_both();
    let ranges = world.of(&Ranges);
    let id = ranges.sync("a", &ranges.spec(1));
    // This pod stands in for the reconciler's, since Kubernetes deletes a namespace's pods first.
    let namespace = format!("api/v1/namespaces/{}", world.name);
    let deployment = format!(
        "apis/apps/v1/namespaces/{}/deployments/site-openstack-sync-reconciler",
        world.name
    );
    let spec = Kubernetes.get(&deployment)["spec"]["template"]["spec"].take();
    let pod = json!({"metadata": {"name": "it", "finalizers": ["a.test/running"]}, "spec": spec});
    Kubernetes.post(&format!("{namespace}/pods"), pod);

    world.neutron.take_writes();
    Kubernetes.delete(&namespace).ok();
    let pod = format!("{namespace}/pods/it");
    eventually("the pod's deletion", || {
        Kubernetes.get(&pod)["metadata"]["deletionTimestamp"].is_string()
    });
    assert_eq!(ranges.get("a").unwrap()["metadata"]["deletionTimestamp"], Value::Null);
    reconciler.stop();
    Kubernetes.call("PATCH", &pod, json!({"metadata": {"finalizers": null}})).ok();
    eventually("the namespace to go", || {
        Kubernetes.call("GET", &namespace, Value::Null).status == 404
    });
    assert_eq!(world.neutron.take_writes(), [""; 0]);
    assert_contains(&ranges.marker(&id), &ranges.marker_for("a", "created"));

    // Helm's record was deleted with the namespace, so Helm cannot remove the cluster-wide objects.
    drop(release);
    let selector = "--selector=app.kubernetes.io/name=openstack-sync";
    let kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings";
    run(Command::new("kubectl").args(["delete", kinds, selector]));
}

/// The fields of `rendered` that `stored` lacks or has otherwise, which Argo CD shows as OutOfSync.
fn differences(path: &str, rendered: &Value, stored: &Value) -> Vec<String> {
    let below =
        |key: &dyn std::fmt::Display, it, stored| differences(&format!("{path}/{key}"), it, stored);
    match (rendered, stored) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(key, it)| below(key, it, &stored[key])).collect()
        }
        (Value::Array(items), Value::Array(kept)) if items.len() == kept.len() => {
            (0..items.len()).flat_map(|n| below(&n, &items[n], &kept[n])).collect()
        }
        _ => Vec::from_iter(
            (rendered != stored).then(|| format!("{path}: {rendered} reads back as {stored}")),
        ),
    }
}

#[test]
fn release_reads_back_as_rendered_keeps_its_instance_and_leaves_its_crds_to_the_next() {
    let world = without_crds();
    let namespace = &*world.name;
    let release =
        Release::install(&world, &["--set=networkPolicy.enabled=true,dashboard.enabled=true"]);
    let manifests = run(Command::new("helm").args(["get", "manifest", "site", "-n", namespace]));
    let file = world.directory.join("release.yaml");
    std::fs::write(&file, &manifests).unwrap();
    let stored: Value =
        run(Command::new("kubectl").args(["get", "-o=json", "-f"]).arg(&file)).parse().unwrap();
    let rendered: Vec<Value> = serde_saphyr::from_str_multiple(&manifests).unwrap();
    assert_eq!(differences("", &json!(rendered), &stored["items"]), [""; 0]);

    for program in ["helm", "helm3"] {
        let refused = output(&mut helm_as(
            program,
            ["upgrade", "site", namespace],
            &["--set=instance=other"],
        ));
        assert_contains(
            &String::from_utf8_lossy(&refused.stderr),
            &format!("other is not this release's {namespace}"),
        );
    }
    // What Argo CD would apply first.
    let other = ["--set=instance=other", "--show-only=templates/instance.yaml"];
    std::fs::write(&file, run(&mut helm("template", namespace, &other))).unwrap();
    let refused = output(Command::new("kubectl").args(["apply", "-f"]).arg(&file));
    assert_contains(&String::from_utf8_lossy(&refused.stderr), "field is immutable");

    drop(release);
    for (program, name) in [("helm3", "second"), ("helm", "third")] {
        run(&mut helm_as(
            program,
            ["install", name, namespace],
            &["--set=instance=other", "--take-ownership"],
        ));
        run(Command::new(program).args(["uninstall", name, "-n", namespace]));
    }
}

#[test]
fn listed_namespaces_are_watched_with_rights_in_no_other_and_one_may_be_deleted() {
    let world = without_crds();
    let (second, unlisted) = (world.neighbour(), world.neighbour());
    let release = Release::install(
        &world,
        &[
            &format!("--set=namespaces={{{},{}}}", world.name, second.name),
            "--set=reconciler.pruneOrphans=true,reconciler.resync=1s",
        ],
    );
    let (webhook, reconciler) = release.start_both();
    let [ours, theirs, unwatched] = [&world, &second, &unlisted].map(|it| it.of(&Ranges));
    unwatched.create("a", &unwatched.spec_with(1, json!({"minimum": 0})));
    ours.sync("a", &ours.spec(1));
    let id = theirs.sync("a", &theirs.spec(1));
    // The webhook compares objects across the namespaces.
    let overlapping = merged(theirs.spec(1), json!({"name": "other"}));
    until_contains(|| ours.dry_run("b", &overlapping).text, &format!("overlaps {}/a", second.name));
    for (component, group, resource, verb) in [
        ("reconciler", "", "secrets", "get"),
        ("reconciler", ours.kind.info().group, ours.kind.info().plural, "list"),
        ("webhook", ours.kind.info().group, ours.kind.info().plural, "list"),
    ] {
        let may = |it: &World| {
            release.may(
                component,
                json!({"verb": verb, "group": group, "resource": resource, "namespace": it.name}),
            )
        };
        assert_eq!([&world, &second, &unlisted].map(may), [true, true, false]);
    }
    assert_eq!(world.kubernetes.forbidden(), [""; 0], "a permission is missing");
    reconciler.stop();

    // The namespace's Roles go with it.
    theirs.force_delete("a");
    let namespace = format!("api/v1/namespaces/{}", second.name);
    Kubernetes.delete(&namespace).ok();
    eventually("the namespace to go", || {
        Kubernetes.call("GET", &namespace, Value::Null).status == 404
    });
    webhook.wait_for_log("the namespace is deleted");
    let reconciler = release.start("reconciler");
    ours.sync("b", &ours.spec(2));
    reconciler.expect_metric("orphans", &[ours.label()], 1);
    (0..2).for_each(|_| ours.wait_for_resyncs());
    assert!(theirs.resource(&id).is_some());
    assert_eq!(unwatched.get("a").unwrap()["status"], json!({"observedGeneration": -1}));
}
