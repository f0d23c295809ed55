//! What reaches a group's machines beside their user data. `render` stores it, so that `diff` can compare folders.

use crate::flatten::without_blanks;
use crate::pipeline::GroupBuild;
use kubelet_rules::Quantity;
use nodeup_model::config::read_versioned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

const FORMAT_VERSION: u32 = 1;

/// A setting that is not given is left out, so that a record still compares equal after a release adds a setting.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LaunchRecord {
    pub format_version: u32,
    /// The size of the smallest machine.
    pub machine: Map<String, Value>,
    /// What a machine keeps for as long as it lives.
    pub launch: Map<String, Value>,
    pub scaling: Map<String, Value>,
    pub controller_labels: BTreeMap<String, String>,
}

impl LaunchRecord {
    pub fn new(built: &GroupBuild) -> Self {
        let size = built.group.machine.least();
        let memory = size.usable_memory().map(|bytes| Quantity::from_bytes(bytes).to_string());
        let mut scaling = json!(built.group.scaling);
        let karpenter = &built.launch.karpenter;
        scaling["nodePool"] = karpenter.node_pool.value.clone();
        scaling["followNewestImage"] = json!(karpenter.follows_image.then_some(true));
        Self {
            format_version: FORMAT_VERSION,
            machine: without_blanks(
                json!({"cpu": size.cpu, "memory": memory, "gpus": (size.gpus > 0).then_some(size.gpus)}),
            ),
            launch: built.launch.lifelong_settings(&built.group, &built.setup.controller_labels),
            scaling: without_blanks(scaling),
            controller_labels: built.setup.controller_labels.clone(),
        }
    }

    pub fn from_json(bytes: &[u8]) -> anyhow::Result<Self> {
        read_versioned(crate::source::decode(bytes)?.as_bytes(), "launch record", FORMAT_VERSION)
    }
}
