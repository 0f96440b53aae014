//! `check` with the tools of a GitOps repository: Helm, kustomize, pre-commit and GitHub's workflows.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use openstack_sync_tests::process::{binary, output, run};
use openstack_sync_tests::*;

const REPO: &str = "tests/data/repo";

fn shell(folder: &Path, script: &str) -> Command {
    let mut command = Command::new("bash");
    command.current_dir(folder).args(["-eo", "pipefail", "-c", script]);
    command.env("CLI", binary("openstack-sync").get_program());
    command.envs([("GIT_AUTHOR_NAME", "a"), ("GIT_COMMITTER_NAME", "a"), ("EMAIL", "a@a.test")]);
    command
}

/// A checkout with our hook, whose `cli/from-source` is the program that is built already.
fn checkout(world: &World) -> PathBuf {
    let folder = world.directory.join("checkout");
    std::fs::create_dir_all(folder.join("cli")).unwrap();
    symlink(binary("openstack-sync").get_program(), folder.join("cli/from-source")).unwrap();
    std::fs::copy(repository(".pre-commit-hooks.yaml"), folder.join(".pre-commit-hooks.yaml"))
        .unwrap();
    run(&mut shell(&folder, "git init -q; git add .; git commit -qm a; git tag v1"));
    folder
}

#[test]
fn output_of_helm_and_of_kustomize_is_checked() {
    for (script, code, words) in [
        ("kustomize build overlays/dfw3", 0, "Checked 1 object"),
        ("helm template a charts/ranges", 0, "Checked 1 object"),
        (
            "helm template a charts/ranges --set racks[0].name=a,racks[0].first=1,racks[0].last=4095",
            1,
            "not a VLAN id",
        ),
        ("helm template a ../../../deploy/chart --set instance=a", 0, "Nothing to check"),
        ("helm template a charts/missing", 2, "could not read 1 file"),
    ] {
        let ran =
            output(&mut shell(&repository(REPO), &format!("{script} | $CLI check --strict -")));
        assert_eq!(ran.status.code(), Some(code), "{ran:?}");
        assert_contains(&String::from_utf8_lossy(&ran.stdout), words);
    }
}

#[test]
fn hook_judges_the_whole_tree_and_only_our_files() {
    let world = World::new();
    let hook = json!({"id": "openstack-sync-check", "args": ["--exclude", "vendor"]});
    let config = json!({"repos": [{"repo": checkout(&world), "rev": "v1", "hooks": [hook]}]});
    let site = world.directory.join("site");
    run(Command::new("cp").arg("-r").arg(repository(REPO)).arg(&site));
    std::fs::write(site.join(".pre-commit-config.yaml"), config.to_string()).unwrap();
    std::fs::write(site.join("devcontainer.json"), "// A comment: {\n{\"a\": 1}").unwrap();
    let git = |script| {
        let mut command = shell(&site, script);
        command.env("PRE_COMMIT_HOME", world.directory.join("pre-commit"));
        command
    };
    run(&mut git("git init -q; pre-commit install; git add .; git commit -m a"));

    let refused = output(&mut git(
        "sed s/rack-7/rack-8/ base/rack-7.yaml > new.yaml; git add .; git commit -m b",
    ));
    assert!(!refused.status.success());
    assert_contains(&String::from_utf8_lossy(&refused.stderr), "overlaps default/rack-7");
}

fn script_of_action() -> String {
    let action: Value =
        serde_saphyr::from_slice(&std::fs::read(repository("action.yml")).unwrap()).unwrap();
    text(&action, "/runs/steps/0/run").replace("rustup toolchain", ": ")
}

#[test]
fn action_plans_and_keeps_the_plan_when_it_fails() {
    let world = World::new();
    let (ranges, checkout) = (world.of(&fixtures::Ranges), checkout(&world));
    std::fs::write(
        world.directory.join("a b.yaml"),
        ranges.manifest("r", &ranges.spec(1)).to_string(),
    )
    .unwrap();
    for (fail_on, code) in [("delete, erase", 0), ("", 1)] {
        let mut command = shell(&world.directory, &script_of_action());
        command.envs([
            ("COMMAND", "plan"),
            ("PATHS", "a b.yaml"),
            ("FAIL_ON", fail_on),
            ("INSTANCE", &world.name),
        ]);
        command.envs([("CLOUDS", "system-admin, admin"), ("GITHUB_STEP_SUMMARY", "summary.md")]);
        let ran = output(command.env("GITHUB_ACTION_PATH", &checkout));
        assert_eq!(ran.status.code(), Some(code), "{ran:?}");
        for file in ["plan.md", "summary.md"] {
            assert_contains(
                &std::fs::read_to_string(world.directory.join(file)).unwrap(),
                "Plan: 1 to create",
            );
        }
    }
}

#[test]
fn action_takes_empty_inputs_and_lists() {
    let world = World::new();
    let (script, checkout) = (script_of_action(), checkout(&world));
    for (paths, exclude, strict, code) in
        [("", "", "", 1), (".", "vendor\n\n*.json\n", "", 0), ("base\n  charts\n", "", "true", 0)]
    {
        let inputs = [("PATHS", paths), ("EXCLUDE", exclude), ("STRICT", strict)];
        let ran = output(
            shell(&repository(REPO), &script).envs(inputs).env("GITHUB_ACTION_PATH", &checkout),
        );
        assert_eq!(ran.status.code(), Some(code), "{ran:?}");
    }
}

#[test]
fn workflows_pass_actionlint() {
    run(&mut shell(&repository(""), "actionlint .github/workflows/*"));
}
