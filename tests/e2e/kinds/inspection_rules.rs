//! What is particular to inspection rules.

use std::process::Command;

use fastrand::Rng;
use openstack_sync_common::kinds::inspection_rule::why_invalid;
use openstack_sync_tests::Service::Ironic;
use openstack_sync_tests::fixtures::{Rules, SECRET};
use openstack_sync_tests::process::run;
use openstack_sync_tests::programs::{assert_no_secret_shows, cli, list};
use openstack_sync_tests::*;

#[test]
fn rule_without_a_uuid_is_found_again_in_a_rebuilt_cluster() {
    let world = World::new();
    let Some(rules) = world.offered(&Rules) else { return };
    let (_webhook, first) = (world.webhook(), rules.reconciler(&[]));
    let spec = rules.spec_with(1, json!({"uuid": null}));
    let id = rules.sync("a", &spec);
    assert_contains(
        &rules.try_edit("a", json!({"uuid": rules.spec(2)["uuid"]})).refusal(),
        "spec.uuid",
    );
    first.stop();
    rules.force_delete("a");
    world.ironic.take_writes();
    let _second = rules.reconciler(&[]);
    assert_eq!((rules.sync("a", &spec), world.ironic.take_writes()), (id, vec![]));
}

#[test]
fn sensitive_body_is_never_shown_and_is_sent_again_after_an_edit_or_someone_elses_write() {
    let world = World::new();
    let Some(rules) = world.offered(&Rules) else { return };
    let reconciler = rules.reconciler(&[]);
    let with = |text: &str| {
        rules.spec_with(
            1,
            json!({"sensitive": true, "actions": [{"op": "log", "args": {"msg": text}}]}),
        )
    };
    let (_, plan, _) = cli(&world, "plan in.yaml", &list(&[rules.manifest("a", &with(SECRET))]));
    assert!(plan.contains("actions[0]") && !plan.contains(SECRET), "{plan}");
    let id = rules.sync("a", &with("first"));
    rules.expect_no_writes();
    rules.edit("a", with(SECRET));
    rules.ready("a");
    rules.edit_resource(&id, json!({"actions": with("theirs")["actions"]}));
    reconciler.expect_metric("drift_repairs_total", &[], 1);
    assert_no_secret_shows(&world, &reconciler);
    reconciler.stop();
    let revealed = Ironic
        .call(
            "PATCH",
            &format!("inspection_rules/{id}"),
            json!([{"op": "remove", "path": "/sensitive"}]),
        )
        .ok();
    assert_eq!(revealed["actions"][0]["args"]["msg"], SECRET);
}

#[test]
fn rule_that_could_copy_the_password_is_refused_and_a_powerful_one_warns() {
    let world = World::new();
    let (rules, _webhook) = (world.of(&Rules), world.webhook());
    let setting = |path: &str, value: &str| {
        let action = json!({"op": "set-attribute", "args": {"path": path, "value": value}});
        rules.dry_run("a", &rules.spec_with(1, json!({"actions": [action]})))
    };
    for value in [
        "{node.driver_info[redfish_password]}",
        "{node.driver_info}",
        "{node}",
        "{node._obj_driver_info}",
    ] {
        assert_contains(&setting("/extra/a", value).refusal(), "password");
    }
    // A loop fills a text in twice, and anyone can write a field into a description.
    let looped = json!({"op": "set-attribute", "loop": [1], "args": {"path": "/extra/a", "value": "{node.description}"}});
    assert_contains(
        &rules.dry_run("a", &rules.spec_with(1, json!({"actions": [looped]}))).refusal(),
        "password",
    );
    assert_contains(&setting("/owner", "p").warnings(), "who may use it");
    assert_contains(&setting("/driver_info/deploy_kernel", "k").warnings(), "changes driver_info");
    assert_eq!(setting("/extra/a", "{node.name}").warnings(), "");
}

#[test]
fn regular_expression_is_refused_only_if_python_refuses_it() {
    const PARTS: &[&str] = &[
        "a", "z", "(", ")", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?P<n>", "(?P=n)", "(?#", "(?i)",
        "(?x)", "(?", "[", "]", "[^", "-", "*", "+", "?", "{", "}", "{2}", "{3,1}", "{,2}", "|",
        "^", "$", ".", "\\", "\\1", "\\d", "\\b", "\\q", "\\x4", "\\(", " ", "#", "é",
    ];
    let mut random = Rng::with_seed(1);
    let mut patterns: Vec<String> = (0..20_000)
        .map(|_| (0..random.usize(1..7)).map(|_| *random.choice(PARTS).unwrap()).collect())
        .collect();
    patterns.extend(["(?<=a)b(?!c)", r"(a)\1", "(?P<n>a)(?P=n)"].map(String::from));
    let world = World::new();
    let file = world.directory.join("patterns.json");
    std::fs::write(&file, json!(patterns).to_string()).unwrap();
    let script = "import json, re, sys\nfor pattern in json.load(open(sys.argv[1])):\n  try: re.compile(pattern); print(1)\n  except re.error: print(0)";
    let verdicts = run(Command::new("python3").args(["-W", "ignore", "-c", script]).arg(file));
    let (mut invalid, mut refused) = (0, 0);
    for (pattern, verdict) in patterns.iter().zip(verdicts.lines()) {
        let why = why_invalid(pattern);
        assert!(verdict == "0" || why.is_none(), "Python takes {pattern:?}, and we say {why:?}");
        (invalid, refused) =
            (invalid + usize::from(verdict == "0"), refused + usize::from(why.is_some()));
    }
    assert!(refused * 10 > invalid * 7, "only {refused} of {invalid} are refused");
}
