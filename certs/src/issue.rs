//! Issuing a certificate, and reading the names and expiry of one.

use std::net::IpAddr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::parse_x509_pem;

/// Allows for an API server whose clock is behind ours.
const BACKDATING: Duration = Duration::from_hours(1);

/// A CA and the one certificate that it signed, with that certificate's key, in PEM.
/// The CA's key is not kept, so nothing else can ever be issued under it.
#[derive(Clone, PartialEq, Eq)]
pub struct IssuedCertificate {
    pub ca: Vec<u8>,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// Until when, and for which hosts, a certificate is valid.
pub struct Validity {
    pub expires: SystemTime,
    pub names: Vec<String>,
}

impl IssuedCertificate {
    pub fn issue(
        names: Vec<String>,
        now: SystemTime,
        lifetime: Duration,
    ) -> Result<Self, rcgen::Error> {
        let params = |names: Vec<String>, common_name: String| {
            let mut params = CertificateParams::new(names)?;
            params.distinguished_name.push(DnType::CommonName, common_name);
            (params.not_before, params.not_after) =
                ((now - BACKDATING).into(), (now + lifetime).into());
            params.use_authority_key_identifier_extension = true;
            Ok::<_, rcgen::Error>(params)
        };
        let second = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut ca = params(Vec::new(), format!("openstack-sync CA {second}"))?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        let mut leaf = params(names, "openstack-sync webhook".into())?;
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        Ok(Self {
            certificate: leaf.signed_by(&key, &ca)?.pem().into(),
            ca: ca.pem().into(),
            key: key.serialize_pem().into(),
        })
    }

    /// `None` unless the CA signed the certificate and the key matches it.
    pub fn validity(&self) -> Option<Validity> {
        let (ca, leaf) =
            (parse_x509_pem(&self.ca).ok()?.1, parse_x509_pem(&self.certificate).ok()?.1);
        let (ca, leaf) = (ca.parse_x509().ok()?, leaf.parse_x509().ok()?);
        leaf.verify_signature(Some(ca.public_key())).ok()?;
        let key = KeyPair::from_pem(std::str::from_utf8(&self.key).ok()?).ok()?;
        if key.subject_public_key_info() != leaf.public_key().raw {
            return None;
        }
        let names =
            leaf.subject_alternative_name().ok()??.value.general_names.iter().filter_map(|name| {
                match name {
                    GeneralName::DNSName(name) => Some((*name).to_owned()),
                    GeneralName::IPAddress(bytes) => {
                        let v4 = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
                        Some(
                            v4.or_else(|_| <[u8; 16]>::try_from(*bytes).map(IpAddr::from))
                                .ok()?
                                .to_string(),
                        )
                    }
                    _ => None,
                }
            });
        let ends = leaf.validity().not_after.timestamp().min(ca.validity().not_after.timestamp());
        Some(Validity {
            expires: UNIX_EPOCH + Duration::from_secs(ends.try_into().ok()?),
            names: names.collect(),
        })
    }
}
