//! `sslmode`, as PostgreSQL's own clients read it: only `verify-full` checks the certificate.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

const VERIFY: &str = "sslmode=verify-full";

/// With the URL as the driver takes it, which knows no mode that verifies.
pub fn read(url: &str) -> Result<(String, MakeRustlsConnect), Error> {
    #[allow(deprecated, reason = "the other provider is a large C library, slow to build")]
    let provider = Arc::new(ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match url.contains(VERIFY) {
        true => builder.with_platform_verifier()?,
        false => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName(algorithms)))
        }
    };
    Ok((
        url.replace(VERIFY, "sslmode=require"),
        MakeRustlsConnect::new(builder.with_no_client_auth()),
    ))
}

/// It takes any certificate whose key the server has.
#[derive(Debug)]
struct AnyName(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
