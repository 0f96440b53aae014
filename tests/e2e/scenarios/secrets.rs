//! No password, token or step argument reaches a log, an Event, a status or a metric.

use openstack_sync_tests::fixtures::{Runbooks, SECRET};
use openstack_sync_tests::lab::PASSWORD;
use openstack_sync_tests::programs::assert_no_secret_shows;
use openstack_sync_tests::*;

#[test]
fn errors_that_quote_secrets_are_not_repeated() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let reconciler = runbooks.reconciler(&["--resync=1h"]);

    // Ironic quotes a whole patch when it refuses one, as it does an owner for a public runbook.
    let id = runbooks.sync("patched", &runbooks.spec_with(1, json!({"public": true})));
    let hide = Fault::edit(|reply| reply.body["public"] = false.into());
    world.ironic.fault(hide, move |call| !call.is_write() && call.path.ends_with(&id));
    runbooks.edit("patched", json!({"public": null, "owner": "p"}));
    runbooks.wait_for_message("patched", "Invalid", "<withheld>");

    world.ironic.rule(|call| {
        let echo = format!("cannot use {SECRET} in {}", call.body);
        let token = call.headers.get("X-Auth-Token").map_or("", |token| token.to_str().unwrap());
        let error = json!({"error_message": json!({"faultstring": format!("for {token} {echo}")}).to_string()});
        if call.is_write() { Fault::Answer(400, Vec::new(), error.to_string()) } else { Fault::None }
    });
    runbooks.create("echoed", &runbooks.spec(2));
    runbooks.wait_for_message("echoed", "Invalid", "Ironic answered 400 (for *** cannot use ***");

    let misplaced = json!([{"interface": "firmware", "step": "update", "order": 1, "args": {"settings": SECRET}}]);
    runbooks.create("invalid", &runbooks.spec_with(3, json!({"steps": misplaced})));
    runbooks.wait_for_reason("invalid", "Invalid");

    world.keystone.rule(|call| {
        Fault::Answer(
            400,
            Vec::new(),
            json!({"error": {"message": format!("{PASSWORD} {}", call.body)}}).to_string(),
        )
    });
    runbooks.create("refused", &runbooks.spec_with(4, Objects::using("manager")));
    runbooks.wait_for_reason("refused", "CredentialsError");
    runbooks.expect_event("refused", "CredentialsError");

    let _webhook = world.webhook();
    runbooks.try_create("denied", &runbooks.spec_with(5, json!({"steps": misplaced}))).refusal();
    assert_no_secret_shows(&world, &reconciler);
}
