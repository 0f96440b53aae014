//! When a BIOS is read again though its node has not changed. Pure.

use std::time::Duration;

use jiff::Timestamp;
use openstack_sync_common::base::digest;

/// Whether a node's time came after `last_look`. Each node has a fixed time in every period, which
/// follows from its UUID. So the reads are spread out, and nothing needs to be stored.
pub fn is_due(node: &str, period: Duration, last_look: Timestamp, now: Timestamp) -> bool {
    let offset = i128::from_str_radix(&digest(node), 16).unwrap_or_default();
    let round =
        |time: Timestamp| (i128::from(time.as_millisecond()) + offset) / period.as_millis() as i128;
    round(now) > round(last_look)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_node_is_due_once_in_a_period_and_few_at_a_time() {
        let (week, resyncs, nodes) = (Duration::from_hours(7 * 24), 84, 840);
        let at = |resync: u32| Timestamp::UNIX_EPOCH + week / resyncs * resync;
        let mut due_at = vec![0; resyncs as usize];
        for node in 0..nodes {
            let due = Vec::from_iter(
                (0..resyncs).filter(|n| is_due(&node.to_string(), week, at(*n), at(n + 1))),
            );
            assert_eq!(due.len(), 1);
            due_at[due[0] as usize] += 1;
        }
        assert!(due_at.iter().all(|count| *count < 3 * nodes / resyncs), "{due_at:?}");
    }
}
