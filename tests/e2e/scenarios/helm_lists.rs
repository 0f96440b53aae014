//! A user's chart that makes numbered objects from a list, through the real Helm and the webhook.

use std::process::Command;

use openstack_sync_tests::fixtures::{Flavors, Pools, Ranges};
use openstack_sync_tests::process::run;
use openstack_sync_tests::*;

const TEMPLATE: &str = r#"
{{- range $place, $entry := .Values.entries }}{{ range $entry }}
---
{{ set . "metadata" (dict "name" (print "entry-" $place)) | toJson }}
{{- end }}{{ end }}
"#;

#[test]
fn list_shifts_though_its_entries_differ_in_what_cannot_change() {
    let world = World::new();
    let kinds = [world.of(&Flavors), world.of(&Pools), world.of(&Ranges)];
    let entry = |n: u32| {
        let physnet = format!("{}-{n}", world.name);
        let changes = [
            json!({"description": format!("Entry {n}")}),
            json!({"prefixes": [format!("10.{n}.0.0/24")], "shared": n.is_multiple_of(2)}),
            json!({"network_type": "vlan", "physical_network": physnet, "minimum": 1, "maximum": 2}),
        ];
        let manifest = |(objects, changes): (&Objects, _)| {
            objects.manifest("", &objects.spec_with(n, changes))
        };
        kinds.iter().zip(changes).map(manifest).collect::<Vec<_>>()
    };
    let chart = world.directory.join("chart");
    std::fs::create_dir_all(chart.join("templates")).unwrap();
    std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: site, version: 1.0.0}")
        .unwrap();
    std::fs::write(chart.join("templates/entries.yaml"), TEMPLATE).unwrap();
    // Gives the ids of each entry's resources.
    let upgrade = |entries: &[u32]| {
        let values = json!({"entries": entries.iter().copied().map(entry).collect::<Vec<_>>()});
        std::fs::write(chart.join("values.yaml"), values.to_string()).unwrap();
        run(Command::new("helm")
            .args(["upgrade", "--install", "site", "-n", &world.name])
            .arg(&chart));
        let ids = |place| kinds.map(|objects| objects.ready(&format!("entry-{place}")));
        (0..entries.len()).map(ids).collect::<Vec<_>>()
    };
    let contents = |ids: &[[String; 3]]| -> Vec<_> {
        ids.iter().flat_map(|ids| kinds.iter().zip(ids)).map(|(it, id)| it.contents(id)).collect()
    };

    let (_webhook, reconciler) = (world.webhook(), world.reconciler(&["--prune-delay=1h"]));
    let first = upgrade(&[1, 2, 3]);
    let before = contents(&first);
    assert_eq!(upgrade(&[2, 3]), first[1..]);
    let last = upgrade(&[4, 2, 3]);
    assert_eq!(last[1..], first[1..]);
    assert!(last[0].iter().all(|id| !first.concat().contains(id)));
    assert_eq!(contents(&first), before);

    reconciler.stop();
    let reconciler = world.reconciler(&[]);
    reconciler.expect_metric("prune_total", &["deleted"], 3);
    assert!(kinds.iter().zip(&first[0]).all(|(objects, id)| objects.resource(id).is_none()));
    assert_eq!(contents(&first[1..]), before[3..]);
}
