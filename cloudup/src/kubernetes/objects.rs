//! The fields of Nodes and Pods that we read. Whole objects would cost several times the memory in a large cluster.

use kubelet_rules::Quantity;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::BTreeMap;

type Texts = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub creation_timestamp: String,
    pub deletion_timestamp: Option<String>,
    pub labels: Texts,
    pub annotations: Texts,
    owner_references: Vec<Owner>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub uid: String,
    controller: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
}

fn is_ready(conditions: &[Condition]) -> bool {
    conditions.iter().any(|condition| condition.kind == "Ready" && condition.status == "True")
}

fn amount(resources: &Texts, name: &str) -> Option<Quantity> {
    resources.get(name)?.parse().ok()
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Metadata,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    pub provider_id: String,
    pub unschedulable: bool,
    /// Whole, since they are written back.
    pub taints: Vec<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeStatus {
    conditions: Vec<Condition>,
    addresses: Vec<Address>,
    capacity: Texts,
    pub node_info: NodeInfo,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Address {
    address: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeInfo {
    #[serde(rename = "bootID")]
    pub boot_id: String,
    pub kubelet_version: String,
}

impl Node {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn is_ready(&self) -> bool {
        is_ready(&self.status.conditions)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    /// An annotation that holds JSON. One that does not parse counts as absent.
    pub fn record<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.annotation(key)?).ok()
    }

    pub fn capacity(&self, resource: &str) -> Option<Quantity> {
        amount(&self.status.capacity, resource)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.status.addresses.iter().map(|entry| entry.address.as_str())
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    pub status: PodStatus,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    pub node_name: String,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    resources: Resources,
    overhead: Texts,
    node_selector: Texts,
    affinity: Affinity,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    resources: Resources,
    restart_policy: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Affinity {
    node_affinity: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: Texts,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodStatus {
    pub phase: String,
    /// Why the kubelet refused it.
    pub message: String,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    /// By `waiting`, `running` or `terminated`.
    state: BTreeMap<String, ContainerState>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    reason: String,
    message: String,
}

impl Pod {
    /// `namespace/name`
    pub fn name(&self) -> String {
        format!("{}/{}", self.metadata.namespace, self.metadata.name)
    }

    pub fn is_ready(&self) -> bool {
        is_ready(&self.status.conditions)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    /// Whether it belongs to its node, as a DaemonSet's pod or a static one does.
    pub fn stays_on_node(&self) -> bool {
        self.metadata.annotations.contains_key("kubernetes.io/config.mirror")
            || self.controller().is_some_and(|owner| owner.kind == "DaemonSet")
    }

    /// Whether this label of its node has a say in where it may run.
    pub fn selects_by(&self, key: &str) -> bool {
        let terms =
            &self.spec.affinity.node_affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
        let mut expressions =
            terms.as_array().into_iter().flatten().filter_map(|term| term["matchExpressions"].as_array()).flatten();
        self.spec.node_selector.contains_key(key) || expressions.any(|expression| expression["key"] == key)
    }

    /// In thousandths. Where sidecars and init containers mix, it errs on the high side.
    pub fn request(&self, resource: &str) -> i128 {
        let PodSpec { containers, init_containers, resources, overhead, .. } = &self.spec;
        let of = |requests: &Texts| amount(requests, resource).map_or(0, |amount| amount.milli_value());
        let of_container = |container: &Container| of(&container.resources.requests);
        let is_sidecar = |container: &&Container| container.restart_policy == "Always";
        let sidecars: i128 = init_containers.iter().filter(is_sidecar).map(of_container).sum();
        let start = init_containers.iter().filter(|container| !is_sidecar(container)).map(of_container).max();
        let running: i128 = containers.iter().map(of_container).sum();
        of(&resources.requests).max(sidecars + running.max(start.unwrap_or(0))) + of(overhead)
    }

    /// What the kubelet says of it and of its containers.
    pub fn status_messages(&self) -> String {
        let states = self.status.container_statuses.iter().flat_map(|status| status.state.values());
        let words = states.map(|state| if state.message.is_empty() { &state.reason } else { &state.message });
        Vec::from_iter(words.chain([&self.status.message]).map(|text| text.trim()).filter(|text| !text.is_empty()))
            .join("; ")
    }
}
