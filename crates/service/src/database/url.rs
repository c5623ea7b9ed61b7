//! `DATABASE_URL`, and the TLS that it asks for.

use std::str::FromStr;
use std::sync::Arc;
use std::{error::Error, fmt};

use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

/// A checked `postgres://` URL.
///
/// Any `sslmode` that uses TLS verifies the certificate and the host name, against `sslrootcert` or
/// else the system's roots. libpq's `require` verifies nothing, which stops no impostor.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl DatabaseUrl {
    /// One connection outside any pool, with no limit on its statements.
    pub fn connect(&self) -> BoxFuture<'_, Result<Client, tokio_postgres::Error>> {
        Box::pin(async {
            let (client, connection) = self.config.connect(self.tls.clone()).await?;
            tokio::spawn(connection);
            Ok(client)
        })
    }
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))
            .ok_or("must look like postgres://user:password@host:port/database")?;
        let parameter = |wanted: &str| {
            url.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
        };
        let mode = match parameter("sslmode").as_deref() {
            None | Some("disable" | "allow") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err("has an unknown sslmode; use disable or verify-full".into()),
        };
        let roots = match parameter("sslrootcert") {
            _ if mode == SslMode::Disable => Vec::new(),
            Some(path) if path != "system" => CertificateDer::pem_file_iter(&path)
                .and_then(Iterator::collect)
                .map_err(|cause| format!("cannot read the sslrootcert {path}: {cause}"))?,
            _ => rustls_native_certs::load_native_certs().certs,
        };

        // The driver knows neither `sslrootcert` nor the `verify-` modes.
        let others: Vec<_> = (url.query().unwrap_or_default().split('&'))
            .filter(|pair| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="))
            .collect();
        let others = others.join("&");
        url.set_query(Some(others.as_str()).filter(|query| !query.is_empty()));
        let mut config = Config::from_str(url.as_str())
            .map_err(|error| error.source().unwrap_or(&error).to_string())?;
        config.ssl_mode(mode);
        Ok(Self { config, tls: connector(roots) })
    }
}

fn connector(certificates: Vec<CertificateDer<'static>>) -> MakeRustlsConnect {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the default provider supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    MakeRustlsConnect::new(config)
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DatabaseUrl(..)")
    }
}
