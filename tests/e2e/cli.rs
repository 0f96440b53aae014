//! The command line, against the API server, the reconciler and the cloud.

use std::collections::BTreeSet;
use std::process::Command;

use openstack_sync_tests::Service::{Ironic, Kubernetes, Neutron};
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges, Runbooks, SECRET, Templates};
use openstack_sync_tests::lab::PASSWORD;
use openstack_sync_tests::process::{binary, output, run};
use openstack_sync_tests::*;

use crate::differential::{KINDS, cases, spec_of};

/// Runs in a folder with the world's `clouds.yaml` and `secure.yaml`, and `input` as `in.yaml`.
/// Gives the exit code, standard output and standard error.
fn cli(world: &World, args: &str, input: &str) -> (i32, String, String) {
    let clouds = json!({"clouds": world.clouds()}).to_string().replace(PASSWORD, "");
    let secure = json!({"auth": {"password": PASSWORD}});
    let secure =
        json!({"clouds": {"system": secure, "admin": secure, "manager": secure}}).to_string();
    for (name, text) in [("clouds.yaml", &*clouds), ("secure.yaml", &secure), ("in.yaml", input)] {
        std::fs::write(world.directory.join(name), text).unwrap();
    }
    let mut command = binary("openstack-sync");
    let ran = output(
        command
            .args(args.split(' '))
            .current_dir(&world.directory)
            .env_clear()
            .env("OS_CLOUD", "system,admin"),
    );
    (
        ran.status.code().unwrap(),
        String::from_utf8(ran.stdout).unwrap(),
        String::from_utf8(ran.stderr).unwrap(),
    )
}

fn list(manifests: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()
}

#[test]
fn check_agrees_with_the_api_server_and_the_webhook_on_every_case() {
    let world = World::new();
    let _webhook = world.webhook();
    let mut manifests = Vec::new();
    for (kind, fixture) in KINDS {
        let objects = world.of(*fixture);
        let specs = cases(kind).into_iter().filter_map(|case| spec_of(&case, objects));
        manifests.extend(specs.map(|spec| (objects, objects.manifest("a", &spec))));
        for metadata in [
            json!({}),
            json!({"name": "A"}),
            json!({"name": "a", "label": {}}),
            json!({"name": "a", "labels": {"a/b/c": ""}}),
            json!({"name": "a", "annotations": {"A.b/c": "any text"}}),
            json!({"name": "a", "annotations": {"a": true}}),
        ] {
            manifests.push((
                objects,
                merged(objects.manifest("a", &objects.spec(1)), json!({"metadata": metadata})),
            ));
        }
    }
    let mut verdicts = BTreeSet::new();
    for (objects, manifest) in manifests {
        let answer = Kubernetes.call(
            "POST",
            &format!("{}?dryRun=All&fieldValidation=Strict", objects.path("")),
            manifest.clone(),
        );
        let (code, out, _) = cli(
            &world,
            &format!("check in.yaml -n {} --format json", world.name),
            &manifest.to_string(),
        );
        assert_eq!(code == 0, answer.is_ok(), "{manifest}\n{out}\n{}", answer.text);
        // Where the webhook had its say, the words are the same too.
        if answer.text.contains("denied the request") {
            for finding in out.parse::<Value>().unwrap()["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["severity"] == "fault")
            {
                assert_contains(
                    &answer.refusal(),
                    &format!("{}: {}", text(finding, "/field"), text(finding, "/message")),
                );
            }
        }
        verdicts.insert(code);
    }
    assert_eq!(verdicts, [0, 1].into());
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let world = World::new();
    let scalars = "off, Y, oFF, 010, 09, -0x1F, 0o17, 0b11, 1_000, 1e3, 9.10, .5, +1, 1:30, 2026-01-01, ~, Null, \
        '010', !!str 7, 0x, 1e, 1.2.3, 18446744073709551615, =";
    let yaml = format!(
        "apiVersion: baremetal.ironicproject.org/v1alpha1\nkind: IronicRunbook\nmetadata: {{name: a}}\nspec:\n  extra:\n    \
         scalars: [{scalars}]\n    keys: {{on: 1, 010: 2}}\n    one: &one {{a: 1, b: 1, c: 1}}\n    \
         merged: {{a: 0, <<: [*one, {{b: 2, d: 2}}], c: 3}}\n"
    );
    // `migrate` prints what was read, so kubectl must make the same of its output as of its input.
    let printed = cli(&world, "migrate in.yaml --secret s --cloud c", &yaml).1;
    let [theirs, ours] = [yaml, printed].map(|text| {
        std::fs::write(world.directory.join("in.yaml"), text).unwrap();
        let args = ["label", "--local", "-f", "in.yaml", "a=b", "-o", "json"];
        run(Command::new("kubectl").args(args).current_dir(&world.directory))
            .parse::<Value>()
            .unwrap()["spec"]["extra"]
            .take()
    });
    assert_eq!((&ours, &theirs["scalars"][3]), (&theirs, &json!(8)));
}

#[test]
fn reconciler_does_what_plan_printed() {
    let world = World::new();
    let all: Vec<_> = fixtures::ALL.iter().map(|kind| world.of(*kind)).collect();
    let reconciler = world.reconciler(&["--resync=1h"]);
    for objects in &all {
        for (n, name) in (1..).zip(["same", "edited", "old-name", "dropped"]) {
            objects.sync(name, &objects.spec(n));
        }
        objects.by_hand(5, "");
        objects.by_hand(6, "[openstack-sync/v1 elsewhere a/b created]");
    }
    reconciler.stop();
    let wanted = |objects: &Objects| {
        [
            ("same", objects.spec(1)),
            ("edited", objects.variant(2, 1)),
            ("new-name", objects.spec(3)),
            ("adopted", objects.spec(5)),
            ("contested", objects.spec(6)),
            ("created", objects.spec(7)),
        ]
    };
    let manifests: Vec<_> = all
        .iter()
        .flat_map(|objects| wanted(objects).map(|(name, spec)| objects.manifest(name, &spec)))
        .collect();
    let plan = |format| {
        cli(
            &world,
            &format!("plan in.yaml -n {0} --instance {0} --format {format}", world.name),
            &list(&manifests),
        )
    };
    let writes = || [world.ironic.take_writes(), world.neutron.take_writes()].concat();
    writes();
    let ((code, human, _), (_, printed, _)) = (plan("human"), plan("json"));
    assert_eq!((code, writes()), (1, vec![]));
    assert!(!human.contains(SECRET) && !printed.contains(SECRET) && !human.contains('\u{1b}'));
    assert_contains(
        &human,
        &format!("    ~ maximum: {} -> {}\n", world.first_id + 21, world.first_id + 22),
    );
    assert_contains(&human, "# cannot tell whether steps[vendor.site_last].args has changed");
    assert_contains(
        &human,
        "Plan: 5 to create, 10 to adopt, 5 to update, 5 in conflict, 5 orphaned, 5 unchanged.",
    );

    for objects in &all {
        objects.force_delete("old-name");
        objects.force_delete("dropped");
        for (name, spec) in wanted(objects) {
            if !objects.try_edit(name, spec.clone()).is_ok() {
                objects.create(name, &spec);
            }
        }
    }
    let before: Vec<_> = ["same", "edited"].iter().flat_map(|name| all[0].events(name)).collect();
    let reconciler = world.reconciler(&["--resync=1h"]);
    for item in printed.parse::<Value>().unwrap()["items"].as_array().unwrap() {
        let objects = all.iter().find(|objects| item["kind"] == objects.label()).unwrap();
        let (name, action) =
            (text(item, "/object").split_once('/').unwrap().1, text(item, "/action"));
        let deeds = || {
            let is_deed = |it: &Value| {
                it["regarding"]["kind"] == item["kind"]
                    && it["reason"] != "Reconciled"
                    && !before.contains(it)
            };
            objects
                .events(name)
                .into_iter()
                .filter(is_deed)
                .map(|it| (text(&it, "/reason").to_owned(), text(&it, "/note").to_owned()))
                .collect::<Vec<_>>()
        };
        let expected = match action {
            "orphan" => {
                reconciler.wait_for_log(text(item, "/id"));
                reconciler.expect_metric("orphans", &[objects.label()], 1);
                continue;
            }
            "none" => continue,
            "conflict" => "Conflict",
            "create" => "Created",
            "update" => "Updated",
            _ if name == "new-name" => "TakenOver",
            _ => "Adopted",
        };
        let [(reason, note)] = &until("an Event", deeds, |deeds| !deeds.is_empty())[..] else {
            panic!("{item}")
        };
        assert_eq!(reason, expected);
        assert_contains(note, text(item, "/id"));
        if !["create", "conflict"].contains(&action) {
            let done: BTreeSet<_> = note
                .rsplit_once(": ")
                .unwrap()
                .1
                .split(", ")
                .filter(|field| *field != "marker")
                .collect();
            assert_eq!(
                done,
                item["changes"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|change| text(change, "/field"))
                    .collect()
            );
        }
    }
    reconciler.expect_metric("resources", &["Reconciled"], 25);
    let untouched: Vec<_> = all.iter().map(|objects| objects.ready("same")).collect();
    for proxy in [&world.ironic, &world.neutron] {
        assert_eq!(
            proxy
                .count(|call| call.is_write() && untouched.iter().any(|id| call.path.contains(id))),
            0
        );
    }
    assert_contains(
        &plan("human").1,
        "Plan: 0 to create, 0 to adopt, 0 to update, 5 in conflict, 5 orphaned, 25 unchanged.",
    );
}

#[test]
fn plan_sees_that_a_neighbour_makes_room() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let boundary = world.first_id + 20;
    let moved =
        [("low", 1, json!({"maximum": boundary})), ("high", 2, json!({"minimum": boundary + 1}))];
    let manifests = moved.map(|(name, n, change)| {
        ranges.by_hand(n, &ranges.marker_for(name, "adopted"));
        ranges.manifest(name, &ranges.spec_with(n, change))
    });
    let (code, out, _) = cli(&world, &format!("plan in.yaml -n {}", world.name), &list(&manifests));
    assert_eq!(code, 1);
    assert_contains(&out, "Plan: 0 to create, 0 to adopt, 2 to update.");
    assert_eq!(cli(&world, "plan in.yaml --os-cloud system", &list(&manifests)).0, 2);
}

#[test]
fn plan_lets_a_copy_share_and_a_namesake_conflict() {
    let world = World::new();
    let flavors = world.of(&fixtures::Flavors);
    let manifests = [("a", 0), ("b", 0), ("c", 1)].map(|(namespace, variant)| {
        let mut manifest = flavors.manifest("x", &flavors.variant(1, variant));
        manifest["metadata"]["namespace"] = namespace.into();
        manifest
    });
    let (_, out, _) = cli(&world, "plan in.yaml", &list(&manifests));
    assert_contains(&out, "1 to create, 0 to adopt, 0 to update, 1 in conflict, 1 unchanged");
    assert_contains(&out, "belongs to a/x");
}

#[test]
fn imported_manifests_apply_and_change_nothing() {
    let world = World::new();
    let (w, [runbooks, templates, ranges, flavors, pools]) = (
        &world.name,
        [&Runbooks as &dyn Fixture, &Templates, &Ranges, &Flavors, &Pools]
            .map(|kind| world.of(kind)),
    );
    let steps = json!([{"interface": "bios", "step": "off", "order": 1, "priority": 1, "args": {"a": "010"}}]);
    let without = |key: &str| json!([merged(steps[0].clone(), json!({key: null}))]);
    let runbook = runbooks.post(json!({"name": format!("{w}_~A."), "steps": without("priority"), "owner": "p", "extra": {"n": "y"}}));
    Ironic.call("PUT", &format!("runbooks/{runbook}/traits"), json!({"traits": ["CUSTOM_A"]})).ok();
    let flavor = flavors.by_hand(1, "About it [understack-router-flavor-operator]");
    let profile = json!({"driver": Flavors::profile(&world, 0)["driver"], "metainfo": json!({"a": w}).to_string(), "enabled": false});
    let profile = Neutron.post("service_profiles", json!({"service_profile": profile}))["service_profile"]["id"].take();
    Neutron.post(
        &format!("flavors/{flavor}/service_profiles"),
        json!({"service_profile": {"id": profile}}),
    );
    let scope = Neutron.post("address-scopes", json!({"address_scope": {"name": w, "ip_version": 4}}))["address_scope"]["id"].take();
    let named =
        |n, name: String| ranges.post(merged(Ranges.body(&world, n, ""), json!({"name": name})));
    let ids = BTreeSet::from([
        runbook,
        templates.post(merged(Templates.body(&world, 1, ""), json!({"steps": without("order")}))),
        named(1, format!("{w} 网络")),
        named(2, format!("understack-sr:{w}/é")),
        flavor,
        pools.post(merged(Pools.body(&world, 1, ""), json!({"address_scope_id": scope}))),
        pools.post(merged(
            Pools.body(&world, 1, ""),
            json!({"project_id": "theirs", "shared": true}),
        )),
    ]);
    let masked = runbooks.by_hand(2, "");

    let (code, printed, told) = cli(&world, "import --secret clouds --all-projects", "");
    assert_eq!(code, 1, "{told}");
    assert_contains(
        &told,
        &format!("({masked}) is commented out: spec.steps[1].args.password: contains \"******\""),
    );
    assert!(
        !printed.contains("_openstack_sync")
            && !printed.contains("[openstack-sync")
            && !printed.contains("-operator")
    );
    // Other tests' resources are in the same cloud.
    let mut manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    manifests.retain(|manifest| manifest["spec"].to_string().to_lowercase().contains(w));
    std::fs::write(world.directory.join("in.yaml"), list(&manifests)).unwrap();
    let (_webhook, reconciler) = (world.webhook(), world.reconciler(&[]));
    run(Command::new("kubectl")
        .args(["apply", "-n", w, "-f", "in.yaml"])
        .current_dir(&world.directory));
    reconciler.expect_metric("resources", &["Reconciled"], ids.len() as u32);

    let (code, plan, _) = cli(
        &world,
        &format!("plan in.yaml -n {w} --instance {w} --format json"),
        &list(&manifests),
    );
    let items = plan.parse::<Value>().unwrap()["items"].take();
    assert_eq!(
        (code, items.as_array().unwrap().iter().map(|item| text(item, "/id").to_owned()).collect()),
        (0, ids)
    );
    assert_eq!(
        world.neutron.count(|call| call.method == "DELETE"
            || call.method == "POST" && !call.path.ends_with("/tags")),
        0
    );

    let (_, _, told) = cli(&world, "import --secret s --os-cloud manager", "");
    assert_contains(&told, "IronicDeployTemplate is not imported: Ironic answered 403");
    assert_contains(&told, "NeutronSegmentRange may be incomplete");
}

/// The manifests that `import` prints for this world's resources, and all that it printed.
fn import(world: &World, flags: &str) -> (Vec<Value>, String) {
    let (_, printed, told) = cli(world, &format!("import --secret clouds{flags}"), "");
    let mut manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    manifests.retain(|it| it["spec"].to_string().to_lowercase().contains(&world.name));
    (manifests, printed + &told)
}

#[test]
fn import_leaves_out_tenants_private_resources_unless_asked() {
    let world = World::new();
    let (runbooks, pools, ranges) = (world.of(&Runbooks), world.of(&Pools), world.of(&Ranges));
    let steps = json!([{"interface": "bios", "step": "a", "order": 1}]);
    let post = |objects: Objects, n, fields| {
        objects.post(merged(objects.kind.body(&world, n, ""), fields))
    };
    post(runbooks, 1, json!({"steps": steps, "owner": "tenant"}));
    post(pools, 2, json!({"project_id": "tenant"}));
    post(ranges, 3, json!({"project_id": "tenant", "shared": false}));
    post(runbooks, 4, json!({"steps": steps}));
    post(pools, 5, json!({"project_id": "tenant", "shared": true}));
    post(pools, 6, json!({}));
    let numbers = |flags| {
        let names =
            import(&world, flags).0.into_iter().map(|it| text(&it, "/metadata/name").to_owned());
        String::from_iter(names.filter_map(|mut name| name.pop()).collect::<BTreeSet<_>>())
    };
    assert_eq!([numbers(""), numbers(" --all-projects")], ["456", "123456"]);
}

#[test]
fn import_and_plan_print_no_password() {
    let world = World::new();
    let (runbooks, templates) = (world.of(&Runbooks), world.of(&Templates));
    let step = |interface, step, setting| json!([{"interface": interface, "step": step, "order": 1, "args": {"settings": [setting]}}]);
    let bios =
        step("bios", "apply_configuration", json!({"name": "AdminPassword", "value": SECRET}));
    let firmware = step(
        "firmware",
        "update",
        json!({"component": "bmc", "url": format!("http://me:{SECRET}@host/a")}),
    );
    let ids = [
        runbooks.post(merged(Runbooks.body(&world, 1, ""), json!({"steps": bios}))),
        runbooks.post(merged(Runbooks.body(&world, 2, ""), json!({"steps": firmware}))),
        templates.post(merged(
            Templates.body(&world, 3, ""),
            json!({"extra": {"bmc_password": SECRET}}),
        )),
    ];
    let (manifests, all) = import(&world, "");
    assert!(manifests.is_empty() && !all.contains(SECRET), "{all}");
    for (id, field) in ids.iter().zip([
        "steps[0].args.settings[0].value",
        "steps[0].args.settings[0].url",
        "extra.bmc_password",
    ]) {
        assert_contains(&all, &format!("({id}) is commented out: spec.{field}: a secret"));
    }

    let rotated = templates.spec_with(3, json!({"extra": {"bmc_password": format!("{SECRET}-2")}}));
    let (_, plan, _) = cli(&world, "plan in.yaml", &templates.manifest("a", &rotated).to_string());
    assert!(plan.contains("extra.bmc_password") && !plan.contains(SECRET), "{plan}");
}

#[test]
fn removing_an_imported_manifest_deletes_nothing() {
    let world = World::new();
    let pools = world.of(&Pools);
    let id = pools.by_hand(1, &pools.marker_for("gone", "created"));
    let [manifest] = &import(&world, " --kind nsp").0[..] else { panic!("not one manifest") };
    let _reconciler = pools.reconciler(&[]);
    assert_eq!(pools.sync("gone", &manifest["spec"]), id);
    pools.delete("gone");
    pools.gone("gone");
    assert!(pools.resource(&id).is_some());
}

#[test]
fn plan_shows_what_a_shifted_list_deletes() {
    let world = World::new();
    let flavors = world.of(&Flavors);
    let _reconciler = flavors.reconciler(&[]);
    let ids = flavors.sync_all(["o0", "o1"]);
    let flags = format!("plan in.yaml -n {0} --instance {0}", world.name);
    let (_, plan, _) = cli(&world, &flags, &flavors.manifest("o0", &flavors.spec(2)).to_string());
    assert_contains(&plan, &format!("/o0 will be adopted ({})\n    # it is taken over", ids[1]));
    assert_contains(&plan, &format!("/o0 is an orphan ({})", ids[0]));
    assert_contains(&plan, "it was created, so its object deletes it");
}
