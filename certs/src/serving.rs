//! The certificate and key in use, which can be swapped while connections are open.

use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error("tls.crt holds no whole certificate in PEM")]
    Certificate,
    #[error("tls.key holds no whole private key in PEM")]
    Key,
    #[error("tls.crt and tls.key are not a usable pair ({0})")]
    Mismatch(rustls::Error),
}

#[derive(Debug, Default)]
pub struct ServingCertificate {
    pair: RwLock<Option<Pair>>,
}

#[derive(Debug)]
struct Pair {
    key: Arc<CertifiedKey>,
    expires: i64,
}

impl ServingCertificate {
    /// Serves this pair from now on. A bad one is refused, and the old one stays.
    pub fn replace(&self, certificate: &[u8], key: &[u8]) -> Result<(), PairError> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificate).collect();
        let chain = chain.map_err(|_| PairError::Certificate)?;
        let leaf = chain.first().ok_or(PairError::Certificate)?;
        let (_, leaf) =
            x509_parser::parse_x509_certificate(leaf).map_err(|_| PairError::Certificate)?;
        let expires = leaf.validity().not_after.timestamp();
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| PairError::Key)?;
        let key = CertifiedKey::from_der(chain, key, &default_provider());
        *self.pair.write() =
            Some(Pair { key: Arc::new(key.map_err(PairError::Mismatch)?), expires });
        Ok(())
    }

    /// When the certificate in use expires, in seconds since 1970. `None` before the first.
    pub fn expiry(&self) -> Option<i64> {
        self.pair.read().as_ref().map(|pair| pair.expires)
    }

    pub fn server_config(self: Arc<Self>) -> Result<ServerConfig, rustls::Error> {
        let builder = ServerConfig::builder_with_provider(default_provider().into());
        Ok(builder
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self))
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.pair.read().as_ref().map(|pair| pair.key.clone())
    }
}
