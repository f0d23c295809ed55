use super::download::Download;
use super::retry::{self, Fault};
use crate::config::{HttpUrl, Proxy};
use crate::deadline::Deadline;
use crate::log;
use anyhow::{Context, anyhow};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::{Agent, Body};

const MAX_REDIRECTS: usize = 10;

/// Read on the first HTTPS request, and never for plain HTTP.
static SYSTEM_TRUST: LazyLock<TlsConfig> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Client::tls().root_certs(RootCerts::new_with_certs(&roots)).build()
});

pub struct Client {
    /// The Config's proxy. Without one, the environment's applies.
    proxy: Option<(Proxy, ureq::Proxy)>,
    deadline: Deadline,
    abandoned: AtomicBool,
}

impl Client {
    pub fn new(proxy: Option<&Proxy>, deadline: Deadline) -> anyhow::Result<Self> {
        let parsed = |proxy: &Proxy| ureq::Proxy::new(proxy.url.as_str()).map(|parsed| (proxy.clone(), parsed));
        let proxy = proxy.map(parsed).transpose().context("cannot use the proxy")?;
        Ok(Self { proxy, deadline, abandoned: AtomicBool::new(false) })
    }

    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc would make every node download more"
    )]
    pub fn tls() -> TlsConfigBuilder {
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
    }

    /// A small file, whole.
    pub fn read(&self, what: &str, url: &HttpUrl, limit: u64) -> anyhow::Result<Vec<u8>> {
        self.fetch(what, std::slice::from_ref(url), |download| {
            let mut bytes = Vec::new();
            download.take(limit + 1).read_to_end(&mut bytes)?;
            anyhow::ensure!(bytes.len() as u64 <= limit, "it is over {limit} bytes");
            Ok(bytes)
        })
    }

    /// Gives each URL's bytes in turn to `consume` until it succeeds. URLs whose fault may pass get more rounds.
    pub(super) fn fetch<T>(
        &self,
        what: &str,
        urls: &[HttpUrl],
        mut consume: impl FnMut(&mut Download) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let patience = self.deadline.within(retry::PATIENCE);
        let mut faults: Vec<Option<Fault>> = vec![None; urls.len()];
        let may_pass = |fault: &Option<Fault>| !matches!(fault, Some(Fault::Lasting(_)));
        for round in 0.. {
            for (url, fault) in urls.iter().zip(&mut faults).filter(|(_, fault)| may_pass(fault)) {
                let mut download = Download::new(self, url);
                let met = match consume(&mut download) {
                    Ok(value) => return Ok(value),
                    Err(error) => download.into_fault().unwrap_or_else(|| Fault::Lasting(format!("{error:#}"))),
                };
                if !self.must_stop() {
                    log::info(format!("{what}: {}: {met}", url.for_log()));
                }
                *fault = Some(met);
            }
            if !faults.iter().any(may_pass) || patience.has_passed() || !self.wait(retry::pause(round)) {
                break;
            }
        }
        let reasons =
            urls.iter().zip(faults).filter_map(|(url, fault)| Some(format!("\n    {}: {}", url.for_log(), fault?)));
        Err(anyhow!("cannot fetch {what}:{}", reasons.collect::<String>()))
    }

    /// Tells the other downloads to stop, since the apply has failed. False if the caller only stopped because it was told to.
    pub fn abandon(&self) -> bool {
        !self.abandoned.swap(true, Ordering::Relaxed) || self.deadline.has_passed()
    }

    pub(super) fn must_stop(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed) || self.deadline.has_passed()
    }

    /// False if there is no point in going on.
    pub(super) fn wait(&self, pause: Duration) -> bool {
        self.deadline.within(pause).poll(Duration::from_millis(20), || self.must_stop().then_some(()));
        !self.must_stop()
    }

    /// Follows redirects itself, since each hop may need or shun the proxy.
    pub(super) fn get(&self, url: &HttpUrl, from_byte: u64) -> Result<Response<Body>, Fault> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let request = self.agent(&url).get(url.as_str());
            let request = if from_byte > 0 { request.header("Range", format!("bytes={from_byte}-")) } else { request };
            let response = request.call()?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let location = response.headers().get("Location").and_then(|value| url.follow(value.to_str().ok()?).ok());
            url = location.ok_or_else(|| Fault::Lasting("a redirect that leads nowhere".into()))?;
        }
        Err(Fault::Lasting("too many redirects".into()))
    }

    fn agent(&self, url: &HttpUrl) -> Agent {
        let silence = Some(self.deadline.cap(retry::SILENCE).max(Duration::from_millis(1)));
        let mut config = Agent::config_builder()
            .user_agent(concat!("nodeup/", env!("CARGO_PKG_VERSION")))
            .max_redirects(0)
            .timeout_resolve(silence)
            .timeout_connect(silence)
            .timeout_per_read(silence)
            .timeout_per_write(silence);
        if let Some((rules, proxy)) = &self.proxy {
            config = config.proxy((!rules.spares(&url.host())).then(|| proxy.clone()));
        }
        let is_tls = |url: &HttpUrl| url.as_str().starts_with("https:");
        let needs_trust = is_tls(url) || self.proxy.as_ref().is_some_and(|(proxy, _)| is_tls(&proxy.url));
        let no_trust = || Self::tls().root_certs(RootCerts::new_with_certs(&[])).build();
        config.tls_config(if needs_trust { SYSTEM_TRUST.clone() } else { no_trust() }).build().into()
    }
}
