//! What input past a limit costs before it is refused.

use std::time::Instant;

use openstack_sync_tests::fixtures::Runbooks;
use openstack_sync_tests::programs::oversized::{bad_traits, empty_settings, stall};
use openstack_sync_tests::{LAB, Value, World, assert_contains, eventually};
use reqwest::RequestBuilder;

use crate::admission::Webhook;
use crate::figures::{Point, Row, milliseconds};
use crate::load::succeed;
use crate::programs;

pub fn measure() -> Vec<Row> {
    let mut rows = Vec::from(reviews());
    rows.push(
        Row::new("A stalled client is closed after", "s", [(); 2].map(|()| stalled()))
            .at_most(60.0),
    );
    let huge = [11, 114].map(|megabytes| listing(megabytes * 10, 100_000, false, megabytes));
    rows.push(Row::new("A listing of this many MB: peak memory", "MiB", huge).at_most(128.0));
    for (what, padding) in [("small", 0), ("large", 30_000)] {
        let endless = [100, 1000].map(|items| listing(items, padding, true, items));
        let measure = format!("Pages of {what} runbooks without end: peak memory");
        rows.push(Row::new(measure, "MiB", endless).at_most(128.0));
    }
    rows
}

fn reviews() -> [Row; 4] {
    let [small, large] = [43_000, 430_000].map(|count| {
        let webhook = Webhook::with(0);
        let seconds = time_to_refuse(&webhook, empty_settings(count));
        [seconds, programs::peak_memory(&webhook.process)].map(|it| Point::new(count, it))
    });
    let [few, many] = [1000, 10_000].map(|count| {
        let webhook = Webhook::with(0);
        let seconds = time_to_refuse(&webhook, bad_traits(count));
        [seconds, slowest_probe(&webhook, bad_traits(count))].map(|it| Point::new(count, it))
    });
    [
        Row::new("Empty firmware settings: time to refuse", "s", [small[0], large[0]]).at_most(2.0),
        Row::new("Empty firmware settings: peak memory", "MiB", [small[1], large[1]]).at_most(96.0),
        Row::new("Bad traits: time to refuse", "s", [few[0], many[0]]).at_most(1.0),
        Row::new("Bad traits: slowest `/healthz` meanwhile", "ms", [few[1], many[1]]),
    ]
}

fn review(webhook: &Webhook, fields: Value) -> RequestBuilder {
    let runbooks = webhook.world.of(&Runbooks);
    let object = runbooks.manifest("a", &runbooks.spec_with(1, fields));
    webhook.review(&webhook.client(), runbooks.kind.info(), object)
}

fn time_to_refuse(webhook: &Webhook, fields: Value) -> f64 {
    let (request, started) = (review(webhook, fields), Instant::now());
    assert_contains(&LAB.send(request).text, r#""allowed":false"#);
    started.elapsed().as_secs_f64()
}

/// The slowest of 1,000 probes, while eight clients send the review without a pause.
fn slowest_probe(webhook: &Webhook, fields: Value) -> f64 {
    let clients = [(); 8].map(|()| {
        let request = review(webhook, fields.clone());
        LAB.runtime.spawn(async move {
            loop {
                succeed(request.try_clone().unwrap()).await;
            }
        })
    });
    let url = format!("http://{}/healthz", webhook.process.address("--metrics-listen"));
    let probe = |_| {
        let started = Instant::now();
        LAB.send(LAB.http.get(&url));
        milliseconds(started.elapsed())
    };
    let slowest = (0..1000).map(probe).fold(0.0, f64::max);
    assert!(clients.iter().all(|client| !client.is_finished()), "a review failed");
    clients.iter().for_each(|client| client.abort());
    slowest
}

fn stalled() -> Point {
    let (webhook, started) = (Webhook::with(0), Instant::now());
    stall(&webhook.world, &webhook.process);
    Point::new(7, started.elapsed().as_secs_f64())
}

/// The reconciler's peak memory, once it has been answered for the second time.
fn listing(items: usize, padding: usize, is_endless: bool, size: usize) -> Point {
    let world = World::new();
    let runbooks = world.of(&Runbooks);
    runbooks.inflate_listings(&runbooks.by_hand(1, ""), items, padding, is_endless);
    runbooks.create("a", &runbooks.spec(2));
    let reconciler =
        programs::start(&world, "reconciler", &["--instance", &world.name, "--resync=5s"]);
    let starts = || world.ironic.count(|call| call.is_listing() && !call.path.contains("marker="));
    eventually("a third listing", || starts() >= 3);
    assert!(runbooks.get("a").unwrap()["status"]["syncStatus"].is_string());
    Point::new(size, programs::peak_memory(&reconciler))
}
