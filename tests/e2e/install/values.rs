//! What the chart renders for each choice of values. Nothing is installed.

use std::collections::BTreeSet;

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
    let switches: BTreeSet<_> = kinds::all().iter().map(|kind| kind.switch()).collect();
    for off in switches.iter().copied().map(Some).chain([None]) {
        let flag = off.map(|switch| format!("--set=kinds.{switch}=false"));
        let docs = render(flag.as_deref().as_slice());
        let crds: BTreeSet<_> =
            docs.iter().map(|doc| text(doc, "/spec/names/kind").to_owned()).collect();
        // Whole words, since one kind's name may be the start of another's.
        let rendered = ours(docs);
        let words: BTreeSet<_> = rendered.split(['"', '/']).collect();
        for kind in kinds::all() {
            let has_flag = words.contains(&*format!("--kind={}", kind.switch()));
            assert_eq!(
                [
                    crds.contains(kind.kind),
                    words.contains(kind.plural),
                    words.contains(&*kind.crd_name()),
                    has_flag
                ],
                [Some(kind.switch()) != off; 4],
                "the CRD, rules, right to read the CRD, and flag of {} with {off:?} off",
                kind.kind
            );
        }
    }
    assert_contains(&ours(render(&["--set=reconciler.pruneLimit=off"])), "--prune-limit=off");
    let with_cert_manager = ours(render(&["--set=webhook.certManager.enabled=true"]));
    assert!(
        with_cert_manager.contains("--tls-dir=/tls") && !with_cert_manager.contains("--tls-secret")
    );
}
