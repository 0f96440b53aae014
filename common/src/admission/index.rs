//! An index of the names and id ranges that the objects of one kind use, for finding conflicts
//! quickly among tens of thousands. A conflict is a fault if the two are certainly for one cloud,
//! and a warning if they may be.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::clouds::{KnownClouds, Relation};
use super::summaries::summarise;
use crate::base::{Findings, MultiMap, ObjectKey, Path, quote};
use crate::model::{BootInterface, IdRange, Object, PREFIX, Spec, Summary, UniqueValue};

/// How many conflicting objects a refusal names.
const MAX_CONFLICTS_SHOWN: usize = 5;

pub struct ObjectIndex<S> {
    /// Boxed, since up to half of a table's slots are empty.
    specs: HashMap<Key, Box<S>>,
    summaries: HashMap<Key, Summary>,
    claims: Claims,
    clouds: KnownClouds,
}

/// The maps share one copy of each key, since they are most of the webhook's memory.
type Key = Arc<ObjectKey>;

/// Which objects use each name, each unique value and each id.
#[derive(Default)]
struct Claims {
    names: MultiMap<String, Key>,
    values: MultiMap<String, Key>,
    /// For each id space, each range's length class, first id and object. A range of class `c` has
    /// at most 2^c ids, so a search for overlaps need only look that far back in each class.
    ranges: HashMap<String, BTreeSet<(u32, i64, Key)>>,
}

impl<S> Default for ObjectIndex<S> {
    fn default() -> Self {
        Self {
            specs: HashMap::new(),
            summaries: HashMap::new(),
            claims: Claims::default(),
            clouds: KnownClouds::default(),
        }
    }
}

impl<S: Spec> Extend<Object<S>> for ObjectIndex<S> {
    fn extend<I: IntoIterator<Item = Object<S>>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| self.track(object));
    }
}

impl<S: Spec> ObjectIndex<S> {
    /// The relations in which two objects with one name certainly mean one resource.
    const SHARING_NAMES: &[Relation] = if S::NAMES_ARE_PER_PROJECT {
        &[Relation::SameScope]
    } else {
        &[Relation::SameScope, Relation::SameCloud]
    };

    /// Adds or updates an object. One that is being deleted, or does not parse, is removed instead.
    pub fn track(&mut self, object: Object<S>) {
        let (key, is_deleting) = (Arc::new(object.key()), object.is_deleting());
        // It is counted before its earlier version goes, so that what is known of its cloud stays.
        if !is_deleting {
            self.clouds.add(&object);
        }
        self.remove(&key);
        self.summaries
            .extend(summarise(&object).filter(|_| !is_deleting).map(|it| (key.clone(), it)));
        if let Ok(spec) = object.spec
            && !is_deleting
        {
            self.claims.insert(&key, &spec);
            self.specs.insert(key, Box::new(spec));
        }
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&S> {
        self.specs.get(key).map(Box::as_ref)
    }

    pub fn summaries(&self, namespace: &str) -> Vec<(String, Summary)> {
        let own = self.summaries.iter().filter(|(key, _)| key.namespace == namespace);
        own.map(|(key, summary)| (key.name.clone(), summary.clone())).collect()
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.summaries.remove(key);
        let Some((key, spec)) = self.specs.remove_entry(key) else { return };
        self.claims.remove(&key, &*spec);
        self.clouds.remove(&key, &*spec);
    }

    /// Whether another object for the same cloud uses the name of `spec`.
    pub fn is_name_taken(&self, key: &ObjectKey, spec: &S) -> bool {
        self.namesakes(key, spec).any(|other| Self::SHARING_NAMES.contains(&other.relation))
    }

    /// Reports the other objects that use the name or the ids of `spec`. If the edit `is_renamed`,
    /// a taken name is only a warning, since the next edit may free it.
    pub fn check(&self, key: &ObjectKey, spec: &S, is_renamed: bool, findings: &mut Findings) {
        if spec.common().is_some() {
            self.check_name(key, spec, is_renamed, findings);
            self.check_ids(key, spec, is_renamed, findings);
            self.check_values(key, spec, findings);
        }
    }

    /// The boot interfaces that these objects give the node of this name.
    pub fn boot_interfaces(&self, node: &str) -> Vec<BootInterface> {
        let of = |key: &Key| {
            let spec = self.get(key)?;
            let (name, credentials) =
                (spec.boot_interface()?.into(), spec.common()?.cloud_credentials_ref.clone());
            Some(BootInterface { kind: S::KIND.kind, object: (**key).clone(), credentials, name })
        };
        self.claims
            .names
            .any_of(&[node.into(), node.to_lowercase()])
            .into_iter()
            .filter_map(of)
            .collect()
    }

    fn check_values(&self, key: &ObjectKey, spec: &S, findings: &mut Findings) {
        for UniqueValue { path, text } in spec.unique_values() {
            // A namesake has been reported already.
            let others = self.others(key, spec, self.claims.values.get(&text).iter());
            let others = others.filter(|other| other.spec.identity() != spec.identity());
            let (certain, possible) =
                certain_or_possible(others, &[Relation::SameScope, Relation::SameCloud]);
            for Other { key: other, .. } in certain {
                findings.fault(
                    path.clone(),
                    format!("{text} is taken by {other}; correct one of them, {}", or_allow()),
                );
            }
            if let Some(Other { key: other, .. }) = possible {
                findings.warn(path, format!("{other} has {text} too; {}", if_same_cloud()));
            }
        }
    }

    fn check_name(&self, key: &ObjectKey, spec: &S, is_renamed: bool, findings: &mut Findings) {
        let (path, noun, name) =
            (Path::field(S::KIND.name_field), S::KIND.noun, || quote(spec.name()));
        let (certain, possible) =
            certain_or_possible(self.namesakes(key, spec), Self::SHARING_NAMES);
        for Other { key: other, spec: theirs, .. } in certain {
            if is_renamed {
                let text = format!(
                    "{} is the name of {other} too; this object gets its {noun} once that one is \
                     renamed or deleted, and says Conflict until then",
                    name()
                );
                findings.warn(path.clone(), text);
            } else if theirs == spec {
                let text = format!(
                    "is a copy of {other}, and shares its {noun}; delete one to finish the rename"
                );
                findings.warn(Path::spec(), text);
            } else {
                let theirs = quote(theirs.name());
                let text = format!(
                    "{} is taken by {other} ({theirs}); rename one, {}",
                    name(),
                    or_allow()
                );
                findings.fault(path.clone(), text);
            }
        }
        if let Some(Other { key: other, .. }) = possible {
            findings
                .warn(path, format!("{} is the name of {other} too; {}", name(), if_same_cloud()));
        }
    }

    fn check_ids(&self, key: &ObjectKey, spec: &S, is_renamed: bool, findings: &mut Findings) {
        let Some(range) = spec.id_range() else { return };
        let overlaps =
            self.others(key, spec, self.claims.overlap_candidates(&range)).filter(|other| {
                // A namesake in a cloud that may be another has been reported already.
                let is_reported = is_renamed || other.relation == Relation::Unknown;
                other.spec.id_range().is_some_and(|theirs| theirs.overlaps(&range))
                    && other.spec != spec
                    && !(is_reported && other.spec.identity() == spec.identity())
            });
        let describe = |other: &Other<S>| {
            let ids = other.spec.id_range().map(|it| format!("{}-{}", it.first, it.last));
            format!("{range} overlaps {} ({})", other.key, ids.unwrap_or_default())
        };
        let (certain, possible) =
            certain_or_possible(overlaps, &[Relation::SameScope, Relation::SameCloud]);
        for other in certain {
            findings.fault(
                Path::spec(),
                format!("{}; change one of them, {}", describe(&other), or_allow()),
            );
        }
        if let Some(other) = possible {
            findings.warn(Path::spec(), format!("{}; {}", describe(&other), if_same_cloud()));
        }
    }

    fn namesakes<'a>(
        &'a self,
        key: &'a ObjectKey,
        spec: &'a S,
    ) -> impl Iterator<Item = Other<'a, S>> {
        self.others(key, spec, self.claims.names.get(&spec.identity()).iter())
    }

    /// Those of `keys` that are other objects, and not for another cloud.
    fn others<'a>(
        &'a self,
        own_key: &'a ObjectKey,
        own_spec: &'a S,
        keys: impl Iterator<Item = &'a Key>,
    ) -> impl Iterator<Item = Other<'a, S>> {
        keys.map(Arc::as_ref).filter(move |key| *key != own_key).filter_map(move |key| {
            let spec = self.get(key)?;
            let relation = self.clouds.relation((own_key, own_spec), (key, spec));
            (relation != Relation::OtherCloud).then_some(Other { key, spec, relation })
        })
    }
}

struct Other<'a, S> {
    key: &'a ObjectKey,
    spec: &'a S,
    relation: Relation,
}

/// The first few conflicts whose relation is among `certain`, or if there is none, the first other one.
fn certain_or_possible<'a, S>(
    others: impl Iterator<Item = Other<'a, S>>,
    certain: &[Relation],
) -> (Vec<Other<'a, S>>, Option<Other<'a, S>>) {
    let (mut found, mut possible) = (Vec::new(), None);
    for other in others {
        if !certain.contains(&other.relation) {
            possible.get_or_insert(other);
            continue;
        }
        found.push(other);
        if found.len() == MAX_CONFLICTS_SHOWN {
            break;
        }
    }
    let possible = possible.filter(|_| found.is_empty());
    (found, possible)
}

fn or_allow() -> String {
    format!("or annotate this object with {PREFIX}allow=conflict")
}

fn if_same_cloud() -> String {
    format!(
        "that is a conflict if both are for one cloud, which `openstack-sync plan` can tell. Change one, {}",
        or_allow()
    )
}

impl Claims {
    fn insert(&mut self, key: &Key, spec: &impl Spec) {
        if spec.common().is_some() {
            self.names.insert(spec.identity(), key.clone());
        }
        spec.unique_values().into_iter().for_each(|it| self.values.insert(it.text, key.clone()));
        if let Some(range) = spec.id_range() {
            let entry = range_entry(&range, key);
            self.ranges.entry(range.id_space).or_default().insert(entry);
        }
    }

    fn remove(&mut self, key: &Key, spec: &impl Spec) {
        self.names.remove(&spec.identity(), key);
        spec.unique_values().iter().for_each(|it| self.values.remove(&it.text, key));
        if let Some(range) = spec.id_range()
            && let Some(id_space) = self.ranges.get_mut(&range.id_space)
            && id_space.remove(&range_entry(&range, key))
            && id_space.is_empty()
        {
            self.ranges.remove(&range.id_space);
        }
    }

    /// The objects whose ranges start close enough to overlap `range`.
    fn overlap_candidates<'a>(&'a self, range: &'a IdRange) -> impl Iterator<Item = &'a Key> {
        self.ranges.get(&range.id_space).into_iter().flat_map(move |ranges| {
            let longest = ranges.last().map_or(0, |(class, ..)| *class);
            let least = Arc::new(ObjectKey::new("", ""));
            (0..=longest).flat_map(move |class| {
                let from = range.first.saturating_sub(2_i64.saturating_pow(class));
                ranges
                    .range((class, from, least.clone())..)
                    .take_while(move |(c, first, _)| *c == class && *first <= range.last)
                    .map(|(.., key)| key)
            })
        })
    }
}

fn range_entry(range: &IdRange, key: &Key) -> (u32, i64, Key) {
    let class = u64::BITS - range.last.abs_diff(range.first).leading_zeros();
    (class, range.first, key.clone())
}
