//! Certificates, proxies and time zones, as a company's or a container's machine has them.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::server::{CERTIFICATES, Reply, Server};
use super::{closes, days, project};
use crate::support::Output;

fn show(server: &Server, variables: &[(&str, &str)]) -> Output {
    let project = project("source: yahoo, symbols: A");
    let mut command = server.command(&project, &["show", "p.yaml", "prices"]);
    command
        .envs(variables.iter().copied())
        .output()
        .unwrap()
        .into()
}

fn one_day(_: usize, _: &str) -> Reply {
    days(&[(10.0, 10.0)])
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux reads SSL_CERT_FILE")]
fn an_authority_is_trusted_only_once_it_is_named() {
    let server = Server::with_tls(one_day);
    let refused = show(&server, &[]).stderr;
    assert!(
        refused.contains("SSL_CERT_FILE") && !refused.contains("try later"),
        "{refused}"
    );
    let trusted = show(
        &server,
        &[("SSL_CERT_FILE", &format!("{CERTIFICATES}/authority.pem"))],
    );
    assert_eq!(
        closes(&trusted.stdout),
        ["2024-03-04 10"],
        "{}",
        trusted.stderr
    );
}

#[test]
fn a_socks_proxy_is_used() {
    // It grants the connection, and then plays the service itself.
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5://{}", proxy.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = proxy.accept().unwrap().0;
        let body = days(&[(77.0, 77.0)]).body;
        let reply = format!(
            "HTTP/1.1 200 X\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        for answer in [
            &[5, 0][..],
            &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
            reply.as_bytes(),
        ] {
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(answer).unwrap();
        }
        _ = stream.read_to_end(&mut Vec::new());
    });
    let server = Server::new(one_day);
    let shown = show(&server, &[("ALL_PROXY", &address)]);
    assert_eq!(closes(&shown.stdout), ["2024-03-04 77"], "{}", shown.stderr);
    assert!(server.requests().is_empty());
}

#[test]
fn a_proxy_that_cannot_be_used_is_never_passed_over() {
    let server = Server::new(one_day);
    let broken = Server::new(|_, _| Reply::new(502, ""));
    for (address, words) in [
        (
            "gopher://user:secret@127.0.0.1",
            "HTTPS_PROXY is not a proxy's address",
        ),
        (&broken.address, "through the proxy in HTTPS_PROXY"),
    ] {
        let said = show(&server, &[("HTTPS_PROXY", address)]).stderr;
        assert!(said.contains(words) && !said.contains("secret"), "{said}");
    }
    assert!(server.requests().is_empty());
    let exempt = show(
        &server,
        &[("HTTPS_PROXY", &broken.address), ("NO_PROXY", "127.0.0.1")],
    );
    assert_eq!(closes(&exempt.stdout), ["2024-03-04 10"]);
}

#[test]
fn zones_need_no_database_on_the_machine() {
    let empty = tempfile::tempdir().unwrap();
    let shown = show(
        &Server::new(one_day),
        &[("TZDIR", empty.path().to_str().unwrap())],
    );
    assert_eq!(closes(&shown.stdout), ["2024-03-04 10"]);
}

#[test]
fn a_refusal_of_programs_points_to_files() {
    let said = show(
        &Server::new(|_, _| Reply::new(429, "Too Many Requests")),
        &[],
    )
    .stderr;
    assert!(
        said.contains("use `path`") && !said.contains("try later"),
        "{said}"
    );
}
