//! The serving certificate: issued, rotated and reloaded without a failed admission.

use std::collections::BTreeSet;
use std::path::Path;

use k8s_openapi::ByteString;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::world::REGISTRATIONS;
use openstack_sync_tests::*;

/// The certificate that a new connection gets, if it verifies against `authorities`.
fn served(address: &str, authorities: &[u8]) -> reqwest::Result<Vec<u8>> {
    let authorities = reqwest::Certificate::from_pem_bundle(authorities)?;
    let client =
        reqwest::Client::builder().no_proxy().tls_certs_only(authorities).tls_info(true).build()?;
    let response =
        LAB.runtime.block_on(async { client.get(format!("https://{address}/")).send().await })?;
    Ok(response
        .extensions()
        .get::<reqwest::tls::TlsInfo>()
        .unwrap()
        .peer_certificate()
        .unwrap()
        .to_vec())
}

fn configuration(world: &World, sort: &str) -> String {
    format!("{REGISTRATIONS}/{sort}webhookconfigurations/{}", world.name)
}

fn bundle(world: &World, sort: &str) -> Vec<u8> {
    let encoded =
        Kubernetes.get(&configuration(world, sort))["webhooks"][0]["clientConfig"]["caBundle"]
            .take();
    serde_json::from_value::<ByteString>(encoded).unwrap_or_default().0
}

/// Replicas that issue their own certificate. The API server calls all of them on each request.
fn replicas<const N: usize>(world: &World, lifetime: &str) -> [Process; N] {
    let flags = [
        "--tls-secret=tls",
        "--tls-name=127.0.0.1",
        "--tls-lifetime",
        lifetime,
        "--webhook-configuration",
        &world.name,
    ];
    let replicas = [(); N].map(|()| world.bare_webhook(&flags));
    world.register(&replicas.each_ref().map(|replica| replica.address("--listen")), Value::Null);
    replicas.iter().for_each(Process::wait_until_ready);
    world.wait_for_admission();
    replicas
}

#[test]
fn no_admission_fails_while_two_replicas_rotate() {
    let world = World::new();
    let (ranges, replicas) = (world.of(&Ranges), replicas::<2>(&world, "24s"));
    let addresses = replicas.each_ref().map(|replica| replica.address("--listen"));
    until("both to be trusted", || ranges.dry_run("a", &ranges.spec(1)), Answer::is_ok);
    let mut seen = [BTreeSet::new(), BTreeSet::new()];
    // The third certificate of each comes after the first CA has expired.
    eventually("two rotations", || {
        for (address, seen) in addresses.iter().zip(&mut seen) {
            (0..5).for_each(|_| drop(ranges.dry_run("a", &ranges.spec(1)).ok()));
            // The API server reuses its connections, so the test opens a new one with the same CA bundle.
            seen.insert(served(address, &bundle(&world, "validating")).unwrap());
        }
        seen[0].len() >= 3 && seen[0] == seen[1]
    });
    let expiry = replicas[0].metric("certificate_expiry_timestamp_seconds", &[]).unwrap();
    assert!(expiry > jiff::Timestamp::now().as_second() as f64);
}

#[test]
fn wiped_bundle_and_deleted_secret_are_put_back_as_they_were() {
    let world = World::new();
    let _replicas = replicas::<1>(&world, "90d");
    let before = bundle(&world, "mutating");
    world.delete_secret("tls");
    for sort in ["mutating", "validating"] {
        let mut wiped = Kubernetes.get(&configuration(&world, sort));
        wiped["webhooks"][0]["clientConfig"]["caBundle"] = Value::Null;
        Kubernetes.call("PUT", &configuration(&world, sort), wiped).ok();
        until("the bundle", || bundle(&world, sort), |now| *now == before);
    }
    let secret = format!("api/v1/namespaces/{}/secrets/tls", world.name);
    let secret =
        until("the Secret", || Kubernetes.call("GET", &secret, Value::Null), Answer::is_ok).json();
    assert_eq!(secret["data"]["ca.crt"], json!(ByteString(before)));
}

#[test]
fn directory_is_reloaded_and_a_bad_pair_is_passed_over() {
    let world = World::new();
    let path = |name: &str| world.directory.join(name);
    // As the kubelet lays out a Secret volume.
    let swap = |version: &str| {
        std::os::unix::fs::symlink(version, path("..new")).unwrap();
        std::fs::rename(path("..new"), path("..data")).unwrap();
    };
    let [first, second, third] =
        ["1", "2", "3"].map(|version| World::write_key_pair(&path(version)));
    swap("1");
    for file in ["tls.crt", "tls.key"] {
        std::os::unix::fs::symlink(Path::new("..data").join(file), path(file)).unwrap();
    }
    let webhook = world.bare_webhook(&["--tls-dir", world.directory.to_str().unwrap()]);
    let address = webhook.address("--listen");
    served(&address, first.as_bytes()).unwrap();

    swap("2");
    eventually("the second pair", || served(&address, second.as_bytes()).is_ok());
    for (certificate, complaint) in
        [(&third[..], "not a usable pair"), (&third[..200], "no whole certificate")]
    {
        std::fs::write(path("2/tls.crt"), certificate).unwrap();
        webhook.wait_for_log(complaint);
        served(&address, second.as_bytes()).unwrap();
    }
    swap("3");
    eventually("the third pair", || served(&address, third.as_bytes()).is_ok());
}
