use openstack_sync_openstack::Scope;

use super::{Match, Ownership};
use crate::resources::Resource;
use crate::resources::testing::{CLOUD, Objects, index, object, resource};
use crate::runtime::Progress;

/// The object `me`, and the object `other` unless it is empty.
fn objects(me: &str, other: &str) -> Objects {
    let given = [("me", me), ("other", other)].into_iter().filter(|(_, text)| !text.is_empty());
    Objects::new(given.map(|(name, text)| object(name, text)))
}

fn outcome(all: &Objects, resources: &[&str], scope: Option<Scope>) -> String {
    let me = all.get("me");
    let mut lookup = all.lookup(&me);
    if let Some(scope) = scope {
        (lookup.service.scope, lookup.service.sees_everything) = (scope, false);
    }
    match lookup.find_match(me.spec.as_ref().unwrap(), &index(resources), &mut Vec::new()) {
        Ok(Progress::Done(Match { found, ownership })) => {
            let verb = match ownership {
                Ownership::Create => return "create".into(),
                Ownership::Own(_) => "own",
                Ownership::Adopt => "adopt",
                Ownership::TakeOver(_) => "take over",
                Ownership::Share(_) => "share",
            };
            format!("{verb} {}", found.unwrap().name())
        }
        Ok(Progress::Waiting(wait)) => wait.reason.to_string(),
        Err(problem) => problem.conflict.map_or(problem.reason.to_string(), |it| format!("{it:?}")),
    }
}

#[track_caller]
fn assert_outcomes(cases: &[(&str, &str, &[&str], &str)]) {
    for (me, other, resources, expected) in cases {
        let actual = outcome(&objects(me, other), resources, None);
        assert_eq!(actual, *expected, "me: {me}; other: {other}; resources: {resources:?}");
    }
}

#[test]
fn marker_decides_what_a_new_object_may_do_with_the_resource_of_its_name() {
    assert_outcomes(&[
        ("a new", "", &[], "create"),
        ("a new", "", &["a"], "adopt a"),
        ("a new", "", &["a by=me"], "own a"),
        ("a new", "", &["a by=me unbound"], "own a"),
        ("a new", "", &["a by=other"], "take over a"),
        ("a new", "a deleting", &["a by=other"], "take over a"),
        ("a new", "a synced elsewhere", &["a by=other"], "take over a"),
        ("a new", "b was=a", &["a by=other"], "take over a"),
        ("a new", "a synced", &["a by=other"], "share a"),
        ("a new", "b was=a paused", &["a by=other"], "share a"),
        ("a new take-over", "a synced", &["a by=other"], "share a"),
        ("a new", "", &["a by=far/other"], "Owned"),
        ("a new take-over", "", &["a by=far/other"], "take over a"),
        ("a new", "", &["a by=me instance=far"], "ForeignInstance"),
        ("a new take-over", "", &["a by=me instance=far"], "take over a"),
        ("a new take-over", "", &["a newer"], "ForeignInstance"),
        ("a new", "", &["a project=tenant"], "Owned"),
    ]);
}

#[test]
fn copy_of_a_marker_gives_no_right() {
    assert_outcomes(&[
        ("a new", "b synced", &["a by=other copy", "b by=other"], "adopt a"),
        ("a new", "b synced", &["a by=other unbound", "b by=other unbound"], "adopt a"),
        ("a synced", "", &["a by=me unbound", "b by=me unbound"], "own a"),
        ("a synced", "", &["b by=me copy"], "create"),
        ("a synced", "", &["b by=me unbound"], "create"),
        // An earlier object of this name left it.
        ("a new", "", &["b by=me"], "create"),
    ]);
}

#[test]
fn status_outlasts_a_removed_marker_and_not_a_replaced_one() {
    assert_outcomes(&[
        ("a synced", "", &["a"], "own a"),
        ("a synced", "", &["a project=tenant"], "own a"),
        ("a synced", "a synced", &["a by=other"], "share a"),
        ("a synced", "", &["a by=me instance=far"], "ForeignInstance"),
    ]);
}

#[test]
fn resource_keeps_its_name_when_an_object_is_given_another() {
    assert_outcomes(&[
        ("b was=a", "", &["a by=me"], "own a"),
        ("b was=a", "a new", &["a by=me"], "Renaming"),
        ("b was=a", "b synced", &["a by=me", "b by=other"], "Owned"),
        ("b was=a", "c was=b", &["a by=me", "b by=other"], "take over b"),
        ("b was=a", "a was=b", &["a by=me", "b by=other"], "take over b"),
        // The plan then refuses the rename, since the name is taken.
        ("b was=a", "", &["a by=me", "b"], "own a"),
        ("released was=a", "", &["a by=me", "released"], "adopt released"),
        ("b was=a", "", &["a by=me Orphan"], "create"),
        ("b was=a Orphan", "", &["a by=me Orphan"], "own a"),
    ]);
}

#[test]
fn resource_that_the_credential_may_not_see_is_not_created_again() {
    let tenant = Scope::Project { id: "tenant".into(), is_admin: false };
    assert_eq!(outcome(&objects("a synced", ""), &[], Some(tenant)), "Forbidden");
    assert_eq!(outcome(&objects("a synced", ""), &[], None), "create");
}

#[test]
fn orphan_is_ours_and_no_object_has_or_wants_it() {
    for (me, stored, is_orphan) in [
        ("", "a by=me", true),
        ("b synced", "a by=me", true),
        ("b synced", "a by=other", true),
        ("", "a", false),
        ("", "a by=me copy", false),
        ("", "a by=me instance=far", false),
        ("", "a by=far/me", false),
        ("a synced", "a by=me", false),
        ("a deleting", "a by=me", false),
        ("b was=a", "a by=me", false),
        ("a new", "a by=other", false),
        ("b synced", "a by=me unbound", false),
    ] {
        let marker = objects(me, "").claims.lock().orphan_marker(&resource(stored), CLOUD, false);
        assert_eq!(marker.is_some(), is_orphan, "me: {me}; resource: {stored}");
    }
}
