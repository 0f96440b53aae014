//! The floor for work on machines: the reconciler's writes, sent again by a client that only waits
//! for each node between them. It has no status to store, and reads nothing before a write.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::StreamExt;
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::{LAB, Proxy, Value, World};
use tokio::sync::Semaphore;

use crate::floor::{AT_ONCE, created_id, uuids};
use crate::load::succeed;

const POLL: Duration = Duration::from_millis(250);

/// A write that succeeded, and the URL of its proxy.
pub type Write = (Call, String);

/// Takes the writes to Ironic and Neutron so far, as a list for each machine. `nodes` are the UUIDs of
/// the nodes that were there before.
pub fn take_writes(world: &World, nodes: &[String]) -> Vec<Vec<Write>> {
    let of = |proxy: &Proxy| {
        Vec::from_iter(proxy.take_calls().into_iter().map(|call| (call, proxy.url.clone())))
    };
    let mut writes = [of(&world.ironic), of(&world.neutron)].concat();
    writes.retain(|(call, _)| call.is_write() && call.has_succeeded());
    writes.sort_by_key(|(call, _)| call.at);

    let mut machine_of: HashMap<_, _> = nodes.iter().cloned().zip(0..).collect();
    let mut machines = vec![Vec::new(); nodes.len()];
    for (call, url) in writes {
        let named = uuids(&format!("{} {}", call.path, call.body));
        let machine =
            named.iter().find_map(|id| machine_of.get(id)).copied().unwrap_or(machines.len());
        machine_of.extend(made_by(&call).map(|id| (id, machine)));
        machines.resize(machines.len().max(machine + 1), Vec::new());
        machines[machine].push((call, url));
    }
    machines
}

/// Works on `at_once` machines at a time. `edit` may change each body.
pub fn replay(machines: &[Vec<Write>], at_once: usize, edit: fn(String) -> String) -> Duration {
    let (started, turns) = (Instant::now(), Semaphore::new(AT_ONCE));
    let work = async |writes: &Vec<Write>| {
        let mut new_ids = Vec::<(String, String)>::new();
        for (call, url) in writes {
            let renamed =
                |text: String| new_ids.iter().fold(text, |text, (old, new)| text.replace(old, new));
            let (path, body) = (renamed(call.path.clone()), edit(renamed(call.body.to_string())));
            let request = |method: &str, path: &str| {
                let mut headers = call.headers.clone();
                headers.remove("content-length");
                LAB.http.request(method.parse().unwrap(), format!("{url}{path}")).headers(headers)
            };
            let answer = loop {
                let turn = turns.acquire().await;
                let answer = request(&call.method, &path).body(body.clone()).send().await.unwrap();
                let (status, text) = (answer.status(), answer.text().await.unwrap());
                // The node is locked, or SQLite is.
                if ![409, 500].contains(&status.as_u16()) || started.elapsed().as_secs() > 600 {
                    assert!(status.is_success(), "{path}: {status} {text}");
                    break text;
                }
                drop(turn);
                tokio::time::sleep(POLL).await;
            };
            let made = created_id(answer.as_bytes());
            let awaited = match path.strip_suffix("/states/provision") {
                Some(node) => Some(format!("{node}?fields=target_provision_state")),
                None => made
                    .as_ref()
                    .filter(|_| path.ends_with("/allocations"))
                    .map(|id| format!("{path}/{id}")),
            };
            while let Some(path) = &awaited {
                tokio::time::sleep(POLL).await;
                let _turn = turns.acquire().await;
                let seen: Value = succeed(request("GET", path)).await.parse().unwrap();
                assert!(started.elapsed().as_secs() < 600, "{path}: {seen}");
                if seen["target_provision_state"].is_null() && seen["state"] != "allocating" {
                    break;
                }
            }
            new_ids.extend(made_by(call).zip(made));
        }
    };
    LAB.runtime.block_on(futures::stream::iter(machines).for_each_concurrent(at_once, work));
    started.elapsed()
}

fn made_by(call: &Call) -> Option<String> {
    created_id(call.answered.get()?.created.as_ref()?)
}
