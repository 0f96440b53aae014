//! `plan`: shows what the reconciler would do if the files were all that the cluster holds.

use std::collections::HashSet;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::base::Severity;
use openstack_sync_common::for_each_kind;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::{InstanceName, Marker, Object, Spec};
use openstack_sync_openstack::{Error, ErrorKind};
use openstack_sync_reconciler::{Orphan, Planned, Preview, Previewable, Rollouts};

use super::clouds;
use super::options::{Manifests, Plan, PlanFormat};
use crate::manifests::Search;
use crate::report::plan::{self, Item, PlanReport, Unseen, items};
use crate::report::{CheckReport, Exit, render, terminal};

pub async fn run(options: &Plan, out: &mut String) -> anyhow::Result<Exit> {
    let mut report = PlanReport::default();
    if let Err(error) = check_and_plan(options, &mut report).await {
        terminal::print_stderr(format_args!("error: {error:#}"));
        report.error = Some(format!("{error:#}"));
    }
    *out = match options.format {
        PlanFormat::Human => plan::human::render(&report),
        PlanFormat::Json => plan::json::render(&report),
        PlanFormat::Markdown => plan::markdown::render(&report),
    };
    Ok(report.exit(&options.fail_on))
}

async fn check_and_plan(options: &Plan, report: &mut PlanReport) -> anyhow::Result<()> {
    let Manifests { paths, exclude, namespace } = &options.manifests;
    // An object that is left out would be planned as deleted.
    let search = Search { paths, exclude, needs_whole_objects: true };
    let check = &*report.check.insert(CheckReport::of(search, namespace.as_deref())?);
    check.unchecked.iter().for_each(terminal::print_stderr);
    if check.is_incomplete() {
        anyhow::bail!("nothing was planned, since some manifests are not known");
    }
    if check.count(Severity::Fault) > 0 {
        let faults = render::human(check);
        terminal::print_stderr(format_args!(
            "{faults}Nothing was planned; correct the faults first."
        ));
        return Ok(());
    }
    if check.objects == 0 {
        terminal::print_stderr(render::human(check).trim_end());
    }

    let preview = preview(options, check)?;
    let mut kinds = Vec::new();
    for kind in for_each_kind!(plan_kind(&preview, check, options)) {
        kinds.push(kind.await?);
    }
    // Without --instance and --namespace, the manifests and their resources show whose orphans matter.
    let instances: HashSet<_> = kinds.iter().flat_map(|it| it.instances.clone()).collect();
    let namespaces = namespaces(check, options);
    let is_ours = |Marker { instance, holder, .. }: &Marker| {
        preview.instance.is_some()
            || instances.contains(instance)
            || instances.is_empty() && namespaces.contains(holder.namespace())
    };
    let is_guess = instances.is_empty() && preview.namespaces.is_empty();
    for KindPlan { kind, erases, items, orphans, hidden, .. } in kinds {
        let (orphans, others): (Vec<_>, Vec<_>) =
            orphans.into_iter().partition(|it| it.found.marker.as_ref().is_some_and(is_ours));
        let unsure = "it is not known whose markers matter; give --instance or --namespace";
        let hidden = hidden.or((is_guess && !others.is_empty()).then(|| unsure.into()));
        report.items.extend(items);
        report.items.extend(orphans.into_iter().filter_map(|it| items::of_orphan(kind, it)));
        report.unseen.extend(hidden.map(|reason| Unseen { kind, reason, erases }));
    }
    report.items.extend(settings_without_host(check));
    report.items.extend(preview.rollouts.plan(check.objects()).into_iter().map(items::of_rollout));
    report.items.sort_by_key(Item::rank);
    Ok(())
}

/// `--namespace`, and those of the manifests.
fn namespaces(check: &CheckReport, options: &Plan) -> HashSet<String> {
    fn of_kind<S: Spec>(check: &CheckReport) -> Vec<String> {
        check.objects::<S>().iter().map(|it| it.key().namespace).collect()
    }
    let of_manifests = for_each_kind!(of_kind(check)).into_iter().flatten();
    of_manifests.chain(options.manifests.namespace.clone()).collect()
}

fn preview(options: &Plan, check: &CheckReport) -> anyhow::Result<Preview> {
    let mut preview = clouds::preview(&options.clouds)?;
    preview.instance = options.instance.clone();
    if options.manifests.namespace.is_some() {
        preview.namespaces = namespaces(check, options).into_iter().collect();
    }
    preview.options.nautobot = options.nautobot.clone();
    preview.secret = std::env::var("NAUTOBOT_TOKEN").map(String::into_bytes).map_err(|_| {
        ErrorKind::Credentials.error("there is no token for Nautobot; set NAUTOBOT_TOKEN")
    });
    let (settings, nodes) = (check.objects::<SettingsSpec>(), check.objects::<NodeSpec>());
    preview.settings = settings.iter().map(|it| (it.key(), it.clone())).collect();
    preview.nodes = nodes.iter().flat_map(|it| &it.spec).map(|it| it.node_name.clone()).collect();
    preview.rollouts = Rollouts::new(check.objects(), check.objects(), check.objects());
    Ok(preview)
}

#[derive(Default)]
struct KindPlan {
    kind: &'static str,
    /// Whether deleting one erases a server.
    erases: bool,
    /// One for each manifest.
    items: Vec<Item>,
    orphans: Vec<Orphan>,
    /// Why there may be more orphans.
    hidden: Option<String>,
    instances: HashSet<InstanceName>,
}

fn plan_kind<'a, K: Previewable>(
    preview: &'a Preview,
    check: &'a CheckReport,
    options: &'a Plan,
) -> LocalBoxFuture<'a, Result<KindPlan, Error>> {
    let (objects, kind) = (check.objects::<K>(), K::KIND.kind);
    async move {
        if objects.is_empty() && !options.kinds.includes(kind) {
            return Ok(KindPlan::default());
        }
        let empty = KindPlan { kind, erases: K::DELETION_ERASES, ..KindPlan::default() };
        let progress = terminal::spinner(format!("Reading {}s", K::KIND.noun));
        let Planned { forecasts, orphans, hidden, instances } = match preview.plan(objects).await {
            Ok(planned) => planned,
            // The other kinds can still be planned.
            Err(
                error @ Error {
                    kind: ErrorKind::Forbidden | ErrorKind::Unsupported | ErrorKind::NoService,
                    ..
                },
            ) => {
                let note = format!("note: cannot look at {kind}: {error}");
                progress.suspend(|| terminal::print_stderr(note));
                let unplanned =
                    |it: &Object<K>| items::of_unplanned(kind, it.key().to_string(), &error);
                // A service that lacks the kind has no resource of it to lose.
                let hidden = (error.kind != ErrorKind::Unsupported).then(|| error.to_string());
                return Ok(KindPlan {
                    items: objects.iter().map(unplanned).collect(),
                    hidden,
                    ..empty
                });
            }
            Err(error) => return Err(error),
        };
        let items = objects.iter().zip(forecasts).map(|(object, forecast)| match forecast {
            Ok(forecast) => items::of_forecast(kind, object.key().to_string(), forecast),
            Err(problem) => items::of_problem(kind, object.key().to_string(), problem),
        });
        Ok(KindPlan { items: items.collect(), orphans, hidden, instances, ..empty })
    }
    .boxed_local()
}

fn settings_without_host(check: &CheckReport) -> impl Iterator<Item = Item> {
    let hosts: HashSet<_> = check.objects::<HostSpec>().iter().map(|it| it.key()).collect();
    let keys = check.objects::<SettingsSpec>().iter().map(|it| it.key());
    keys.filter(move |key| !hosts.contains(key))
        .map(|it| items::of_settings_without_host(it.to_string()))
}
