//! `release`: takes an uninstalled instance's markers off its resources. It deletes nothing.

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use openstack_sync_common::base::quote;
use openstack_sync_common::for_each_kind;
use openstack_sync_common::model::{KindInfo, Marker};
use openstack_sync_openstack::{Error, ErrorKind};
use openstack_sync_reconciler::{Preview, Previewable, Released};

use super::clouds;
use super::options::Release;
use crate::report::Exit;
use crate::report::terminal::{self, one_line, plural};

pub async fn run(options: &Release, out: &mut String) -> anyhow::Result<Exit> {
    let preview = clouds::preview(&options.clouds)?;
    if !options.dry_run {
        preview.allow_writes();
    }
    let (mut count, mut exit) = (0, Exit::NothingFound);
    for (KindInfo { kind, .. }, released) in for_each_kind!(release_kind(&preview, options)) {
        let mut warn = |what: String, code| {
            terminal::print_stderr(format_args!("warning: {}", one_line(what)));
            exit = exit.max(code);
        };
        let Released { resources, hidden } = match released.await {
            Ok(released) => released,
            Err(Error { kind: ErrorKind::Unsupported | ErrorKind::NoService, .. }) => continue,
            Err(error @ Error { kind: ErrorKind::Forbidden, .. }) => {
                Released { hidden: Some(error.message), ..Released::default() }
            }
            // What has been released so far is still printed.
            Err(error) => {
                warn(format!("cannot release {kind}: {error}"), Exit::CouldNotRun);
                continue;
            }
        };
        if let Some(why) = hidden {
            warn(format!("markers of {kind} may be left: {why}"), Exit::Found);
        }
        for (found, result) in resources {
            let holder = found.marker.map(|it| it.holder.to_string()).unwrap_or_default();
            let what = format!("{kind} {holder}: {} ({})", quote(&found.name), found.id);
            match result {
                Ok(()) => {
                    *out += &format!("{what}\n");
                    count += 1;
                }
                Err(error) => warn(format!("{what} keeps its marker: {error}"), Exit::Found),
            }
        }
    }
    let verb = if options.dry_run { "Would take" } else { "Took" };
    *out += &format!(
        "{verb} {} of {} off. Nothing is deleted.\n",
        plural(count, "marker"),
        options.instance
    );
    Ok(exit)
}

fn release_kind<'a, K: Previewable>(
    preview: &'a Preview,
    options: &'a Release,
) -> (&'static KindInfo, LocalBoxFuture<'a, Result<Released, Error>>) {
    let is_chosen = |Marker { instance, holder, .. }: &Marker| {
        *instance == options.instance
            && options.namespace.as_ref().is_none_or(|it| it == holder.namespace())
    };
    let release = async move {
        if !options.kinds.includes(K::KIND.kind) {
            return Ok(Released::default());
        }
        let _progress = terminal::spinner(format!("Releasing {}s", K::KIND.noun));
        preview.release::<K>(is_chosen).await
    };
    (K::KIND, release.boxed_local())
}
