//! Writes that land late, decisions that age, and answers that are not the service's.

use openstack_sync_tests::proxy::Call;
use openstack_sync_tests::scenario::{NO_WRITES, count};
use openstack_sync_tests::*;

/// No resync comes to the rescue, and any deletion that counts as a prune is held.
const FLAGS: &[&str] = &["--resync=1h", "--late-write-window=12s", "--prune-limit=0"];

fn is_write_to(id: &str) -> impl Fn(&Call) -> bool + Clone + Send + use<> {
    let id = id.to_owned();
    move |call| call.is_write() && call.path.contains(&id)
}

fn is_read_of(id: &str) -> impl Fn(&Call) -> bool + Send + use<> {
    let id = id.to_owned();
    move |call| !call.is_write() && call.path.contains(&id)
}

pub fn create_that_lands_late_leaves_one_resource(objects: Objects) {
    let (proxy, [first, second]) = (objects.proxy(), [1, 2].map(|n| objects.is_create_of(n)));
    // One create gets a balancer's 504. The reconciler is killed while it waits for the other.
    let (is_first, is_second) = (first.clone(), second.clone());
    proxy.rule(move |call| match (is_first(call), is_second(call)) {
        (true, _) => Fault::html(504),
        (_, true) => Fault::Hang,
        _ => Fault::None,
    });
    let killed = objects.reconciler(FLAGS);
    objects.create("a", &objects.spec(1));
    objects.wait_for_reason("a", "Unavailable");
    objects.create("b", &objects.spec(2));
    let late = [proxy.wait_for_call(first), proxy.wait_for_call(second)];
    drop(killed);
    proxy.clear_faults();

    let reconciler = objects.reconciler(FLAGS);
    let ids = ["a", "b"].map(|name| objects.ready(name));
    let copy = objects.by_hand(3, &objects.marker(&ids[0]));
    late.iter().for_each(|call| drop(proxy.deliver(call)));
    objects.wait_for_last_looks();
    assert_eq!(count(objects), 3);
    assert!(ids.iter().chain([&copy]).all(|id| objects.resource(id).is_some()));
    assert_eq!(["a", "b"].map(|name| objects.ready(name)), ids);
    reconciler.expect_metric("prune_total", &[], 0);
}

pub fn deleted_object_waits_for_its_unanswered_create(objects: Objects) {
    let flags = &FLAGS[..2];
    objects.proxy().fault(Fault::html(504), objects.is_create_of(1));
    let first = objects.reconciler(flags);
    objects.create("a", &objects.spec(1));
    let late = objects.proxy().wait_for_call(objects.is_create_of(1));
    objects.delete("a");
    objects.wait_for_message("a", "Deleting", "stays for 12s");
    first.stop();

    objects.proxy().take_calls();
    let _second = objects.reconciler(flags);
    objects.proxy().wait_for_call(|call| call.is_listing() && call.has_succeeded());
    objects.proxy().deliver(&late).ok();
    objects.gone("a");
    assert_eq!(count(objects), 0);
}

pub fn kept_resource_is_not_left_with_a_late_twin(objects: Objects) {
    let (proxy, _reconciler) = (objects.proxy(), objects.reconciler(FLAGS));
    proxy.fault(Fault::html(504), objects.is_create_of(1));
    objects.create("a", &objects.spec_with(1, json!({"deletionPolicy": "Orphan"})));
    let late = proxy.wait_for_call(objects.is_create_of(1));
    proxy.clear_faults();
    let id = objects.ready("a");
    objects.delete("a");
    objects.wait_for_message("a", "Deleting", "stays for 12s");
    drop(proxy.deliver(&late));
    objects.gone("a");
    assert_eq!(count(objects), 1);
    assert!(!objects.marker(&id).contains("openstack-sync/v1"));
}

pub fn undone_edit_that_lands_late_is_undone_again(objects: Objects) {
    let (proxy, mut reconciler) = (objects.proxy(), objects.reconciler(FLAGS));
    let id = objects.sync("a", &objects.spec(1));
    for is_killed in [false, true] {
        let mut is_first = true;
        let (fault, is_write) =
            (if is_killed { Fault::Hang } else { Fault::html(504) }, is_write_to(&id));
        proxy.take_calls();
        // Every attempt fails until the edit is undone, so that the first is the only one to land.
        proxy.rule(move |call| match is_write(call) {
            true if std::mem::take(&mut is_first) => fault.clone(),
            true => Fault::html(503),
            false => Fault::None,
        });
        objects.edit("a", objects.variant(1, 1));
        let late = proxy.wait_for_call(is_write_to(&id));
        objects.edit("a", objects.spec(1));
        if is_killed {
            drop(reconciler);
            reconciler = objects.reconciler(FLAGS);
        }
        proxy.clear_faults();
        objects.ready("a");

        // A flavor's unused profile may have been deleted meanwhile, which leaves nothing to land.
        let answer = proxy.deliver(&late);
        assert!(answer.is_ok() || late.path.contains("service_profiles"), "{answer:?}");
        let equals_spec = |it: &Value| objects.kind.matches(&objects.spec(1), it);
        until("the repair", || objects.resource(&id).unwrap(), equals_spec);
        objects.wait_for_last_looks();
    }
}

pub fn write_that_had_to_wait_is_not_sent_once_it_is_withdrawn(objects: Objects) {
    let (world, _reconciler) = (objects.world, objects.reconciler(FLAGS));
    let [undone, paused] = objects.sync_all(["undone", "paused"]);
    for (n, name, id) in [(1, "undone", &undone), (2, "paused", &paused)] {
        // The refusal shows that the edit has arrived. The next try then waits for its last read.
        objects.proxy().fault(Fault::status(429), Call::is_write);
        objects.edit(name, objects.variant(n, 1));
        objects.wait_for_reason(name, "Unavailable");
        let is_last_read = is_read_of(id);
        objects.proxy().rule(move |call| match call.is_write() {
            true => Fault::status(429),
            false if is_last_read(call) => Fault::HoldReply,
            false => Fault::None,
        });
        objects.proxy().take_calls();
        objects.proxy().wait_for_call(is_read_of(id));

        world.kubernetes.stall_watches(true);
        match name {
            "undone" => objects.edit(name, objects.spec(n)),
            _ => objects.annotate(name, "paused", "true"),
        }
        objects.proxy().take_calls();
        objects.proxy().clear_faults();
        objects.wait_for_reason(name, if name == "undone" { "Reconciled" } else { "Paused" });
        // Masked arguments are sent again after any edit.
        let resends = usize::from(name == "undone" && objects.kind.has_secrets());
        assert_eq!(objects.proxy().count(is_write_to(id)), resends);
        world.kubernetes.stall_watches(false);
    }
}

pub fn resource_is_not_deleted_on_the_word_of_a_stalled_watch(objects: Objects) {
    let reconciler = objects.reconciler(&["--resync=1h"]);
    let id = objects.sync("old", &objects.spec(1));
    objects.proxy().take_calls();
    objects.proxy().fault(Fault::HoldReply, |call| !call.is_write());
    objects.delete("old");
    objects.proxy().wait_for_call(|_| true);
    objects.world.kubernetes.stall_watches(true);
    objects.create("new", &objects.spec(1));
    objects.proxy().clear_faults();

    objects.gone("old");
    assert!(objects.resource(&id).is_some());
    assert_eq!(objects.ready("new"), id);
    reconciler.expect_metric("prune_total", &["deleted"], 0);
}

pub fn load_balancers_page_proves_nothing_whatever_its_status(objects: Objects) {
    let _reconciler = objects.reconciler(&["--resync=1h"]);
    let id = objects.sync("a", &objects.spec(1));
    let expect_outage = |status| {
        objects.wait_for_message("a", "Unavailable", &format!("answered {status} in"));
    };
    for (turn, status) in (1..).zip([200, 400, 401, 403, 404, 406, 409]) {
        objects.proxy().fault(Fault::html(status), is_write_to(&id));
        objects.edit("a", objects.variant(1, turn % 4));
        expect_outage(status);
        objects.proxy().clear_faults();
        assert_eq!(objects.ready("a"), id);
    }
    for status in [200, 204, 404] {
        objects.proxy().fault(Fault::html(status), is_write_to(&id));
        objects.delete("a");
        expect_outage(status);
    }
    let gateway = Fault::Answer(202, Vec::new(), json!({"message": "down"}).to_string());
    objects.proxy().fault(gateway, is_write_to(&id));
    expect_outage(202);
    objects.proxy().clear_faults();
    objects.gone("a");
    assert_eq!(objects.resource(&id), None);
}

pub fn empty_listing_causes_no_write(objects: Objects) {
    let first = objects.reconciler(&[]);
    objects.sync("a", &objects.spec(1));
    let by_hand = objects.by_hand(2, "");
    objects.wait_for_resyncs();
    objects.proxy().fault(Fault::empty_listing(), Call::is_listing);
    objects.wait_for_message("a", "Unavailable", "though some exist");
    objects.proxy().take_writes();
    objects.create("b", &objects.spec(2));
    objects.wait_for_message("b", "Unavailable", "though some exist");

    // A new process has only the statuses to go by.
    first.stop();
    objects.create("c", &objects.spec(3));
    let _second = objects.reconciler(&[]);
    objects.wait_for_message("c", "Unavailable", "though some exist");
    assert_eq!(objects.proxy().take_writes(), NO_WRITES);
    objects.proxy().clear_faults();
    assert_eq!(objects.ready("b"), by_hand);
}
