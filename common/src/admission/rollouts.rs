//! The rules that span hosts, profiles and runs. Above all they warn of what an edit will do to machines.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use kube::core::SelectorExt;

use super::fit::check_settings;
use super::summaries::{BiosSummary, HostSummary, RunSummary, Spellings};
use crate::base::{Findings, ObjectKey, Path, quote};
use crate::kinds::firmware::SettingsSpec;
use crate::kinds::host::{FirmwarePolicy, HostSpec, RolloutKind, RolloutState};
use crate::kinds::profile::ProfileSpec;
use crate::kinds::rollout::{HostSelector, RolloutSpec};
use crate::kinds::run::RunSpec;
use crate::kinds::runbook::RunbookSpec;
use crate::model::{Object, OtherKinds, PREFIX, Spec};

const ERASE: &str =
    "disks are ERASED on the way back to available, if the site cleans automatically";

/// Does nothing for other kinds. For a host it only warns.
pub(super) fn review_rollouts<S: Spec>(
    new: &Object<S>,
    old: Option<&Object<S>>,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    fn cast<S: Spec, T: Spec>(object: &Object<S>) -> Option<&Object<T>> {
        (object as &dyn Any).downcast_ref()
    }
    let namespace = &new.key().namespace;
    if let Some(host) = cast(new) {
        review_host(host, old.and_then(cast), others, findings);
    } else if let Some(Object { spec: Ok(profile), .. }) = cast(new) {
        review_profile(profile, namespace, others, findings);
        if let Some(Object { spec: Ok(old), .. }) = old.and_then(cast) {
            warn_of_uncovering(&new.key(), profile, old, others, findings);
        }
    } else if let Some(Object::<RunSpec> { spec: Ok(run), .. }) = cast(new) {
        if let Some(Object { spec: Ok(old), .. }) = old.and_then(cast) {
            run.validate_edit(old, findings);
        }
        review_run(run, namespace, others, findings);
    }
}

/// What a profile or a run would do to a host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect<'a> {
    Nothing,
    /// With the word that its annotation `allow` lacks.
    NotAllowed(&'static str),
    LacksTraits,
    /// With the node's provision state, if that is known.
    Reboots(Option<&'a str>),
}

fn effect_in_state<'a>(rollout: Option<&RolloutSpec>, host: &'a HostSummary) -> Effect<'a> {
    let policy = rollout.and_then(|it| it.policy).unwrap_or_default().min(host.policy);
    // A node in another state may be changed once it is manageable.
    let state = host.state.as_deref().filter(|it| FirmwarePolicy::needed_for(it).is_some());
    let needed =
        state.and_then(FirmwarePolicy::needed_for).unwrap_or(FirmwarePolicy::WhenManageable);
    if policy >= needed { Effect::Reboots(state) } else { Effect::Nothing }
}

fn effect_of_profile<'a>(
    (spec, settings): (&ProfileSpec, &[Spellings]),
    host: &'a HostSummary,
    bios: Option<&BiosSummary>,
) -> Effect<'a> {
    let flashes = spec.components().iter().any(|wanted| {
        !host
            .components
            .iter()
            .any(|it| it.name == wanted.name && it.version.as_ref() == Some(&wanted.version))
    });
    let has_settings = || settings.iter().all(|value| bios.is_some_and(|it| it.has(value)));
    match effect_in_state(spec.rollout.as_ref(), host) {
        Effect::Nothing => Effect::Nothing,
        _ if flashes && !host.allows_components => Effect::NotAllowed("components"),
        _ if !flashes && !spec.has_features() && has_settings() => Effect::Nothing,
        effect => effect,
    }
}

fn effect_of_run<'a>(
    spec: &RunSpec,
    runbook: Option<&RunbookSpec>,
    host: &'a HostSummary,
) -> Effect<'a> {
    let lacks_traits = |it: &RunbookSpec| !it.traits().iter().any(|it| host.traits.contains(it));
    match effect_in_state(Some(&spec.rollout), host) {
        _ if has_expired(spec) => Effect::Nothing,
        _ if host.state.is_some() && runbook.is_some_and(lacks_traits) => Effect::LacksTraits,
        Effect::Nothing => Effect::Nothing,
        Effect::Reboots(Some("active")) if spec.is_inspection() => Effect::Nothing,
        _ if !host.allows_runs => Effect::NotAllowed("runs"),
        effect => effect,
    }
}

fn has_expired(spec: &RunSpec) -> bool {
    spec.deadline().is_some_and(|it| it <= Timestamp::now())
}

fn runbook_of(
    spec: &RunSpec,
    namespace: &str,
    others: &dyn OtherKinds,
) -> Option<Box<RunbookSpec>> {
    others.spec(&ObjectKey::new(namespace, spec.runbook.as_ref()?))
}

fn matched(
    selector: &HostSelector,
    namespace: &str,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) -> BTreeMap<String, Arc<HostSummary>> {
    let Some(selector) = selector.compile() else { return BTreeMap::new() };
    let mut hosts = others.summaries::<HostSpec, HostSummary>(namespace);
    hosts.retain(|_, host| selector.matches(&host.labels));
    if hosts.is_empty() && others.is_cluster() {
        findings.warn(
            Path::field("selector"),
            "matches no IronicHost yet; see: kubectl get ihost --show-labels",
        );
    }
    hosts
}

fn review_profile(
    spec: &ProfileSpec,
    namespace: &str,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let hosts = matched(&spec.selector, namespace, others, findings);
    check_topology(spec.rollout.as_ref(), &hosts, findings);
    let bioses = others.summaries::<SettingsSpec, BiosSummary>(namespace);
    let bios = |name: &str| bioses.get(name).map(Arc::as_ref);
    let with_bios: Vec<_> = hosts.keys().map(|name| (name.as_str(), bios(name))).collect();
    check_settings(spec, namespace, &with_bios, others, findings);
    let settings = Spellings::of_profile(spec);
    let effect = |(_, bios): &(_, _), host| effect_of_profile((spec, &settings), host, *bios);
    let effects =
        hosts.iter().zip(&with_bios).map(|((name, host), bios)| (name, effect(bios, host)));
    warn_of_effects(effects, others, findings);
}

fn review_run(spec: &RunSpec, namespace: &str, others: &dyn OtherKinds, findings: &mut Findings) {
    if has_expired(spec) {
        // A repository keeps its old runs, and `check --strict` must go on passing.
        if others.is_cluster() {
            let text = format!("{} has passed, so no host starts", quote(&spec.start_before));
            findings.warn(Path::field("startBefore"), text);
        }
        return;
    }
    let runbook = runbook_of(spec, namespace, others);
    if let Some(name) = spec.runbook.as_ref().filter(|_| runbook.is_none() && others.is_cluster()) {
        let text =
            format!("there is no IronicRunbook {} yet, and the run waits for it", quote(name));
        findings.warn(Path::field("runbook"), text);
    }
    let hosts = matched(&spec.selector, namespace, others, findings);
    check_topology(Some(&spec.rollout), &hosts, findings);
    let window = spec.rollout.limits(&mut Findings::default()).window;
    let opens = window.and_then(|it| it.closed_until(Timestamp::now()));
    if others.is_cluster() && opens.is_some() && opens >= spec.deadline() {
        let text = "does not open before startBefore, so no host starts; change one of them";
        return findings.warn(Path::field("rollout").key("window"), text);
    }
    let effects =
        hosts.iter().map(|(name, host)| (name, effect_of_run(spec, runbook.as_deref(), host)));
    warn_of_effects(effects, others, findings);
}

fn check_topology(
    rollout: Option<&RolloutSpec>,
    hosts: &BTreeMap<String, Arc<HostSummary>>,
    findings: &mut Findings,
) {
    let Some(key) = rollout.and_then(|it| it.topology_key.as_ref()) else { return };
    if !hosts.is_empty() && !hosts.values().any(|it| it.labels.contains_key(key)) {
        let text = format!(
            "no matched host has the label {}, so it limits nothing; correct it, or label the hosts",
            quote(key)
        );
        findings.warn(Path::field("rollout").key("topologyKey"), text);
    }
}

fn warn_of_effects<'a>(
    effects: impl Iterator<Item = (&'a String, Effect<'a>)>,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let mut counts = BTreeMap::new();
    effects.for_each(|(name, effect)| counts.entry(effect).or_insert((0, name)).0 += 1);
    for (effect, (count, first)) in counts.into_iter().rev() {
        let hosts = if count == 1 { "host" } else { "hosts" };
        let text = match effect {
            Effect::Nothing => continue,
            // Manifests alone do not show it. `plan` does.
            Effect::Reboots(_) if !others.is_cluster() => continue,
            Effect::Reboots(Some("available")) => {
                format!("this will REBOOT up to {count} available {hosts}, whose {ERASE}")
            }
            Effect::Reboots(Some(state)) => {
                format!("this will REBOOT up to {count} {state} {hosts}")
            }
            Effect::Reboots(None) => format!(
                "this may REBOOT {count} {hosts} whose state is changing, or is not known yet"
            ),
            Effect::LacksTraits => format!(
                "is blocked on {count} {hosts}, such as {first}, whose node has none of the runbook's traits; add one to the node"
            ),
            Effect::NotAllowed(word) => format!(
                "is blocked on {count} {hosts}, such as {first}, without {word} in the annotation {PREFIX}allow; add it there"
            ),
        };
        findings.warn(Path::spec(), text);
    }
}

/// Warns of each profile and run that may now disturb the host, and could not before.
fn review_host(
    new: &Object<HostSpec>,
    old: Option<&Object<HostSpec>>,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let ObjectKey { namespace, name } = &new.key();
    let profiles = others.summaries::<ProfileSpec, ProfileSpec>(namespace);
    let runs = others.summaries::<RunSpec, RunSummary>(namespace);
    if !others.is_cluster() || new.is_deleting() || profiles.is_empty() && runs.is_empty() {
        return;
    }
    let summary = |host| HostSummary::of(host, old.map(Object::own_status).unwrap_or_default());
    let (Some(after), before) = (summary(new), old.and_then(summary)) else { return };
    let bios = others.summaries::<SettingsSpec, BiosSummary>(namespace).remove(name);
    let matches = |selector: &HostSelector, host: &HostSummary| {
        selector.compile().is_some_and(|it| it.matches(&host.labels))
    };
    let mut warn = |title: String, reboots: &dyn Fn(&HostSummary) -> bool, is_certain: bool| {
        if reboots(&after) && !(is_certain && before.as_ref().is_some_and(reboots)) {
            let will = if is_certain && after.state.is_some() { "will" } else { "may" };
            let text = match after.state.as_deref() {
                Some("available") => {
                    format!("{title} {will} REBOOT this available host, whose {ERASE}")
                }
                Some(state @ ("active" | "manageable")) => {
                    format!("{title} {will} REBOOT this {state} host")
                }
                _ => format!("{title} may REBOOT this host"),
            };
            findings.warn(Path::default().key("metadata").key("labels"), text);
        }
    };
    // A profile that no longer matches uncovers the values of the others.
    let has_left = profiles.values().any(|it| {
        before.as_ref().is_some_and(|before| matches(&it.selector, before))
            && !matches(&it.selector, &after)
    });
    for (name, spec) in &profiles {
        let title = format!("with this edit, the IronicHostProfile {name}");
        let is_affected = |host: &HostSummary| {
            matches(&spec.selector, host)
                && matches!(
                    effect_of_profile((spec, &Spellings::of_profile(spec)), host, bios.as_deref()),
                    Effect::Reboots(_)
                )
        };
        warn(title, &is_affected, !has_left);
    }
    let entries = old.map(|it| it.own_status().rollouts).unwrap_or_default();
    for (run_name, run) in &runs {
        let (RunSummary { spec, hosts }, runbook) =
            (&**run, runbook_of(&run.spec, namespace, others));
        let has_ended = entries.iter().any(|it| {
            (it.kind, &it.name) == (RolloutKind::IronicHostRun, run_name)
                && matches!(it.state, RolloutState::Done | RolloutState::Failed)
        });
        let is_affected = |host: &HostSummary| {
            hosts
                .as_ref()
                .map_or_else(|| matches(&spec.selector, host), |hosts| hosts.contains(name))
                && !has_ended
                && matches!(effect_of_run(spec, runbook.as_deref(), host), Effect::Reboots(_))
        };
        warn(format!("with this edit, the IronicHostRun {run_name}"), &is_affected, true);
    }
}

/// Warns of each lower profile whose values an edit of this one may uncover.
fn warn_of_uncovering(
    key: &ObjectKey,
    new: &ProfileSpec,
    old: &ProfileSpec,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let priority = |it: &ProfileSpec| it.priority.unwrap_or_default();
    let covers_less = priority(new) < priority(old)
        || !new.names().is_superset(&old.names())
        || old.has_features() && new.firmware != old.firmware;
    if !covers_less && new.selector == old.selector {
        return;
    }
    let mut hosts = matched(&old.selector, &key.namespace, others, &mut Findings::default());
    let still = new.selector.compile().filter(|_| !covers_less);
    hosts.retain(|_, host| !still.as_ref().is_some_and(|it| it.matches(&host.labels)));
    let bioses = others.summaries::<SettingsSpec, BiosSummary>(&key.namespace);
    for (name, lower) in others.summaries::<ProfileSpec, ProfileSpec>(&key.namespace) {
        let is_covered =
            name != key.name && priority(&lower) < priority(old) && old.may_cover(&lower).is_some();
        let Some(selector) = lower.selector.compile().filter(|_| is_covered) else { continue };
        let settings = Spellings::of_profile(&lower);
        let is_affected = |(name, host): &(&String, &Arc<HostSummary>)| {
            selector.matches(&host.labels)
                && matches!(
                    effect_of_profile(
                        (&lower, &settings),
                        host,
                        bioses.get(*name).map(Arc::as_ref)
                    ),
                    Effect::Reboots(_)
                )
        };
        if let count @ 1.. = hosts.iter().filter(is_affected).count() {
            findings.warn(Path::spec(), format!("this may uncover values of the IronicHostProfile {name}, which then REBOOTS up to {count} of the hosts"));
        }
    }
}

/// The warnings for an edit that leaves the spec alone: of a host's labels, or of a rollout's `retry` or `paused`.
pub fn warn_of_metadata<S: Spec>(
    new: &Object<S>,
    old: &Object<S>,
    others: &dyn OtherKinds,
    findings: &mut Findings,
) {
    let (now, before) = (&new.annotations, &old.annotations);
    let goes_on = !now.is_paused()
        && (before.is_paused() || now.retry.is_some() && now.retry != before.retry);
    if S::IS_SELECTED_BY_LABELS || goes_on {
        let mut all = Findings::default();
        review_rollouts(new, Some(old), others, &mut all);
        all.warnings().for_each(|it| findings.warn(it.path.clone(), it.message()));
    }
}
