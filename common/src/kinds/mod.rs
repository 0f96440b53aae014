//! The kinds: one module each, and the list of them all.

pub mod deploy_template;
pub mod firmware;
pub mod host;
pub mod inspection_rule;
pub mod instance;
pub mod node;
pub mod profile;
pub mod rollout;
pub mod router_flavor;
pub mod run;
pub mod runbook;
pub mod segment_range;
pub mod subnet_pool;

use crate::model::{KindInfo, Spec};

/// Calls a generic function once for each synced kind, and gives the results as an array.
///
/// ```
/// use openstack_sync_common::for_each_kind;
/// use openstack_sync_common::model::Spec;
///
/// fn plural<S: Spec>() -> &'static str {
///     S::KIND.plural
/// }
/// assert!(for_each_kind!(plural()).contains(&"ironicrunbooks"));
/// ```
#[macro_export]
macro_rules! for_each_kind {
    ($function:ident($($argument:expr),*)) => {
        [
            $function::<$crate::kinds::runbook::RunbookSpec>($($argument),*),
            $function::<$crate::kinds::deploy_template::DeployTemplateSpec>($($argument),*),
            $function::<$crate::kinds::segment_range::SegmentRangeSpec>($($argument),*),
            $function::<$crate::kinds::router_flavor::RouterFlavorSpec>($($argument),*),
            $function::<$crate::kinds::subnet_pool::SubnetPoolSpec>($($argument),*),
            $function::<$crate::kinds::inspection_rule::InspectionRuleSpec>($($argument),*),
            $function::<$crate::kinds::node::NodeSpec>($($argument),*),
            $function::<$crate::kinds::host::HostSpec>($($argument),*),
            $function::<$crate::kinds::instance::InstanceSpec>($($argument),*),
        ]
    };
}

/// As [`for_each_kind`], with the kinds that are not synced by themselves too. Gives a `Vec`.
#[macro_export]
macro_rules! for_each_crd {
    ($function:ident($($argument:expr),*)) => {
        Vec::from_iter($crate::for_each_kind!($function($($argument),*)).into_iter().chain([
            $function::<$crate::kinds::firmware::SettingsSpec>($($argument),*),
            $function::<$crate::kinds::firmware::SchemaSpec>($($argument),*),
            $function::<$crate::kinds::profile::ProfileSpec>($($argument),*),
            $function::<$crate::kinds::run::RunSpec>($($argument),*),
        ]))
    };
}

fn info<S: Spec>() -> &'static KindInfo {
    S::KIND
}

pub fn all() -> Vec<&'static KindInfo> {
    for_each_crd!(info())
}

pub fn synced() -> Vec<&'static KindInfo> {
    for_each_kind!(info()).into()
}

/// The kinds that have the condition `Ready`, and a switch of their own.
pub fn reconciled() -> Vec<&'static KindInfo> {
    all().into_iter().filter(|kind| kind.has_common_status()).collect()
}

/// The reconciled kind with this name, plural or short name. It parses `--kind`.
pub fn by_name(name: &str) -> Result<&'static KindInfo, String> {
    reconciled().into_iter().find(|kind| kind.has_name(name)).ok_or_else(|| {
        let names: Vec<_> = reconciled().iter().map(|kind| kind.kind).collect();
        format!("not a kind; use one of {}", names.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kind_with_a_controller_can_be_chosen() {
        assert_eq!(by_name("NSR").unwrap().kind, "NeutronSegmentRange");
        for name in ["", "hfs", "FirmwareSchema"] {
            assert!(by_name(name).unwrap_err().contains("IronicHost"), "{name:?}");
        }
    }
}
