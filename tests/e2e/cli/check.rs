//! `check` and its reading of YAML, against the API server and kubectl.

use std::collections::BTreeSet;
use std::process::Command;

use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::cloud::verdicts::{KINDS, cases, spec_of};
use openstack_sync_tests::process::{output, run};
use openstack_sync_tests::programs::cli;
use openstack_sync_tests::*;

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
fn tabs_and_separators_get_the_verdict_of_kubectl() {
    let world = World::new();
    let start = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    let mut verdicts = BTreeSet::new();
    for rest in [
        "\t\ndata: {}\n",
        "   \t\ndata: {}\n",
        "data: {}\n\t\n",
        "data: {}\n\t# a\n",
        "data: {}\t# a\n",
        "data:\t{a:\tb}\n",
        "data: {\n   \ta: b}\n",
        "data:\n  a: 'b'\n  \t\n  c: d\n",
        "data:\n  a: |\n    b\n    \tc\n",
        "data:\n  a: |\n    b\n\t\n    c\n",
        "data:\n  a: |\n    b\n    \tc",
        "  finalizers:\n  -\ta\n",
        "---\t\n# a\n--- # b\n",
        "---\n\t\n",
        "...\n%YAML 1.1\n---\n",
    ] {
        let (code, out, _) = cli(&world, "check in.yaml", &format!("{start}{rest}"));
        let args = ["label", "--local", "-f", "in.yaml", "a=b", "-o", "name"];
        let theirs = output(Command::new("kubectl").args(args).current_dir(&world.directory));
        assert_eq!(code == 0, theirs.status.success(), "{rest:?}\n{out}\n{theirs:?}");
        verdicts.insert(code);
    }
    assert_eq!(verdicts, [0, 1].into());
}
