//! Arguments of steps that come from a Secret.

use openstack_sync_tests::fixtures::{Runbooks, SECRET, Templates};
use openstack_sync_tests::programs::{assert_no_secret_shows, cli, list};
use openstack_sync_tests::*;

fn reference(key: &str) -> Value {
    json!({"valueFrom": {"secretKeyRef": {"name": "bios", "key": key}}})
}

fn with_args(objects: Objects, args: Value) -> Value {
    let mut spec = objects.spec(1);
    spec["steps"] = json!([merged(spec["steps"][0].take(), json!({"args": args}))]);
    spec
}

/// Ironic masks `password`, and shows `pin`.
fn value_is_sent_when_the_secret_changes_and_is_never_shown(kind: &'static dyn Fixture) {
    let world = World::new();
    let Some(objects) = world.offered(kind) else { return };
    let (_webhook, reconciler) = (world.webhook(), objects.reconciler(&["--resync=1h"]));
    let spec = with_args(
        objects,
        json!({"password": reference("password"), "list": [{"pin": reference("pin")}]}),
    );
    let keys =
        |n: u32| json!({"password": format!("{SECRET}-{n}"), "pin": format!("{SECRET}-pin")});
    world.set_secret("bios", keys(1));
    assert_eq!(objects.try_create("a", &spec).warnings(), "");
    objects.wait_for_message("a", "CredentialsError", "send-to-ironic=true");
    assert_eq!(objects.proxy().take_writes(), [""; 0]);

    world.set_secret_for_ironic("bios", keys(1));
    let id = objects.ready("a");
    assert_eq!(
        objects.resource(&id).unwrap()["steps"][0]["args"]["list"][0]["pin"],
        keys(1)["pin"]
    );
    let was_sent = |n| {
        objects.proxy().count(|call| {
            call.has_succeeded() && call.body.to_string().contains(&format!("{SECRET}-{n}"))
        }) > 0
    };
    world.set_secret_for_ironic("bios", keys(2));
    objects.expect_event("a", "Updated");
    assert!(was_sent(2));
    reconciler.expect_metric("drift_repairs_total", &[], 0);
    reconciler.stop();
    world.set_secret_for_ironic("bios", keys(3));
    let reconciler = objects.reconciler(&[]);
    eventually("the value from while it was down", || was_sent(3));
    objects.expect_no_writes();
    assert_no_secret_shows(&world, &reconciler);

    let (_, plan, _) = cli(
        &world,
        &format!("plan in.yaml -n {}", world.name),
        &list(&[objects.manifest("a", &spec)]),
    );
    assert_contains(&plan, "1 unchanged");
    let (_, printed, notes) =
        cli(&world, &format!("import --secret clouds --kind {}", objects.label()), "");
    let manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    let field = kind.info().name_field;
    let own = manifests.iter().find(|it| it["spec"][field] == spec[field]).unwrap();
    assert_eq!(own["spec"]["steps"][0]["args"], spec["steps"][0]["args"]);
    assert_contains(&notes, "key password in Secret bios, key pin in Secret bios");
    assert!(![plan, printed, notes].concat().contains(SECRET));
}

#[test]
fn runbook_takes_values_from_a_secret() {
    value_is_sent_when_the_secret_changes_and_is_never_shown(&Runbooks);
}

#[test]
fn deploy_template_takes_values_from_a_secret() {
    value_is_sent_when_the_secret_changes_and_is_never_shown(&Templates);
}

#[test]
fn near_miss_is_refused_and_a_password_in_plain_text_warns() {
    let world = World::new();
    let (templates, _webhook) = (world.of(&Templates), world.webhook());
    let judge = |value| templates.dry_run("a", &with_args(templates, json!({"password": value})));
    for near_miss in [
        json!({"secretKeyRef": {"name": "bios", "key": "k"}}),
        json!({"valueFrom": {"secretKeyRef": {"name": "bios"}}}),
        json!({"valueFrom": {"secretRef": {"name": "bios", "key": "k"}}}),
        json!({"valueFrom": {"configMapKeyRef": {"name": "bios", "key": "k"}}}),
        json!({"valueFrom": {"secretKeyRef": {"name": "bios", "key": "k", "namespace": "other"}}}),
        merged(reference("k"), json!({"value": "x"})),
    ] {
        assert_contains(&judge(near_miss).refusal(), "args.password");
    }
    let warning = judge(json!(SECRET)).warnings();
    assert!(warning.contains("secretKeyRef") && !warning.contains(SECRET), "{warning}");
}
