//! Pools whose prefixes come from Nautobot. `make test` replays recorded answers, and
//! `make test-nautobot` asks the real one.

use std::collections::BTreeMap;
use std::sync::Arc;

use openstack_sync_tests::fixtures::Pools;
use openstack_sync_tests::*;
use parking_lot::Mutex;

const RECORDING: &str = "tests/data/nautobot.json";
/// As in `tests/lab/oslab/nautobot_seed.py`.
const TOKEN: &str = "1ab1ab1ab1ab1ab1ab1ab1ab1ab1ab1ab1ab1ab1";

/// A status and a body for each request.
type Answers = BTreeMap<String, (u16, Value)>;

fn request_of(call: &proxy::Call) -> String {
    let header = |name| call.headers[name].to_str().unwrap();
    format!("{} | {} | {}", call.path, header("Accept"), header("Authorization"))
}

struct Nautobot {
    proxy: Proxy,
    answers: Arc<Mutex<Answers>>,
    is_real: bool,
}

impl Nautobot {
    fn new() -> Self {
        let is_real = std::env::var_os("REAL_NAUTOBOT").is_some();
        let (target, answers) = match is_real {
            true => (
                std::env::var("LAB_NAUTOBOT_URL").expect("the lab has no Nautobot"),
                Answers::new(),
            ),
            false => (
                String::new(),
                serde_json::from_slice(&std::fs::read(repository(RECORDING)).unwrap()).unwrap(),
            ),
        };
        let nautobot =
            Self { proxy: Proxy::to(target), answers: Arc::new(answers.into()), is_real };
        nautobot.answer();
        nautobot
    }

    fn answer(&self) {
        let (answers, is_real) = (self.answers.clone(), self.is_real);
        self.proxy.rule(move |call| {
            let (answers, request) = (answers.clone(), request_of(call));
            if is_real {
                return Fault::edit(move |reply| {
                    drop(
                        answers
                            .lock()
                            .insert(request.clone(), (reply.status.as_u16(), reply.body.clone())),
                    )
                });
            }
            let (status, body) =
                answers.lock().get(&request).cloned().unwrap_or((599, Value::Null));
            Fault::Answer(status, Vec::new(), body.to_string())
        });
    }

    fn save(&self) {
        if self.is_real && std::env::var_os("REGENERATE").is_some() {
            let line = |(request, answer)| format!("{}: {}", json!(request), json!(answer));
            let lines: Vec<_> = self.answers.lock().iter().map(line).collect();
            std::fs::write(repository(RECORDING), format!("{{\n{}\n}}\n", lines.join(",\n")))
                .unwrap();
        }
    }
}

fn prefixes(numbers: &[u8]) -> Value {
    let refs: Vec<_> = numbers
        .iter()
        .map(|n| json!({"id": format!("1ab00000-0000-4000-8000-00000000000{n}")}))
        .collect();
    json!({"prefix_refs": refs})
}

#[test]
fn pool_follows_nautobot_and_survives_it() {
    let world = World::new();
    let (pools, nautobot, unlisted) = (world.of(&Pools), Nautobot::new(), Proxy::to(String::new()));
    world.set_secret("nautobot", json!({"token": format!("{TOKEN}\n"), "wrong": "wrong"}));
    let token = |key| json!({"tokenSecretRef": {"secretName": "nautobot", "key": key}});
    let spec = |n, changes| {
        let source = merged(
            merged(json!({"url": format!("{}/", nautobot.proxy.url)}), token("token")),
            prefixes(&[1]),
        );
        pools.spec_with(n, json!({"prefixes": null, "nautobot": merged(source, changes)}))
    };
    let flags = ["--nautobot-url", &nautobot.proxy.url, "--nautobot-location", "site a&b"];
    let reconciler = pools.reconciler(&[&flags[..], &["--resync=1h"]].concat());

    let require = |require| json!({"require": require});
    let refusals = [
        (
            prefixes(&[1, 9]),
            "NautobotPrefixMissing",
            "no prefix 1ab00000-0000-4000-8000-000000000009",
        ),
        (prefixes(&[1, 3]), "Invalid", "some are IPv4 and some IPv6"),
        (
            require(json!({"location": "elsewhere"})),
            "NautobotPrefixMissing",
            "at location \"elsewhere\"",
        ),
        (
            require(json!({"location": "nowhere"})),
            "Invalid",
            "knows nothing at location \"nowhere\"",
        ),
        (
            require(json!({"namespace": "Global"})),
            "Invalid",
            "has namespace \"Lab\", not \"Global\"",
        ),
        (
            require(json!({"status": "Reserved"})),
            "Invalid",
            "has status \"Active\", not \"Reserved\"",
        ),
        (require(json!({"type": "Pool"})), "Invalid", "has type \"pool\", not \"Pool\""),
        (require(json!({"tags": ["pool", "other"]})), "Invalid", "lacks the tag \"other\""),
        (token("wrong"), "CredentialsError", "Nautobot refused the token"),
        (token("absent"), "CredentialsError", "has no key \"absent\""),
        (json!({"api_version": "99.0"}), "Unsupported", "no API 99.0"),
        (json!({"url": unlisted.url}), "Forbidden", "allow it with --nautobot-url"),
    ];
    for (changes, reason, message) in refusals {
        pools.create("bad", &spec(2, changes));
        pools.wait_for_message("bad", reason, message);
        pools.delete("bad");
    }
    assert_eq!((world.neutron.take_writes().len(), unlisted.calls().len()), (0, 0));
    reconciler.stop();

    let _reconciler = pools.reconciler(&flags);
    let all =
        require(json!({"namespace": "Lab", "status": "Active", "type": "pool", "tags": ["pool"]}));
    let id = pools.sync("a", &spec(1, merged(all, prefixes(&[1, 2]))));
    let link =
        format!("{}/ipam/prefixes/1ab00000-0000-4000-8000-000000000002/", nautobot.proxy.url);
    assert_eq!(pools.wait_for_status("a", "Reconciled")["prefixes"][1]["url"], link);
    assert_eq!(pools.resource(&id).unwrap()["prefixes"], json!(["192.0.2.0/24"]));
    pools.expect_no_writes();
    nautobot.save();

    let empty = Fault::Answer(200, Vec::new(), json!({"count": 0, "results": []}).to_string());
    for (fault, reason) in [(empty, "NautobotPrefixMissing"), (Fault::status(502), "Unavailable")] {
        nautobot.proxy.fault(fault, |_| true);
        pools.wait_for_reason("a", reason);
    }
    assert_eq!(world.neutron.take_writes(), [""; 0]);
    pools.delete("a");
    pools.gone("a");
    assert_eq!(pools.resource(&id), None);
    assert!(!world.logs().contains(TOKEN));
}

#[test]
fn private_ca_is_trusted_from_a_folder_as_the_chart_mounts_it() {
    let world = World::new();
    let (pools, nautobot, folder) =
        (world.of(&Pools), Nautobot::new(), world.directory.join("cas"));
    let certificate = World::write_key_pair(&folder);
    let url = nautobot
        .proxy
        .with_tls(&certificate, &std::fs::read_to_string(folder.join("tls.key")).unwrap());
    world.set_secret("nautobot", json!({"token": TOKEN}));
    let source = json!({"url": url, "tokenSecretRef": {"secretName": "nautobot", "key": "token"}});
    pools.create(
        "a",
        &pools.spec_with(1, json!({"prefixes": null, "nautobot": merged(source, prefixes(&[1]))})),
    );
    let flags =
        [("OPENSTACK_SYNC_NAUTOBOT_URL", &*url), ("OPENSTACK_SYNC_NAUTOBOT_LOCATION", "site a&b")];

    let reconciler = world.reconciler_with_variables(&flags);
    pools.wait_for_message("a", "Unavailable", "add its CA to reconciler.trustedCAs");
    reconciler.stop();
    let folders = format!("/etc/ssl/certs:{}", folder.display());
    let _reconciler =
        world.reconciler_with_variables(&[flags[0], flags[1], ("SSL_CERT_DIR", &folders)]);
    pools.ready("a");
}
