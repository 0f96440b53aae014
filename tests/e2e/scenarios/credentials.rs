//! `clouds.yaml`, tokens, and whom they are trusted with.

use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::{Pools, Templates};
use openstack_sync_tests::lab::PASSWORD;
use openstack_sync_tests::*;

#[test]
fn every_form_of_entry_logs_in_once() {
    let world = World::new();
    let pools = world.of(&Pools);
    let (user, project) = (LAB.keystone_id("users", "admin"), LAB.keystone_id("projects", "admin"));
    let lab: Value =
        serde_saphyr::from_slice(&std::fs::read(LAB.directory.join("clouds.yaml")).unwrap())
            .unwrap();
    let issued = &lab["clouds"]["appcred"]["auth"];
    let typed = |auth_type, auth| merged(world.cloud(auth), json!({"auth_type": auth_type}));
    let by_name = json!({"application_credential_name": "lab", "user_id": user,
        "application_credential_secret": issued["application_credential_secret"]});
    let by_ids = world.cloud(json!({"user_id": user, "password": PASSWORD, "project_id": project}));
    let clouds = json!({
        "ids": by_ids,
        "appcred": typed("v3applicationcredential", merged(issued.clone(), json!({"auth_url": null}))),
        "appcred-by-name": typed("v3applicationcredential", by_name),
        "token": typed("token", json!({"token": LAB.token(false), "project_id": project})),
        "catalog": {"auth": merged(by_ids["auth"].clone(), json!({"auth_url": format!("{}/v3/", world.keystone.url)})),
            "regions": ["RegionOne"], "interface": "internal", "identity_api_version": 3, "api_timeout": 60},
    });
    world.set_clouds(clouds.clone());
    let _reconciler = pools.reconciler(&[]);
    for (n, cloud) in (1..).zip(clouds.as_object().unwrap().keys()) {
        pools.sync(cloud, &pools.spec_with(n, Objects::using(cloud)));
    }
    pools.sync("second", &pools.spec_with(9, Objects::using("ids")));
    pools.wait_for_resyncs();
    assert_eq!(world.keystone.take_writes().len(), 5);
}

#[test]
fn bad_secret_is_named_and_a_mended_one_works_without_a_resync() {
    let world = World::new();
    let templates = world.of(&Templates);
    let _reconciler = templates.reconciler(&["--resync=1h"]);
    let system = |changes| json!({"system": merged(world.clouds()["system"].take(), changes)});
    let wrong_password =
        json!(json!({"clouds": world.clouds()}).to_string().replace(PASSWORD, "wrong"));
    for (n, (file, reason)) in (1..).zip([
        (
            json!(json!({"clouds": system(json!({"auth_type": "v3saml"}))}).to_string()),
            "\"v3saml\" is not supported",
        ),
        (
            json!(json!({"clouds": system(json!({"cacert": "/etc/hostname"}))}).to_string()),
            "no key \"hostname\"",
        ),
        (json!("clouds:\n\tsystem: {}"), "not valid YAML at line 2"),
        (wrong_password, "Keystone answered 401"),
    ]) {
        world.set_secret("clouds", json!({"clouds.yaml": file}));
        templates.create(&format!("r{n}"), &templates.spec(n));
        templates.wait_for_message(&format!("r{n}"), "CredentialsError", reason);
    }
    world.set_clouds(world.clouds());
    templates.ready("r1");
    templates.ready("r4");
}

#[test]
fn ca_comes_from_the_same_secret() {
    let world = World::new();
    let templates = world.of(&Templates);
    let certificate = World::write_key_pair(&world.directory);
    let url = world
        .ironic
        .with_tls(&certificate, &std::fs::read_to_string(world.directory.join("tls.key")).unwrap());
    let secure = |tls| {
        merged(
            merged(world.clouds()["system"].take(), json!({"baremetal_endpoint_override": url})),
            tls,
        )
    };
    let clouds = json!({"unknown": secure(json!({})), "trusted": secure(json!({"cacert": "/etc/ssl/site.pem"})),
        "unchecked": secure(json!({"verify": false}))});
    world.set_secret(
        "clouds",
        json!({"clouds.yaml": json!({"clouds": clouds}).to_string(), "site.pem": certificate}),
    );
    let _reconciler = templates.reconciler(&[]);
    templates.create("unknown", &templates.spec_with(1, Objects::using("unknown")));
    templates.wait_for_message("unknown", "Unavailable", "check cacert");
    templates.sync("trusted", &templates.spec_with(2, Objects::using("trusted")));
    templates.sync("unchecked", &templates.spec_with(3, Objects::using("unchecked")));
}

#[test]
fn token_is_renewed_before_it_expires() {
    let world = World::new();
    let templates = world.of(&Templates);
    let short_lived = Fault::edit(|reply| {
        let issued: jiff::Timestamp = text(&reply.body, "/token/issued_at").parse().unwrap();
        reply.body["token"]["expires_at"] = json!(issued + jiff::SignedDuration::from_secs(2));
    });
    world.keystone.fault(short_lived, |_| true);
    let reconciler = templates.reconciler(&[]);
    templates.sync("a", &templates.spec(1));
    eventually("two renewals", || world.keystone.calls().len() >= 3);
    reconciler.expect_metric("openstack_requests_total", &["401"], 0);
}

#[test]
fn token_follows_no_redirect_and_no_link_to_another_host() {
    let world = World::new();
    let templates = world.of(&Templates);
    let (first, elsewhere) = (templates.by_hand(1, ""), Proxy::in_front_of(Ironic));
    let redirect = Fault::Answer(
        307,
        vec![("Location", format!("{}/v1/deploy_templates", elsewhere.url))],
        String::new(),
    );
    world.ironic.fault(redirect, proxy::Call::is_listing);
    let _reconciler = templates.reconciler(&[]);
    templates.create("a", &templates.spec(2));
    templates.wait_for_message("a", "Unavailable", "redirects are not followed");

    let link = format!("{}/v1/deploy_templates?marker={first}", elsewhere.url);
    let lead_away = Fault::edit(move |reply| reply.body["next"] = link.as_str().into());
    world.ironic.fault(lead_away, |call| call.is_listing() && !call.path.contains("marker="));
    templates.ready("a");
    assert!(world.ironic.count(|call| call.path.contains(&first)) > 0);
    assert_eq!(elsewhere.calls().len(), 0);
}
