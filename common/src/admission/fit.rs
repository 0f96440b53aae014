//! Judging a profile's settings against the schemas of the hosts that it matches.

use std::collections::BTreeMap;

use super::summaries::{BiosSummary, Spellings};
use crate::base::{Findings, ObjectKey, Path};
use crate::kinds::firmware::{SchemaSpec, Wanted, is_secret};
use crate::kinds::profile::ProfileSpec;
use crate::model::OtherKinds;

/// Refuses a setting that fits no host, and warns of one that fits only some. `hosts` has each
/// matched host's name, and its BIOS if that is known.
pub(super) fn check_settings(
    spec: &ProfileSpec,
    namespace: &str,
    hosts: &[(&str, Option<&BiosSummary>)],
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let Some(settings) = spec.settings.as_ref().filter(|it| !it.is_empty()) else { return };
    let mut by_schema = BTreeMap::<_, Vec<_>>::new();
    for (name, bios) in hosts.iter().filter_map(|(name, bios)| Some((name, (*bios)?))) {
        by_schema.entry(&bios.schema).or_default().push((name, bios));
    }
    let schema = |name: &str| others.spec::<SchemaSpec>(&ObjectKey::new(namespace, name));
    let models: Vec<_> =
        by_schema.into_iter().filter_map(|(name, hosts)| Some((schema(name)?, hosts))).collect();
    let known: usize = models.iter().map(|(_, hosts)| hosts.len()).sum();
    if known < hosts.len() && others.is_cluster() {
        let text = format!(
            "cannot be checked for {} of the {} hosts, whose BIOS is not known yet; see the status then",
            hosts.len() - known,
            hosts.len()
        );
        findings.warn(Path::field("settings"), text);
    }
    for (name, value) in settings {
        // `validate` reports secrets. Finding a suggestion is slow, so none is made in vain.
        if is_secret(name, &value.to_string()) || findings.is_full() {
            continue;
        }
        let (mut misfits, mut first, spellings) = (0, None, Spellings::of(name, value));
        for (schema, hosts) in &models {
            let Err(why) = Wanted::new(schema, name, value, None) else { continue };
            // The current value is always valid.
            for (host, _) in hosts.iter().filter(|(_, bios)| !bios.has(&spellings)) {
                misfits += 1;
                first.get_or_insert_with(|| format!("on {host}: {why}"));
            }
        }
        let (Some(first), path) = (first, Path::field("settings").key(name)) else { continue };
        if misfits == known {
            findings.fault(path, format!("fits none of the hosts; {first}"));
        } else {
            let text = format!(
                "does not fit {misfits} of the {known} hosts, which then get none of this profile's settings; {first}"
            );
            findings.warn(path, text);
        }
    }
}
