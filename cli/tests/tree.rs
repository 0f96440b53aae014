//! `check` on a whole repository.

#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// A copy of `tests/data/repo`, without its one fault, and with these files.
fn repository(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&folder);
    assert!(Command::new("cp").arg("-r").arg(original()).arg(&folder).status().unwrap().success());
    std::fs::remove_dir_all(folder.join("vendor")).unwrap();
    for (name, text) in files.iter().chain(&[(".git/HEAD", "")]) {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
    folder
}

fn original() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/repo")
}

fn sample(path: &str) -> String {
    std::fs::read_to_string(original().join(path)).unwrap()
}

/// The exit code, and both outputs.
fn run(folder: &Path, args: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_openstack-sync"));
    let ran = command.args(args.split(' ')).current_dir(folder).output().unwrap();
    let [out, err] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
    (ran.status.code().unwrap(), out, err)
}

/// The exit code, the files that have findings, and those that were not checked.
fn check(folder: &Path, args: &str) -> Value {
    let (code, out, _) = run(folder, &format!("check --strict --format json {args}"));
    let report: Value = out.parse().unwrap();
    let files = |list: &str| {
        let mut files =
            Vec::from_iter(report[list].as_array().unwrap().iter().map(|it| &it["file"]));
        files.dedup();
        files
    };
    json!([code, files("findings"), files("unchecked")])
}

#[test]
fn charts_overlays_and_metal3_are_no_faults_and_a_folder_can_be_left_out() {
    assert_eq!(check(&original(), "."), json!([1, ["vendor/retired.yaml"], []]));
    for args in [
        "--exclude vendor .",
        "--exclude ./vendor/ .",
        "--exclude retired.* .",
        "overlays/dfw3/wider.yaml",
    ] {
        assert_eq!(check(&original(), args), json!([0, [], []]), "{args}");
    }
    assert_eq!(check(&original().join(".."), "--exclude /vendor repo"), json!([0, [], []]));
    let (code, _, err) = run(&original(), "check --exclude a{ .");
    assert!(code == 2 && err.contains("--exclude takes a pattern"), "{err}");
}

#[test]
fn ignore_files_hold_except_for_what_is_asked_for() {
    let bad = &sample("vendor/retired.yaml");
    let folder = repository(
        "ignored",
        &[
            (".gitignore", "build/\nout/*\n"),
            (".openstack-sync-ignore", "/old\n"),
            (".hidden/a.yaml", bad),
            ("a.txt", bad),
            ("base/build/a.yaml", bad),
            ("old/a.yaml", bad),
            ("out/a.YML", bad),
        ],
    );
    for args in [".", "base"] {
        assert_eq!(check(&folder, args), json!([0, [], []]));
    }
    assert_eq!(check(&folder, "out"), json!([1, ["out/a.YML"], []]));
    assert_eq!(check(&folder, "old/a.yaml"), json!([1, ["old/a.yaml"], []]));
}

#[test]
fn file_that_git_tracks_is_read_though_it_is_ignored() {
    let bad = &sample("vendor/retired.yaml");
    let folder = repository(
        "tracked",
        &[(".gitignore", "*secret*"), ("a/secret.yaml", bad), ("b/secret.yaml", bad)],
    );
    std::fs::remove_dir_all(folder.join(".git")).unwrap();
    for args in ["init -q", "add -f a"] {
        assert!(
            Command::new("git")
                .args(args.split(' '))
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    }
    assert_eq!(check(&folder, "."), json!([1, ["a/secret.yaml"], []]));
    assert_eq!(check(&folder, "--exclude * ."), json!([0, [], []]));
}

#[test]
fn file_that_cannot_be_read_is_named_and_ends_nothing() {
    let (bad, good) = (&sample("vendor/retired.yaml"), sample("base/rack-7.yaml"));
    let encrypted = good.replace("700", "ENC[AES256_GCM,data:a]") + "sops: {mac: a}\n";
    let folder = repository(
        "unreadable",
        &[
            ("a/playbook.yml", "a: {{ b }}\n{% c %}"),
            ("a/range.enc.yaml", &encrypted),
            ("a/secret.enc.yaml", "kind: ENC[a]\nsops: {mac: a}"),
            ("a/tsconfig.json", "// The schema of an IronicRunbook: {\n{}"),
            ("b/broken.yaml", &good.replace("  minimum", "minimum")),
            ("z.yaml", bad),
        ],
    );
    std::os::unix::fs::symlink("nowhere", folder.join("a/link.yaml")).unwrap();
    std::os::unix::fs::symlink("nowhere", folder.join("result")).unwrap();
    std::os::unix::fs::symlink("..", folder.join("a/up")).unwrap();
    let unchecked = ["a/link.yaml", "a/playbook.yml", "a/range.enc.yaml", "a/tsconfig.json"];
    assert_eq!(check(&folder, "a/ --exclude up"), json!([0, [], unchecked]));
    assert_eq!(check(&folder, "."), json!([1, ["b/broken.yaml", "z.yaml"], unchecked]));
    assert_eq!(check(&folder, "no-such.yaml z.yaml"), json!([2, ["z.yaml"], ["no-such.yaml"]]));
    let (_, out, err) = run(&folder, "check no-such.yaml base metal3");
    assert!(err.contains("cannot read no-such.yaml"), "{err}");
    assert_eq!(
        out,
        "Checked 1 object in 3 files: 0 faults, 0 warnings; skipped 2 documents of other kinds; could not read 1 file.\n"
    );
}

#[test]
fn only_a_patch_may_be_half_an_object_and_its_fields_must_exist() {
    let half = &sample("overlays/dfw3/wider.yaml");
    let folder = repository(
        "patches",
        &[
            ("overlays/dfw3/stray.yaml", half),
            ("overlays/iad1/Kustomization", "patchesStrategicMerge: [../common.yaml, typo.yaml]"),
            ("overlays/iad1/typo.yaml", &half.replace("maximum", "maxmum")),
            ("overlays/common.yaml", &format!("{half}  $patch: merge\n  shared: null\n")),
        ],
    );
    assert_eq!(
        check(&folder, "."),
        json!([1, ["overlays/dfw3/stray.yaml", "overlays/iad1/typo.yaml"], []])
    );
}

#[test]
fn objects_are_compared_in_the_namespace_that_kustomize_gives_them() {
    let range = &sample("base/rack-7.yaml");
    let folder = repository(
        "namespaces",
        &[
            ("sites/a/kustomization.yaml", "{namespace: a, resources: [inner]}"),
            ("sites/a/inner/kustomization.yaml", "{namespace: b, resources: [range.yaml]}"),
            ("sites/a/inner/range.yaml", range),
            ("sites/b/kustomization.yaml", "{namespace: b, resources: [range.yaml]}"),
            ("sites/b/range.yaml", &range.replace("rack-7", "rack-8")),
        ],
    );
    // They may be two clouds.
    let (code, out, _) = run(&folder, "check sites");
    assert!(code == 0 && out.contains("a/rack-7"), "{out}");
}

#[test]
fn plan_refuses_what_has_to_be_rendered_first() {
    for (path, words) in [("overlays", "output of kustomize build"), ("charts", "helm template")] {
        let (code, _, err) = run(&original(), &format!("plan {path} --os-cloud none"));
        assert!(code == 1 && err.contains(words), "{err}");
    }
}
