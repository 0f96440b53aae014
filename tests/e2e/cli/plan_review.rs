//! `plan` in a pull request: what a reviewer sees, when it fails, and with which credentials.

use openstack_sync_tests::cloud::Admin;
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges, SECRET, Templates};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

fn plan(world: &World, flags: &str, manifests: &[Value]) -> (i32, String) {
    let (code, out, _) = cli(
        world,
        &format!("plan in.yaml -n {0} --instance {0} {flags}", world.name),
        &list(manifests),
    );
    (code, out)
}

#[test]
fn steps_show_their_arguments_and_no_secret_that_ironic_shows() {
    let world = World::new();
    let templates = world.of(&Templates);
    world.set_secret_for_ironic("bios", json!({"pin": SECRET}));
    let pin = json!({"name": "Code", "value": {"valueFrom": {"secretKeyRef": {"name": "bios", "key": "pin"}}}});
    let step = |name, priority, settings| json!({"interface": "bios", "step": name, "priority": priority, "args": {"settings": settings}});
    let logical = |value| json!({"name": "LogicalProc", "value": value});
    let steps =
        [step("site_a", 10, json!([logical("Enabled"), pin])), step("site_b", 20, json!([pin]))];
    let reconciler = templates.reconciler(&[]);
    let id = templates.sync("t", &templates.spec_with(1, json!({"steps": steps})));
    reconciler.stop();
    assert_contains(&templates.resource(&id).unwrap().to_string(), SECRET);

    let steps = [step("site_a", 30, json!([logical("Disabled")])), step("site_c", 5, json!([pin]))];
    let manifests = [templates.manifest("t", &templates.spec_with(1, json!({"steps": steps})))];
    let shown = ["human", "json", "markdown"]
        .map(|it| plan(&world, &format!("--format {it}"), &manifests).1);
    assert!(!shown.concat().contains(SECRET), "{shown:?}");
    for line in [
        r#"> steps[bios.site_a] is moved: {"priority":10} -> {"priority":30}"#,
        r#"~ steps[bios.site_a].args.settings[LogicalProc]: "Enabled" -> "Disabled""#,
        r#"- steps[bios.site_a].args.settings[Code]: "******""#,
        r#"+ steps[bios.site_c] is added: {"priority":5}"#,
        r#"- steps[bios.site_b] is removed: {"priority":20}"#,
    ] {
        assert_contains(&shown[0], line);
        assert_contains(&shown[2], line);
    }
}

#[test]
fn deletion_comes_first_and_only_what_is_listed_fails() {
    let world = World::new();
    let (ranges, templates) = (world.of(&Ranges), world.of(&Templates));
    let reconciler = world.reconciler(&[]);
    ranges.by_hand(2, "");
    ranges.sync_all(["created", "adopted"]);
    // It has a masked argument, so it is never compared in full.
    templates.sync("t", &templates.spec(1));
    reconciler.stop();
    let [created, adopted] =
        [("created", 1), ("adopted", 2)].map(|(name, n)| ranges.manifest(name, &ranges.spec(n)));
    let template = templates.manifest("t", &templates.spec(1));
    let codes = |manifests: &[Value]| {
        ["change", "delete", "conflict,reboot,Erase"]
            .map(|it| plan(&world, &format!("--fail-on {it}"), manifests).0)
    };
    assert_eq!(codes(&[created, template.clone()]), [1, 0, 0]);
    assert_eq!(codes(&[adopted, template.clone()]), [1, 1, 0]);
    let document: Value = plan(&world, "--format json", &[template]).1.parse().unwrap();
    let actions = document["items"].as_array().unwrap().iter().map(|it| text(it, "/action"));
    assert_eq!(Vec::from_iter(actions), ["delete", "none", "release"]);
}

#[test]
fn deletion_outside_the_given_namespace_does_not_pass() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = world.reconciler(&[]);
    ranges.sync_all(["kept", "removed"]);
    reconciler.stop();
    let mut kept = ranges.manifest("kept", &ranges.spec(1));
    kept["metadata"]["namespace"] = json!(world.name);
    let instance = format!("-n other --instance {}", world.name);
    for (flags, manifests, part) in [
        (&*instance, vec![kept], "removed will be DELETED"),
        (&*instance, vec![], "also has the namespace"),
        ("", vec![], "give --instance or --namespace"),
    ] {
        let args = format!("plan in.yaml --kind nsr --fail-on delete {flags}");
        let (code, out, _) = cli(&world, &args, &list(&manifests));
        assert_contains(&out, part);
        assert_eq!(code, 1);
    }
}

#[test]
fn range_that_is_deleted_meanwhile_does_not_end_the_plan() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = world.reconciler(&[]);
    let id = ranges.sync("removed", &ranges.spec(1));
    reconciler.stop();
    let is_listing = |call: &proxy::Call| call.path.contains("network_segment_ranges?");
    world.neutron.take_calls();
    world.neutron.fault(Fault::HoldReply, is_listing);
    let (code, out) = std::thread::scope(|scope| {
        let planned = scope.spawn(|| plan(&world, "--kind nsr", &[]));
        world.neutron.wait_for_call(|call| is_listing(call) && call.has_succeeded());
        Service::Neutron.delete(&format!("network_segment_ranges/{id}")).ok();
        world.neutron.clear_faults();
        planned.join().unwrap()
    });
    assert_contains(&out, "removed will be DELETED");
    assert_eq!(code, 1);
}

#[test]
fn json_and_markdown_are_printed_whatever_happens() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let good = ranges.manifest("r", &ranges.spec(1));
    let bad = ranges.manifest("r", &ranges.spec_with(1, json!({"maximum": 0})));
    world.neutron.fault(Fault::status(503), |_| true);
    for (manifest, flags, code, pointer, part) in [
        (&bad, "", 1, "/findings/0/field", "spec.maximum"),
        (&good, "missing.yaml", 2, "/unchecked/0/file", "missing.yaml"),
        (&good, "--os-cloud typo", 2, "/error", "typo"),
        (&good, "", 2, "/error", "entry \"admin\", user \"admin\", http"),
    ] {
        let run = |format| {
            plan(
                &world,
                &format!("{flags} --fail-on erase --format {format}"),
                std::slice::from_ref(manifest),
            )
        };
        let ((exit, json), (_, markdown)) = (run("json"), run("markdown"));
        let document: Value = json.parse().unwrap();
        assert_eq!(
            (exit, &document["planned"], &document["items"]),
            (code, &json!(false), &json!([]))
        );
        assert_contains(text(&document, pointer), part);
        assert_contains(&markdown, "**Nothing was planned");
        assert_contains(&markdown, part);
    }
}

#[test]
fn projects_reader_plans_what_neutron_shows_it_and_says_what_it_cannot_see() {
    let world = World::new();
    let (pools, flavors, reader) = (world.of(&Pools), world.of(&Flavors), Admin::create(&world));
    let reconciler = world.reconciler(&[]);
    let _ = (pools.sync("p", &pools.spec(1)), flavors.sync("f", &flavors.spec(1)));
    reconciler.stop();
    reader.set_role("reader", true);
    reader.set_role("admin", false);
    std::fs::write(
        world.directory.join("regions.yaml"),
        json!({"clouds": reader.clouds()}).to_string(),
    )
    .unwrap();

    let manifests = [
        pools.manifest("p", &pools.variant(1, 1)),
        pools.manifest("new", &pools.spec(2)),
        flavors.manifest("f", &flavors.spec_with(1, json!({"is_enabled": false}))),
        flavors.manifest("new", &flavors.spec(2)),
    ];
    let (code, out) = plan(&world, "--fail-on erase", &manifests);
    assert_eq!(code, 0, "{out}");
    for part in [
        "~ default_prefixlen: 25 -> 26",
        "~ enabled: true -> false\n    # cannot tell whether service_profiles has changed",
        "2 to create, 0 to adopt, 2 to update.",
        "Deletions of NeutronSegmentRange may not be shown",
        "Deletions of NeutronSubnetPool may not be shown",
    ] {
        assert_contains(&out, part);
    }
    assert_eq!(plan(&world, "--fail-on delete", &manifests).0, 1);
    assert_eq!(plan(&world, "--fail-on delete --kind nrf", &manifests[2..]).0, 0);
}
