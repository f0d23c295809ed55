//! The join through kops-controller. It issues nothing while the Node is Ready, so what it gave is kept, and only a
//! certificate that is missing or has expired is asked for again.

mod controller;
mod held;

use crate::aws::Session;
use crate::certificate::Certificate;
use crate::deadline::Deadline;
use crate::host::Root;
use crate::log;
use crate::state::StateFolder;
use anyhow::Context;
use controller::{Answer, Controller, NodeConfig, Refusal};
use held::Identity;
use nodeup_model::config::kops::{CILIUM_ETCD_CA, DOCKER_CONFIG, KopsCertificate};
use nodeup_model::config::{File, NodePath, Version, decode_base64};
use nodeup_model::kops_yaml::Field;
use nodeup_model::plan::{KopsSettings, Plan};
use rcgen::KeyPair;
use std::collections::BTreeMap;
use std::time::Duration;

/// Long enough for a new role to be known everywhere, or for the Node of a stopped kubelet to be no longer Ready.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Each request costs the cluster a call to STS and one to EC2.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// What stands between the node and the credentials that its Plan names.
pub struct Work<'a> {
    plan: &'a Plan,
    settings: &'a KopsSettings,
    lacking: Vec<KopsCertificate>,
    /// Kubeconfigs whose certificate is good, with the Plan's CA and server.
    rewrites: Vec<(KopsCertificate, File)>,
}

impl<'a> Work<'a> {
    pub fn find(root: &Root, plan: &'a Plan, settings: &'a KopsSettings) -> anyhow::Result<Self> {
        let issued = StateFolder::of(root)?.load_issued()?;
        let mut work = Self { plan, settings, lacking: Vec::new(), rewrites: Vec::new() };
        for &name in &settings.certificates {
            let held = Identity::held(root, &issued, name).filter(|held| !held.certificate.ends_within(Duration::ZERO));
            let Some(held) = held else {
                work.lacking.push(name);
                continue;
            };
            for file in held.files(name, settings) {
                if root.read_text(file.path.as_str())?.as_bytes() != file.content.0 {
                    work.rewrites.push((name, file));
                }
            }
        }
        Ok(work)
    }

    /// The certificates whose files will change.
    pub fn names(&self) -> Vec<KopsCertificate> {
        self.lacking.iter().copied().chain(self.rewrites.iter().map(|(name, _)| *name)).collect()
    }

    pub fn run(self, root: &Root, deadline: Deadline) -> anyhow::Result<()> {
        let mut files = Vec::new();
        if !self.lacking.is_empty() {
            let names = Vec::from_iter(self.lacking.iter().map(|name| name.as_str())).join(", ");
            let done = format!("got the certificates of {names} from kops-controller");
            files = log::timed(&done, || self.issue(root, deadline.within(TIMEOUT)))?;
        }
        files.extend(self.rewrites.into_iter().map(|(_, file)| file));
        if files.is_empty() { Ok(()) } else { held::write(root, &StateFolder::of(root)?, &files) }
    }

    fn issue(&self, root: &Root, deadline: Deadline) -> anyhow::Result<Vec<File>> {
        let keys = self.lacking.iter().map(|name| Ok((*name, super::new_key()?)));
        let keys = keys.collect::<anyhow::Result<BTreeMap<_, _>>>()?;
        let mut answer = self.ask_until_answered(root, &keys, deadline)?;
        // These go first, so that a run that is killed among the files asks again.
        let mut files = self.files_from(&answer.node_config.unwrap_or_default())?;
        for (name, key) in keys {
            let certificate = answer.certificates.remove(name.as_str()).unwrap_or_default();
            let identity = Identity::new(certificate.into(), key.serialize_pem().into())
                .with_context(|| format!("kops-controller gave no certificate for the key of {name}"))?;
            files.extend(identity.files(name, self.settings));
        }
        Ok(files)
    }

    fn ask_until_answered(
        &self,
        root: &Root,
        keys: &BTreeMap<KopsCertificate, KeyPair>,
        deadline: Deadline,
    ) -> anyhow::Result<Answer> {
        let node = self.plan.probes.node.as_ref().and_then(|url| url.rsplit('/').next());
        let controller = Controller::new(self.settings, node.unwrap_or("NAME"))?;
        let session = Session::new(&self.plan.aws.clone().unwrap_or_default(), root.is_live(), deadline)?;
        // The controller wants this label, whatever the algorithm.
        let public_key = |key: &KeyPair| key.public_key_pem().replace("PUBLIC KEY", "RSA PUBLIC KEY");
        let public_keys = keys.iter().map(|(name, key)| (*name, public_key(key))).collect();
        let needs_node_config = self.settings.is_in_kops_group || keys.contains_key(&KopsCertificate::EtcdClientCilium);
        let mut wants_node_config = true;
        let mut pause = FIRST_PAUSE;
        let mut logged = Vec::new();
        for server in self.settings.servers.iter().cycle() {
            let refusal = match controller.ask(server, &session.account()?, &public_keys, wants_node_config, deadline) {
                Ok(answer) => return Ok(answer),
                Err(Refusal::NoNodeConfig) if !needs_node_config => {
                    log::info("kops does not have this machine's group, so it gives no dockerconfig secret");
                    wants_node_config = false;
                    continue;
                }
                Err(refusal) => refusal,
            };
            if matches!(refusal, Refusal::BadRequest(_)) || deadline.cap(pause) < pause {
                return Err(refusal.into());
            }
            if !logged.contains(&refusal.to_string()) {
                log::warning(format!("still waiting to join: {refusal}"));
                logged.push(refusal.to_string());
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        anyhow::bail!("there is no address for kops-controller")
    }

    /// Of the node config, only what no spec has is used.
    fn files_from(&self, node_config: &NodeConfig) -> anyhow::Result<Vec<File>> {
        let document = Field::document(&node_config.nodeup_config);
        let ours = self.settings.kubernetes_version;
        let theirs = document.get("KubernetesVersion").text().and_then(|text| text.parse::<Version>().ok());
        if let Some(theirs) = theirs.filter(|theirs| *theirs != ours) {
            log::warning(format!(
                "kops has Kubernetes {theirs} for this group, and this node gets {ours}; \
                 run `cloudup render --target kops` and `kops replace` again"
            ));
        }
        let mut files = Vec::new();
        if let Some(encoded) =
            node_config.node_secrets.get("dockerconfig").filter(|_| self.settings.takes_docker_config)
        {
            let secret = decode_base64(encoded).context("kops-controller's dockerconfig secret is not base64")?;
            files.push(File::new(NodePath::fixed(DOCKER_CONFIG), secret).secret_if(true));
        }
        if self.lacking.contains(&KopsCertificate::EtcdClientCilium) {
            let ca = document.get("CAs").get("etcd-clients-ca-cilium").text();
            let ca = ca.context("kops' node config lacks the CA of Cilium's etcd; run `kops update cluster --yes`")?;
            files.push(File::new(NodePath::fixed(CILIUM_ETCD_CA), ca));
        }
        Ok(files)
    }
}

/// Those that the node has from kops-controller, even if they have ended.
pub fn certificates(root: &Root) -> anyhow::Result<Vec<(KopsCertificate, Certificate)>> {
    let folder = StateFolder::of(root)?;
    let issued = folder.load_issued()?;
    let history = folder.load_history()?;
    // An add-on that the cluster has dropped leaves its files behind.
    let is_in_use = |name: &KopsCertificate| match history.current.as_ref().map(|record| record.plan.kops_settings()) {
        Some(settings) => settings.is_some_and(|settings| settings.certificates.contains(name)),
        None => true,
    };
    let held = |name| Some((name, Identity::held(root, &issued, name)?.certificate));
    Ok(KopsCertificate::ALL.into_iter().filter(is_in_use).filter_map(held).collect())
}
