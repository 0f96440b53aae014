//! The metadata with which a manifest can take over the empty settings that a host was given. Pure.

use kube::api::ObjectMeta;
use openstack_sync_common::kinds::firmware::SettingsSpec;
use openstack_sync_common::kinds::host::HostSpec;
use openstack_sync_common::model::{Annotations, Object};

/// What lets the host's Helm release add its settings later. Helm refuses an object that exists
/// already and lacks this.
///
/// A release that is applied client-side gets none. It would take the object over without writing
/// the manifest's values to it, and its refusal is better than that.
pub fn helm_metadata(host: &Object<HostSpec>) -> Option<ObjectMeta> {
    host.managers.helm_release.as_ref().filter(|it| it.is_server_side).map(|it| it.metadata())
}

/// The change that the metadata of a host's settings needs, if any.
pub fn change(settings: &Object<SettingsSpec>, host: &Object<HostSpec>) -> Option<ObjectMeta> {
    let mut owners = settings.metadata.owner_references.clone()?;
    owners.remove(owners.iter().position(|owner| owner.uid == host.uid())?);
    let asks_for_nothing = settings.spec.as_ref().is_ok_and(|it| it.settings.is_empty())
        && settings.annotations == Annotations::default();
    if settings.managers.is_tracked && !asks_for_nothing {
        // Argo CD never prunes an object that has an owner, so its values would stay in force.
        return Some(ObjectMeta { owner_references: Some(owners), ..ObjectMeta::default() });
    }
    helm_metadata(host).filter(|_| asks_for_nothing && settings.managers.helm_release.is_none())
}
