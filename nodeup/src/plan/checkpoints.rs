//! Files that the kubelet writes from its settings, and then trusts over them. It exits on a manager's file
//! that disagrees, and keeps an API server's old address.

use super::paths::Layout;
use crate::config::{HttpUrl, Kernel, NodePath, Sha256};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Each file, and a digest of the settings that it holds good for. `folder` is the kubelet's.
pub fn of(
    folder: &NodePath,
    settings: &Map<String, Value>,
    kernel: &Kernel,
    server: Option<&HttpUrl>,
) -> anyhow::Result<BTreeMap<NodePath, Sha256>> {
    let is = |key: &str, policy: &str| settings.get(key).is_some_and(|value| value == policy);
    let reserved_cpu = ["kubeReserved", "systemReserved"].map(|key| settings.get(key).and_then(|map| map.get("cpu")));
    let cpu = is("cpuManagerPolicy", "static")
        .then(|| json!([settings.get("cpuManagerPolicyOptions"), settings.get("reservedSystemCPUs"), reserved_cpu]));
    let memory = is("memoryManagerPolicy", "Static")
        .then(|| json!([settings.get("reservedMemory"), kernel.hugepages, kernel.hugepage_bytes(None)]));
    let files = [
        (folder.join("cpu_manager_state")?, json!(cpu)),
        (folder.join("memory_manager_state")?, json!(memory)),
        (NodePath::fixed(Layout::of(folder.os()).kubeconfig), json!(server)),
    ];
    Ok(files.into_iter().map(|(path, basis)| (path, Sha256::of(basis.to_string().as_bytes()))).collect())
}
