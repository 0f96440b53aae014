//! A service whose own certificate is its `cacert`.

use openstack_sync_tests::process::binary;
use openstack_sync_tests::programs::run_in;
use openstack_sync_tests::*;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

use super::changed;

/// Marked as a CA's, as `openssl req -x509` does it. Gives the certificate and its key.
fn certificate(name: &str, last_year: i32) -> (String, String) {
    let (mut params, key) =
        (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(last_year, 1, 1);
    (params.self_signed(&key).unwrap().pem(), key.serialize_pem())
}

#[test]
fn only_that_very_certificate_is_trusted_for_its_name_and_its_dates() {
    let world = World::new();
    let [good, other, misnamed, expired] = [
        ("127.0.0.1", 4000),
        ("127.0.0.1", 4000),
        ("keystone.example.com", 4000),
        ("127.0.0.1", 2000),
    ]
    .map(|(name, year)| certificate(name, year));
    for (served, trusted, refusal) in [
        (&good, &good, None),
        (&other, &good, Some("UnknownIssuer")),
        (&misnamed, &misnamed, Some("not valid for name")),
        (&expired, &expired, Some("expired")),
    ] {
        let url = world.keystone.with_tls(&served.0, &served.1);
        let entry = changed(
            world.clouds()["admin"].take(),
            json!({"auth": {"auth_url": url}, "cacert": "ca.crt"}),
        );
        let clouds = json!({"clouds": {"site": entry}}).to_string();
        for (name, text) in [("clouds.yaml", &clouds), ("ca.crt", &trusted.0)] {
            std::fs::write(world.directory.join(name), text).unwrap();
        }
        world.keystone.take_calls();
        let (code, _, errors) =
            run_in(&world, binary("openstack-sync"), "import --secret s --kind nsr", "");
        assert_eq!(
            [code == 2, world.keystone.calls().is_empty()],
            [refusal.is_some(); 2],
            "{errors}"
        );
        refusal.inspect(|why| assert_contains(&errors, why));
    }
}
