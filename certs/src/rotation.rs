//! Deciding when to issue a certificate and when to serve it. No I/O.
//!
//! 1. Half-way through a certificate's life, a new one is *staged*: its CA joins the `caBundle`.
//! 2. Once the API server has had time to trust that CA, the new certificate is served.
//! 3. The old CA stays in the bundle until the next switch, for replicas that have yet to follow.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use k8s_openapi::ByteString;

use crate::issue::IssuedCertificate;

type Data = BTreeMap<String, ByteString>;

const KEYS: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
const STAGED_PREFIX: &str = "next-";
const PREVIOUS_CA_KEY: &str = "previous-ca.crt";

/// What the Secret holds.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RotationState {
    pub current: Option<IssuedCertificate>,
    /// The next certificate: its CA is in the bundle, but it is not yet served.
    pub staged: Option<IssuedCertificate>,
    /// The CA of the last certificate, which another replica may still be serving.
    previous: Option<Vec<u8>>,
}

impl RotationState {
    /// A certificate counts as absent if its CA or key is missing or does not match.
    pub fn read(data: &Data) -> Self {
        let issued = |prefix: &str| {
            let [ca, certificate, key] =
                KEYS.map(|key| Some(data.get(&format!("{prefix}{key}"))?.0.clone()));
            Some(IssuedCertificate { ca: ca?, certificate: certificate?, key: key? })
                .filter(|it| it.validity().is_some())
        };
        Self {
            current: issued(""),
            staged: issued(STAGED_PREFIX),
            previous: data.get(PREVIOUS_CA_KEY).map(|pem| pem.0.clone()),
        }
    }

    pub fn write(&self) -> Data {
        let mut data = Data::new();
        for (prefix, issued) in [("", &self.current), (STAGED_PREFIX, &self.staged)] {
            let parts = issued.iter().flat_map(|it| [&it.ca, &it.certificate, &it.key]);
            data.extend(
                KEYS.iter()
                    .zip(parts)
                    .map(|(key, pem)| (format!("{prefix}{key}"), ByteString(pem.clone()))),
            );
        }
        data.extend(self.previous.clone().map(|pem| (PREVIOUS_CA_KEY.to_owned(), ByteString(pem))));
        data
    }

    /// Every CA that the API server must trust.
    pub fn bundle(&self) -> Vec<u8> {
        let cas = [&self.current, &self.staged].into_iter().flatten().map(|it| &it.ca);
        cas.chain(&self.previous).flatten().copied().collect()
    }

    /// The next state, which is this one if nothing is due.
    /// `staged_is_trusted` says that the API server has had the staged CA for long enough.
    pub fn advance(
        &self,
        names: &[String],
        lifetime: Duration,
        staged_is_trusted: bool,
        now: SystemTime,
    ) -> Result<Self, rcgen::Error> {
        let validity = |issued: &Option<IssuedCertificate>| {
            issued.as_ref()?.validity().filter(|validity| now < validity.expires)
        };
        let (current, staged) = (validity(&self.current), validity(&self.staged));
        let switch_to = |new: Option<IssuedCertificate>| Self {
            previous: self.current.as_ref().map(|old| old.ca.clone()),
            current: new,
            staged: None,
        };
        // Without a valid current certificate, waiting for the API server would gain nothing.
        if staged.is_some() && (staged_is_trusted || current.is_none()) {
            return Ok(switch_to(self.staged.clone()));
        }
        let Some(current) = current else {
            return Ok(switch_to(Some(IssuedCertificate::issue(names.to_vec(), now, lifetime)?)));
        };
        let lacks_a_name = names.iter().any(|name| !current.names.contains(name));
        if staged.is_some() || !lacks_a_name && now + lifetime / 2 < current.expires {
            return Ok(self.clone());
        }
        // The old names are kept, or during an upgrade old and new replicas would keep replacing
        // each other's certificates.
        let mut names = names.to_vec();
        if lacks_a_name {
            names.extend(current.names);
            names.sort();
            names.dedup();
        }
        Ok(Self { staged: Some(IssuedCertificate::issue(names, now, lifetime)?), ..self.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFE: Duration = Duration::from_hours(100);

    fn advance(state: &RotationState, name: &str, hour: u64, is_trusted: bool) -> RotationState {
        let now = SystemTime::UNIX_EPOCH + Duration::from_hours(500_000 + hour);
        RotationState::read(&state.advance(&[name.into()], LIFE, is_trusted, now).unwrap().write())
    }

    fn trusts(state: &RotationState, issued: &Option<IssuedCertificate>) -> bool {
        let ca = &issued.as_ref().unwrap().ca;
        state.bundle().windows(ca.len()).any(|part| part == ca)
    }

    #[test]
    fn new_ca_is_trusted_before_it_serves_and_the_old_one_after() {
        let first = advance(&RotationState::default(), "127.0.0.1", 0, false);
        assert!(advance(&first, "127.0.0.1", 49, true) == first);
        let staged = advance(&first, "127.0.0.1", 50, true);
        assert!(staged.current == first.current && trusts(&staged, &staged.staged));
        assert!(advance(&staged, "127.0.0.1", 99, false) == staged);
        let second = advance(&staged, "127.0.0.1", 51, true);
        assert!(second.current == staged.staged && trusts(&second, &first.current));
    }

    #[test]
    fn expired_or_mismatched_pair_is_replaced_at_once() {
        let first = advance(&RotationState::default(), "a", 0, false);
        let second = advance(&first, "a", 100, false);
        assert!(second.current.is_some() && second.current != first.current);
        for key in KEYS {
            let mut mixed = first.write();
            mixed.insert(key.into(), second.write()[key].clone());
            assert!(RotationState::read(&mixed).current.is_none(), "{key}");
        }
    }

    #[test]
    fn replicas_that_want_different_names_settle_on_both() {
        let first = advance(&RotationState::default(), "old", 0, false);
        let both = advance(&advance(&first, "new", 1, false), "new", 1, true);
        assert!(advance(&both, "old", 2, true) == both && advance(&both, "new", 2, true) == both);
    }
}
