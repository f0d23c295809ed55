//! One request to kops-controller, and what each of its refusals means.

use crate::aws::{self, Account};
use crate::deadline::Deadline;
use crate::fetch::Client;
use crate::kube;
use anyhow::ensure;
use nodeup_model::config::HttpUrl;
use nodeup_model::config::kops::{KopsCertificate, controller_name};
use nodeup_model::plan::KopsSettings;
use rustls::CertificateError;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::RootCerts;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The controller asks STS, EC2, the API server and the state store before it answers.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub struct Answer {
    /// PEM, by name.
    #[serde(rename = "Certs", default)]
    pub certificates: BTreeMap<String, String>,
    #[serde(rename = "nodeConfig")]
    pub node_config: Option<NodeConfig>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeConfig {
    /// The YAML that kops' own agent would get.
    pub nodeup_config: String,
    /// In base64.
    pub node_secrets: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "kops-controller refuses this machine (403), and does not say why. Check, in order: \
         that its role is one of kops' Node groups', by default nodes.{cluster}; \
         that it is in the cluster's AWS account; \
         that its clock is right{skew}; \
         that its region, {region}, is the cluster's. \
         `kubectl -n kube-system logs -l k8s-app=kops-controller` has the cause"
    )]
    Unverified { cluster: String, skew: String, region: String },
    #[error(
        "kops-controller issues nothing while the Node {node} is Ready (409). If that is this machine, \
         stop the kubelet and try again a minute later; if not, `kubectl delete node {node}`"
    )]
    NodeIsReady { node: String },
    #[error(
        "kops-controller has no node config for this machine's group (400); \
         check its tag kops.k8s.io/instancegroup, and run `kops update cluster --yes`"
    )]
    NoNodeConfig,
    #[error(
        "kops-controller refuses the request (400): {0}; \
         check that `kubeProxy`, `networking` and `etcdClusters` are as kops has them"
    )]
    BadRequest(String),
    #[error(
        "the server at {server} is not this cluster's kops-controller, so it got no token: {error}; \
         check the address, join.caCert and this host's clock"
    )]
    WrongServer { server: String, error: String },
    #[error(
        "kops-controller does not answer at {server}: {error}; \
         check that the name resolves, and that this machine has the security group of kops' nodes"
    )]
    Unreachable { server: String, error: String },
    #[error("kops-controller at {server} is in trouble: {what}; see its log")]
    Fault { server: String, what: String },
}

pub struct Controller<'a> {
    settings: &'a KopsSettings,
    /// What this machine's Node is called.
    node: &'a str,
    roots: RootCerts,
}

/// Dials this address, whatever the URL's host is. TLS still verifies the URL's host.
#[derive(Debug)]
struct Dial(Uri);

impl Resolver for Dial {
    fn resolve(&self, _: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(&self.0, config, timeout)
    }
}

impl<'a> Controller<'a> {
    pub fn new(settings: &'a KopsSettings, node: &'a str) -> anyhow::Result<Self> {
        let roots = kube::certificates(settings.ca_cert.as_bytes());
        ensure!(!roots.is_empty(), "the Config has no CA certificate to verify kops-controller by");
        Ok(Self { settings, node, roots: RootCerts::new_with_certs(&roots) })
    }

    pub fn ask(
        &self,
        server: &HttpUrl,
        account: &Account,
        public_keys: &BTreeMap<KopsCertificate, String>,
        wants_node_config: bool,
        deadline: Deadline,
    ) -> Result<Answer, Refusal> {
        let body = json!({
            "apiVersion": "bootstrap.kops.k8s.io/v1alpha1",
            "certs": public_keys,
            "includeNodeConfig": wants_node_config,
        });
        let reply = self.post(server, account, &body.to_string(), deadline).map_err(|error| explain(server, &error))?;
        let said: String = reply.text.trim().chars().take(200).filter(|c| !c.is_control()).collect();
        let fault = |what| Refusal::Fault { server: server.origin(), what };
        match reply.status {
            // serde's message could quote a secret.
            200 => serde_json::from_str(&reply.text).map_err(|_| fault("its answer is malformed".into())),
            400 if wants_node_config && said.contains("node config") => Err(Refusal::NoNodeConfig),
            400 => Err(Refusal::BadRequest(said)),
            403 => Err(Refusal::Unverified {
                cluster: self.settings.cluster.clone(),
                skew: reply.date.map(skew).unwrap_or_default(),
                region: account.region.clone(),
            }),
            409 => Err(Refusal::NodeIsReady { node: self.node.into() }),
            status => Err(fault(format!("it answers {status} {said}"))),
        }
    }

    /// Never through a proxy, since the controller is inside the cluster's network.
    fn post(&self, server: &HttpUrl, account: &Account, body: &str, deadline: Deadline) -> Result<Reply, ureq::Error> {
        let config = Agent::config_builder()
            .proxy(None)
            .tls_config(Client::tls().root_certs(self.roots.clone()).build())
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent("nodeup")
            .timeout_connect(Some(CONNECT_TIMEOUT))
            // The last attempt may begin at the deadline, and should still learn the real cause.
            .timeout_global(Some(deadline.cap(REQUEST_TIMEOUT).max(Duration::from_secs(2))));
        let address = server.origin().parse().map_err(ureq::http::Error::from)?;
        let agent = Agent::with_parts(config.build(), DefaultConnector::new(), Dial(address));
        let url = format!("https://{}:{}/bootstrap", controller_name(&self.settings.cluster), server.port());
        let request = agent.post(url).content_type("application/json");
        let mut response = request.header("Authorization", aws::kops_token(account, body.as_bytes())).send(body)?;
        Ok(Reply {
            status: response.status().as_u16(),
            date: response.headers().get("Date").and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok()),
            text: response.body_mut().read_to_string()?,
        })
    }
}

struct Reply {
    status: u16,
    date: Option<SystemTime>,
    text: String,
}

fn explain(server: &HttpUrl, error: &ureq::Error) -> Refusal {
    match kube::tls_error(error) {
        Some(rustls::Error::InvalidCertificate(error)) => {
            let error = match error {
                // The last two occur when the CA has the right name and the wrong key, as another cluster's has.
                CertificateError::UnknownIssuer
                | CertificateError::BadSignature
                | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                    "the cluster's CA has not signed its certificate".into()
                }
                other => other.to_string(),
            };
            Refusal::WrongServer { server: server.origin(), error }
        }
        _ => Refusal::Unreachable { server: server.origin(), error: error.to_string() },
    }
}

/// In whole minutes, so that a repeated refusal reads the same.
fn skew(controllers_time: SystemTime) -> String {
    let gap = SystemTime::now().duration_since(controllers_time).unwrap_or_else(|behind| behind.duration());
    match gap.as_secs() / 60 {
        0 => " (it agrees with the controller's)".into(),
        minutes => format!(" (it is {minutes} min from the controller's)"),
    }
}
