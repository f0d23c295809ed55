//! Files that the kubelet writes from its settings, and then trusts over them. It exits on a manager's file
//! that disagrees, and keeps an API server's old address.

use super::paths::Layout;
use crate::config::{Config, NodePath, Sha256};
use crate::facts::HostFacts;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Each file, and a digest of the settings that it holds good for.
pub fn of(
    config: &Config,
    settings: &Map<String, Value>,
    facts: &HostFacts,
) -> anyhow::Result<BTreeMap<NodePath, Sha256>> {
    let layout = Layout::of(config.os);
    let folder =
        NodePath::on(config.os, config.kubelet.flags.get("root-dir").map_or(layout.kubelet_folder, String::as_str))?;
    let is = |key: &str, policy: &str| settings.get(key).is_some_and(|value| value == policy);
    let reserved_cpu = ["kubeReserved", "systemReserved"].map(|key| settings.get(key).and_then(|map| map.get("cpu")));
    let cpu = is("cpuManagerPolicy", "static").then(|| {
        json!([settings.get("cpuManagerPolicyOptions"), settings.get("reservedSystemCPUs"), reserved_cpu, facts.cpu])
    });
    let memory = is("memoryManagerPolicy", "Static").then(|| {
        let pools = &config.kernel.hugepages;
        json!([settings.get("reservedMemory"), pools, config.kernel.hugepage_bytes(None)])
    });
    let server = config.join.as_ref().map(|join| json!(join.api_server));
    let files = [
        (folder.join("cpu_manager_state")?, cpu),
        (folder.join("memory_manager_state")?, memory),
        (NodePath::fixed(layout.kubeconfig), server),
    ];
    Ok(files.into_iter().map(|(path, basis)| (path, Sha256::of(json!(basis).to_string().as_bytes()))).collect())
}
