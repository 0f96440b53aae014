//! The floor, or the least time that a sync could take: the reconciler's own writes, sent again by
//! a client that does nothing else.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures::future::join_all;
use openstack_sync_common::base::is_uuid;
use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::{LAB, Proxy, Value};
use tokio::sync::{Semaphore, SetOnce};

use crate::load::succeed;

/// As many as the reconciler has in flight for one credential.
pub const AT_ONCE: usize = 4;

/// Replays `writes` once the resources that they made have been removed. Those that name the same
/// resource keep their order, and take its new id.
pub fn replay(writes: &[Call], proxy: &Proxy) -> Duration {
    let made_by = |write: &Call| created_id(write.answered.get()?.created.as_ref()?);
    let named_in = |write: &Call| uuids(&format!("{} {}", write.path, write.body));
    let mut last_writes: HashMap<String, usize> = HashMap::new();
    let mut steps = Vec::new();
    for (index, write) in writes.iter().enumerate() {
        let needs: Vec<_> = (named_in(write).into_iter())
            .filter_map(|id| Some((*last_writes.get(&id)?, id)))
            .collect();
        // A bind answers with the id of the profile that it was given.
        let makes = made_by(write).filter(|id| !last_writes.contains_key(id));
        last_writes
            .extend(needs.iter().map(|(_, id)| id).chain(&makes).map(|id| (id.clone(), index)));
        steps.push((index, needs, makes));
    }

    let new_ids = Mutex::new(HashMap::<String, String>::new());
    let done: Vec<_> = writes.iter().map(|_| SetOnce::new()).collect();
    let turns = Semaphore::new(AT_ONCE);
    let send = async |(index, needs, makes): (usize, Vec<(usize, String)>, Option<String>)| {
        let write = &writes[index];
        let (mut path, mut body) = (write.path.clone(), write.body.to_string());
        for (earlier, old) in needs {
            done[earlier].wait().await;
            let new = new_ids.lock().unwrap()[&old].clone();
            (path, body) = (path.replace(&old, &new), body.replace(&old, &new));
        }
        let _turn = turns.acquire().await;
        let request =
            LAB.http.request(write.method.parse().unwrap(), format!("{}{path}", proxy.url));
        let answer = succeed(request.headers(write.headers.clone()).body(body)).await;
        if let Some(old) = makes {
            new_ids.lock().unwrap().insert(old, created_id(answer.as_bytes()).unwrap());
        }
        done[index].set(()).unwrap();
    };
    let started = Instant::now();
    LAB.runtime.block_on(join_all(steps.into_iter().map(send)));
    started.elapsed()
}

/// Ironic gives the id at the top of its answer, and Neutron inside a wrapper.
pub fn created_id(answer: &[u8]) -> Option<String> {
    let answer: Value = serde_json::from_slice(answer).ok()?;
    let id = answer.get("uuid").or_else(|| answer.as_object()?.values().next()?.get("id"))?;
    id.as_str().map(str::to_owned)
}

pub fn uuids(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_hexdigit() && c != '-');
    words.filter(|word| is_uuid(word)).map(str::to_owned).collect()
}
