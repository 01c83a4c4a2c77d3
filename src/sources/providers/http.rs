//! One JSON request, with a time-out and a bounded number of retries.

use std::io::Read;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use serde_json::Value as Json;
use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::sources::formats::excerpt;

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A service that asks for a longer wait is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_REPLY: u64 = 64 << 20;

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    // Deprecated for having no post-quantum key exchange, but it builds with the least tooling.
    #[allow(deprecated)]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_global(Some(TIMEOUT))
        .user_agent(concat!("quantdag/", env!("CARGO_PKG_VERSION")));
    config.build().new_agent()
});

struct Reply {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

/// `key` travels in a header only, and is cut out of anything that the service says back.
pub fn get(url: &str, key: Option<&str>) -> Result<Json> {
    let mut attempt = 1;
    loop {
        let backoff = FIRST_WAIT * (1 << (attempt - 1));
        let (fault, wait) = match send(url, key) {
            Ok(reply @ Reply { status: 200, .. }) => {
                return serde_json::from_slice(&reply.body).map_err(|_| reply.refusal(key));
            }
            Ok(reply) if matches!(reply.status, 408 | 418 | 429 | 500..) => {
                (reply.refusal(key), reply.retry_after.unwrap_or(backoff))
            }
            Ok(reply) => return Err(reply.refusal(key)),
            Err(fault) => (anyhow!("the service cannot be reached: {fault}"), backoff),
        };
        if wait > LONGEST_WAIT {
            return Err(anyhow!(
                "{fault}; it asks for a wait of {} seconds",
                wait.as_secs()
            ));
        }
        if attempt == ATTEMPTS {
            return Err(anyhow!(
                "{fault} ({ATTEMPTS} attempts); try later, or save the prices as a file and use `path`"
            ));
        }
        tracing::info!("{fault}; trying again in {wait:?}");
        std::thread::sleep(wait);
        attempt += 1;
    }
}

fn send(url: &str, key: Option<&str>) -> Result<Reply> {
    let mut request = AGENT.get(url);
    if let Some(key) = key {
        request = request.header("Authorization", format!("Token {key}"));
    }
    let response = request.call()?;
    let header = response.headers().get("Retry-After");
    let mut reply = Reply {
        status: response.status().as_u16(),
        retry_after: header.and_then(|value| wait_of(value.to_str().ok()?.trim())),
        body: Vec::new(),
    };
    let body = response.into_body().into_reader();
    body.take(LARGEST_REPLY).read_to_end(&mut reply.body)?;
    Ok(reply)
}

/// `Retry-After` is seconds, or a date.
fn wait_of(text: &str) -> Option<Duration> {
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let then = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        let wait = then.duration_since(jiff::Timestamp::now());
        Some(wait.try_into().unwrap_or_default())
    })
}

impl Reply {
    fn refusal(&self, key: Option<&str>) -> Error {
        let json: Json = serde_json::from_slice(&self.body).unwrap_or_default();
        let places = ["/chart/error/description", "/msg", "/detail"];
        let said = places
            .iter()
            .find_map(|place| json.pointer(place)?.as_str());
        let said = said.map_or_else(|| String::from_utf8_lossy(&self.body), Into::into);
        let said = key.map_or(said.to_string(), |key| said.replace(key, "(the key)"));
        let meaning = match self.status {
            200 => " with no bars",
            401 | 403 if key.is_some() => " (the key is refused)",
            404 => " (no such symbol)",
            418 | 429 => " (too many requests)",
            451 => " (it does not serve this region)",
            _ => "",
        };
        let (status, said) = (self.status, excerpt(said.trim(), 200));
        anyhow!("the service answered {status}{meaning}: {said}")
    }
}
