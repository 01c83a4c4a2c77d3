//! Downloads are the user's data: reused, extended, and never damaged.

use std::process::Stdio;

use super::server::{Reply, Server};
use super::{closes, days, project};

const KEPT: &str = "cache/downloads/yahoo/1d/A.csv";

#[test]
fn a_download_is_reused_until_it_is_refreshed() {
    let server = Server::new(|earlier, _| match earlier {
        0 => days(&[(10.0, 10.0), (11.0, 11.0)]),
        // A dividend scales the earlier adjusted closes, with noise in their last digits.
        1 => days(&[(10.0, 8.0), (11.0, 8.800_000_2), (10.0, 10.0)]),
        2 => Reply::new(400, "no"),
        _ => days(&[(10.0, 8.0), (10.5, 8.4)]),
    });
    let project = project("source: yahoo, symbols: A");
    let first = server.show(&project, &[]).stdout;
    assert_eq!(
        (server.show(&project, &[]).stdout, server.requests().len()),
        (first.clone(), 1)
    );

    let extended = server.show(&project, &["--refresh"]);
    assert!(
        extended.stdout.starts_with(&first) && extended.stderr.is_empty(),
        "{}",
        extended.stderr
    );
    assert_eq!(closes(&extended.stdout)[2], "2024-03-06 12.5");

    let kept = project.read(KEPT);
    assert_eq!(server.show(&project, &["--refresh"]).code, Some(1));
    assert_eq!(project.read(KEPT), kept);

    let revised = server.show(&project, &["--refresh"]);
    assert!(
        revised
            .stderr
            .contains("(A from 2024-03-05): history was revised; bars changed: 1")
    );
    assert_eq!(
        closes(&revised.stdout)[1..],
        ["2024-03-05 10.5", "2024-03-06 12.5"]
    );
}

#[test]
fn only_dates_that_were_never_asked_for_are_fetched() {
    let server = Server::new(|_, _| days(&[(10.0, 10.0), (11.0, 11.0), (12.0, 12.0)]));
    let project = project("source: yahoo, symbols: A, start: 2024-03-05, end: 2024-03-06");
    server
        .command(&project, &["plan", "p.yaml"])
        .output()
        .unwrap();
    assert_eq!(server.requests().len(), 0);
    for (setting, requests) in [
        ("start=2024-03-05", 1),
        ("start=2024-03-06", 1),
        ("start=2020", 2),
        ("end=null", 3),
        ("end=2025", 3),
    ] {
        let shown = server.show(&project, &["--set", &format!("prices.{setting}")]);
        assert_eq!(
            (shown.code, server.requests().len()),
            (Some(0), requests),
            "{setting}"
        );
    }
}

#[test]
fn runs_that_share_a_cache_download_once() {
    let server = Server::new(|_, _| days(&[(10.0, 10.0)]));
    let project = project("source: yahoo, symbols: [A, B]");
    let start = || {
        let mut command = server.command(&project, &["show", "p.yaml", "prices"]);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    for run in [start(), start(), start(), start()] {
        let stdout = run.wait_with_output().unwrap().stdout;
        assert_eq!(
            closes(&String::from_utf8_lossy(&stdout)),
            ["2024-03-04 10"; 2]
        );
    }
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn format_1_opens_and_a_newer_format_is_refused() {
    let server = Server::new(|_, _| Reply::new(400, "no"));
    let fixture = |name: &str| {
        let folder = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/fixtures/format1/downloads"
        );
        let text = std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
        (format!("cache/downloads/{name}"), text)
    };
    let hourly = project(
        "source: binance, symbols: DEMOUSDT, interval: 1h, start: 2024-03-08, end: 2024-03-08",
    );
    let (path, text) = fixture("binance/1h/DEMOUSDT.csv");
    hourly.write(&path, text);
    assert_eq!(
        closes(&server.show(&hourly, &[]).stdout)[1],
        "2024-03-08T01:00:00+00:00 12"
    );

    let daily = project("source: yahoo, symbols: ^DEMO");
    let (path, text) = fixture("yahoo/1d/%5EDEMO.csv");
    daily.write(&path, &text);
    let shown = server.show(&daily, &[]);
    assert_eq!(
        closes(&shown.stdout),
        ["2024-03-06 80", "2024-03-07 80", "2024-03-08 88"]
    );

    for (text, words) in [
        (text.replace("format=1", "format=2"), "use a newer quantdag"),
        ("my notes".to_owned(), "move it away"),
    ] {
        daily.write(&path, &text);
        let refused = server.show(&daily, &["--refresh"]);
        assert!(
            refused.code == Some(1) && refused.stderr.contains(words),
            "{}",
            refused.stderr
        );
        assert_eq!(daily.read(&path), text);
    }
    assert_eq!(server.requests().len(), 0);
}
