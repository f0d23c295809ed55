//! The differences between two Configs that their Plans do not show.

use super::{GroupDiff, by_key};
use crate::preview::change::{Status, pairs};
use nodeup_model::config::{Config, Kubelet, UnitName};
use serde_json::json;
use std::collections::BTreeSet;

impl GroupDiff {
    /// What a plan for an unknown machine does not show. Every field is named, so that a new one needs a decision.
    pub(super) fn compare_configs(&mut self, old: &Config, new: &Config) {
        let Config {
            cluster,
            os,
            requires,
            kubelet,
            aws,
            software,
            secret_references,
            warm_pool,
            leaves_interfaces,
            // The Plan has these.
            assets: _,
            containerd_config: _,
            containerd: _,
            join: _,
            kernel: _,
            proxy: _,
            files: _,
            units: _,
            // These change nothing on a node.
            format_version: _,
            group: _,
            revision: _,
        } = new;
        let Kubelet {
            node_name,
            address_family,
            by_machine_type,
            reserves_by_size,
            pod_limit,
            node_ip,
            // The Plan has it, in the kubelet's config.
            provider_id: _,
            labels,
            config: settings,
            flags: _,
        } = kubelet;

        let [before, after] = [&old.software, software].map(|list| by_key(list, |software| &software.name));
        for (name, old, new) in pairs(&before, &after).filter(|(_, old, new)| old != new) {
            self.add(format!("packages: {name}"), Status::of(old, new), Vec::new());
        }
        let sizing =
            |by_type, reserves, limit| json!({"byMachineType": by_type, "reservesBySize": reserves, "podLimit": limit});
        let address = |family, choice| json!({"family": family, "choice": choice});
        for (subject, old, new) in [
            (
                "kubelet settings that follow the machine",
                sizing(&old.kubelet.by_machine_type, &old.kubelet.reserves_by_size, &old.kubelet.pod_limit),
                sizing(by_machine_type, reserves_by_size, pod_limit),
            ),
            ("the Node's name", json!({"from": old.kubelet.node_name}), json!({"from": node_name})),
            (
                "the Node's address",
                address(&old.kubelet.address_family, &old.kubelet.node_ip),
                address(address_family, node_ip),
            ),
        ] {
            if self.compare_json(subject, &old, &new) {
                self.restarts.push(UnitName::kubelet());
            }
        }
        self.compare_json("the join through kops-controller", &json!(old.kops_join()), &json!(new.kops_join()));
        self.compare_json("the warm pool", &json!(old.warm_pool), &json!(warm_pool));
        let [before, after] =
            [&old.leaves_interfaces, leaves_interfaces].map(|leaves| json!({"leftToThePodNetwork": leaves}));
        self.compare_json("secondary interfaces", &before, &after);
        self.compare_json("what nodes ask of AWS", &json!(old.aws), &json!(aws));
        self.compare_json("what the host must have", &json!(old.requires), &json!(requires));
        self.compare_json("the operating system", &json!({"os": old.os}), &json!({"os": os}));
        self.compare_json("the cluster's name", &json!({"name": old.cluster}), &json!({"name": cluster}));
        // A secret's place moves with any line above it in config.toml, so only the sources are compared.
        let [before, after] = [&old.secret_references, secret_references].map(|references| {
            json!({"sources": BTreeSet::from_iter(references.iter().map(|reference| reference.source.placeholder()))})
        });
        self.compare_json("secrets that nodes fetch", &before, &after);

        const TAINTS: &str = "registerWithTaints";
        if old.kubelet.labels != *labels || old.kubelet.config.get(TAINTS) != settings.get(TAINTS) {
            self.notes.push("existing Nodes get labels and taints only from `cloudup roll`".into());
        }
    }
}
