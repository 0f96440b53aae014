//! The HTTP client for an entry's TLS settings.

use std::error::Error as _;
use std::sync::Arc;

use reqwest::{Client, Identity};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use secrecy::ExposeSecret;

use crate::config::Tls;
use crate::error::{Error, ErrorKind};

const BAD_AUTHORITY: &str = "cacert holds no certificate; give it in PEM";
const BAD_IDENTITY: &str = "cert or key is not readable; give it in PEM";

pub(crate) fn build_client(tls: &Tls) -> Result<Client, Error> {
    let builder = Client::builder()
        .user_agent(concat!("openstack-sync/", env!("CARGO_PKG_VERSION")))
        // A token must not follow a redirect to another host.
        .redirect(reqwest::redirect::Policy::none())
        .tls_danger_accept_invalid_certs(!tls.verify);
    let builder = match (&tls.authority, tls.identity.as_ref().map(ExposeSecret::expose_secret)) {
        (Some(pem), identity) => {
            trusting(pem, identity).map(|it| builder.tls_backend_preconfigured(it))
        }
        (None, Some(pem)) => {
            Identity::from_pem(pem).map(|it| builder.identity(it)).map_err(|_| BAD_IDENTITY)
        }
        (None, None) => Ok(builder),
    };
    builder.map_err(|why| ErrorKind::Credentials.error(why))?.build().map_err(|error| {
        let cause = error.source().map(ToString::to_string).unwrap_or_default();
        ErrorKind::Credentials
            .error(format!("TLS cannot be set up ({cause}); check cacert, cert and key"))
    })
}

fn trusting(authority: &[u8], identity: Option<&[u8]>) -> Result<ClientConfig, &'static str> {
    let certificates = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let (trusted, mut roots) =
        (certificates(authority).map_err(|_| BAD_AUTHORITY)?, RootCertStore::empty());
    roots.add_parsable_certificates(trusted.clone());
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
    let verifier = Verifier { usual: usual.map_err(|_| BAD_AUTHORITY)?, trusted };
    let config = (ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions())
    .map_err(|_| "this build supports no version of TLS")?
    .dangerous()
    .with_custom_certificate_verifier(Arc::new(verifier));
    let Some(pem) = identity else { return Ok(config.with_no_client_auth()) };
    let pair = certificates(pem).ok().zip(PrivateKeyDer::from_pem_slice(pem).ok());
    pair.and_then(|(chain, key)| config.with_client_auth_cert(chain, key).ok()).ok_or(BAD_IDENTITY)
}

/// Also accepts a server whose own certificate is in `cacert`, as OpenSSL does. `openssl req -x509`
/// marks such a certificate as a CA's, and the usual verifier refuses a server with one of those.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(own, chain, name, ocsp, now) {
            // The dates are checked before this error can arise, and the name after it.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(why)))
                if why.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !self.trusted.iter().any(|it| it[..] == own[..]) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&own.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, own, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, own, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
