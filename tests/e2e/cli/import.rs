//! `import`, against the cloud and the reconciler.

use std::collections::BTreeSet;
use std::process::Command;

use openstack_sync_tests::Service::{Ironic, Neutron};
use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges, Runbooks, SECRET, Templates};
use openstack_sync_tests::process::run;
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

/// The manifests that `import` prints for this world's resources, and all that it printed.
fn import(world: &World, flags: &str) -> (Vec<Value>, String) {
    let (_, printed, stderr) = cli(world, &format!("import --secret clouds{flags}"), "");
    let mut manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
    manifests.retain(|it| it["spec"].to_string().to_lowercase().contains(&world.name));
    (manifests, printed + &stderr)
}

#[test]
fn imported_manifests_apply_and_change_nothing() {
    let world = World::new();
    let (w, [templates, ranges, flavors, pools]) = (
        &world.name,
        [&Templates as &dyn Fixture, &Ranges, &Flavors, &Pools].map(|kind| world.of(kind)),
    );
    let steps = json!([{"interface": "bios", "step": "off", "order": 1, "priority": 1, "args": {"a": "010"}}]);
    let without = |key: &str| json!([merged(steps[0].clone(), json!({key: null}))]);
    let runbook = world.offered(&Runbooks).map(|runbooks| {
        let fields = json!({"steps": without("priority"), "owner": "p", "extra": {"n": "y"}});
        let body = merged(Runbooks.body(&world, 1, ""), fields);
        if !Feature::RunbookTraits.is_offered() {
            return runbooks.post(body);
        }
        let id = runbooks.post(merged(body, json!({"name": format!("{w}_~A.")})));
        Ironic.call("PUT", &format!("runbooks/{id}/traits"), json!({"traits": ["CUSTOM_A"]})).ok();
        id
    });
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
    let mut ids = BTreeSet::from([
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
    ids.extend(runbook);
    let masked = templates
        .post(merged(Templates.body(&world, 2, ""), json!({"extra": {"password": SECRET}})));

    let (code, printed, stderr) = cli(&world, "import --secret clouds --all-projects", "");
    assert_eq!(code, 1, "{stderr}");
    assert_contains(
        &stderr,
        &format!("({masked}) is commented out: spec.extra.password: a secret"),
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

    let (_, _, stderr) = cli(&world, "import --secret s --os-cloud manager", "");
    assert_contains(&stderr, "IronicDeployTemplate is not imported: Ironic answered 403");
    assert_contains(&stderr, "NeutronSegmentRange may be incomplete");
}

#[test]
fn import_leaves_out_tenants_private_resources_unless_asked() {
    let world = World::new();
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let (pools, ranges) = (world.of(&Pools), world.of(&Ranges));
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
    let Some(runbooks) = world.offered(&Runbooks) else { return };
    let templates = world.of(&Templates);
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
    assert!(manifests.len() == 2 && !all.contains(SECRET), "{all}");
    for (manifest, key) in manifests.iter().zip(["value", "url"]) {
        let reference =
            &manifest["spec"]["steps"][0]["args"]["settings"][0][key]["valueFrom"]["secretKeyRef"];
        assert_contains(
            &all,
            &format!("needs key {} in Secret step-arguments", text(reference, "/key")),
        );
    }
    assert_contains(
        &all,
        &format!("({}) is commented out: spec.extra.bmc_password: a secret", ids[2]),
    );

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
fn import_selects_by_name_and_project_and_overwrites_no_file() {
    let world = World::new();
    let (pools, w) = (world.of(&Pools), &world.name);
    for (n, project) in [(1, w.as_str()), (2, w), (3, "other")] {
        pools.post(merged(Pools.body(&world, n, ""), json!({"project_id": project})));
    }
    let names = |flags: &str| {
        let printed = cli(&world, &format!("import --secret s {flags}"), "").1;
        let manifests: Vec<Value> = serde_saphyr::from_str_multiple(&printed).unwrap();
        Vec::from_iter(manifests.iter().map(|it| text(it, "/metadata/name").replace(w, "")))
    };
    assert_eq!(names(&format!("--project {w}")), ["-1", "-2"]);
    assert_eq!(names(&format!("--all-projects --name {}-[23]", w.to_uppercase())), ["-2", "-3"]);
    assert_eq!(names(&format!("--project {w} --name *2 --name *3")), ["-2"]);

    let write = || cli(&world, &format!("import --secret s --project {w} --output-dir out"), "");
    assert_eq!([write().0, write().0, cli(&world, "check out", "").0], [0; 3]);
    let edited = world.directory.join(format!("out/neutronsubnetpools/{w}-1.yaml"));
    std::fs::write(&edited, "# Mine").unwrap();
    let (code, out, errors) = write();
    assert_eq!((code, out), (1, format!("out/neutronsubnetpools/{w}-2.yaml\n")));
    assert_contains(&errors, "differs, and is left as it is");
    assert_eq!(std::fs::read_to_string(edited).unwrap(), "# Mine");
}
