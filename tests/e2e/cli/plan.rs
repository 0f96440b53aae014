//! `plan`, against what the reconciler then does.

use std::collections::{BTreeMap, BTreeSet};

use openstack_sync_tests::fixtures::{Flavors, Ranges, SECRET};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

#[test]
fn reconciler_does_what_plan_printed() {
    let world = World::new();
    let all = world.offered_resources();
    let kinds = all.len();
    let reconciler = world.reconciler(&["--resync=1h"]);
    let mut contested = BTreeMap::new();
    for objects in &all {
        for (n, name) in (1..).zip(["same", "edited", "old-name", "dropped"]) {
            objects.sync(name, &objects.spec(n));
        }
        objects.by_hand(5, "");
        let theirs = objects.by_hand(6, "[openstack-sync/v1 elsewhere a/b created]");
        contested.insert(objects.label(), theirs);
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
    assert_contains(&human, "# cannot tell whether steps[raid.site_step].args has changed");
    assert_contains(
        &human,
        &format!(
            "Plan: {kinds} to delete, {kinds} to create, {} to adopt, {kinds} to update, {kinds} in conflict, {kinds} unchanged.",
            2 * kinds
        ),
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
    let before: Vec<_> = all
        .iter()
        .flat_map(|objects| ["same", "edited"].map(|name| objects.events(name)))
        .flatten()
        .collect();
    let reconciler = world.reconciler(&["--resync=1h"]);
    for item in printed.parse::<Value>().unwrap()["items"].as_array().unwrap() {
        let objects = all.iter().find(|objects| item["kind"] == objects.label()).unwrap();
        let (name, action) =
            (text(item, "/object").split_once('/').unwrap().1, text(item, "/action"));
        let new_events = || {
            let is_new_change = |it: &Value| it["reason"] != "Reconciled" && !before.contains(it);
            objects
                .events(name)
                .into_iter()
                .filter(is_new_change)
                .map(|it| (text(&it, "/reason").to_owned(), text(&it, "/note").to_owned()))
                .collect::<Vec<_>>()
        };
        let expected = match action {
            "delete" => {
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
        let [(_, note)] = &until(expected, new_events, |events| {
            events.iter().any(|(reason, _)| reason == expected)
        })[..] else {
            panic!("more than one Event for {item}")
        };
        // A plan gives an id only for a resource that its object gets.
        let id = match action {
            "create" => objects.ready(name),
            "conflict" => contested[objects.label()].clone(),
            _ => text(item, "/id").to_owned(),
        };
        assert_contains(note, &id);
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
                    .filter_map(|change| text(change, "/field").split_inclusive("].args").next())
                    .collect()
            );
        }
    }
    reconciler.expect_metric("resources", &["Reconciled"], 5 * kinds as u32);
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
        &format!(
            "Plan: {kinds} to delete, 0 to create, 0 to adopt, 0 to update, {kinds} in conflict, {} unchanged.",
            5 * kinds
        ),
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
    let manifests = [("one", 0), ("two", 0), ("three", 1)].map(|(namespace, variant)| {
        let mut manifest = flavors.manifest("x", &flavors.variant(1, variant));
        manifest["metadata"]["namespace"] = namespace.into();
        manifest
    });
    let (_, out, _) = cli(&world, "plan in.yaml", &list(&manifests));
    assert_contains(&out, "1 to create, 0 to adopt, 0 to update, 1 in conflict, 1 unchanged");
    assert_contains(&out, "belongs to one/x");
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
    assert_contains(&plan, &format!("/o0 will be DELETED ({})", ids[0]));
    assert_contains(&plan, "it was created, so it is deleted with its object");
}

#[test]
fn plan_ends_when_a_range_is_taken_from_an_object_whose_rename_conflicts() {
    let world = World::new();
    let ranges = world.of(&Ranges);
    let reconciler = ranges.reconciler(&[]);
    ranges.sync("a", &ranges.spec(1));
    reconciler.stop();
    ranges.by_hand(2, "");
    let manifests =
        [ranges.manifest("a", &ranges.spec(2)), ranges.manifest("b", &ranges.variant(1, 1))];
    let args = format!("plan in.yaml -n {0} --instance {0}", world.name);
    let (code, printed, _) = cli(&world, &args, &list(&manifests));
    assert_eq!(code, 1);
    assert_contains(&printed, &format!("it is taken over from {}/a", world.name));
}
