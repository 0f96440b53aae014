use openstack_sync_common::model::Origin;
use proptest::prelude::*;

use openstack_sync_common::kinds::subnet_pool::SyncedPrefix;
use serde::Deserialize;

use super::*;
use crate::kinds::testing::{ID, merged, plan_with, seeded, spec};

fn plan(spec: &SubnetPoolSpec, stored: &Value, managed: &[String]) -> Plan<Change> {
    let literal = |cidr: &String| SyncedPrefix { cidr: cidr.clone(), id: None, url: None };
    let prefixes = spec.prefixes.iter().flatten().map(literal).collect();
    let resolved = Resolved { prefixes, ip_version: 4, scope: Placement::None };
    plan_with(
        spec,
        Some(&SubnetPool::deserialize(stored).unwrap()),
        &resolved,
        Origin::Adopted,
        false,
        managed,
    )
    .unwrap()
}

fn apply(mut stored: Value, change: Change) -> Value {
    match change {
        Change::Put(fields) => return merged(stored, fields),
        Change::AddTags(tags) | Change::ReplaceTags(tags) if tags.len() > 50 => {
            panic!("too many tags")
        }
        Change::AddTags(tags) => {
            stored["tags"].as_array_mut().unwrap().extend(tags.into_iter().map(Value::from))
        }
        Change::ReplaceTags(tags) => stored["tags"] = tags.into(),
        Change::MoveToNewScope(..) => unreachable!(),
    }
    stored
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn plan_converges_and_loses_no_address_and_no_foreign_tag(
        [old, new] in proptest::array::uniform2(proptest::collection::vec("10\\.0\\.[0-3]\\.0/2[2-4]", 1..4)),
        [foreign, managed, wanted] in proptest::array::uniform3(0..=50_usize),
        description in "[ a]{0,216}",
    ) {
        // Past Neutron's limit, tags may only be removed.
        let (foreign, wanted) = (foreign.min(49), wanted.min(49 - foreign.min(49)));
        let tags = |prefix, count| (0..count).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>();
        let spec = spec(json!({"name": "a", "prefixes": new, "tags": tags("ours", wanted), "description": description}));
        let before = json!({"id": ID, "name": "a", "prefixes": old, "ip_version": 4, "min_prefixlen": "9",
            "default_prefixlen": "9", "max_prefixlen": "32", "is_default": true, "shared": true,
            "address_scope_id": ID, "tags": ([tags("theirs", foreign), tags("ours", managed)].concat())});
        let after = plan(&spec, &before, &tags("ours", managed)).changes.into_iter().fold(before, apply);

        prop_assert!(plan(&spec, &after, &tags("ours", wanted)).is_empty());
        let after = SubnetPool::deserialize(after).unwrap();
        prop_assert_eq!(Addresses::of(after.prefixes), Addresses::of([old, new].concat()));
        prop_assert_eq!(after.tags, [tags("theirs", foreign), tags("ours", wanted), vec![PYTHON_TAG.into()]].concat().into_iter().collect());
    }
}
