//! Which workloads run on which groups, how many to a node, and with what limits. The rules are in `pod-rules`.

mod answer;
mod fleet;
mod input;
pub mod report;

pub use fleet::Fleet;
pub use input::{Entry, Input, Problem};

use crate::render::{self, Rendered};
use crate::source::View;
use kubelet_rules::Minor;
use pod_rules::api::RuntimeClass;
use pod_rules::{ApiServer, Features};
use serde::Deserialize;

/// The cluster's, with the RuntimeClasses that `render` writes for its groups.
pub fn api_server(cluster: &View, version: Minor, groups: &[Rendered]) -> anyhow::Result<ApiServer> {
    let gates = cluster.at("kubeAPIServer.featureGates");
    let manifest = render::files(groups, &[])?.into_iter().find(|file| file.path == "runtimeclasses.yaml");
    let manifest = String::from_utf8(manifest.map(|file| file.bytes).unwrap_or_default())?;
    let mut runtime_classes = std::collections::BTreeMap::new();
    for document in crate::source::yaml::parse(0, &manifest, &mut Vec::new()) {
        let class = RuntimeClass::deserialize(input::Reader::new(&document, &mut Vec::new()))?;
        runtime_classes.insert(class.metadata.name.clone(), class);
    }
    Ok(ApiServer { features: Features::new(version, |gate| gates.key(gate).flag()), runtime_classes })
}
