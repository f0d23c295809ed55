//! From `--config` and `--facts` to a Plan.

use crate::apply::StateFolder;
use crate::config::{Config, NodeName, Sha256};
use crate::deadline::Deadline;
use crate::fetch::Client;
use crate::host::Root;
use crate::plan::Plan;
use crate::user_data::{self, MAX_CONFIG_BYTES, Payload, Spilled};
use crate::{facts, log, plan};
use anyhow::{Context, bail, ensure};
use std::fs;
use std::io::Read;
use std::path::Path;

/// What `--config` names, as it came and unpacked.
pub fn read(path: &Path) -> anyhow::Result<(Vec<u8>, Payload)> {
    let read = || {
        let mut bytes = Vec::new();
        let source: Box<dyn Read> =
            if path.as_os_str() == "-" { Box::new(std::io::stdin()) } else { Box::new(fs::File::open(path)?) };
        source.take(MAX_CONFIG_BYTES).read_to_end(&mut bytes)?;
        user_data::unpack(&bytes).map(|payload| (bytes, payload))
    };
    read().with_context(|| format!("cannot read the Config from {}", path.display()))
}

/// Also gives a spilled Config's bytes if they had to be fetched.
pub fn config_of(
    payload: Payload,
    folder: &StateFolder,
    deadline: Deadline,
) -> anyhow::Result<(Config, Option<Vec<u8>>)> {
    match payload {
        Payload::Config(config) => Ok((*config, None)),
        Payload::Spilled(spilled) => {
            let cached = fs::read(folder.spilled_config()).ok().filter(|bytes| Sha256::of(bytes) == spilled.sha256);
            let was_cached = cached.is_some();
            let bytes = cached.map_or_else(|| fetch_spilled(&spilled, deadline), Ok)?;
            let Payload::Config(config) = user_data::unpack(&bytes)? else {
                bail!("the stored Config only points to another")
            };
            Ok((*config, (!was_cached).then_some(bytes)))
        }
    }
}

fn fetch_spilled(Spilled { config_url, sha256, proxy, .. }: &Spilled, deadline: Deadline) -> anyhow::Result<Vec<u8>> {
    let bytes = Client::new(proxy.as_ref(), deadline)?.read("the Config", config_url, MAX_CONFIG_BYTES)?;
    let found = Sha256::of(&bytes);
    ensure!(
        found == *sha256,
        "the Config at {} has the sha256 checksum {found}, not the {sha256} that the user data pins; upload store/ again, unchanged",
        config_url.for_log()
    );
    Ok(bytes)
}

pub fn plan_of(root: &Root, facts_file: Option<&Path>, config: &Config) -> anyhow::Result<Plan> {
    ensure!(config.join.is_some(), "the Config has no `join`, so it is only a preview");
    let facts = match facts_file {
        Some(path) => {
            let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
            read().with_context(|| format!("cannot read facts from {}", path.display()))?
        }
        None => facts::measure(root, config.requires.containerd_at_least.is_some())?,
    };
    if root.is_live() && config.kubelet.node_name == NodeName::InstanceId && facts.instance_id.is_none() {
        log::warning("cloud-init recorded no instance id, so the Node is named after the host");
    }
    if root.is_live() && !config.kubelet.by_machine_type.is_empty() && facts.machine_type.is_none() {
        log::warning("this machine's type is not known, so the kubelet gets the settings of the group's smallest");
    }
    plan::plan(config, &facts)
}
