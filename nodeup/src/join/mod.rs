//! The node's side of each join method: obtaining the credentials that the Plan names.

pub mod kops;
mod serving;

use crate::aws::{self, Session};
use crate::cri::Cri;
use crate::deadline::Deadline;
use crate::host::Root;
use crate::log;
use anyhow::Context;
use nodeup_model::config::Aws;
use nodeup_model::config::kops::KopsCertificate;
use nodeup_model::plan::{Issuer, Plan, TokenSettings};
use serde_json::Value;
use std::time::Duration;

/// How long before a certificate's end `status` and `doctor` warn of it, if nothing renews it.
pub const WARNING_PERIOD: Duration = Duration::from_secs(30 * 24 * 3600);
const CRI_TIMEOUT: Duration = Duration::from_secs(30);

/// An apply calls this just before the kubelet's turn to start, and never under `--root`, so that no image holds an
/// identity. A credential that the node already has is left alone. Returns the certificates whose files changed.
pub fn obtain(root: &Root, plan: &Plan, deadline: Deadline) -> anyhow::Result<Vec<KopsCertificate>> {
    match &plan.issuer {
        Some(Issuer::TlsBootstrap) if !root.exists(root.layout().kubeconfig) => {
            log::info("the kubelet has no certificate yet, and will ask for one with its token");
        }
        Some(Issuer::KopsController(settings)) => {
            let work = kops::Work::find(root, plan, settings)?;
            let names = work.names();

            work.run(root, deadline)?;
            if root.is_live() {
                restart_add_ons(plan, &names, deadline);
            }
            return Ok(names);
        }
        // On EKS the kubelet runs `nodeup token` whenever it needs a token, so nothing is stored.
        Some(Issuer::TlsBootstrap | Issuer::EksToken) | None => {}
    }
    Ok(Vec::new())
}

/// Spares a kubelet that is about to start the making of its own. A failure costs only time.
pub fn provide_serving_certificate(root: &Root) {
    if let Err(error) = serving::provide(root) {
        log::info(format!("the kubelet is left to make its serving certificate: {error:#}"));
    }
}

/// kops and the kubelet make RSA keys, which take far longer. kops-controller signs either kind.
fn new_key() -> Result<rcgen::KeyPair, rcgen::Error> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// Whether `obtain` would change a file that the kubelet reads only as it starts.
pub fn must_restart_kubelet(root: &Root, plan: &Plan) -> bool {
    let work = plan.kops_settings().and_then(|settings| kops::Work::find(root, plan, settings).ok());
    work.is_some_and(|work| work.names().into_iter().any(is_kubelets))
}

pub fn is_kubelets(name: KopsCertificate) -> bool {
    matches!(name, KopsCertificate::Kubelet | KopsCertificate::KubeletServer)
}

/// They too read their credentials only as they start. The kubelet starts them again.
fn restart_add_ons(plan: &Plan, names: &[KopsCertificate], deadline: Deadline) {
    let prefix = |name: &KopsCertificate| match name {
        KopsCertificate::KubeProxy => Some("kube-proxy-"),
        KopsCertificate::KubeRouter => Some("kube-router-"),
        KopsCertificate::Kubelet | KopsCertificate::KubeletServer | KopsCertificate::EtcdClientCilium => None,
    };
    let prefixes: Vec<_> = names.iter().filter_map(prefix).collect();
    let Some(cri) = plan.probes.cri_socket.as_ref().map(Cri).filter(|_| !prefixes.is_empty()) else { return };
    for sandbox in cri.sandboxes(deadline.cap(CRI_TIMEOUT)).unwrap_or_default() {
        if sandbox.namespace == "kube-system"
            && prefixes.iter().any(|prefix| sandbox.name.starts_with(prefix))
            && let Err(error) = cri.remove_sandbox(&sandbox.id, deadline.cap(CRI_TIMEOUT))
        {
            log::warning(format!("{} keeps its old credentials until it restarts: {error:#}", sandbox.name));
        }
    }
}

/// The ExecCredential that the kubelet gets from `nodeup token`. `cluster_name` replaces the applied one.
pub fn eks_token(root: &Root, cluster_name: Option<String>) -> anyhow::Result<Value> {
    let path = root.layout().eks_token_settings;
    let applied = root
        .read_text(path)
        .and_then(|json| serde_json::from_str::<TokenSettings>(&json).with_context(|| format!("cannot read {path}")));
    let settings = match cluster_name {
        Some(cluster_name) => TokenSettings {
            cluster_name,
            metadata_endpoint: applied.ok().and_then(|applied| applied.metadata_endpoint),
        },
        None => applied.context("apply a Config with join.eks, or give --cluster-name")?,
    };
    let aws = Aws { metadata_endpoint: settings.metadata_endpoint, ..Aws::default() };
    let account = Session::new(&aws, root.is_live(), Deadline::after(None))?.account()?;
    Ok(aws::exec_credential(&account, &settings.cluster_name))
}
