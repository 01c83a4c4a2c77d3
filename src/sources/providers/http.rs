//! One JSON request, with a time-out and a bounded number of retries.

use std::io::Read;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail};
use serde_json::Value as Json;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::sources::formats::excerpt;

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A service that asks for a longer wait is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_REPLY: u64 = 64 << 20;
/// In the order in which the agent tries them.
const PROXY_VARIABLES: [&str; 6] = [
    "ALL_PROXY",
    "all_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
];
const USE_A_FILE: &str = "save the prices as a file and use `path`";

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    // Deprecated for having no post-quantum key exchange, but it builds with the least tooling.
    #[allow(deprecated)]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(ring);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_global(Some(TIMEOUT))
        .user_agent(concat!("quantdag/", env!("CARGO_PKG_VERSION")));
    config.build().new_agent()
});

/// The service does not know the symbol, or has nothing for it in these dates.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoBars(pub String);

struct Reply {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

/// `key` travels in a header only, and is cut out of anything that the service says back.
pub fn get(url: &str, key: Option<&str>) -> Result<Json> {
    let route = proxy_variable(url)?.map(|variable| format!(" through the proxy in {variable}"));
    let (route, mut attempt) = (route.unwrap_or_default(), 1);
    loop {
        let backoff = FIRST_WAIT * (1 << (attempt - 1));
        let mut advice = "try later, or";
        let (fault, wait) = match send(url, key) {
            Ok(reply @ Reply { status: 200, .. }) => {
                return serde_json::from_slice(&reply.body).map_err(|_| reply.refusal(key));
            }
            Ok(reply) if matches!(reply.status, 408 | 418 | 429 | 500..) => {
                // Yahoo answers so to programs that it dislikes, however long they wait.
                if reply.status == 429 && reply.retry_after.is_none() && key.is_none() {
                    advice = "it may refuse programs altogether, so";
                }
                (reply.refusal(key), reply.retry_after.unwrap_or(backoff))
            }
            Ok(reply) => return Err(reply.refusal(key)),
            Err(fault) if is_untrusted(&fault) => bail!(
                "the service's certificate cannot be checked: {fault}; add its authority to the \
                 system's certificates, or name a file of them in SSL_CERT_FILE"
            ),
            Err(fault) => (anyhow!("the service cannot be reached: {fault}"), backoff),
        };
        if wait > LONGEST_WAIT {
            return Err(anyhow!(
                "{fault}; it asks for a wait of {} seconds, so wait or {USE_A_FILE}",
                wait.as_secs()
            ));
        }
        if attempt == ATTEMPTS {
            return Err(anyhow!(
                "{fault} ({ATTEMPTS} attempts{route}); {advice} {USE_A_FILE}"
            ));
        }
        tracing::info!("{fault}; trying again in {wait:?}");
        std::thread::sleep(wait);
        attempt += 1;
    }
}

/// The variable that names the proxy for `url`. The agent would pass over one that it cannot use,
/// and connect directly. Its value may hold a password, so it is never shown.
fn proxy_variable(url: &str) -> Result<Option<&'static str>> {
    let value = |name| {
        Some((
            name,
            std::env::var_os(name).filter(|value| !value.is_empty())?,
        ))
    };
    let Some((name, value)) = PROXY_VARIABLES.into_iter().find_map(value) else {
        return Ok(None);
    };
    if value
        .to_str()
        .is_none_or(|value| Proxy::new(value).is_err())
    {
        bail!(
            "{name} is not a proxy's address, such as http://host:3128 or socks5://host:1080; correct it or unset it"
        );
    }
    let is_exempt = AGENT
        .config()
        .proxy()
        .zip(url.parse().ok())
        .is_some_and(|(proxy, url)| proxy.is_no_proxy(&url));
    Ok((!is_exempt).then_some(name))
}

fn is_untrusted(fault: &ureq::Error) -> bool {
    let tls = match fault {
        ureq::Error::Rustls(fault) => Some(fault),
        ureq::Error::Io(fault) => fault.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    matches!(
        tls,
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::General(_))
    )
}

fn send(url: &str, key: Option<&str>) -> Result<Reply, ureq::Error> {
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
        let has_no_bars = match (self.status, said) {
            (404, said) => said.is_some(),
            (400, Some(said)) => said.starts_with("Data doesn't exist") || json["code"] == -1121,
            _ => false,
        };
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
        let text = format!("the service answered {status}{meaning}: {said}");
        if has_no_bars {
            NoBars(text).into()
        } else {
            anyhow!(text)
        }
    }
}
