use super::tls::{certificates, client_cert};
use super::{Auth, Kubeconfig, LocalKubelet};
use crate::deadline::Deadline;
use crate::fetch::Client;
use crate::host::Root;
use SetupError::{NoCredential, Unreadable};
use anyhow::{Context, ensure};
use nodeup_model::config::HttpUrl;
use serde_json::Value;
use std::time::{Duration, SystemTime};
use ureq::http::{Method, Request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A client that keeps its connection between requests.
pub struct Api {
    pub kubeconfig: Kubeconfig,
    pub auth: Auth,
    pub proxy: Option<HttpUrl>,
    token: Option<String>,
    agent: Agent,
}

pub struct Reply {
    pub status: u16,
    /// The `Date` header.
    pub date: Option<SystemTime>,
    /// Null unless it is JSON.
    pub body: Value,
}

/// Why the kubelet's settings do not make a client.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0:#}")]
    Unreadable(anyhow::Error),
    #[error("{0}")]
    NoCredential(String),
}

impl Api {
    pub fn new(kubelet: &LocalKubelet, deadline: Deadline) -> Result<Self, SetupError> {
        let Some(kubeconfig) = Kubeconfig::in_use(kubelet).map_err(Unreadable)? else {
            return Err(NoCredential("it has no kubeconfig".into()));
        };
        let proxy = kubelet.proxy_for(&kubeconfig.server);
        let root = &kubelet.root;
        let Some(auth) = kubeconfig.auth(root).map_err(Unreadable)? else {
            return Err(NoCredential(format!("{} has none", kubeconfig.path)));
        };
        let tls = tls_config(root, &kubeconfig, &auth).map_err(Unreadable)?;
        let agent = agent(tls, proxy.as_ref()).map_err(Unreadable)?;
        let token = if matches!(auth, Auth::Exec { .. }) && !root.is_live() {
            None
        } else {
            auth.bearer_token(deadline.within(REQUEST_TIMEOUT)).map_err(|error| NoCredential(format!("{error:#}")))?
        };
        Ok(Self { kubeconfig, auth, proxy, token, agent })
    }

    /// True under `--root` if the credential comes from a command, since none is run there.
    pub fn is_anonymous(&self) -> bool {
        self.token.is_none() && matches!(self.auth, Auth::Exec { .. })
    }

    pub fn get(&self, path: &str, deadline: Deadline) -> Result<Reply, ureq::Error> {
        self.get_url(&self.url_of(path), deadline)
    }

    pub fn get_url(&self, url: &str, deadline: Deadline) -> Result<Reply, ureq::Error> {
        send(&self.agent, self.token.as_deref(), Method::GET, url, None, deadline)
    }

    pub fn post(&self, path: &str, body: &Value, deadline: Deadline) -> Result<Reply, ureq::Error> {
        send(&self.agent, self.token.as_deref(), Method::POST, &self.url_of(path), Some(body), deadline)
    }

    /// With a JSON merge patch.
    pub fn patch(&self, path: &str, body: &Value, deadline: Deadline) -> Result<Reply, ureq::Error> {
        send(&self.agent, self.token.as_deref(), Method::PATCH, &self.url_of(path), Some(body), deadline)
    }

    /// The server's time, read without verifying its certificate. The request carries no credential of any kind.
    pub fn unverified_date(&self, deadline: Deadline) -> Option<SystemTime> {
        let agent = agent(Client::tls().disable_verification(true).build(), self.proxy.as_ref()).ok()?;
        send(&agent, None, Method::GET, &self.url_of("/version"), None, deadline).ok()?.date
    }

    fn url_of(&self, path: &str) -> String {
        format!("{}{path}", self.kubeconfig.server.as_str().trim_end_matches('/'))
    }
}

fn send(
    agent: &Agent,
    token: Option<&str>,
    method: Method,
    url: &str,
    body: Option<&Value>,
    deadline: Deadline,
) -> Result<Reply, ureq::Error> {
    let kind = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let mut request = Request::builder().method(method).uri(url);
    if let Some(token) = token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let request = request.header("Content-Type", kind);
    let request = request.body(body.map(Value::to_string).unwrap_or_default())?;
    let limit = deadline.cap(REQUEST_TIMEOUT).max(Duration::from_millis(1));
    let mut response = agent.run(agent.configure_request(request).timeout_global(Some(limit)).build())?;
    Ok(Reply {
        status: response.status().as_u16(),
        date: response.headers().get("Date").and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok()),
        body: serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default(),
    })
}

fn tls_config(root: &Root, kubeconfig: &Kubeconfig, auth: &Auth) -> anyhow::Result<TlsConfig> {
    let roots = certificates(&kubeconfig.ca(root)?);
    ensure!(!roots.is_empty(), "{} holds no CA certificate", kubeconfig.ca_path());
    let mut tls = Client::tls().root_certs(RootCerts::new_with_certs(&roots));
    if let Auth::Certificate { path, chain, key } = auth {
        let identity = client_cert(chain, key).with_context(|| format!("{path} is not a certificate with its key"))?;
        tls = tls.client_cert(Some(identity));
    }
    Ok(tls.build())
}

fn agent(tls: TlsConfig, proxy: Option<&HttpUrl>) -> anyhow::Result<Agent> {
    let proxy = proxy.map(|url| Proxy::new(url.as_str())).transpose().context("cannot use the kubelet's proxy")?;
    // `https_only`: a token never travels in the clear.
    let config = Agent::config_builder().proxy(proxy).tls_config(tls).https_only(true);
    Ok(config.http_status_as_error(false).max_redirects(0).user_agent("nodeup").build().into())
}
