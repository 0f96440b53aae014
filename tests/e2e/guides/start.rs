//! The guides for a newcomer.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{HOSTS, NODES, Ranges};
use openstack_sync_tests::guide::Guide;
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::programs::Release;
use openstack_sync_tests::*;

#[test]
fn first_ten_minutes() {
    let world = World::new();
    // The other tests share the CRDs.
    let chart = format!("{} --set crds.install=false", repository("deploy/chart").display());
    let examples = [("deploy/chart", &*chart), ("REGISTRY", "a.test"), ("physnet1", &world.name)];
    let (mut guide, release) =
        (Guide::new(&world, "first-ten-minutes", &examples), Release(&world));
    guide.run(1);
    let _programs = release.start_both();
    for component in ["webhook", "reconciler"] {
        let path = format!(
            "apis/apps/v1/namespaces/{}/deployments/site-openstack-sync-{component}/status",
            world.name
        );
        let status = json!({"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]});
        Kubernetes.call("PATCH", &path, json!({"status": status})).ok();
    }
    guide.run_until("5.");
    assert_eq!(world.of(&Ranges).resources()[0]["maximum"], 250);
    guide.finish();
    assert_eq!(world.of(&Ranges).resources(), [Value::Null; 0]);
}

#[test]
fn take_over_a_cloud() {
    let world = World::new();
    let (ranges, machine) = (world.of(&Ranges), Machine::available(&world, 12));
    let _ = [world.of(NODES), world.of(HOSTS)];
    let range = ranges.post(merged(
        Ranges.body(&world, 1, "By hand"),
        json!({"name": format!("{}-vlans", world.name)}),
    ));
    let before = (ranges.contents(&range), machine.node()["extra"].take());
    let mut guide = Guide::new(&world, "take-over-a-cloud", &[("rack7-u12", &machine.name)]);
    guide.store_clouds();
    let (_webhook, reconciler) = (world.webhook(), world.reconciler(&[]));
    guide.run_until("4.");
    machine.wait_for_message("Paused", "OpenStack equals the spec");
    assert_eq!([world.ironic.take_writes(), world.neutron.take_writes()], [[""; 0]; 2]);

    guide.run_until("The way back");
    assert_contains(&ranges.marker(&range), "adopted");
    reconciler.stop();
    guide.finish();
    assert_eq!((ranges.contents(&range), machine.node()["extra"].take()), before);
    assert_eq!((ranges.marker(&range), machine.requested_targets()), ("By hand".into(), vec![]));
}

#[test]
fn argo_cd_and_flux() {
    let world = World::new();
    let (health, namespace) =
        (repository("deploy/argocd/health.yaml"), format!("-n {}", world.name));
    let examples =
        [("-n argocd", &*namespace), ("deploy/argocd/health.yaml", health.to_str().unwrap())];
    let mut guide = Guide::new(&world, "argo-cd-and-flux", &examples);
    guide.shell(&format!(
        "kubectl create configmap argocd-cm; cp -r {0}/base site; cp -r {0}/charts/ranges chart",
        repository("tests/data/repo").display()
    ));
    guide.finish();
    assert_contains(
        &guide.shell("kubectl get configmap argocd-cm -o yaml"),
        "resource.customizations",
    );
}
