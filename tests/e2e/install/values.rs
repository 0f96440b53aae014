//! What the chart renders for each choice of values. Nothing is installed.

use openstack_sync_common::kinds;
use openstack_sync_tests::kubernetes::chart::{helm, render};
use openstack_sync_tests::process::output;
use openstack_sync_tests::*;

#[test]
fn misspelt_or_missing_value_is_refused() {
    for (values, reason) in [
        ("clusterWide=true", "instance is required"),
        ("instance=Site_1", "instance"),
        ("instance=a,reconciler.pruneOrphan=true", "pruneOrphan"),
        ("instance=a,kinds.IronicRunbooks=false", "IronicRunbooks"),
    ] {
        let refused = output(&mut helm("template", "ns", &["--set", values]));
        assert!(!refused.status.success());
        assert_contains(&String::from_utf8_lossy(&refused.stderr), reason);
    }
}

#[test]
fn rendering_is_repeatable_and_each_kind_has_a_switch() {
    assert_eq!(render(&[]), render(&[]));
    let ours = |docs: Vec<Value>| {
        json!(
            docs.iter().filter(|doc| doc["kind"] != "CustomResourceDefinition").collect::<Vec<_>>()
        )
        .to_string()
    };
    for kind in kinds::synced() {
        assert_contains(&ours(render(&[])), &format!("--kind={}", kind.kind));
        assert!(
            !ours(render(&[&format!("--set=kinds.{}=false", kind.kind)])).contains(kind.plural)
        );
    }
    assert_contains(&ours(render(&["--set=reconciler.pruneLimit=off"])), "--prune-limit=off");
    let with_cert_manager = ours(render(&["--set=webhook.certManager.enabled=true"]));
    assert!(
        with_cert_manager.contains("--tls-dir=/tls") && !with_cert_manager.contains("--tls-secret")
    );
}
