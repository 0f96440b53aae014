//! Sets of IP addresses. Neutron merges neighbouring prefixes, so only sets can be compared.

use std::net::IpAddr;

use ipnet::IpNet;

/// A prefix as Neutron takes it: with a length, without leading zeros, host bits allowed.
pub fn parse_prefix(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    let length = length.parse::<u8>().ok().filter(|number| number.to_string() == length)?;
    IpNet::new(address.parse::<IpAddr>().ok()?, length).ok()
}

/// The fewest prefixes that hold the addresses, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Addresses(Vec<IpNet>);

impl Addresses {
    /// Text that is not a prefix is ignored.
    pub fn of<T: AsRef<str>>(prefixes: impl IntoIterator<Item = T>) -> Self {
        Self::merge(prefixes.into_iter().filter_map(|text| parse_prefix(text.as_ref())).collect())
    }

    fn merge(prefixes: Vec<IpNet>) -> Self {
        Self(IpNet::aggregate(&prefixes))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::merge([&self.0[..], &other.0].concat())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (ours, theirs) =
            (self.0.iter().filter(|p| other.covers(p)), other.0.iter().filter(|p| self.covers(p)));
        Self::merge(ours.chain(theirs).copied().collect())
    }

    /// The prefixes of this set that `other` does not hold whole.
    pub fn not_covered_by(&self, other: &Self) -> Vec<String> {
        self.0.iter().filter(|prefix| !other.covers(prefix)).map(IpNet::to_string).collect()
    }

    fn covers(&self, prefix: &IpNet) -> bool {
        let after = self.0.partition_point(|own| own <= prefix);
        self.0[..after].last().is_some_and(|own| own.contains(prefix))
    }

    pub fn prefixes(&self) -> Vec<String> {
        self.0.iter().map(IpNet::to_string).collect()
    }

    /// 4 or 6. `None` if there are no addresses, or some of each.
    pub fn version(&self) -> Option<u8> {
        let version = |prefix: &IpNet| if prefix.addr().is_ipv4() { 4 } else { 6 };
        self.0.first().map(version).filter(|first| self.0.last().map(version) == Some(*first))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn neighbours_merge_up_to_the_last_address() {
        for (prefixes, merged) in [
            (["10.0.0.128/25", "10.0.1.0/24", "10.0.0.1/25"], "10.0.0.0/23"),
            (["0.0.0.0/1", "128.0.0.0/1", "255.255.255.255/32"], "0.0.0.0/0"),
            (["::/0", "::/0", "ffff::/16"], "::/0"),
        ] {
            assert_eq!(Addresses::of(prefixes).prefixes(), [merged]);
        }
    }

    fn any_set() -> impl Strategy<Value = Addresses> {
        let prefix = (0..32, 27..=32).prop_map(|(host, length)| format!("10.0.0.{host}/{length}"));
        proptest::collection::vec(prefix, 0..6).prop_map(Addresses::of)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn sets_agree_with_their_members(a in any_set(), b in any_set()) {
            let members = |set: &Addresses| {
                let has = |host: &u8| set.0.iter().any(|p| p.contains(&IpAddr::from([10, 0, 0, *host])));
                (0..32).filter(has).fold(0_u32, |bits, host| bits | 1 << host)
            };
            prop_assert_eq!(members(&a.union(&b)), members(&a) | members(&b));
            prop_assert_eq!(members(&a.intersection(&b)), members(&a) & members(&b));
            prop_assert_eq!(a.not_covered_by(&b).is_empty(), members(&a) & !members(&b) == 0);
        }
    }
}
