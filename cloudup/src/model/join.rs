//! How a node joins the cluster, and every default that follows from the method. All decisions about a [`Method`] are
//! exhaustive matches in this file.

use super::Kops;
use super::values::secret::{Secret, Value};
use super::values::{certificate, network, url};
use crate::report::{At, Code, Diagnostic, Place, Report, Severity, Span};
use crate::spec::{FieldType, Layers, List, Text, View, fields};
use kubelet_rules::Minor;
use nodeup_model::config::kops::{self, KopsJoin};
use nodeup_model::config::{
    self, Credential, HttpUrl, NodeName, Os, PodLimits, SecretPlace, SecretReference, Version, made_of,
};
use serde_json::{Value as Json, json};
use std::net::IpAddr;

fields! {
    pub struct Fields: on(Cluster), topic(TheCluster) {
        /// How a node finds the API server and proves itself to it. `validate`, `show` and `fit` work without it.
        join: JoinFields = "join";
    }

    struct JoinFields {
        /// The API server's https:// URL, as a kubeconfig's `server` has it. Required, except with kops-controller.
        api_server: Text = "apiServer" default "with kops-controller, `https://api.internal.CLUSTER`";
        /// IP addresses that /etc/hosts gives `api.internal.CLUSTER` and kops-controller's name, for a kops cluster
        /// without DNS records. A node in a group of kops' takes them from kops instead. Linux only.
        addresses: List<Text> = "apiServerAddresses";
        /// Required. The cluster's CA certificates, as PEM or base64 of PEM.
        ca_cert: Value = "caCert";
        /// A bootstrap token, as `kubeadm token create` prints it. Without one, a kops cluster on AWS is joined
        /// through kops-controller; any other needs this or `eks`.
        token: Value = "bootstrapToken", secret, synonyms(&["token"]);
        /// Joins an EKS cluster by the instance's role, in place of a token, and brings EKS's defaults.
        eks: Eks = "eks";
        /// Joins through kops-controller, by the instance's role, even where an earlier layer has a token.
        kops: Controller = "kops" default "on in a kops cluster on AWS, without a token";
    }

    struct Controller {
        /// The https:// URL to dial. The server must still have a certificate for kops-controller's name.
        server: Text = "server" default "`https://kops-controller.internal.CLUSTER:3988`";
    }

    struct Eks {
        /// Required. The cluster's name in EKS.
        cluster_name: Text = "clusterName";
    }
}

/// A preview needs no `join`, so what only a real node needs is optional.
pub struct Join {
    pub method: Method,
    /// The field that chooses the method.
    pub method_place: Place,
    /// The key `bootstrapToken`, or `join` if there is none.
    pub token_key: Span,
    pub api_server: Option<HttpUrl>,
    ca_cert: Option<Secret>,
    /// Of the API server's internal name.
    pub addresses: At<Vec<IpAddr>>,
    pub place: Place,
}

pub enum Method {
    Token(Option<Secret>),
    /// By the instance's role.
    Eks {
        cluster_name: String,
    },
    /// By the instance's role too.
    KopsController {
        server: Option<HttpUrl>,
    },
}

pub struct JoinDefaults {
    /// Why the method works only on AWS, if so.
    pub needs_aws: Option<&'static str>,
    /// Whether kops' fields can mean that kops made the control plane.
    pub may_be_kops: bool,
    /// Whether the API server must accept bootstrap tokens.
    pub uses_token: bool,
    /// Whether Amazon's VPC CNI runs unless another network is named.
    pub has_amazon_vpc: bool,
    /// Overrides the cloud's.
    pub node_name: Option<NodeName>,
    /// Whether a node does all that kops' own agent would, such as run kube-proxy.
    pub is_kops_worker: bool,
    /// The default of `kubelet.reserve` is `auto`.
    pub reserves: bool,
    pub pod_limits: PodLimits,
    /// Whether the kubelet, containerd and the kernel get the defaults of EKS's own images.
    pub follows_nodeadm: bool,
    /// Every node needs the ECR credential provider, for all of AWS's partitions.
    pub needs_ecr: bool,
}

impl Method {
    /// The name by which the cloud knows the cluster, where the method has one.
    pub fn cluster_name(&self) -> Option<&str> {
        match self {
            Self::Token(_) | Self::KopsController { .. } => None,
            Self::Eks { cluster_name } => Some(cluster_name),
        }
    }
}

impl Join {
    pub(super) fn read(layers: Layers, cluster_name: &str, kops: &Kops, is_on_aws: bool, report: &Report) -> Self {
        let Fields { join, .. } = layers.fields(report);
        let (method, method_place) = method(&join, kops.has_its_fields(), is_on_aws);
        let mut api_server = https_url(&join.api_server, "the API server's");
        if let Method::KopsController { server } = &method {
            let has_both_urls = server.is_some() && api_server.is_some();
            if kops.uses_gossip(cluster_name) && !has_both_urls && !join.addresses.is_set() {
                report_gossip(&join);
            }
            api_server = api_server.or(format!("https://{}", kops::api_name(cluster_name)).parse().ok());
        } else if join.is_set() {
            join.api_server.required("add the API server's URL, as in https://api.example.com:6443");
        }
        if join.is_set() {
            join.ca_cert.required("add the cluster's CA, as in `caCert: {fromFile: ca.pem}`");
        }
        Self {
            method,
            method_place,
            token_key: join.token.key_span(),
            api_server,
            ca_cert: certificate::certificates(&join.ca_cert).map(|certificates| certificates.pem),
            addresses: join.addresses.at(join.addresses.items().iter().filter_map(network::address).collect()),
            place: join.place(),
        }
    }

    pub fn defaults(&self) -> JoinDefaults {
        match self.method {
            Method::Token(_) => JoinDefaults {
                needs_aws: None,
                may_be_kops: true,
                uses_token: true,
                has_amazon_vpc: false,
                node_name: None,
                is_kops_worker: false,
                reserves: false,
                pod_limits: PodLimits::Kops,
                follows_nodeadm: false,
                needs_ecr: false,
            },
            Method::Eks { .. } => JoinDefaults {
                needs_aws: Some("EKS takes nodes by their EC2 role"),
                may_be_kops: false,
                uses_token: false,
                has_amazon_vpc: true,
                node_name: Some(NodeName::PrivateDnsName),
                is_kops_worker: false,
                reserves: true,
                pod_limits: PodLimits::Nodeadm,
                follows_nodeadm: true,
                needs_ecr: true,
            },
            Method::KopsController { .. } => JoinDefaults {
                needs_aws: Some("nodeup joins through kops-controller only on AWS; elsewhere use join.bootstrapToken"),
                may_be_kops: true,
                uses_token: false,
                has_amazon_vpc: false,
                node_name: None,
                is_kops_worker: true,
                reserves: false,
                pod_limits: PodLimits::Kops,
                follows_nodeadm: false,
                needs_ecr: false,
            },
        }
    }

    /// Whether the method itself gives the Node the instance's address and provider id.
    pub fn registers_as_ec2_instance(&self) -> bool {
        match self.method {
            Method::Token(_) => false,
            Method::Eks { .. } | Method::KopsController { .. } => true,
        }
    }

    /// The kubelet's settings that follow from the method, such as how it gets its certificates.
    pub fn kubelet_defaults(&self, os: Os, minor: Minor) -> Vec<(&'static str, Json)> {
        match (&self.method, os) {
            (Method::Token(_), _) | (Method::KopsController { .. }, Os::Windows) => {
                vec![("rotateCertificates", json!(true))]
            }
            // The kubelet has no client certificate, and the API server checks its serving one.
            (Method::Eks { .. }, Os::Windows) => vec![("serverTLSBootstrap", json!(true))],
            (Method::Eks { .. }, Os::Linux) => nodeadm_defaults(minor),
            // kops lets no kubelet renew its certificates, and gives slow image pulls more time.
            (Method::KopsController { .. }, Os::Linux) => vec![
                ("tlsCertFile", json!(kops::KUBELET_SERVER_CERTIFICATE)),
                ("tlsPrivateKeyFile", json!(kops::KUBELET_SERVER_KEY)),
                ("runtimeRequestTimeout", json!("15m0s")),
            ],
        }
    }

    /// The Config's `join`, and the secrets in it that the node fetches. `None` if the spec lacks a part of it.
    /// A kops worker always has one, so that a preview shows the whole node; its CA may then be empty.
    pub fn for_config(
        &self,
        kops: &Kops,
        version: Version,
        os: Os,
    ) -> Option<(config::Join, Vec<At<SecretReference>>)> {
        if self.ca_cert.is_none() && !self.defaults().is_kops_worker {
            return None;
        }
        let mut references = Vec::from_iter(self.ca_cert.iter().flat_map(|ca| ca.reference(SecretPlace::ClusterCa)));
        let credential = match &self.method {
            Method::Token(token) => {
                let token = token.as_ref()?;
                references.extend(token.reference(SecretPlace::BootstrapToken));
                Credential::BootstrapToken(token.text())
            }
            Method::Eks { cluster_name } => Credential::Eks(cluster_name.clone()),
            Method::KopsController { .. } if os == Os::Windows => return None,
            Method::KopsController { server } => Credential::Kops(KopsJoin {
                server: server.clone(),
                addresses: self.addresses.value.clone(),
                certificates: kops.certificates(),
                kubernetes_version: version,
            }),
        };
        let ca_cert = self.ca_cert.as_ref().map(Secret::text).unwrap_or_default();
        Some((config::Join { api_server: self.api_server.clone()?, ca_cert, credential }, references))
    }
}

/// The later layer's method takes the place of an earlier one's.
fn method(join: &JoinFields, has_kops_fields: bool, is_on_aws: bool) -> (Method, Place) {
    let JoinFields { token, eks, kops, .. } = join;
    let last = [token.rank(), eks.rank(), kops.rank()].into_iter().max().flatten();
    let is_last = |field: &View| field.is_set() && field.rank() == last;
    if is_last(eks) && is_last(token) {
        let message = "a node joins EKS by its role, not by a token";
        eks.conflict(token.span(), Code::ConflictingFields, message, "keep one of the two");
    } else if let Some(other) = [&**token, &**eks].into_iter().find(|other| is_last(kops) && is_last(other)) {
        let message = format!("a node joins through kops-controller or by `{}`, not both", other.name());
        kops.conflict(other.span(), Code::ConflictingFields, message, "keep one of the two");
    }
    if is_last(eks) {
        return (eks_method(eks), eks.place());
    }
    if is_last(kops) || (last.is_none() && has_kops_fields && is_on_aws) {
        let server = https_url(&kops.server, "kops-controller's");
        return (Method::KopsController { server }, kops.place());
    }
    if join.is_set() {
        token.required(if has_kops_fields {
            "nodeup joins through kops-controller only with `cloudProvider: aws`; \
             elsewhere add a token, as docs/kops-token.md shows"
        } else {
            "add a token from `kubeadm token create`, as in `bootstrapToken: {fromEnv: TOKEN}`"
        });
    }
    (Method::Token(bootstrap_token(token)), token.place())
}

fn https_url(field: &Text, whose: &str) -> Option<HttpUrl> {
    let url = url::read(field)?;
    if !url.is_tls() || url.may_hold_secret() {
        let message = format!("{whose} URL must begin with https:// and have no user or query");
        field.error(Code::InvalidUrl, message, "write it as a kubeconfig's `server` does");
    }
    Some(url)
}

/// Only a warning for a preview, which does not join.
fn report_gossip(join: &JoinFields) {
    let message = "this cluster's nodes find the API server and kops-controller by gossip, which nodeup does not speak";
    let help = "move the cluster to `topology: {dns: {type: None}}`; or join by a token, as docs/kops-token.md shows";
    let severity = if join.is_set() { Severity::Error } else { Severity::Warning };
    join.report.add(Diagnostic::new(severity, Code::Gossip, message, help).at(join.span()));
}

/// nodeadm also offers two cipher suites without forward secrecy, which no client of a kubelet needs.
fn nodeadm_defaults(minor: Minor) -> Vec<(&'static str, Json)> {
    let ciphers = ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305"];
    let suites = ["ECDSA", "RSA"].map(|key| ciphers.map(|cipher| format!("TLS_ECDHE_{key}_WITH_{cipher}")));
    // EKS's control plane has each on one release before Kubernetes turns it on by default.
    let gates = match minor {
        Minor(33) => json!({"DynamicResourceAllocation": true}),
        Minor(34) => json!({"MutableCSINodeAllocatableCount": true}),
        _ => Json::Null,
    };
    vec![
        ("serverTLSBootstrap", json!(true)),
        ("serializeImagePulls", json!(false)),
        ("hairpinMode", json!("hairpin-veth")),
        ("tlsCipherSuites", json!(suites.concat())),
        ("featureGates", gates),
    ]
}

fn eks_method(eks: &Eks) -> Method {
    let field = eks.cluster_name.required("add the cluster's name in EKS");
    let name = field.check(Code::InvalidName, "an EKS cluster's name", |name| {
        let is_name = made_of(name, "-_") && name.len() <= 100 && !name.starts_with(['-', '_']);
        let help = "write the name alone, of letters, digits, `-` and `_`; `aws eks list-clusters` prints it";
        is_name.then_some(name).ok_or(help)
    });
    Method::Eks { cluster_name: name.unwrap_or_default().into() }
}

fn bootstrap_token(field: &Value) -> Option<Secret> {
    let token = match Secret::read(field)? {
        Secret::Literal(text) => text.trim().to_owned(),
        reference @ Secret::Reference(_) => return Some(reference),
    };
    let is_part = |part: &str, length| {
        part.len() == length && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    if !token.split_once('.').is_some_and(|(id, secret)| is_part(id, 6) && is_part(secret, 16)) {
        let help = "a token is 6 and then 16 lower-case letters or digits, with a `.` between; \
            `kubeadm token create` prints one";
        field.error(Code::InvalidToken, "this is not a bootstrap token", help);
        return None;
    }
    Some(Secret::Literal(token))
}
