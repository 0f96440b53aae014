//! BIOSes with the quirks of real ones.

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::fixtures::{HOSTS, SECRET};
use openstack_sync_tests::machines::Machine;
use openstack_sync_tests::*;

fn entry(name: &str, kind: &str, more: Value) -> Value {
    merged(json!({"AttributeName": name, "Type": kind, "ReadOnly": false}), more)
}

fn choice(name: &str, words: &[&str], is_read_only: bool) -> Value {
    let values: Vec<_> = words.iter().map(|word| json!({"ValueName": word})).collect();
    entry(name, "Enumeration", json!({"Value": values, "ReadOnly": is_read_only}))
}

/// Each setting but `Spare` has a quirk that a vendor's BIOS has.
fn untidy() -> Value {
    json!({
        "Attributes": {
            "Profile": "Performance", "CStates": "Disabled", "IntelVirtualizationTechnology_3C6F": "Enable",
            "Lanes": "Custom", "Delay": 0, "Asset": "", "PasswordStatus": "Unlocked", "ChapSecret": SECRET,
            "SetupPassword": null, "Spare": "Off",
        },
        "RegistryEntries": [
            choice("Profile", &["Performance", "Custom"], false),
            choice("CStates", &["Enabled", "Disabled"], true),
            choice("IntelVirtualizationTechnology_3C6F", &["0", "1"], false),
            choice("Lanes", &["x8", "x16"], false),
            entry("Delay", "Integer", json!({"LowerBound": 0, "UpperBound": -1})),
            entry("Asset", "String", json!({"MinLength": 12})),
            choice("PasswordStatus", &["Locked", "Unlocked"], false),
            entry("ChapSecret", "String", json!({})),
            entry("SetupPassword", "Password", json!({})),
            choice("Spare", &["Off", "On"], false),
        ],
    })
}

/// Gives the host a copy of its current settings, which admission must take and which is no change.
fn ask_for_current_settings(machine: &Machine) -> Value {
    machine.create_host(json!({"firmwarePolicy": "Always"}));
    let current = machine.wait_for_conditions(["True", "False"])["settings"].take();
    let dry_run = format!("{}?dryRun=All", machine.settings().path(&machine.name));
    let probe =
        || Kubernetes.call("PATCH", &dry_run, json!({"spec": {"settings": {"Nope": 1}}})).text;
    until_contains(probe, "no such setting");
    machine.set_settings(current.clone());
    machine.wait_for_conditions(["True", "False"]);
    machine.hosts().wait_for_resyncs();
    machine.wait_for_reason("Reconciled");
    assert!(machine.requested_targets().is_empty());
    current
}

/// Waits until Ironic has run one cleaning and the host is ready, and gives the settings that were sent.
fn wait_for_one_change(machine: &Machine) -> Value {
    until("the request", || machine.requests(), |sent| !sent.is_empty());
    until(
        "its end",
        || machine.status(),
        |it| it["syncStatus"] == "Synced" && it["apply"].is_null(),
    );
    machine.hosts().wait_for_resyncs();
    let [request] = &machine.requests()[..] else { panic!("{:?}", machine.requests()) };
    request["clean_steps"][0]["args"]["settings"].clone()
}

#[test]
fn untidy_registry_takes_its_current_values_and_blocks_no_other_setting() {
    let world = World::new();
    let machine = Machine::with_bios(&world, 1, &untidy());
    let (_webhook, reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    let current = ask_for_current_settings(&machine);
    assert_eq!(
        (current.as_object().unwrap().len(), &current["PasswordStatus"]),
        (8, &json!("Unlocked"))
    );
    machine.hosts().edit(&machine.name, json!({"firmware": {"virtualizationEnabled": true}}));
    machine.wait_for_reason("Reconciled");

    for (settings, why) in [
        (json!({"Profile": "Custom", "CStates": "Enabled"}), "If another setting locks it"),
        (json!({"IntelVirtualizationTechnology_3C6F": "1"}), "only numbers the choices"),
        (json!({"Delay": 5}), "allow no value"),
        (json!({"ChapSecret": SECRET}), "never stored"),
    ] {
        let refusal =
            machine.settings().try_edit(&machine.name, json!({"settings": settings})).refusal();
        assert!(refusal.contains(why) && !refusal.contains(SECRET), "{refusal}");
    }
    machine.set_settings(json!({"Spare": "On"}));
    assert_eq!(wait_for_one_change(&machine), json!([{"name": "Spare", "value": "On"}]));
    assert!(!json!(machine.settings().all()).to_string().contains(SECRET));
    programs::assert_no_secret_shows(&world, &reconciler);
}

#[test]
fn bios_without_a_registry_is_sent_json_types_once() {
    let world = World::new();
    let attributes = json!({"Rounds": 0, "NextBoot": false, "Spread": true, "Baud": "115200", "KmsToken": SECRET});
    let machine =
        Machine::with_bios(&world, 1, &json!({"Attributes": attributes, "RegistryEntries": null}));
    let (_webhook, _reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    assert_eq!(ask_for_current_settings(&machine).get("KmsToken"), None);
    machine
        .set_settings(json!({"Rounds": 3, "NextBoot": "true", "Spread": "true", "Baud": "9600"}));
    let sent = [("Baud", json!("9600")), ("NextBoot", json!(true)), ("Rounds", json!(3))];
    assert_eq!(
        wait_for_one_change(&machine),
        json!(sent.map(|(name, value)| json!({"name": name, "value": value})))
    );
}

#[test]
fn secret_that_the_first_release_stored_is_removed_even_without_a_host() {
    let world = World::new();
    let settings = world.of(fixtures::SETTINGS);
    settings.create("a", &json!({"settings": {}}));
    let stored =
        json!({"status": {"settings": {"IscsiDev1Con1ChapSecret": SECRET, "BootMode": "Uefi"}}});
    Kubernetes.call("PATCH", &settings.path("a/status"), stored).ok();
    let _reconciler = world.of(HOSTS).reconciler(&[]);
    let look = || settings.get("a").unwrap()["status"]["settings"].take();
    until("the secret to go", look, |now| *now == json!({"BootMode": "Uefi"}));
}

#[test]
#[ignore = "needs BIOS_RECORDING, the path of a real machine's Attributes and RegistryEntries in JSON"]
fn recorded_bios_takes_its_current_values() {
    let world = World::new();
    let recording = std::fs::read_to_string(std::env::var("BIOS_RECORDING").unwrap()).unwrap();
    let recording: Value = recording.parse().unwrap();
    let (_webhook, _reconciler) = (world.webhook(), world.of(HOSTS).reconciler(&[]));
    for (n, registry) in [(1, &recording["RegistryEntries"]), (2, &Value::Null)] {
        let machine = Machine::with_bios(
            &world,
            n,
            &merged(recording.clone(), json!({"RegistryEntries": registry})),
        );
        let current = ask_for_current_settings(&machine);
        let all = recording["Attributes"].as_object().unwrap().keys();
        println!(
            "left out as secrets: {:?}",
            all.filter(|name| current.get(name).is_none()).collect::<Vec<_>>()
        );
    }
}
