//! Slowing the repair of drift when another program keeps undoing it. Pure.

use std::time::{Duration, Instant};

use crate::runtime::{Conflict, Problem, Retry};

/// How often the same drift is repaired at once, before it counts as a competing writer.
const QUICK_REPAIRS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(15);
/// How long a slow repair must hold before the object is ready again.
const SETTLE: Duration = Duration::from_secs(10);

/// One object's recent repairs.
#[derive(Debug, Default)]
pub struct Drift(Option<Streak>);

#[derive(Debug)]
struct Streak {
    fields: Vec<String>,
    repairs: u32,
    repaired_at: Instant,
    /// When the drift was last seen or repaired.
    seen_at: Instant,
}

impl Drift {
    /// Whether drift in `fields` may be repaired now.
    pub fn check_may_repair(
        &mut self,
        fields: &[String],
        resync: Duration,
        now: Instant,
    ) -> Result<(), Problem> {
        // A repair is forgotten once two resyncs have found it intact.
        let memory = (resync * 5 / 2).max(Duration::from_secs(60));
        self.0.take_if(|streak| {
            now > streak.seen_at + memory
                || !fields.iter().any(|field| streak.fields.contains(field))
        });
        let Some(streak) = &mut self.0 else { return Ok(()) };
        streak.seen_at = now;
        let Some(slow_repairs) = streak.repairs.checked_sub(QUICK_REPAIRS) else { return Ok(()) };
        let due =
            streak.repaired_at + (FIRST_PAUSE * (1 << slow_repairs.min(5))).min(LONGEST_PAUSE);
        if now < due { Err(streak.problem(due - now)) } else { Ok(()) }
    }

    pub fn repaired(&mut self, fields: Vec<String>, now: Instant) {
        let repairs = self.0.as_ref().map_or(0, |streak| streak.repairs).saturating_add(1);
        self.0 = Some(Streak { fields, repairs, repaired_at: now, seen_at: now });
    }

    /// With a competing writer, a resource that equals its spec is not ready until a repair has
    /// held.
    pub fn check_settled(&self, now: Instant) -> Result<(), Problem> {
        match &self.0 {
            Some(streak) if self.has_competing_writer() && now < streak.repaired_at + SETTLE => {
                Err(streak.problem(streak.repaired_at + SETTLE - now))
            }
            _ => Ok(()),
        }
    }

    /// How fresh a read must be. With a competing writer, what we last wrote proves nothing.
    pub fn read_since(&self, changed_at: Instant) -> Instant {
        if self.has_competing_writer() { Instant::now() } else { changed_at }
    }

    /// Whether repairs have had to slow down.
    fn has_competing_writer(&self) -> bool {
        self.0.as_ref().is_some_and(|streak| streak.repairs > QUICK_REPAIRS)
    }
}

impl Streak {
    fn problem(&self, wait: Duration) -> Problem {
        let message = format!(
            "something else keeps changing {} after each repair, so repairs have slowed down; \
             stop the other writer, or pause this object",
            self.fields.join(", ")
        );
        Problem::conflict(Conflict::CompetingWriter, message).retry(Retry::After(wait))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which repairs are made, if drift in `field` is seen at each of `seconds`.
    fn repairs(seconds: impl Iterator<Item = u64>, field: impl Fn(u64) -> String) -> Vec<u64> {
        let (mut drift, start) = (Drift::default(), Instant::now());
        let mut repair = |second: &u64| {
            let (now, fields) = (start + Duration::from_secs(*second), vec![field(*second)]);
            let is_allowed = drift.check_may_repair(&fields, Duration::from_secs(1), now).is_ok();
            if is_allowed {
                drift.repaired(fields, now);
            }
            is_allowed
        };
        seconds.filter(&mut repair).collect()
    }

    #[test]
    fn returning_drift_is_repaired_ever_more_slowly() {
        assert_eq!(repairs(0..3000, |_| "a".into()), [0, 1, 2, 32, 92, 212, 452, 932, 1832, 2732]);
    }

    #[test]
    fn drift_that_is_rare_or_always_new_is_always_repaired() {
        assert_eq!(repairs((0..10).map(|n| n * 61), |_| "a".into()).len(), 10);
        assert_eq!(repairs(0..10, |second| second.to_string()).len(), 10);
    }
}
