//! From `--config` and `--facts` to a Plan. This fetches all that the pure planner needs, and changes nothing.

use crate::aws::{self, Instance, Session};
use crate::deadline::Deadline;
use crate::fetch::Client;
use crate::host::Root;
use crate::state::StateFolder;
use crate::{facts, log, saved_file};
use anyhow::{Context, bail, ensure};
use nodeup_model::config::{Config, MAX_CONFIG_BYTES, NodeName, Os, PROVIDER_ID_PARTS, SecretSource, Sha256};
use nodeup_model::facts::HostFacts;
use nodeup_model::plan::{self, Plan};
use nodeup_model::spilled::Spilled;
use nodeup_model::user_data::{self, Payload, unpack_spilled};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Input {
    /// The file that `--config` names, as it was read.
    pub bytes: Vec<u8>,
    pub facts_file: Option<PathBuf>,
    payload: Payload,
}

pub struct LoadedConfig {
    pub config: Config,
    /// The bytes of a spilled Config that had to be downloaded, for an apply to cache.
    pub downloaded: Option<Vec<u8>>,
}

impl Input {
    pub fn read(config_file: &Path, facts_file: Option<PathBuf>) -> anyhow::Result<Self> {
        let context = || format!("cannot read the Config from {}", config_file.display());
        let bytes = saved_file::read(config_file, MAX_CONFIG_BYTES).with_context(context)?;
        let payload = user_data::unpack(&bytes).with_context(context)?;
        Ok(Self { bytes, facts_file, payload })
    }

    pub fn os(&self) -> Os {
        self.payload.os()
    }

    pub fn load_config(&self, root: &Root, deadline: Deadline) -> anyhow::Result<LoadedConfig> {
        let spilled = match &self.payload {
            Payload::Config(config) => return Ok(LoadedConfig { config: *config.clone(), downloaded: None }),
            Payload::Spilled(spilled) => spilled,
        };
        if let Ok(cached) = fs::read(StateFolder::of(root)?.spilled_config())
            && Sha256::of(&cached) == spilled.sha256
        {
            return Ok(LoadedConfig { config: unpack_spilled(spilled, &cached)?, downloaded: None });
        }
        let bytes = download_spilled(root, spilled, deadline)?;
        Ok(LoadedConfig { config: unpack_spilled(spilled, &bytes)?, downloaded: Some(bytes) })
    }

    pub fn plan(&self, root: &Root, mut config: Config, deadline: Deadline) -> anyhow::Result<Plan> {
        ensure!(config.join.is_some(), "the Config has no `join`, so it is only a preview");
        ensure!(config.os == root.os(), "the stored Config is for {}, and the user data for {}", config.os, root.os());
        if config.os == Os::Windows && !config.containerd.pre_pull.is_empty() {
            log::warning("images are pulled ahead only on Linux; here the kubelet pulls each when a pod needs it");
        }
        let mut facts = match &self.facts_file {
            Some(path) => facts::read(path)?,
            None => facts::measure(root, config.requires.containerd_at_least.is_some(), deadline)?,
        };
        if root.is_live() {
            complete_from_aws(&mut config, &mut facts, deadline)?;
            warn_of_unknown_facts(&config, &facts);
            require_provider_id(&config, &facts)?;
            plan::plan(&config, &facts)
        } else {
            plan::plan_for_image(&config, &facts)
        }
    }
}

fn download_spilled(root: &Root, spilled: &Spilled, deadline: Deadline) -> anyhow::Result<Vec<u8>> {
    let Spilled { config_url, sha256, proxy, aws, .. } = spilled;
    let client = aws::download_client(aws.as_ref(), proxy.as_ref(), root.is_live(), deadline)?;
    let bytes = client.read("the Config", config_url, MAX_CONFIG_BYTES)?;
    let found = Sha256::of(&bytes);
    ensure!(
        found == *sha256,
        "the Config at {} has the sha256 checksum {found}, not the {sha256} that the user data pins; upload store/ again, unchanged",
        config_url.for_log()
    );
    Ok(bytes)
}

/// Adds the facts that only EC2 knows, and the secrets that the Config only names.
fn complete_from_aws(config: &mut Config, facts: &mut HostFacts, deadline: Deadline) -> anyhow::Result<()> {
    let Some(aws) = &config.aws else { return Ok(()) };
    let session = Session::new(aws, true, deadline)?;
    let client = Client::new(config.proxy.as_ref(), deadline);
    let lacks_limit = config.kubelet.pod_limit.is_some() && facts.interfaces().is_none();
    if facts.need_ec2_for(config) || lacks_limit {
        Instance::fetch(&config.kubelet, &session, &client, deadline)?.add_to(facts);
    }
    config.fill_secrets(|SecretSource::Ssm(name)| aws::parameter(&session, &client, name))
}

/// A Node's provider id cannot be changed, so none with a gap in it may be registered.
fn require_provider_id(config: &Config, facts: &HostFacts) -> anyhow::Result<()> {
    let id = facts.fill_provider_id(config.provider_id().unwrap_or_default());
    match PROVIDER_ID_PARTS.iter().find(|part| id.contains(*part)) {
        Some(part) => bail!("kubelet.providerID has {part}, and neither cloud-init nor EC2 gives this machine one"),
        None => Ok(()),
    }
}

fn warn_of_unknown_facts(config: &Config, facts: &HostFacts) {
    if config.kubelet.node_name == NodeName::InstanceId && facts.instance_id.is_none() {
        let reason = match config.os {
            Os::Linux => "cloud-init recorded no instance id",
            Os::Windows => "the instance id is known only on AWS",
        };
        log::warning(format!("{reason}, so the Node is named after the host"));
    }
    if !config.kubelet.by_machine_type.is_empty() && facts.machine_type.is_none() {
        log::warning("this machine's type is not known, so the kubelet gets the settings of the group's smallest");
    }
}

pub fn log_what_an_image_lacks(config: &Config) {
    for source in BTreeSet::from_iter(config.secret_references.iter().map(|reference| &reference.source)) {
        log::info(format!("--root puts no secret into an image; {source} is left to the apply at boot"));
    }
    if !plan::image_can_start_kubelet(config) {
        log::info("the kubelet is enabled only by the apply at boot, which knows the machine's name and secrets");
    }
}
