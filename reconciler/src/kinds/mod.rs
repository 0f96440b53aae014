//! One file per kind: what to read, how to compare, and what to send.

mod deploy_template;
mod host;
mod router_flavor;
mod runbook;
mod segment_range;
mod subnet_pool;

mod description;
mod extra;
mod packed;
mod steps;

#[cfg(test)]
mod testing;

use openstack_sync_common::base::{Path, quote, secrets};
use openstack_sync_common::model::Spec;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::engine::{Conflict, Problem, Resource};

pub use subnet_pool::nautobot::NautobotOptions;

/// The flags of single kinds. The engine carries them, and reads none.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "of_kinds")]
pub struct Options {
    /// How many hosts may have their BIOS changed at once
    #[arg(long, env = "OPENSTACK_SYNC_MAX_FIRMWARE_APPLIES", value_name = "N")]
    #[arg(default_value = "1")]
    pub max_firmware_applies: usize,

    #[command(flatten)]
    pub nautobot: NautobotOptions,
}

/// For an export: `value`, unless it is the default.
fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}

/// For [`Kind::unset_fields`](crate::engine::Kind::unset_fields): the line that keeps `stored`, if
/// the spec does not give the field and would so reset it to `default`.
fn line_to_keep<T>(
    field: &str,
    given: &Option<T>,
    stored: Value,
    default: Value,
) -> Option<String> {
    let mut shown = json!({field: stored});
    secrets::strike(&Path::default(), &mut shown);
    (given.is_none() && stored != default).then(|| format!("{field}: {}", shown[field]))
}

/// OpenStack writes null for most things that are unset.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    d: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(d)?.unwrap_or_default())
}

/// `stored` has the resource's values, in the order of [`Spec::immutable`].
fn check_immutable<S: Spec>(
    spec: &S,
    found: &impl Resource,
    stored: &[&str],
) -> Result<(), Problem> {
    let differences: Vec<_> = (spec.immutable().into_iter().zip(stored))
        .filter_map(|((field, wanted), stored)| {
            Some((field, wanted.filter(|it| it != stored)?, stored))
        })
        .map(|(field, wanted, stored)| {
            format!("spec.{field} is {}, and {} in OpenStack", quote(&wanted), quote(stored))
        })
        .collect();
    if differences.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{}; {} {} cannot change that, so correct the spec, or delete the {1} first",
        differences.join("; "),
        S::KIND.noun,
        found.id()
    );
    Err(Problem::conflict(Conflict::Immutable, message))
}
