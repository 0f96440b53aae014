//! What the chart renders for each choice of values. Nothing is installed.

use std::collections::BTreeSet;

use openstack_sync_common::kinds;
use openstack_sync_tests::kubernetes::chart::{helm, render};
use openstack_sync_tests::process::{binary, output};
use openstack_sync_tests::*;

#[test]
fn misspelt_or_missing_value_is_refused() {
    for (values, reason) in [
        ("clusterWide=true", "instance is required"),
        ("instance=Site_1", "instance"),
        ("instance=a,reconciler.pruneOrphan=true", "pruneOrphan"),
        ("instance=a,kinds.IronicRunbooks=false", "IronicRunbooks"),
        ("instance=a,image.digest=latest", "digest"),
        ("instance=a,namespaces={A}", "namespaces"),
        ("instance=a,namespaces={b},clusterWide=true", "leave namespaces empty"),
        ("instance=a,reconciler.extraArgs={--instance=b}", "the chart sets --instance=b"),
        ("instance=a,webhook.extraArgs={--namespace,b}", "the chart sets --namespace"),
    ] {
        let refused = output(&mut helm("template", "ns", &["--set", values]));
        assert!(!refused.status.success());
        assert_contains(&String::from_utf8_lossy(&refused.stderr), reason);
    }
}

#[test]
fn chart_refuses_just_the_values_that_the_reconciler_refuses() {
    let times =
        ["0s", "99ms", "100ms", "999ms", "0s1s", "7300d", "7300d1s", "99999999999999999999d"];
    let urls = [
        "https://n.test/a/",
        "http://[::1]:80",
        "https://me@n.test",
        "https://",
        "https://n.test?a",
    ];
    for (value, flag, texts) in [
        ("resync", "resync", &times[..]),
        ("lateWriteWindow", "late-write-window", &times),
        ("biosSweep", "bios-sweep", &times),
        ("maxCallsPerSecond", "max-calls-per-second", &["0", "1"]),
        ("pruneDelay", "prune-delay", &times),
        ("undeployDelay", "undeploy-delay", &times),
        ("nautobot.urls[0]", "nautobot-url", &urls),
        ("maxFirmwareFailures", "max-firmware-failures", &["0", "1"]),
    ] {
        for text in texts {
            let set = format!("--set=instance=a,reconciler.{value}={text}");
            let is_rendered = output(&mut helm("template", "ns", &[&set])).status.success();
            // With good flags it gets as far as finding no cluster. A bad one gives exit code 2.
            let mut reconciler = binary("openstack-sync-reconciler");
            reconciler.env_clear().args(["--instance=a", &format!("--{flag}={text}")]);
            assert_eq!(
                is_rendered,
                output(&mut reconciler).status.code() != Some(2),
                "{value}={text}"
            );
        }
    }
}

#[test]
fn pods_take_a_digest_an_affinity_more_flags_and_private_cas() {
    let digest = format!("sha256:{}", "a".repeat(64));
    let affinity = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}});
    let docs = render(&[
        &format!("--set=image.digest={digest},reconciler.trustedCAs.configMapName=ours"),
        &format!("--set-json=reconciler.affinity={affinity}"),
        r#"--set-json=reconciler.extraArgs=["--resend-secrets", "6h # a: b"]"#,
    ]);
    let is_it = |doc: &&Value| {
        doc["kind"] == "Deployment" && text(doc, "/metadata/name").ends_with("reconciler")
    };
    let pod = &docs.iter().find(is_it).unwrap()["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(container["image"], format!("openstack-sync:0.1.0@{digest}"));
    assert_eq!(pod["affinity"], affinity);
    assert!(
        container["args"]
            .as_array()
            .unwrap()
            .ends_with(&[json!("--resend-secrets"), json!("6h # a: b")])
    );
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "ours");
    let folders = format!("/etc/ssl/certs:{}", text(container, "/volumeMounts/0/mountPath"));
    assert_eq!(container["env"][0], json!({"name": "SSL_CERT_DIR", "value": folders}));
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
