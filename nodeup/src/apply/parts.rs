//! Splits a Plan into the parts that a small machine's first boot installs one after another. Each daemon then starts
//! while the programs that only the next step needs are still fetched.

use crate::host::Root;
use nodeup_model::config::{Asset, AssetName, File, Install, NodePath, UnitName, paths};
use nodeup_model::plan::Plan;

/// With one of these, containerd takes the pod network's config from elsewhere than `paths::CNI_CONFIGS`.
const NETWORK_KEYS: [&str; 2] = ["conf_dir", "conf_template"];

/// In the order in which they are installed.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Part {
    /// containerd and runc, and all that no later part takes.
    Runtime,
    /// The kubelet's programs.
    Kubelet,
    /// The CNI plugins. The pod network's config comes with them, so that the Node is not Ready without them.
    Network,
    /// The programs that no daemon needs.
    Tools,
    /// The link that enables the kubelet. Any earlier, a reboot could make a node that lacks a program.
    NextBoot,
}

pub struct Parts<'a> {
    plan: &'a Plan,
    /// Whether one of the kubelet's programs is in place. It may be the right one, and only a comparison shows that.
    has_kubelet_program: bool,
    has_network_elsewhere: bool,
}

impl<'a> Parts<'a> {
    pub fn of(root: &Root, plan: &'a Plan) -> Self {
        let is_on_host =
            |name: AssetName| matches!(name.install(plan.os), Install::Program(path) if root.exists(path.as_str()));
        Self {
            plan,
            has_kubelet_program: [AssetName::Kubelet, AssetName::EcrCredentialProvider].into_iter().any(is_on_host),
            has_network_elsewhere: has_network_elsewhere(root, plan),
        }
    }

    pub fn assets_in(&self, part: Part) -> Vec<Asset> {
        self.plan.assets.iter().filter(|asset| self.part_of_asset(asset.name) == part).cloned().collect()
    }

    pub fn has_late_plugins(&self) -> bool {
        !self.assets_in(Part::Network).is_empty()
    }

    /// The Plan as it is once `last` is installed.
    pub fn up_to(&self, last: Part) -> Plan {
        let mut plan = self.plan.clone();
        plan.assets.retain(|asset| self.part_of_asset(asset.name) <= last);
        if last < Part::Network && self.has_late_plugins() {
            plan.files.retain(|file| !file.path.is_within(paths::CNI_CONFIGS));
        }
        if last < Part::NextBoot {
            let enables_kubelet = format!(".wants/{}", UnitName::kubelet());
            plan.links.retain(|path, _| !path.as_str().ends_with(&enables_kubelet));
        }
        plan
    }

    fn part_of_asset(&self, name: AssetName) -> Part {
        match name {
            AssetName::Nodeup | AssetName::Containerd | AssetName::Runc => Part::Runtime,
            AssetName::Kubelet | AssetName::EcrCredentialProvider if self.has_kubelet_program => Part::Runtime,
            AssetName::Kubelet | AssetName::EcrCredentialProvider => Part::Kubelet,
            AssetName::Cni if self.has_network_elsewhere => Part::Runtime,
            AssetName::Cni => Part::Network,
            AssetName::Crictl | AssetName::Nerdctl => Part::Tools,
        }
    }
}

/// Whether containerd may find a network config that nodeup cannot hold back. The Node would then be Ready as soon as it
/// has joined, and a pod that finds no plugins loses the kubelet's whole backoff.
fn has_network_elsewhere(root: &Root, plan: &Plan) -> bool {
    let names_other_place = |file: &File| {
        let has_key = |key: &&str| String::from_utf8_lossy(&file.content.0).contains(key);
        file.path.is_within("/etc/containerd") && NETWORK_KEYS.iter().any(has_key)
    };
    let on_host =
        root.follow(&NodePath::fixed(paths::CNI_CONFIGS)).ok().and_then(|folder| folder.read_dir().ok()?.next());
    on_host.is_some() || plan.files.iter().any(names_other_place)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use AssetName::{Cni, Containerd, Crictl, Kubelet};
    use nodeup_model::config::{Os, Sha256};
    use std::fs;

    const CONFLIST: &str = "/etc/cni/net.d/10-site.conflist";
    const LINK: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";

    /// Each part's new assets, and whether the Plan then has the network's config and the kubelet's link.
    fn split(containerd_toml: &str, in_image: &[&str]) -> [(Vec<AssetName>, bool, bool); 5] {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("etc/cni/net.d")).unwrap();
        for place in in_image.iter().map(|path| folder.path().join(&path[1..])) {
            fs::create_dir_all(place.parent().unwrap()).unwrap();
            fs::write(place, "").unwrap();
        }
        let asset = |name| Asset { name, urls: Vec::new(), sha256: Sha256::of(b"") };
        let file = |path, content| File::new(NodePath::fixed(path), content);
        let plan = Plan {
            assets: [Containerd, Kubelet, Cni, Crictl].map(asset).into(),
            files: vec![file("/etc/containerd/config.toml", containerd_toml), file(CONFLIST, "{}")],
            links: [(NodePath::fixed(LINK), "../kubelet.service".into())].into(),
            ..Plan::default()
        };
        let parts = Parts::of(&Root::new(Some(folder.path().into())).unwrap(), &plan);
        assert!(parts.up_to(Part::NextBoot) == plan);
        [Part::Runtime, Part::Kubelet, Part::Network, Part::Tools, Part::NextBoot].map(|part| {
            let so_far = parts.up_to(part);
            let names = parts.assets_in(part).iter().map(|asset| asset.name).collect();
            (names, so_far.file(CONFLIST).is_some(), !so_far.links.is_empty())
        })
    }

    #[test]
    fn each_part_has_only_what_its_step_needs() {
        let parts = [
            (vec![Containerd], false, false),
            (vec![Kubelet], false, false),
            (vec![Cni], true, false),
            (vec![Crictl], true, false),
            (vec![], true, true),
        ];
        assert_eq!(split("version = 3", &[]), parts);
    }

    #[test]
    fn the_plugins_wait_only_if_the_node_cannot_be_ready_without_them() {
        let with_runtime = (vec![Containerd, Cni], true, false);
        assert_eq!(split("conf_template = '/kubenet'", &[])[0], with_runtime);
        assert_eq!(split("version = 3", &["/etc/cni/net.d/10-image.conflist"])[0], with_runtime);
    }

    #[test]
    fn the_images_own_kubelet_is_compared_before_another_is_fetched() {
        assert_eq!(split("version = 3", &[Kubelet.program(Os::Linux).as_str()])[0].0, [Containerd, Kubelet]);
    }
}
