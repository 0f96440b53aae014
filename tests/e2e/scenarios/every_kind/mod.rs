//! What every kind of resource must do. Each scenario is written once, and runs for each kind.

mod faults;
mod identity;
mod lifecycle;
mod outages;
mod ownership;
mod prune;

use openstack_sync_tests::{Fixture, fixtures};

/// Makes a test of each scenario for one kind.
macro_rules! tests {
    ($world:ident, $fixture:ident, [$($module:ident::$name:ident,)*]) => {$(
        #[test]
        fn $name() {
            use openstack_sync_tests::{World, fixtures::$fixture, scenario};
            let steps = crate::scenarios::every_kind::$module::$name;
            scenario::run(World::$world(), &$fixture, steps);
        }
    )*};
}

macro_rules! of_any_kind {
    ($fixture:ident) => {
        tests!(
            new,
            $fixture,
            [
                lifecycle::every_page_is_read_and_a_bad_one_causes_no_write,
                ownership::restored_backup_finds_its_resources_and_writes_only_secrets,
                ownership::resource_of_an_unwatched_namespace_is_a_conflict,
                ownership::competing_writer_is_reported_and_not_fought,
                ownership::other_cloud_is_not_written_to_until_it_is_accepted,
                ownership::paused_object_says_how_it_differs,
                ownership::new_value_of_sync_compares_at_once,
                faults::rotated_password_revoked_token_and_expired_watch_are_survived,
                faults::cloud_that_hangs_holds_up_no_other,
                faults::standby_takes_over_and_the_old_leader_starts_no_write,
                faults::sigterm_finishes_the_pass_and_frees_the_lease,
                outages::undone_edit_that_lands_late_is_undone_again,
                outages::write_that_had_to_wait_is_not_sent_once_it_is_withdrawn,
                outages::empty_listing_causes_no_write,
            ]
        );
    };
}

/// For kinds that create and delete their resources.
macro_rules! creating {
    ($fixture:ident) => {
        tests!(
            new,
            $fixture,
            [
                lifecycle::resource_is_created_edited_renamed_repaired_and_deleted,
                lifecycle::adopted_resource_is_kept_unless_the_policy_says_otherwise,
                lifecycle::failing_object_delays_no_other,
                ownership::object_belongs_to_one_of_two_instances,
                ownership::object_is_renamed_in_either_order,
                ownership::claimed_resource_is_not_deleted_even_if_its_successor_is_stuck,
                ownership::second_instance_writes_nothing_until_it_may_take_over,
                ownership::foreign_status_causes_no_ping_pong,
                ownership::paused_object_is_neither_synced_nor_pruned,
                prune::deleting_the_namespace_keeps_the_cloud,
                prune::nothing_is_deleted_while_the_api_server_cannot_rule_out_a_teardown,
                prune::wave_of_deletions_is_held_across_a_restart,
                prune::hold_covers_those_whose_cloud_is_out_of_reach,
                prune::deletions_add_up_and_the_last_of_a_kind_is_held,
                prune::deletion_waits_for_its_secret_and_for_its_cloud,
                prune::scope_that_cannot_see_the_resource_neither_creates_nor_releases,
                prune::last_look_spares_a_resource_that_changed_hands,
                prune::finished_deletions_count_across_a_restart,
                prune::cancelled_hold_keeps_the_origin,
                prune::annotation_that_is_not_understood_stops_a_deletion,
                faults::lost_reply_to_a_create_makes_one_resource,
                faults::calls_are_bounded_and_retry_after_is_honoured,
                faults::dry_run_says_what_it_would_do_and_writes_nothing,
                outages::create_that_lands_late_leaves_one_resource,
                outages::deleted_object_waits_for_its_unanswered_create,
                outages::kept_resource_is_not_left_with_a_late_twin,
                outages::resource_is_not_deleted_on_the_word_of_a_stalled_watch,
                outages::load_balancers_page_proves_nothing_whatever_its_status,
            ]
        );
    };
}

/// For kinds whose spec can give the resource another name.
macro_rules! renaming {
    ($fixture:ident) => {
        tests!(
            new,
            $fixture,
            [
                identity::entry_taken_out_of_a_list_deletes_only_its_own_resource,
                identity::entry_put_in_front_of_a_list_is_a_new_resource,
                identity::objects_that_swap_names_swap_resources,
                identity::refused_edit_costs_no_resource,
                identity::new_object_leaves_what_an_earlier_one_of_its_name_had,
                identity::entry_with_policy_orphan_is_not_overwritten_by_one_without,
                identity::copy_from_before_bindings_is_adopted_like_any_stranger,
                identity::copy_of_our_marker_is_not_ours,
                ownership::failed_adoption_leaves_the_object_free,
            ]
        );
    };
}

/// For kinds whose orphans `--prune-orphans` deletes.
macro_rules! pruning_orphans {
    ($fixture:ident) => {
        tests!(
            new,
            $fixture,
            [
                prune::orphans_are_counted_and_deleted_only_when_asked,
                prune::orphan_policy_outlives_its_object,
            ]
        );
    };
}

/// For kinds that can be renamed, and whose origin decides what an unset `deletionPolicy` means.
macro_rules! by_origin {
    ($fixture:ident) => {
        tests!(
            new,
            $fixture,
            [
                identity::list_of_adopted_resources_shifts_in_any_order,
                identity::resource_left_behind_keeps_its_policy_and_is_held,
                identity::marker_of_the_first_release_gains_a_binding_and_is_no_drift,
            ]
        );
    };
}

/// These change a CRD or watch every namespace, which would disturb any other test.
macro_rules! alone {
    ($fixture:ident) => {
        tests!(
            alone,
            $fixture,
            [
                prune::deleting_the_crd_keeps_the_cloud,
                prune::emptied_namespace_is_held_though_another_has_the_kind,
                prune::orphan_policy_outlives_a_teardown,
                faults::stored_object_that_does_not_parse_fails_alone_and_can_be_deleted,
            ]
        );
    };
}

/// Makes every test for each of these kinds.
macro_rules! all_scenarios {
    ($($kind:ident: $fixture:ident,)*) => {
        $(mod $kind {
            of_any_kind!($fixture);
            creating!($fixture);
            renaming!($fixture);
            pruning_orphans!($fixture);
            by_origin!($fixture);
        })*

        /// In one module, so that they run in a row and the other tests wait for them only once.
        mod alone {
            $(mod $kind {
                alone!($fixture);
            })*
        }

        #[test]
        fn every_kind_of_resource_runs_the_scenarios() {
            let listed = [$(&fixtures::$fixture as &dyn Fixture),*];
            assert_eq!(fixtures::names(listed), fixtures::names(fixtures::RESOURCES.to_vec()));
        }
    };
}

all_scenarios! {
    runbook: Runbooks,
    deploy_template: Templates,
    segment_range: Ranges,
    router_flavor: Flavors,
    subnet_pool: Pools,
}

mod inspection_rule {
    of_any_kind!(Rules);
    creating!(Rules);
    pruning_orphans!(Rules);
}

mod node {
    of_any_kind!(IronicNodes);
    creating!(IronicNodes);
    renaming!(IronicNodes);
}

mod host {
    of_any_kind!(Nodes);
}
