//! The times at which a rollout may start on a host.

use cronexpr::Crontab;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, quote};

/// A window is looked for in steps of a minute, and a pass takes a moment.
const SHORTEST: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_TIME: SignedDuration = SignedDuration::from_hours(366 * 24);
const MAX_SCHEDULE: usize = 255;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WindowSpec {
    /// When it opens, as the five fields of a crontab, such as `0 22 * * Sat`.
    pub schedule: String,
    /// How long it stays open, such as `6h`. At least `1m`.
    pub duration: String,
    /// The schedule's time zone, such as `America/Chicago`. Default: UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Window {
    schedule: Crontab,
    duration: SignedDuration,
}

impl WindowSpec {
    /// `None` if it has a fault.
    pub(super) fn parse(&self, path: &Path, findings: &mut Findings) -> Option<Window> {
        let duration = parse_time(path.key("duration"), &self.duration, SHORTEST, findings);
        let name = self.time_zone.as_deref().unwrap_or("UTC");
        let zone = TimeZone::get(name).ok();
        let zone = zone.as_ref().and_then(TimeZone::iana_name);
        if zone.is_none() {
            let text =
                format!("{} is not a time zone; give one such as America/Chicago", quote(name));
            findings.fault(path.key("timeZone"), text);
        }
        let schedule = parse_schedule(&self.schedule, zone.unwrap_or("UTC"))
            .map_err(|why| {
                let text = format!(
                    "{} {why}; give a minute, hour, day, month and weekday, such as \"0 22 * * Sat\"",
                    quote(&self.schedule)
                );
                findings.fault(path.key("schedule"), text);
            })
            .ok();
        zone.and(Some(Window { schedule: schedule?, duration: duration? }))
    }
}

fn parse_schedule(text: &str, zone: &str) -> Result<Crontab, String> {
    if text.len() > MAX_SCHEDULE || !text.is_ascii() {
        return Err(format!("is not up to {MAX_SCHEDULE} ASCII characters"));
    }
    let fields: Vec<_> = text.split_ascii_whitespace().collect();
    if fields.len() != 5 {
        return Err(format!("has {} fields", fields.len()));
    }
    let schedule =
        cronexpr::parse_crontab(&format!("{} {zone}", fields.join(" "))).map_err(|error| {
            // The error draws the text, and then gives the cause after a caret.
            let error = error.to_string();
            format!("is not a schedule ({})", error.rsplit("^ ").next().unwrap_or_default())
        })?;
    schedule.find_next(Timestamp::UNIX_EPOCH).map_err(|_| "never comes")?;
    Ok(schedule)
}

/// Reads a time such as `30m`, which may be up to a year.
pub(super) fn parse_time(
    path: Path,
    text: &str,
    least: SignedDuration,
    findings: &mut Findings,
) -> Option<SignedDuration> {
    // To humantime, `30M` is thirty months.
    let time =
        humantime::parse_duration(&text.to_lowercase()).ok().and_then(|it| it.try_into().ok());
    let time = time.filter(|it| (least..=LONGEST_TIME).contains(it));
    if time.is_none() {
        let text = format!(
            "{} is not a time from {least:#} to a year; give one such as 30m or 6h",
            quote(text)
        );
        findings.fault(path, text);
    }
    time
}

impl Window {
    /// When it opens next, or `None` while it is open.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        let opened_after = now.checked_sub(self.duration).unwrap_or(now);
        let opening =
            self.schedule.find_next(opened_after).map_or(Timestamp::MAX, |it| it.timestamp());
        (opening > now).then_some(opening)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(schedule: &str, duration: &str, zone: &str) -> Result<Window, String> {
        let spec = WindowSpec {
            schedule: schedule.into(),
            duration: duration.into(),
            time_zone: Some(zone.into()),
        };
        let mut findings = Findings::default();
        spec.parse(&Path::spec(), &mut findings).ok_or_else(|| findings.redacted_faults())
    }

    #[test]
    fn window_opens_by_the_local_clock_and_lasts_in_real_time() {
        // Chicago's clocks go forward on 14 March 2027, and back on 7 November.
        for (schedule, duration, now, opens) in [
            ("0 22 * * Sat", "6h", "2027-03-14T03:59:59Z", Some("2027-03-14T04:00:00Z")),
            ("0 22 * * Sat", "6h", "2027-03-14T04:00:00Z", None),
            ("0 22 * * Sat", "6h", "2027-03-14T09:59:59Z", None),
            ("0 22 * * Sat", "6h", "2027-03-14T10:00:00Z", Some("2027-03-21T03:00:00Z")),
            ("0 22 * * sat", "6H", "2027-11-07T08:59:59Z", None),
            ("0 22 * * 6", "6h", "2027-11-07T09:00:00Z", Some("2027-11-14T04:00:00Z")),
            // An hour that is skipped opens no window, and one that is repeated opens two.
            ("30 2 * * *", "10m", "2027-03-14T07:00:00Z", Some("2027-03-15T07:30:00Z")),
            ("30 1 * * *", "10M", "2027-11-07T06:45:00Z", Some("2027-11-07T07:30:00Z")),
        ] {
            let window = window(schedule, duration, "america/chicago").unwrap();
            let seen = window.closed_until(now.parse().unwrap()).map(|it| it.to_string());
            assert_eq!(seen.as_deref(), opens, "{schedule} at {now}");
        }
    }

    #[test]
    fn each_fault_of_a_window_is_named() {
        for (schedule, duration, zone, expected) in [
            ("0 22 * *", "6h", "UTC", "has 4 fields"),
            ("0 22 * * * UTC", "6h", "UTC", "has 6 fields"),
            ("0 24 * * *", "6h", "UTC", "must be in range 0..=23; found 24"),
            ("0 0 30 2 *", "6h", "UTC", "never comes"),
            ("0 0 * * Sát", "6h", "UTC", "ASCII"),
            ("0 22 * * *", "6", "UTC", "\"6\" is not a time from 1m"),
            ("0 22 * * *", "59s", "UTC", "is not a time"),
            ("0 22 * * *", "6h", "Chicago", "\"Chicago\" is not a time zone"),
            ("0 22 * * *", "6h", "../../etc/passwd", "is not a time zone"),
        ] {
            let faults = window(schedule, duration, zone).unwrap_err();
            assert!(faults.contains(expected), "{faults}");
        }
    }
}
