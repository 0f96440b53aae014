//! `--prune-limit`: when too many resources would be deleted at once. Pure.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Deleting every resource of a kind is held only if there are at least this many.
const FEWEST_TO_HOLD_ALL: usize = 3;

/// How many resources of a kind may go within ten minutes; `None` for no holds at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PruneLimit(pub Option<usize>);

impl FromStr for PruneLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(limit) => Ok(Self(Some(limit))),
            Err(_) if text.eq_ignore_ascii_case("off") => Ok(Self(None)),
            Err(_) => Err("give a whole number from 0, or off"),
        }
    }
}

impl PruneLimit {
    pub fn is_exceeded_by(self, count: usize) -> bool {
        self.0.is_some_and(|limit| count > limit)
    }

    /// How many deletions are enough to decide on a hold.
    pub fn enough(self) -> Option<usize> {
        Some(self.0?.saturating_add(1))
    }

    /// Why a deletion at `own` must wait for a person, if it must. `going` has all recent and
    /// pending deletions, this one included.
    /// `staying` gives the namespace and the cloud of each resource that has a live object.
    pub(super) fn hold_reason<'a>(
        self,
        own: &Place,
        going: &[Place],
        staying: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    ) -> Option<String> {
        let limit = self.0?;
        if going.len() > limit {
            return Some(format!(
                "more than {limit} resources of this kind would go within ten minutes"
            ));
        }
        let groups = [
            (false, false, ""),
            (true, false, " in this namespace"),
            (false, true, " in this cloud"),
            (true, true, " that this namespace has in this cloud"),
        ];
        groups.into_iter().find_map(|(by_namespace, by_cloud, group)| {
            let is_in = |namespace: &str, cloud: &str| {
                (!by_namespace || namespace == own.namespace) && (!by_cloud || cloud == own.cloud)
            };
            let count = going.iter().filter(|it| is_in(&it.namespace, &it.cloud)).count();
            (count >= FEWEST_TO_HOLD_ALL && !staying.clone().any(|it| is_in(it.0, it.1)))
                .then(|| format!("every resource of this kind{group} would go"))
        })
    }
}

/// The namespace of a resource's object, and the resource's cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub namespace: String,
    pub cloud: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each resource is written as its namespace and its cloud. The first that goes is asked about.
    #[test]
    fn deletion_is_held_above_the_limit_or_when_it_empties_a_namespace_or_a_cloud() {
        let places = |text: &'static str| text.split_whitespace().map(|it| it.split_at(1));
        for (limit, going, staying, why) in [
            ("3", "a1 a1 a1", "a1", None),
            ("2", "a1 b1 c1", "a1", Some("more than 2")),
            ("0", "a1", "a1", Some("more than 0")),
            ("9", "a1 a1", "", None),
            ("9", "a1 b1 c2", "", Some("kind would")),
            ("9", "a1 a1 a2", "b1 b2", Some("in this namespace")),
            ("9", "b1 a1 a1 a1", "b1", None),
            ("9", "a1 a1 b1", "a2 b2", Some("kind in this cloud")),
            ("9", "a1 a1 a1", "a2 b1", Some("this namespace has in this cloud")),
            ("off", "a1 a1 a1", "", None),
        ] {
            let place = |(namespace, cloud): (&str, &str)| Place {
                namespace: namespace.into(),
                cloud: cloud.into(),
            };
            let deletions: Vec<_> = places(going).map(place).collect();
            let said = limit.parse::<PruneLimit>().unwrap().hold_reason(
                &deletions[0],
                &deletions,
                places(staying),
            );
            assert_eq!(said.is_some(), why.is_some(), "{going} beside {staying}");
            assert!(said.zip(why).is_none_or(|(said, why)| said.contains(why)), "{going}");
        }
    }
}
