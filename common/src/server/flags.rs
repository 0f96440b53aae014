//! The flags that both servers take, and parsers for their values.

use std::time::Duration;

use super::logging::LogFormat;
use crate::base::is_dns_label;
use crate::kinds;
use crate::model::{KindInfo, Spec};

/// The flags of both servers.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "server")]
pub struct Options {
    /// A namespace to watch; repeat it for more [default: all]
    #[arg(long = "namespace", env = "OPENSTACK_SYNC_NAMESPACE", value_name = "NAME")]
    #[arg(value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,

    /// A kind to handle; repeat it for more [default: all]
    #[arg(long = "kind", env = "OPENSTACK_SYNC_KIND", value_name = "KIND", value_delimiter = ',')]
    #[arg(value_parser = kinds::by_name)]
    pub kinds: Vec<&'static KindInfo>,

    /// The least severe level to log: error, warn, info, debug or trace
    #[arg(long, env = "OPENSTACK_SYNC_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,

    /// How log lines are written
    #[arg(long, env = "OPENSTACK_SYNC_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

impl Options {
    /// Whether `--kind` leaves this kind switched on.
    pub fn handles<S: Spec>(&self) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|chosen| chosen.kind == S::KIND.switch())
    }
}

/// Reads a namespace's name from a command line.
pub fn namespace(name: &str) -> Result<String, &'static str> {
    let remedy = "not a namespace; use 1 to 63 of a-z, 0-9 and inner hyphens";
    if is_dns_label(name) { Ok(name.to_owned()) } else { Err(remedy) }
}

/// Reads a time such as `90s` or `5m` from a command line.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEARS_20: Duration = Duration::from_hours(20 * 365 * 24);
    let time = humantime::parse_duration(text).ok().filter(|time| *time <= YEARS_20);
    time.ok_or("give a number and a unit, such as 500ms, 30s, 5m or 90d, up to 20 years")
}

/// Reads a time that has a lower bound.
pub fn at_least(text: &str, minimum: Duration) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|time| *time >= minimum)
        .ok_or(format!("give at least {minimum:?}"))
}
