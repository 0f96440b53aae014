//! The webhook: alone, behind the API server, and with many clients at once.

use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};

use axum::{Json, Router};
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use futures::future::join_all;
use k8s_openapi::ByteString;
use openstack_sync_common::model::KindInfo;
use openstack_sync_tests::Service::Kubernetes;
use openstack_sync_tests::process::run;
use openstack_sync_tests::world::REGISTRATIONS;
use openstack_sync_tests::{LAB, Process, Value, World, json, repository, text};
use reqwest::{Certificate, Client, RequestBuilder};

use crate::figures::{Point, Row, milliseconds, percentile};
use crate::load::{RANGES, succeed};
use crate::programs;

const CACHED: [usize; 2] = [1000, 10_000];
const CLIENT_COUNTS: [usize; 2] = [20, 200];
const CONCURRENT_TIME: Duration = Duration::from_secs(60);
const SAMPLES_ALONE: usize = 20_000;
const SAMPLES_THROUGH: usize = 1000;

pub fn measure() -> Vec<Row> {
    let (empty, full) = (Webhook::with(0), CACHED.map(Webhook::with));
    let idle = IdleHook::serve();
    let mut rows = alone(&idle, &empty, &full);
    rows.extend(through_the_api_server(&idle, &full));
    rows.extend(concurrent(&full));
    rows
}

fn alone(idle: &IdleHook, empty: &Webhook, [tenth, full]: &[Webhook; 2]) -> Vec<Row> {
    let to_idle = client(&idle.certificate).post(format!("https://{}/validate", idle.address));
    let [to_empty, to_tenth, to_full] = [empty, tenth, full].map(|it| it.validation(&it.client()));
    let same = to_empty.try_clone().unwrap().build().unwrap();
    let to_idle = to_idle
        .headers(same.headers().clone())
        .body(same.body().unwrap().as_bytes().unwrap().to_vec());
    let requests = [to_idle, to_empty, to_tenth, to_full];
    let samples =
        interleaved(SAMPLES_ALONE, |_| requests.each_ref().map(|it| it.try_clone().unwrap()));
    let [idle, empty, tenth, full] = samples.map(|times| percentile(&times, 99));
    let row = |base| {
        let points = [Point::new(CACHED[0], tenth), Point::new(CACHED[1], full)];
        Row::new("Admission alone, p99", "ms", points.map(|it| it.over(base)))
    };
    vec![
        row(idle).against("a hook that does nothing").at_most(2.0),
        row(empty).against("an empty cache").at_most(1.5),
    ]
}

fn through_the_api_server(idle: &IdleHook, webhooks: &[Webhook; 2]) -> Vec<Row> {
    let bare = World::new();
    register(&idle.world, &idle.address, &idle.certificate);
    for Webhook { world, process, certificate, .. } in webhooks {
        register(world, &process.address("--listen"), certificate);
        world.wait_for_admission();
    }
    let worlds = [&bare, &idle.world, &webhooks[0].world, &webhooks[1].world];
    let creates = |turn: usize| worlds.map(|world| RANGES.create(world, CACHED[1] + 1 + turn, ""));
    let [bare, idle, tenth, full] =
        interleaved(SAMPLES_THROUGH, creates).map(|it| percentile(&it, 50));
    let row = |base| {
        let points = [Point::new(CACHED[0], tenth), Point::new(CACHED[1], full)];
        Row::new("Create through both hooks, p50", "ms", points.map(|it| it.over(base)))
    };
    vec![row(idle).against("hooks that do nothing").at_most(1.1), row(bare).against("no webhook")]
}

fn concurrent(webhooks: &[Webhook; 2]) -> Vec<Row> {
    let [tenth, full] = [0, 1].map(|side| {
        let (webhook, clients) = (&webhooks[side], CLIENT_COUNTS[side]);
        let requests: Vec<_> =
            (0..clients).map(|_| webhook.validation(&webhook.client())).collect();
        let end = Instant::now() + CONCURRENT_TIME;
        let hammer = async |request: &RequestBuilder| {
            let (mut sent, mut failed) = (0_u32, 0_u32);
            while Instant::now() < end {
                let answer = async { request.try_clone().unwrap().send().await?.text().await };
                sent += 1;
                failed += u32::from(!answer.await.is_ok_and(|it| it.contains(r#""allowed":true"#)));
            }
            (sent, failed)
        };
        let before = programs::processor_time(&webhook.process);
        let counts = LAB.runtime.block_on(join_all(requests.iter().map(hammer)));
        let busy = programs::processor_time(&webhook.process) - before;
        let (sent, failed) = counts.iter().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        [failed.into(), programs::peak_memory(&webhook.process), busy * 1e3 / f64::from(sent)]
            .map(|value| Point::new(clients, value))
    });
    vec![
        Row::new("Clients for a minute: failures", "", [tenth[0], full[0]]).at_most(0.0),
        Row::new("Clients for a minute: peak memory", "MiB", [tenth[1], full[1]]).at_most(32.0),
        Row::new("Clients for a minute: CPU per request", "ms", [tenth[2], full[2]]),
    ]
}

/// The milliseconds that each variant's requests take. They are sent in a shuffled order in each
/// round, so that other load on the machine affects all alike.
pub fn interleaved<const N: usize>(
    turns: usize,
    requests: impl Fn(usize) -> [RequestBuilder; N],
) -> [Vec<f64>; N] {
    let warm_up = turns / 10;
    let mut samples = [(); N].map(|()| Vec::new());
    for turn in 0..warm_up + turns {
        let mut sides: Vec<_> = requests(turn).into_iter().zip(&mut samples).collect();
        fastrand::Rng::with_seed(turn as u64).shuffle(&mut sides);
        for (request, times) in sides {
            let started = Instant::now();
            let answer = LAB.runtime.block_on(succeed(request));
            times.extend((turn >= warm_up).then(|| milliseconds(started.elapsed())));
            assert!(!answer.contains(r#""allowed":false"#), "{answer}");
        }
    }
    samples
}

pub struct Webhook {
    pub process: Process,
    certificate: String,
    pub world: World,
}

impl Webhook {
    pub fn with(cached: usize) -> Self {
        let world = World::new();
        RANGES.fill(&world, cached);
        Self::of(world)
    }

    pub fn of(world: World) -> Self {
        let certificate = World::write_key_pair(&world.directory);
        let args = ["--listen=127.0.0.1:0", "--tls-dir", world.directory.to_str().unwrap()];
        let process = programs::start(&world, "webhook", &args);
        process.wait_until_ready();
        Self { process, certificate, world }
    }

    pub fn client(&self) -> Client {
        client(&self.certificate)
    }

    /// The review of a new range that lies just past the cached ones.
    fn validation(&self, client: &Client) -> RequestBuilder {
        let object = LAB.send(RANGES.create(&self.world, CACHED[1], "?dryRun=All")).ok();
        self.review(client, RANGES.kind.info(), object)
    }

    pub fn review(&self, client: &Client, kind: &KindInfo, object: Value) -> RequestBuilder {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "u", "operation": "CREATE", "namespace": self.world.name, "object": object,
            "kind": {"group": kind.group, "version": "v1alpha1", "kind": kind.kind},
        }});
        client.post(format!("https://{}/validate", self.process.address("--listen"))).json(&review)
    }
}

impl Drop for Webhook {
    /// Deletes the objects in one call; the world's own cleanup would make two calls for each.
    fn drop(&mut self) {
        Kubernetes.delete(&self.world.of(RANGES.kind).path(""));
    }
}

/// Each has a connection of its own.
fn client(certificate: &str) -> Client {
    let trusted = Certificate::from_pem(certificate.as_bytes()).unwrap();
    // The chart's `timeoutSeconds`.
    let client = Client::builder().no_proxy().timeout(Duration::from_secs(5));
    client.tls_certs_only([trusted]).build().unwrap()
}

/// Installs the chart's two configurations for a world, pointed at `address`.
fn register(world: &World, address: &str, certificate: &str) {
    let mut helm = Command::new("helm");
    helm.args(["template", "--namespace", &world.name, "--set=instance=bench"]);
    helm.args(["--show-only=templates/admission.yaml", "bench"]).arg(repository("deploy/chart"));
    let configurations: Vec<Value> = serde_saphyr::from_str_multiple(&run(&mut helm)).unwrap();
    for mut it in configurations {
        it["metadata"]["name"] = world.name.as_str().into();
        for hook in it["webhooks"].as_array_mut().unwrap() {
            let url = format!("https://{address}{}", text(hook, "/clientConfig/service/path"));
            hook["clientConfig"] = json!({"url": url, "caBundle": ByteString(certificate.into())});
        }
        Kubernetes.post(&format!("{REGISTRATIONS}/{}s", text(&it, "/kind").to_lowercase()), it);
    }
}

/// Admits anything at once, which shows what the machine and the API server spend on any hook.
struct IdleHook {
    address: String,
    certificate: String,
    world: World,
}

impl IdleHook {
    fn serve() -> Self {
        let world = World::new();
        let certificate = World::write_key_pair(&world.directory);
        Self { address: serve_idle_hook(&world), certificate, world }
    }
}

fn serve_idle_hook(world: &World) -> String {
    let admit = async |Json(review): Json<Value>| {
        let response = json!({"uid": review["request"]["uid"], "allowed": true});
        Json(
            json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}),
        )
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| world.directory.join(name));
    LAB.runtime.spawn(async move {
        let tls = RustlsAcceptor::new(RustlsConfig::from_pem_file(certificate, key).await?);
        let server =
            axum_server::from_tcp(listener)?.acceptor(tls.acceptor(NoDelayAcceptor::new()));
        server.serve(Router::new().fallback(admit).into_make_service()).await
    });
    address
}
