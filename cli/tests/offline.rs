//! `check` and `migrate`, which need no service.

#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const RANGE: &str = "\
apiVersion: neutron.understack.rackspace.net/v1alpha1
kind: NeutronSegmentRange
metadata:
  name: rack-7
spec:
  cloudCredentialsRef: {secretName: s, cloudName: c}
  name: rack-7
  network_type: vlan
  physical_network: physnet1
  minimum: 100
  maximum: 200
";

const OLD_RUNBOOK: &str = "\
apiVersion: baremetal.ironicproject.org/v1alpha1
kind: IronicRunbook
metadata: {name: wipe, labels: {team: metal}, uid: x}
spec:
  runbookName: CUSTOM_WIPE
  owner: ''
  description: null
  steps: [{interface: deploy, step: erase_devices, order: 1}]
status: {ironicUUID: x}
";

struct Output {
    code: i32,
    out: String,
    err: String,
}

fn run(args: &str, input: impl AsRef<[u8]>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_openstack-sync"));
    command
        .args(args.split(' '))
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It need not read what is too large, or not asked for.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn report(input: impl AsRef<[u8]>) -> Value {
    run("check - --format json", input).out.parse().unwrap()
}

/// Asserts that there is one finding, of this severity and on this line, with these words.
#[track_caller]
fn assert_one(input: impl AsRef<[u8]>, severity: &str, line: u32, words: &str) {
    let findings = report(input)["findings"].take();
    let [finding] = &findings.as_array().unwrap()[..] else { panic!("{findings:#}") };
    let is_it = finding["severity"] == severity
        && finding["line"] == line
        && finding["message"].as_str().unwrap().contains(words);
    assert!(is_it, "{finding:#}");
}

#[test]
fn fault_is_shown_as_a_compiler_shows_it() {
    let Output { code, out, .. } = run("check -", RANGE.replace("200", "4095"));
    let expected = "\
error: spec.maximum: 4095 is not a VLAN id; use 1 to 4094
  --> <stdin>:11:12
   |
11 |   maximum: 4095
   |            ^^^^ in NeutronSegmentRange/rack-7

Checked 1 object in 1 file: 1 fault, 0 warnings.
";
    assert_eq!((code, out.as_str()), (1, expected));
    let annotation = "::error file=<stdin>,line=11,col=12,title=NeutronSegmentRange/rack-7::<stdin>:11:12: NeutronSegmentRange/rack-7: spec.maximum: \"5%25\\n\" does";
    assert!(
        run("check - --format github", RANGE.replace("200", "\"5%\\n\""))
            .out
            .starts_with(annotation)
    );
}

#[test]
fn mistake_is_named_on_its_line() {
    for (from, to, line, words) in [
        (
            "  minimum: 100",
            "  minimum: 100\n  shard: true",
            11,
            "unknown field; did you mean shared?",
        ),
        ("  minimum: 100\n", "", 5, "is missing"),
        (
            "  minimum: 100",
            "  minimum: 100\n  minimum: 1",
            11,
            "duplicate key \"minimum\", first on line 10",
        ),
        ("  minimum", "\tminimum", 9, "found a tab"),
        ("minimum: ", "minimum:\u{a0}", 10, "has a no-break space"),
        ("physnet1", "off", 9, "YAML reads an unquoted off as false, so quote it"),
        ("physnet1", "010", 9, "unquoted 010 as 8"),
        ("physnet1", "{{ .Values.net }}", 9, "template"),
        ("  name: rack-7\nspec", "  name: Rack_7\nspec", 4, "cannot name an object"),
        ("  name: rack-7\nspec", "  name: a\n  labels: {a: b c}\nspec", 5, "not a valid label"),
        ("SegmentRange", "SegmentRanges", 2, "did you mean NeutronSegmentRange?"),
        ("v1alpha1", "v1", 1, "use neutron.understack.rackspace.net/v1alpha1"),
        ("neutron.understack", "ironic.understack", 1, "use neutron.understack"),
        (".understack", "", 1, "use neutron.understack"),
        ("kind: NeutronSegmentRange\n", "", 1, "is missing; use one of"),
        (
            ".net/v1alpha1\nkind: NeutronSegmentRange",
            ".com/v1alpha1\nkind: Range",
            2,
            "is not a kind",
        ),
        ("  minimum", "\u{a0}\u{a0}minimum", 11, "has a no-break space"),
    ] {
        assert_one(RANGE.replace(from, to), "fault", line, words);
    }
    let nested = RANGE.replace('\n', "\n  ");
    for start in ["List\nitems:\n  ", "List\nItems:\n- ", "list\nitems:\n- "] {
        assert_one(format!("kind: {start}{nested}"), "fault", 1, "a list needs kind: List");
    }
    assert_one("{}\n{}\n", "fault", 2, "did not find expected <document start>");
    assert_one(OLD_RUNBOOK, "fault", 1, "openstack-sync migrate");
    assert_one([RANGE.as_bytes(), b"# caf\xe9\n"].concat(), "fault", 12, "not UTF-8");
}

#[test]
fn utf16_without_a_bom_is_refused_and_not_shown() {
    let input: Vec<_> = "password: hunter2".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_one(&input, "fault", 1, "a NUL byte, which YAML forbids; save the file as UTF-8");
    let Output { out, .. } = run("check -", &input);
    assert!(!out.contains("1 |"), "{out}");
}

#[test]
fn annotation_of_ours_that_is_not_understood_is_a_fault() {
    for (entry, words) in [
        ("pause: 'true'", "did you mean paused?"),
        ("paused: 'yes'", "give \"true\" or \"false\""),
        ("allow: conflict,all", "\"all\" is not understood"),
    ] {
        let metadata = format!(
            "metadata:\n  annotations:\n    openstack-sync.understack.rackspace.net/{entry}"
        );
        assert_one(RANGE.replace("metadata:", &metadata), "fault", 5, words);
    }
}

#[test]
fn warning_fails_only_a_strict_check() {
    assert_one(RANGE.replace("100", "0100"), "warning", 10, "unquoted 0100 as 64");
    let sloppy = RANGE.replace("vlan", "VLAN");
    assert_one(&sloppy, "warning", 8, "stored as \"vlan\"");
    assert_eq!((run("check -", &sloppy).code, run("check - --strict", &sloppy).code), (0, 1));
}

#[test]
fn objects_are_checked_against_each_other() {
    let second = RANGE.replace("rack-7", "rack-8");
    assert_one(format!("{RANGE}---\n{second}"), "fault", 17, "overlaps default/rack-7");
    assert_one(format!("{RANGE}---\n{RANGE}"), "warning", 16, "defined twice");
}

#[test]
fn encoding_line_endings_and_syntax_do_not_change_the_result() {
    let bad = RANGE.replace("200", "4095");
    let as_json: Value = serde_saphyr::from_str(&bad).unwrap();
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{bad}").encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let anchored = bad
        .replace("name: rack-7\nspec:", "name: &n rack-7\nspec:\n  <<: {minimum: 1}")
        .replace("  name: rack-7\n  net", "  name: *n\n  net");
    for input in [
        bad.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}# é\n---\n---\n# nothing\n---\n{bad}...\n").into(),
        format!("\u{feff}# first file\n\u{feff}---\n{bad}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        as_json.to_string().into(),
        format!("{as_json:#}").replace("  ", "\t").into(),
        json!({"apiVersion": "v1", "kind": "List", "items": [as_json]}).to_string().into(),
        anchored.into(),
    ] {
        let report = report(&input);
        assert_eq!(
            (&report["objects"], &report["faults"], &report["warnings"]),
            (&json!(1), &json!(1), &json!(0)),
            "{report:#}"
        );
        assert_eq!(report["findings"][0]["field"], "spec.maximum");
    }
}

#[test]
fn document_that_does_not_parse_hides_no_other() {
    let bad = RANGE.replace("200", "4095");
    let findings =
        report(format!("{bad}---\na: [\n---\n{}", bad.replace("rack-7", "b")))["findings"].take();
    let lines: Vec<_> = findings.as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert!(lines.starts_with(&[&json!(11)]) && lines.ends_with(&[&json!(25)]), "{findings:#}");
}

#[test]
fn empty_standard_input_is_an_error_and_an_empty_document_is_not() {
    for input in ["", "\n", "---\n# Source: a\n"] {
        for command in ["check -", "plan - --os-cloud none"] {
            let Output { code, err, .. } = run(command, input);
            assert!(code == 2 && err.contains("holds no document"), "{err}");
        }
    }
    assert!(run("check -", "---\n---\nkind: Pod").out.starts_with("Nothing to check"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(report(nested(64))["faults"], 0);
    for depth in [65, 100_000] {
        assert_one(nested(depth), "fault", 1, "deeper than 64 levels");
    }
    assert_one(format!("- &a {}\n- [*a]", nested(63)), "fault", 2, "deeper than 64 levels");
    let laughs: String =
        (1..20).map(|n| format!("&{n} [{}], ", format!("*{}, ", n - 1).repeat(9))).collect();
    assert_one(format!("[&0 lol, {laughs}]"), "fault", 1, "aliases expand");
    assert_one(vec![b'#'; (64 << 20) + 1], "fault", 1, "over 64 MiB");
}

#[test]
fn closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Command::new(env!("CARGO_BIN_EXE_openstack-sync"))
        .arg("crds")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

fn migrate(input: &str) -> (Output, Vec<Value>) {
    let output = run("migrate - --secret s --cloud c", input);
    let documents = serde_saphyr::from_str_multiple(&output.out).unwrap();
    (output, documents)
}

#[test]
fn migration_converts_the_old_and_leaves_the_rest_as_it_is() {
    let flat = "apiVersion: neutron.understack.rackspace.net/v1alpha1\nkind: NeutronRouterFlavor\nmetadata: {name: f}\n\
        spec: {name: f, driver: a.B, profile_description: d, meta_info: {vni_alloc: 'off'}, service_provider: b}";
    let others = format!("# Mine.\n{RANGE}---\n# Theirs.\nkind: Pod # too\n");
    let (output, documents) = migrate(&format!("{others}---\n{OLD_RUNBOOK}---\n{flat}"));
    assert!(
        output.code == 0 && output.out.starts_with(&format!("---\n{others}")),
        "{}{}",
        output.out,
        output.err
    );
    let expected = json!({
        "apiVersion": "ironic.understack.rackspace.net/v1alpha1", "kind": "IronicRunbook",
        "metadata": {"name": "wipe", "labels": {"team": "metal"}},
        "spec": {"cloudCredentialsRef": {"secretName": "s", "cloudName": "c"}, "runbookName": "CUSTOM_WIPE",
            "traits": ["CUSTOM_WIPE"], "steps": [{"interface": "deploy", "step": "erase_devices", "order": 1}]},
    });
    assert_eq!(documents[2], expected);
    let profile = json!({"driver": "a.B", "description": "d", "meta_info": {"vni_alloc": "off"}});
    assert_eq!(documents[3]["spec"]["service_profiles"], json!([profile]));
    assert_eq!(
        (run("check - --strict", &output.out).code, migrate(&output.out).0.out),
        (0, output.out)
    );
}

#[test]
fn migration_names_what_a_person_must_decide() {
    let long = format!("description: {}", "d".repeat(256));
    for (from, to, words) in [
        ("CUSTOM_WIPE", "wipe", "spec.traits: is empty, and the name \"wipe\" is no trait"),
        (
            "interface: deploy",
            "interface: storage",
            "spec.steps[0].interface: \"storage\" does not fit",
        ),
        ("order: 1", "order: 1, args: {a: off}", "args.a: an unquoted off has become false"),
        ("description: null", &long, "the limit is 255"),
    ] {
        let (output, documents) = migrate(&OLD_RUNBOOK.replace(from, to));
        assert!(
            output.code == 1 && output.err.contains("<stdin>:1: IronicRunbook/wipe: "),
            "{}",
            output.err
        );
        assert!(
            output.err.contains(words) && output.out.contains(words) && documents.len() == 1,
            "{}",
            output.err
        );
    }
}

#[test]
fn line_with_a_fault_is_shown_without_its_password() {
    let runbook = |args: &str| {
        format!(
            "apiVersion: ironic.understack.rackspace.net/v1alpha1\nkind: IronicRunbook\nmetadata: {{name: a}}\n\
             spec:\n  cloudCredentialsRef: {{secretName: s, cloudName: c}}\n  runbookName: a\n  traits: [CUSTOM_A]\n  \
             steps:\n  - {{interface: firmware, step: update, order: -1, args: {args}}}\n"
        )
    };
    for (args, is_shown) in [
        ("{password: hunter2}", true),
        ("{settings: [{value: 'hunter2', name: AdminPassword}]}", true),
        ("{settings: 'https://me:hunter2@host/a'}", true),
        ("{settings: 'AdminPassword=hunter2'}", true),
        ("{a: &it hunter2, token: *it}", true),
        ("{settings: [{name: AdminPassword, Valeu: hunter2}]}", true),
        ("{other: [{name: AdminPassword, value:hunter2}]}", true),
        ("{other: [AdminPassword, hunter2]}", true),
        ("{password: 0777}", true),
        ("{}} # the password is hunter2 {", true),
        ("{password: hunter2", false),
        ("{password: @hunter2}", false),
        ("{password: *hunter2}", false),
        ("{password: !a!hunter2 b}", false),
        ("{password: \"\\hunter2\"}", false),
        ("{password: hunter2, password: hunter2}", false),
    ] {
        for command in ["check -", "check - --format json", "plan - --os-cloud none"] {
            let Output { code, out, err } = run(command, runbook(args));
            let all = out + &err;
            assert!(
                code == 1 && ["hunter2", "0777", "511"].iter().all(|it| !all.contains(it)),
                "{all}"
            );
            assert_eq!(
                all.contains("step: update"),
                is_shown && !command.contains("json"),
                "{all}"
            );
        }
    }
}
