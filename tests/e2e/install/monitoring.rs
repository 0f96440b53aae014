//! The alerts and the dashboard, on the real Prometheus.

use std::process::Command;

use openstack_sync_tests::fixtures::Ranges;
use openstack_sync_tests::kubernetes::chart::render;
use openstack_sync_tests::process::run;
use openstack_sync_tests::rollouts::{FAR_OFF, for_fleet};
use openstack_sync_tests::*;

/// The rules as the chart installs them in the namespace `ns`.
fn rules() -> Value {
    let docs = render(&["--set=prometheusRule.enabled=true"]);
    docs.into_iter().find(|doc| doc["kind"] == "PrometheusRule").unwrap()["spec"].take()
}

#[test]
fn each_alert_is_tested_and_documented() {
    run(Command::new("promtool")
        .args(["test", "rules"])
        .arg(repository("tests/data/alerts-test.yaml")));
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    let cases = read("tests/data/alerts-test.yaml");
    let after_keys = cases.split("alertname: ").skip(1);
    let tested: Vec<_> =
        after_keys.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next()).collect();
    for rule in rules()["groups"][0]["rules"].as_array().unwrap() {
        let name = text(rule, "/alert");
        assert_eq!(tested.iter().filter(|it| **it == name).count(), 2, "{name}");
        assert_eq!(
            rule["annotations"]["runbook_url"],
            format!("docs/metrics.md#{}", name.to_lowercase())
        );
        assert_eq!(rule["labels"]["namespace"], "ns");
        assert_contains(&read("docs/metrics.md"), &format!("\n### {name}\n"));
        assert_eq!(
            text(rule, "/expr").matches("openstack_sync_").count(),
            text(rule, "/expr").matches("{namespace=\"ns\"").count()
        );
    }
}

struct Prometheus {
    _process: Process,
    address: String,
}

impl Prometheus {
    /// Scrapes `targets` each second, with alerts that fire without their waiting time.
    fn start(world: &World, targets: &[String]) -> Self {
        let mut rules = rules();
        for rule in rules["groups"][0]["rules"].as_array_mut().unwrap() {
            rule["for"] = "0s".into();
        }
        // The labels that the Prometheus operator gives a ServiceMonitor's targets.
        let labels = json!({"namespace": "ns", "service": "a", "pod": "a", "container": "a", "endpoint": "a"});
        let targets = json!([{"targets": targets, "labels": labels}]);
        let config = json!({"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"], "scrape_configs": [{"job_name": "it", "static_configs": targets}]});
        std::fs::write(world.directory.join("rules.yaml"), rules.to_string()).unwrap();
        std::fs::write(world.directory.join("prometheus.yml"), config.to_string()).unwrap();
        let address =
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("prometheus");
        command.current_dir(&world.directory).args(["--web.listen-address", &address]);
        Self { _process: Process::start(&mut command, &world.directory), address }
    }

    /// Waits until a query matches something, and gives that.
    #[track_caller]
    fn expect(&self, query: &str) -> Value {
        let request = || {
            LAB.http.get(format!("http://{}/api/v1/query", self.address)).query(&[("query", query)])
        };
        let ask = || LAB.try_send(request()).map(|answer| answer.json()).unwrap_or_default();
        until(query, ask, |answer| answer["data"]["result"][0].is_object())["data"]["result"].take()
    }
}

#[test]
fn real_events_fire_the_alerts_and_fill_the_dashboard() {
    let world = World::new();
    let (ranges, webhook) = (world.of(&Ranges), world.webhook());
    let reconciler = ranges.reconciler(&["--prune-limit=0", "--kind=ihost,irn,ihr,iin"]);
    let run_spec = for_fleet(json!({"inspect": true, "startBefore": FAR_OFF}));
    world.of(fixtures::RUNS).create("waiting", &run_spec);
    let prometheus = Prometheus::start(
        &world,
        &[&webhook, &reconciler].map(|it| it.address("--metrics-listen")),
    );
    prometheus.expect("sum(up) == 2");

    ranges.sync("held", &ranges.spec(1));
    ranges.delete("held");
    ranges.by_hand(2, "[openstack-sync/v1 elsewhere a/b created]");
    ranges.create("contested", &ranges.spec(2));
    let firing = |name| {
        prometheus
            .expect(&format!("ALERTS{{alertname='OpenStackSync{name}', alertstate='firing'}}"))
    };
    assert_eq!(firing("PruneHeld")[0]["metric"]["kind"], ranges.label());
    assert_eq!(firing("Conflict")[0]["metric"]["object"], format!("{}/contested", world.name));
    prometheus.expect("count(ALERTS) == 2");

    let dashboard: Value = std::fs::read_to_string(repository("deploy/chart/files/dashboard.json"))
        .unwrap()
        .parse()
        .unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        prometheus.expect(
            &text(target, "/expr")
                .replace("$namespace", "ns")
                .replace("$kind", ".*")
                .replace("$__rate_interval", "5m"),
        );
    }
    for variable in
        dashboard["templating"]["list"].as_array().unwrap().iter().filter(|v| v["type"] == "query")
    {
        let (metric, label) =
            text(variable, "/query").trim_start_matches("label_values(").split_once(", ").unwrap();
        prometheus.expect(&format!("{metric}{{{}!=''}}", label.trim_end_matches(')')));
    }

    for program in [&webhook, &reconciler] {
        let page = world.directory.join("metrics.txt");
        std::fs::write(&page, program.probe("/metrics").text).unwrap();
        run(Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(std::fs::File::open(page).unwrap()));
    }

    // Prometheus renames a label of ours that the target has too.
    let series = prometheus.expect("{__name__=~'openstack_sync_.*'}").to_string();
    assert!(!series.contains("exported_"), "{series}");
    world.neutron.fault(Fault::html(502), |_| true);
    assert_eq!(firing("ServiceDown").as_array().unwrap().len(), 1);
    drop((webhook, reconciler));
    for name in ["NoLeader", "WebhookDown"] {
        assert_eq!(firing(name)[0]["metric"]["namespace"], "ns");
    }
}
