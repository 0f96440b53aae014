//! A seeded test: after random edits of every kind, what `plan` lists is what the reconciler sends.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use openstack_sync_common::model::PREFIX;
use openstack_sync_tests::machines::{DELL, Machine};
use openstack_sync_tests::programs::{cli, list};
use openstack_sync_tests::*;

const ROUNDS: u32 = 3;

/// Edits three objects of a kind in place, and changes some of their resources by hand.
fn edit_resources(objects: Objects, round: u32, random: &mut Rng) {
    for n in 1..=3 {
        let name = format!("o{n}");
        let Some(object) = objects.get(&name) else {
            // Each round has numbers of its own, so a new object never meets an old resource.
            if random.bool() {
                objects.by_hand(round * 3 + n, "");
            }
            objects.create(&name, &objects.spec(round * 3 + n));
            continue;
        };
        let field = objects.kind.info().name_field;
        let number = (1..).find(|n| objects.spec(*n)[field] == object["spec"][field]).unwrap();
        objects.annotate(&name, "paused", &(random.u8(..5) == 0).to_string());
        match random.u8(..5) {
            0 | 1 => objects.edit(&name, objects.variant(number, random.u32(..4))),
            2 => objects.edit_resource(
                text(&object, "/status/id"),
                objects.kind.drift(objects.world, number),
            ),
            3 => {
                objects.annotate(&name, "paused", "false");
                objects.delete(&name);
            }
            _ => {}
        }
    }
}

fn edit_host(machine: &Machine, round: u32, random: &mut Rng) {
    let policy = random.choice(["Report", "WhenManageable", "WhenIdle", "Always", "Always"]);
    let features = json!({"sriovEnabled": random.bool()});
    machine.hosts().edit(&machine.name, json!({"firmwarePolicy": policy, "firmware": features}));
    machine.set_settings(json!({"SerialNumber": format!("S{}", random.u32(..=round)), "QuietBoot": random.bool().to_string()}));
    machine.settings().annotate(&machine.name, "paused", &(random.u8(..6) == 0).to_string());
    machine.set_maintenance((random.u8(..6) == 0).then_some("by a person"));
}

/// What Git would have for the objects that are not being deleted.
fn manifests(objects: Objects) -> impl Iterator<Item = Value> {
    let live = objects.all().into_iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null());
    live.map(move |object| {
        let mut manifest = objects.manifest(text(&object, "/metadata/name"), &object["spec"]);
        let paused = format!("{PREFIX}paused");
        manifest["metadata"]["annotations"] = json!({&paused: object["metadata"]["annotations"][&paused].as_str().unwrap_or("false")});
        manifest
    })
}

/// Runs the reconciler until every object is at rest.
fn reconcile(world: &World, kinds: &[Objects]) {
    let reconciler = world.reconciler(&["--max-firmware-applies=3"]);
    let is_busy = |it: &Value| {
        let status = &it["status"];
        it["metadata"]["deletionTimestamp"].is_string()
            || status["observedGeneration"] != it["metadata"]["generation"]
            || !status["apply"].is_null()
            || !["Reconciled", "Paused", "FirmwareDrift"]
                .contains(&text(status, "/conditions/0/reason"))
    };
    kinds[0].wait_for_resyncs();
    for objects in kinds {
        until("the objects to rest", || objects.all().into_iter().find(is_busy), Option::is_none);
    }
    kinds[0].wait_for_resyncs();
    reconciler.stop();
}

fn fields(item: &Value) -> BTreeSet<&str> {
    item["changes"].as_array().unwrap().iter().map(|change| text(change, "/field")).collect()
}

/// Asserts that exactly the listed resources were created, written to and deleted. A write that `plan`
/// said it could not know of is allowed.
fn check_resources(objects: Objects, items: &[&Value], calls: &[proxy::Call], before: &[Value]) {
    let (after, id_of) = (objects.resources(), Objects::id_of);
    let created = after.iter().filter(|new| before.iter().all(|old| id_of(old) != id_of(new)));
    assert_eq!(
        created.count(),
        items.iter().filter(|it| it["action"] == "create").count(),
        "{items:#?}"
    );
    for old in before {
        let id = id_of(old);
        // A conflict names the resource only in its note.
        let item = items.iter().find(|it| it["id"] == id || text(it, "/notes/0").contains(&id));
        let action = item.map_or("none", |it| text(it, "/action"));
        let was_written = calls.iter().any(|call| call.is_write() && call.path.contains(&id));
        let is_unknown = item.is_some_and(|it| it["unknown"] != json!([]));
        assert!(
            was_written != ["none", "drift", "conflict"].contains(&action)
                || is_unknown && was_written,
            "{old:#} was written: {was_written}; {items:#?}"
        );
        assert_eq!(after.iter().all(|new| id_of(new) != id), action == "delete", "{item:#?}");
    }
}

fn check_machine(machine: &Machine, item: &Value) {
    let (requests, changes) = (machine.requests(), item["changes"].as_array().unwrap());
    let steps = requests.iter().flat_map(|it| it.get("clean_steps").or(it.get("service_steps")));
    let settings = steps.flat_map(|steps| steps[0]["args"]["settings"].as_array().unwrap());
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let sent: BTreeMap<_, _> =
        settings.map(|it| (format!("bios.{}", text(it, "/name")), as_text(&it["value"]))).collect();
    let listed = changes.iter().map(|it| (text(it, "/field").to_owned(), as_text(&it["to"])));
    assert_eq!(sent, listed.collect(), "{item:#}");
    let targets = machine.requested_targets();
    let effects =
        [("reboot", !sent.is_empty()), ("erase", targets.iter().any(|it| it == "provide"))];
    assert_eq!(
        item["effects"],
        json!(Vec::from_iter(effects.iter().filter(|it| it.1).map(|it| it.0)))
    );
    assert_eq!(targets.is_empty(), fields(item).is_empty());
}

#[test]
fn reconciler_sends_what_plan_listed() {
    let seed = std::env::var("PLAN_SEED").map_or(1, |text| text.parse().unwrap());
    let (world, mut random) = (World::new(), Rng::with_seed(seed));
    let machines = [
        Machine::manageable(&world, 1, DELL),
        Machine::available(&world, 2),
        if world.lacks(Feature::Servicing) {
            Machine::available(&world, 3)
        } else {
            Machine::active(&world, 3)
        },
    ];
    machines.iter().for_each(|machine| machine.ask_for(json!({})));
    let plain = world.offered_resources();
    let synced = [&plain[..], &[machines[0].hosts()]].concat();
    plain.iter().for_each(|objects| edit_resources(*objects, 0, &mut random));
    reconcile(&world, &synced);

    let mut actions = BTreeSet::new();
    for round in 1..=ROUNDS {
        plain.iter().for_each(|objects| edit_resources(*objects, round, &mut random));
        machines.iter().for_each(|machine| edit_host(machine, round, &mut random));
        let all = synced.iter().copied().chain([machines[0].settings()]).flat_map(manifests);
        let args = format!("plan in.yaml -n {} --format json", world.name);
        let (_, printed, errors) = cli(&world, &args, &list(&all.collect::<Vec<_>>()));
        let plan: Value = printed.parse().expect(&errors);
        let items = plan["items"].as_array().unwrap();
        let before: Vec<_> = plain.iter().map(Objects::resources).collect();
        let _ = [world.ironic.take_calls(), world.neutron.take_calls()];

        reconcile(&world, &synced);
        for (objects, before) in plain.iter().zip(before) {
            let own: Vec<_> = items.iter().filter(|it| it["kind"] == objects.label()).collect();
            check_resources(*objects, &own, &objects.proxy().calls(), &before);
        }
        for machine in &machines {
            check_machine(machine, items.iter().find(|it| it["id"] == machine.uuid).unwrap());
        }
        actions.extend(items.iter().map(|it| text(it, "/action").to_owned()));
        actions.extend(
            items.iter().filter(|it| it["effects"] != json!([])).map(|_| "reboot".to_owned()),
        );
    }
    for action in ["update", "drift", "delete", "none", "reboot"] {
        assert!(actions.contains(action), "no edit led to {action}");
    }
}
