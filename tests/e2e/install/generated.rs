//! Generated files are committed, and must not go stale. `make generate` rewrites them.

use openstack_sync_common::for_each_crd;
use openstack_sync_common::model::Spec;
use openstack_sync_common::schema::crd;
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
