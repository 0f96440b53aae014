//! What the lab's Ironic may be too old for.

use std::sync::LazyLock;

use serde_json::Value;

use super::services::Service;

/// The minor part of the highest microversion that the lab's Ironic has.
pub static IRONIC_VERSION: LazyLock<u32> = LazyLock::new(|| {
    let headers = Service::Ironic.call("GET", "", Value::Null).headers;
    let version = headers["X-OpenStack-Ironic-API-Maximum-Version"].to_str().unwrap();
    version.trim_start_matches("1.").parse().unwrap()
});

/// Each with the minor part of the microversion that added it.
#[derive(Clone, Copy)]
pub enum Feature {
    Servicing = 91,
    Runbooks = 92,
    InspectionRules = 96,
    AbortOfFailedServicing = 101,
    /// It has no microversion of its own. Ironic 39 has it, and 29 does not.
    HistoryOfSuccesses = 110,
    BiosWithoutRamdisk = 111,
    /// Also a runbook's description, and a name that is no trait.
    RunbookTraits = 112,
}

impl Feature {
    pub fn is_offered(self) -> bool {
        *IRONIC_VERSION >= self as u32
    }
}
