//! Generated files are committed, and must not go stale. `make generate` rewrites them.

use openstack_sync_common::model::Spec;
use openstack_sync_common::schema::crd;
use openstack_sync_common::{for_each_crd, kinds};
use openstack_sync_tests::process::binary;
use openstack_sync_tests::{Value, repository};

#[track_caller]
fn assert_current(path: &str, contents: &[u8]) {
    let file = repository(path);
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, contents).unwrap();
    }
    assert!(
        std::fs::read(file).is_ok_and(|old| old == contents),
        "{path} is stale; run `make generate`"
    );
}

#[test]
fn crds_are_current() {
    assert_current(
        "deploy/chart/files/crds.yaml",
        &binary("openstack-sync").arg("crds").output().unwrap().stdout,
    );
}

/// As [`assert_current`], for the text between `start` and the next `end` of a hand-written file.
#[track_caller]
fn assert_section_current(path: &str, start: &str, end: &str, section: &str) {
    let old = std::fs::read_to_string(repository(path)).unwrap();
    let (before, rest) = old.split_once(start).unwrap_or_else(|| panic!("{path} lacks {start:?}"));
    let (_, after) = rest.split_once(end).unwrap_or_else(|| panic!("{path} lacks {end:?}"));
    assert_current(path, [before, start, section, end, after].concat().as_bytes());
}

/// The keys under `kinds` in the chart's values.
fn switches() -> impl Iterator<Item = &'static str> {
    kinds::all().into_iter().filter(|kind| kind.switch() == kind.kind).map(|kind| kind.kind)
}

#[test]
fn charts_switches_and_verbs_are_current() {
    let mut yaml = String::from(
        "# Written by `make generate`. For each kind: the key under `kinds` in the values that\n\
         # switches it on, and the RBAC verbs that the reconciler needs on its objects.\n",
    );
    for kind in kinds::all() {
        let (name, switch, verbs) = (kind.kind, kind.switch(), kind.verbs.join(", "));
        assert!(
            switches().any(|it| it == switch),
            "{name} belongs to {switch}, which has no switch"
        );
        yaml += &format!("{name}:\n  switch: {switch}\n  verbs: [{verbs}]\n");
    }
    assert_current("deploy/chart/files/kinds.yaml", yaml.as_bytes());
}

#[test]
fn switches_in_the_values_are_current() {
    let mut lines = Vec::new();
    for switch in switches() {
        let others =
            kinds::all().into_iter().filter(|it| it.switch() == switch && it.kind != switch);
        let others: Vec<_> = others.map(|kind| kind.kind).collect();
        if !others.is_empty() {
            lines.push(format!("  # Also switches {}.", others.join(" and ")));
        }
        lines.push(format!("  {switch}: true"));
    }
    assert_section_current("deploy/chart/values.yaml", "\nkinds:\n", "\n\n", &lines.join("\n"));
}

#[test]
fn switches_in_the_values_schema_are_current() {
    let start = r#"
    "kinds": {
      "type": "object",
      "additionalProperties": false,
      "properties": {
"#;
    let line = |switch| format!(r#"        "{switch}": {{"type": "boolean"}}"#);
    let section = switches().map(line).collect::<Vec<_>>().join(",\n");
    assert_section_current("deploy/chart/values.schema.json", start, "\n      }", &section);
}

#[test]
fn schemas_for_editors_are_current() {
    /// An editor should mark an unknown field, as kubectl does.
    fn close(schema: &mut Value) {
        if let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            fields.values_mut().for_each(close);
            schema["additionalProperties"] = false.into();
        }
        schema.get_mut("items").into_iter().for_each(close);
    }
    fn check<S: Spec>() {
        let mut schema = crd::manifest_schema::<S>();
        close(&mut schema);
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        let path = format!("deploy/schemas/{}.json", S::KIND.kind.to_lowercase());
        assert_current(&path, format!("{schema:#}\n").as_bytes());
    }
    for_each_crd!(check());
}
