//! A group's node as the scheduler and the kubelet see it.

use super::capacity;
use crate::kubelet::Taint;
use crate::resolve::Group;
use kubelet_rules::Quantity;
use nodeup::config::Os;
use nodeup::facts::HostFacts;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

/// By Kubernetes' names. Where `cpu`, `memory` or `ephemeral-storage` is absent, its amount is not known.
pub type Resources = BTreeMap<String, Quantity>;

pub struct Profile {
    pub machine_type: Option<String>,
    pub os: Os,
    pub facts: HostFacts,
    /// The spec's, and those that the kubelet and the cloud's controller add, as far as they are known.
    pub labels: BTreeMap<String, String>,
    /// The keys of `labels` that only a controller such as kops' can set.
    pub controller_labels: BTreeSet<String>,
    pub taints: Vec<Taint>,
    /// With `hugepages-SIZE` for each size that the kernel has, even at 0.
    pub capacity: Resources,
    pub allocatable: Resources,
    /// Whether memory comes from a machine type's nominal size.
    pub memory_is_estimate: bool,
    /// The KubeletConfiguration as the node writes it.
    pub kubelet: Map<String, Value>,
    /// containerd's runtimes, by the names that a RuntimeClass's `handler` has.
    pub handlers: BTreeSet<String>,
}

impl Profile {
    /// One for each machine type of the group, or the one that was measured. Never none.
    pub fn all(group: &Group, measured: Option<&HostFacts>) -> anyhow::Result<Vec<Self>> {
        let (config, facts) = (&group.config, measured.unwrap_or(&group.facts).clone());
        let (capacity, allocatable) = capacity::of(config, &facts);
        let typed = |all: capacity::Resources| {
            all.into_iter().filter_map(|(name, amount)| Some((name.into(), amount.parse().ok()?))).collect()
        };
        let own = [("kubernetes.io/os".into(), "linux".into()), ("kubernetes.io/arch".into(), facts.arch.to_string())];
        let taints =
            config.kubelet.config.get("registerWithTaints").cloned().map(serde_json::from_value).transpose()?;
        Ok(vec![Self {
            machine_type: None,
            os: config.os,
            labels: config
                .kubelet
                .labels
                .clone()
                .into_iter()
                .chain(group.controller_labels.clone())
                .chain(own)
                .collect(),
            controller_labels: group.controller_labels.keys().cloned().collect(),
            taints: taints.unwrap_or_default(),
            capacity: typed(capacity),
            allocatable: typed(allocatable),
            memory_is_estimate: measured.is_none() && group.machine.memory_is_nominal,
            kubelet: config.kubelet.config.clone(),
            handlers: group.runtime_classes.iter().map(|class| class.handler.clone()).chain(["runc".into()]).collect(),
            facts,
        }])
    }
}
