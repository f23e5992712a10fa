//! Imitates a corporate proxy, which terminates TLS with a certificate from its own CA.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A proxy that tunnels every `CONNECT` to the same plain HTTP server, whatever host is asked for.
pub(crate) struct TlsProxy {
    pub url: String,
    pub ca_file: PathBuf,
    /// The request line and headers of each `CONNECT`.
    pub tunnels: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

impl TlsProxy {
    /// The host name on the proxy's certificate.
    pub(crate) const HOST: &str = "model.invalid";

    /// Starts a proxy to `origin`, and writes its certificates to `folder`.
    pub(crate) fn start(folder: &Path, origin: &str) -> Self {
        let acceptor = TlsAcceptor::from(Arc::new(tls_config(folder)));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let tunnels = Arc::<Mutex<Vec<String>>>::default();
        let upstream = origin.replace("http://", "");
        let seen = tunnels.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let acceptor = acceptor.clone();
                let seen = seen.clone();
                let upstream = upstream.clone();
                tokio::spawn(async move {
                    let mut client = BufReader::new(client);
                    let mut head = String::new();
                    while client.read_line(&mut head).await? > 2 {}
                    seen.lock().unwrap().push(head);
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                    let mut inside = acceptor.accept(client).await?;
                    let mut server = TcpStream::connect(upstream).await?;
                    tokio::io::copy_bidirectional(&mut inside, &mut server).await
                });
            }
        });
        Self { url, ca_file: folder.join("ca.pem"), tunnels, _runtime: runtime }
    }
}

/// Writes a new CA to `ca.pem`, and the certificate and key that it issues for `host` to `cert.pem` and `key.pem`.
pub(crate) fn issue_certificate(folder: &Path, host: &str) {
    for words in [
        "-subj /CN=Works -keyout ca.key -out ca.pem".to_owned(),
        format!(
            "-subj /CN={host} -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=DNS:{host} -addext basicConstraints=CA:FALSE"
        ),
    ] {
        let request = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc {words}");
        let made = Command::new("openssl").args(request.split_whitespace()).current_dir(folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
}

fn tls_config(folder: &Path) -> ServerConfig {
    issue_certificate(folder, TlsProxy::HOST);
    let certificate = CertificateDer::from_pem_file(folder.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    #[expect(deprecated, reason = "it is the provider that the product is built with")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
    builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap()
}
