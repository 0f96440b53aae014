//! Reporting how a paused object differs from OpenStack.

use openstack_sync_common::model::{Reason, Spec};

use super::outcome::{Problem, Retry, Wait};
use super::pass::Pass;

/// How many fields `status.drift` lists.
const MAX_DRIFT: usize = 50;
/// The one field that differs when there is no resource.
pub const EXISTENCE: &str = "existence";

impl<S: Spec> Pass<'_, S> {
    /// `pause` itself, until the stored status shows it. The comparison waits for the next pass, so that a
    /// cloud that hangs does not delay that.
    pub fn announce_pause(&mut self, pause: &Wait) -> Option<Wait> {
        self.is_compared = self.object.status.reason() == Some(Reason::Paused);
        (!self.is_compared).then(|| Wait { retry: Retry::Backoff, ..pause.clone() })
    }

    /// Adds to `pause` the fields that differ, or why they are not known.
    pub fn report_drift(&mut self, mut pause: Wait, fields: Result<Vec<String>, Problem>) -> Wait {
        match fields {
            Ok(fields) if fields.is_empty() => pause.message += "; OpenStack equals the spec",
            Ok(mut fields) => {
                pause.message += &if fields == [EXISTENCE] {
                    "; OpenStack does not have it".into()
                } else {
                    format!("; it differs in {}", fields.join(", "))
                };
                fields.truncate(MAX_DRIFT);
                self.drift = fields;
            }
            Err(Problem { reason, message, retry, .. }) => {
                pause.message += &format!("; without the pause it would say {reason}: {message}");
                (pause.retry, self.is_compared) = (retry, reason.is_compared());
                if !self.is_compared {
                    self.drift.clone_from(&self.object.status.drift);
                }
            }
        }
        pause
    }
}
