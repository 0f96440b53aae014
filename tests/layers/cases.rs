//! Small crates that prove that each rule catches what it should, and nothing else.

use crate::modules::Crate;
use crate::rules;

const NONE: [&str; 0] = [];

fn parse(files: &[(&str, &str)]) -> Crate {
    Crate::parse("src", &|path| {
        let found = files.iter().find(|(name, _)| path == format!("src/{name}"));
        found.map(|(_, text)| (*text).to_owned())
    })
}

/// The upward imports of a crate whose lower layer has this code.
fn upward(low: &str) -> Vec<String> {
    let code = parse(&[
        ("lib.rs", "mod high; mod low; pub use high::Thing; struct Root;"),
        ("high/mod.rs", "mod make; pub use make::{Thing, make};"),
        (
            "high/make.rs",
            "use crate::low::Low; struct Thing; fn make() {} #[macro_export] macro_rules! each { () => {} }",
        ),
        ("low.rs", &format!("struct Low; {low}")),
    ]);
    rules::upward(&code, &["high", "low"])
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for (code, path) in [
        ("use crate::high::Thing;", "crate::high::Thing"),
        ("use crate::{high::{Thing as Other}};", "crate::high::Thing"),
        ("use crate::Thing;", "crate::Thing"),
        ("use crate::high::make::*;", "crate::high::make::*"),
        ("use crate::high::{self}; fn f() { high::make() }", "high::make"),
        ("fn f() { use super::high::make; }", "super::high::make"),
        ("fn f(_: Vec<super::high::Thing>) {}", "super::high::Thing"),
        ("mod inner { fn f() { super::super::high::make() } }", "super::super::high::make"),
        (r#"fn f() { json!({"a": [crate::high::make()]}) }"#, "crate::high::make"),
        (r#"fn f() { format!("{}", crate::Thing::NAME) }"#, "crate::Thing::NAME"),
        ("fn f() { crate::each!() }", "crate::each"),
        ("macro_rules! m { () => { $crate::high::make() } }", "crate::high::make"),
        (r#"struct S(#[serde(default = "crate::high::make")] u8);"#, "crate::high::make"),
        ("pub use crate::high::Thing; fn f(_: Thing) {}", "Thing"),
    ] {
        let message = format!(
            "src/low.rs imports `{path}` from src/high/make.rs, which is in a higher layer"
        );
        assert_eq!(upward(code), [message], "{code}");
    }
}

#[test]
fn the_root_is_above_every_layer() {
    let message = "src/low.rs imports `crate::Root` from src/lib.rs, which is in a higher layer";
    assert_eq!(upward("use crate::Root;"), [message]);
}

#[test]
fn test_code_comments_and_reexports_are_not_imports() {
    for code in [
        "#[cfg(test)] mod tests { use crate::high::Thing; }",
        "#[cfg(test)] mod in_another_file;",
        "#[cfg(test)] use crate::high::Thing;",
        "impl Low { #[cfg(test)] fn f() { crate::high::make() } }",
        "/// See [`crate::high::Thing`].\nfn f() { let high = \"crate::high::Thing\"; }",
        "pub use crate::high::Thing;",
    ] {
        assert_eq!(upward(code), NONE, "{code}");
    }
}

#[test]
fn a_module_in_no_layer_is_found() {
    let code = parse(&[("lib.rs", "mod a; mod b;"), ("a.rs", "mod inner {}"), ("b.rs", "")]);
    let message = "src/b.rs: `b` is in no layer; see LAYERS in tests/layers/main.rs";
    assert_eq!(rules::unlayered(&code, &["a"]), [message]);
}

#[test]
fn a_circle_of_files_is_found_through_reexports_and_child_modules() {
    let circles = |b| {
        rules::circles(&parse(&[
            ("lib.rs", "mod a; mod b; pub use b::B; struct Root; fn f() { a::f() }"),
            ("a.rs", "use crate::B; fn f() {}"),
            ("b.rs", b),
        ]))
    };
    assert_eq!(circles("struct B;"), NONE);
    let message = "a circle: src/a.rs -> src/b.rs -> src/lib.rs -> src/a.rs
    src/a.rs imports `crate::B` from src/b.rs
    src/b.rs imports `super::Root` from src/lib.rs
    src/lib.rs imports `a::f` from src/a.rs";
    assert_eq!(circles("struct B(super::Root);"), [message]);
}

#[test]
fn a_circle_of_folders_is_found_where_no_files_form_one() {
    let code = parse(&[
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod one; mod two;"),
        ("a/one.rs", "use crate::b::B;"),
        ("a/two.rs", "struct Two;"),
        ("b/mod.rs", "struct B(crate::a::two::Two);"),
    ]);
    let message = "a circle: src/a/ -> src/b/ -> src/a/
    src/a/one.rs imports `crate::b::B` from src/b/mod.rs
    src/b/mod.rs imports `crate::a::two::Two` from src/a/two.rs";
    assert_eq!(rules::circles(&code), [message]);
}

#[test]
fn kubernetes_and_the_upper_layers_of_common_are_found() {
    let found = |code| rules::kubernetes_imports(&parse(&[("lib.rs", code)]));
    assert_eq!(found("use openstack_sync_common::base::{self, quote};"), NONE);
    for (code, path) in [
        ("use kube::Client;", "kube::Client"),
        ("pub use kube::Client;", "kube::Client"),
        ("fn f(_: k8s_openapi::ByteString) {}", "k8s_openapi::ByteString"),
        ("use openstack_sync_common::{base, model};", "openstack_sync_common::model"),
        (
            "use openstack_sync_common as c; type T = c::kinds::K;",
            "openstack_sync_common::kinds::K",
        ),
    ] {
        let message = format!("src/lib.rs imports `{path}`, which is about Kubernetes");
        assert_eq!(found(code), [message], "{code}");
    }
}

#[test]
fn a_test_file_that_imports_another_is_found() {
    let code = parse(&[
        ("main.rs", "mod a; mod b; fn shared() {}"),
        ("a.rs", "#[test] fn t() { crate::shared(); crate::b::setup() }"),
        ("b.rs", "fn setup() {}"),
    ]);
    let message = "src/a.rs imports `crate::b::setup` from src/b.rs, another test file; \
                   move what they share to tests/harness";
    assert_eq!(rules::imports_between_tests(&code), [message]);
}
