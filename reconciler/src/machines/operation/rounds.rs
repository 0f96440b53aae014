//! The order in which values are sent: the BMC's firmware, each other component, and then all settings.
//! Each round is one request, and is read back before the next.

use openstack_sync_common::kinds::host::Values;

/// Among the values, a component's name follows this.
const COMPONENT: &str = "component ";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round<'a> {
    Bmc,
    Component(&'a str),
    Rest,
}

impl<'a> Round<'a> {
    pub fn of(name: &'a str) -> Self {
        match component_in(name) {
            Some("bmc") => Self::Bmc,
            Some(other) => Self::Component(other),
            None => Self::Rest,
        }
    }

    pub fn first(values: &'a Values) -> Self {
        values.keys().map(|name| Self::of(name)).min().unwrap_or(Self::Rest)
    }
}

/// The name of a component among the values.
pub fn component_key(component: &str) -> String {
    format!("{COMPONENT}{component}")
}

pub fn component_in(name: &str) -> Option<&str> {
    name.strip_prefix(COMPONENT)
}

/// Those of `values` that belong to `last` or to a round before it.
pub fn up_to(values: &Values, last: Round) -> Values {
    let kept = values.iter().filter(|(name, _)| Round::of(name) <= last);
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
