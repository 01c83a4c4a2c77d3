//! A stand-in for the services on the loopback interface. Every call in these tests goes through
//! [`Server::command`], so none can reach a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::{Output, Project};

pub const KEY: &str = "made-up-key";
pub const CERTIFICATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tls");

pub struct Reply {
    pub status: u16,
    pub headers: &'static str,
    pub body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        let (headers, body) = ("", body.to_string());
        Self {
            status,
            headers,
            body,
        }
    }
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` is given the count of earlier requests, and the head of this one.
    pub fn new(answer: impl Fn(usize, &str) -> Reply + Send + 'static) -> Self {
        Self::start("http", |stream| stream, answer)
    }

    /// Its certificate is from an authority that no system trusts.
    pub fn with_tls(answer: impl Fn(usize, &str) -> Reply + Send + 'static) -> Self {
        let certificate =
            CertificateDer::from_pem_file(format!("{CERTIFICATES}/server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(format!("{CERTIFICATES}/server.key")).unwrap();
        #[allow(deprecated)]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(ring)
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = Arc::new(
            config
                .with_no_client_auth()
                .with_single_cert(vec![certificate], key)
                .unwrap(),
        );
        let wrap =
            move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        Self::start("https", wrap, answer)
    }

    fn start<S: Read + Write>(
        scheme: &str,
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(usize, &str) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: format!("{scheme}://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                let mut requests = requests.lock().unwrap();
                let Reply {
                    status,
                    headers,
                    body,
                } = answer(requests.len(), &head);
                requests.push(head);
                // Status 0 stands for a dropped connection.
                if status != 0 {
                    let length = body.len();
                    let _ = write!(
                        stream,
                        "HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
                    );
                }
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn command(&self, project: &Project, arguments: &[&str]) -> Command {
        let mut command = project.command(arguments);
        for provider in ["YAHOO", "BINANCE", "TIINGO"] {
            command.env(format!("QUANTDAG_{provider}_URL"), &self.address);
        }
        for proxy in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command.env("TIINGO_API_KEY", KEY);
        command
    }

    /// `show p.yaml prices`, with further arguments.
    pub fn show(&self, project: &Project, more: &[&str]) -> Output {
        let arguments = [&["show", "p.yaml", "prices"], more].concat();
        self.command(project, &arguments).output().unwrap().into()
    }
}

/// A whole number in a request's query.
pub fn parameter(head: &str, name: &str) -> i64 {
    let mut pairs = head.split(['?', '&', ' ']);
    let value = pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    value.unwrap().parse().unwrap()
}
