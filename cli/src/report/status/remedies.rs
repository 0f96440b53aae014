//! What a person can do about each reason. Pure.
//!
//! A message can quote users' text, so only a value of a known form is taken from it into a command.

use openstack_sync_common::base::is_dns_label;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::kinds::instance::InstanceSpec;
use openstack_sync_common::kinds::node::NodeSpec;
use openstack_sync_common::model::{PREFIX, Reason, Role, Spec};

use super::row::Row;

/// When to run a command, and the command. In that, `KUBECTL` and `OBJECTS` are yet to be filled in.
pub type Remedy = (&'static str, String);

pub fn of(row: &Row) -> Vec<Remedy> {
    let Some(reason) = row.reason else {
        return vec![(
            "See whether the chart watches this namespace and kind",
            "helm list --all-namespaces".into(),
        )];
    };
    let is = |kind: &str| row.kind.kind == kind;
    let edit = |when| (when, "KUBECTL edit OBJECTS".to_owned());
    let retry = |when| (when, annotate("retry=\"$(date +%s)\""));
    let on_node = row.id.as_deref().filter(|_| is(HostSpec::KIND.kind) || is(NodeSpec::KIND.kind));
    let history = on_node.map(|id| {
        ("See the whole cause", format!("openstack baremetal node history list {}", quoted(id)))
    });
    match reason {
        Reason::CredentialsError if row.message.contains("send-to-ironic") => {
            let label = |name| format!("KUBECTL label secret {} {PREFIX}send-to-ironic=true", quoted(name));
            Vec::from_iter(secret_in(row).map(|it| ("If Ironic may have this Secret", label(it))))
        }
        Reason::Forbidden if row.message.contains("--nautobot-url") => {
            vec![("Add the URL to the chart's values, or correct the spec", "helm list --all-namespaces".into())]
        }
        Reason::CredentialsError if let Some(name) = secret_in(row).filter(|it| Some(*it) != row.secret.as_deref()) => {
            vec![("Create the Secret, or add what it lacks", format!("KUBECTL describe secret {}", quoted(name)))]
        }
        Reason::CredentialsError | Reason::Forbidden => Vec::from_iter(refused_secret(row).map(|name| {
            // Under a manager of its own, the apply keeps the Secret's other keys.
            let command = format!(
                "KUBECTL create secret generic {} --from-file=clouds.yaml --dry-run=client -o yaml \
                 | KUBECTL apply --server-side --force-conflicts --field-manager=on-call -f -",
                quoted(name)
            );
            ("Correct clouds.yaml, or the user's roles, and store it; a secure.yaml in the Secret overrides it", command)
        })),
        Reason::Unavailable => vec![("This clears once the service is back. To look at once", annotate("sync=\"$(date +%s)\""))],
        Reason::Conflict if let Some(instance) = value_in(row, "take-over").filter(|it| is_dns_label(it)) => {
            vec![("If this object is to have the resource", annotate(&format!("take-over={instance}")))]
        }
        Reason::CloudChanged => {
            let accept = |id| annotate(&format!("accept-cloud={}", quoted(id)));
            Vec::from_iter(value_in(row, "accept-cloud").map(|id| ("Restore the Secret. Or to move to the new cloud", accept(id))))
        }
        Reason::CompetingWriter => vec![("Stop the other writer. To stop the repairs until then", annotate("paused=true"))],
        Reason::PruneHeld | Reason::InUse | Reason::Deleting if row.is_deleting || !row.left_behind.is_empty() => {
            let value = if row.is_deleting { "true".into() } else { quoted(&row.left_behind.join(",")) };
            let keep = ("To keep it in OpenStack", annotate(&format!("cancel-prune={value}")));
            let when = if is(InstanceSpec::KIND.kind) { "To ERASE the server now" } else { "To DELETE it in OpenStack" };
            let can_confirm = reason != Reason::InUse && !row.message.contains(" to take over ");
            let delete = can_confirm.then(|| (when, annotate(&format!("confirm-prune={value}"))));
            [keep].into_iter().chain(delete).collect()
        }
        Reason::Paused => unpause(row),
        Reason::EnrollFailed => history.into_iter().chain([retry("Once it is mended, go on; this may REBOOT and ERASE the machine")]).collect(),
        Reason::FirmwareFailed | Reason::RolloutHalted if !matches!(row.kind.role, Role::Part { .. }) => {
            history.into_iter().chain([retry("Correct the value, or try it again; this REBOOTS, and may ERASE an available machine")]).collect()
        }
        Reason::DeployFailed | Reason::InstanceLost => vec![retry("Correct the spec, or deploy again; this ERASES an available machine")],
        Reason::NodeFailed => vec![("Find its node, and recover that in Ironic", "KUBECTL get OBJECTS -o wide".into())],
        Reason::FirmwareNotReady if let Some(id) = on_node => {
            vec![("Give the node the BIOS interface that goes with its driver, such as", format!("openstack baremetal node set --bios-interface redfish {}", quoted(id)))]
        }
        Reason::FirmwareDrift if row.kind.role == Role::Rollout => {
            vec![("See what blocks each host", "KUBECTL get ihost -o wide".into())]
        }
        Reason::FirmwareDrift => vec![edit("Remove what the message says is in the way, or change the value in Git; a higher firmwarePolicy lets it REBOOT. Without Git")],
        _ => vec![edit("Correct the manifest in Git. Without Git")],
    }
}

fn unpause(row: &Row) -> Vec<Remedy> {
    let is = |kind: &str| row.kind.kind == kind;
    let is_machine = row.kind.role != Role::Synced
        || [HostSpec::KIND, NodeSpec::KIND, InstanceSpec::KIND].iter().any(|it| is(it.kind));
    let deletes = row.is_deleting && row.kind.role == Role::Synced && !is(HostSpec::KIND.kind);
    let when = match (deletes, is_machine) {
        (true, _) if is(InstanceSpec::KIND.kind) => {
            "To end the pause; it is being deleted, so this may ERASE the server"
        }
        (true, _) => "To end the pause; it is being deleted, so this may DELETE it in OpenStack",
        (_, true) => {
            "To end the pause; it then does what its spec allows, which may be to REBOOT or ERASE"
        }
        _ => "To end the pause, and let it write again",
    };
    let keys = row.bad_annotations.iter().map(|it| quoted(&format!("{it}-")));
    let command = match Vec::from_iter(keys).join(" ") {
        keys if keys.is_empty() => annotate("paused-"),
        keys => format!("KUBECTL annotate OBJECTS {keys}"),
    };
    let keep = deletes.then(|| ("To keep it in OpenStack", annotate("cancel-prune=true")));
    keep.into_iter().chain([(when, command)]).collect()
}

fn annotate(annotation: &str) -> String {
    format!("KUBECTL annotate --overwrite OBJECTS {PREFIX}{annotation}")
}

/// One word for a shell.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// The value that the end of the message suggests for an annotation.
fn value_in<'a>(row: &'a Row, annotation: &str) -> Option<&'a str> {
    Some(row.message.rsplit_once(&format!("{PREFIX}{annotation}="))?.1)
}

/// The Secret that the message says is missing or incomplete.
fn secret_in(row: &Row) -> Option<&str> {
    let message = row.message.trim_start_matches("spec.networkCredentialsRef: ");
    Some(message.strip_prefix(&format!("Secret {}/", row.key.namespace))?.split_once(':')?.0)
}

/// The Secret whose entry a service has refused. An instance has two.
fn refused_secret(row: &Row) -> Option<&str> {
    let named = row.message.rsplit_once(&format!("[Secret {}/", row.key.namespace));
    named.and_then(|it| Some(it.1.split_once(',')?.0)).or(row.secret.as_deref())
}
