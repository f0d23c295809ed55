//! The archives that the join does not need. A small machine's first boot fetches them once the node has joined, while
//! the network add-on's image is pulled.

use super::changes::Changes;
use super::commit;
use crate::deadline::Deadline;
use crate::fetch::{self, Client, Staging};
use crate::host::{Root, command, services};
use crate::log;
use crate::state::{State, StateFolder};
use nodeup_model::config::{Asset, AssetName, File, NodePath, UnitName, paths};
use nodeup_model::plan::Plan;

/// With one of these, containerd takes the pod network's config from elsewhere than `paths::CNI_CONFIGS`.
const NETWORK_KEYS: [&str; 2] = ["conf_dir", "conf_template"];

/// The Plan without its late assets, or `None` if nothing can wait. The kubelet is left disabled too, or a reboot could
/// make a node that has no CNI plugins.
pub fn early_part_of(root: &Root, plan: &Plan) -> Option<Plan> {
    if may_need_no_add_on(root, plan) {
        return None;
    }
    let mut early = plan.clone();
    early.assets.retain(|asset| !is_late(asset));
    let enables_kubelet = format!(".wants/{}", UnitName::kubelet());
    early.links.retain(|path, _| !path.as_str().ends_with(&enables_kubelet));
    (early.assets.len() < plan.assets.len()).then_some(early)
}

/// Such a Node is Ready as soon as it has joined. A pod that then finds no plugins loses the kubelet's whole backoff.
fn may_need_no_add_on(root: &Root, plan: &Plan) -> bool {
    let sets_network_up = |file: &File| {
        let has_key = |key: &&str| String::from_utf8_lossy(&file.content.0).contains(key);
        file.path.is_within(paths::CNI_CONFIGS)
            || (file.path.is_within("/etc/containerd") && NETWORK_KEYS.iter().any(has_key))
    };
    let on_host =
        root.follow(&NodePath::fixed(paths::CNI_CONFIGS)).ok().and_then(|folder| folder.read_dir().ok()?.next());
    on_host.is_some() || plan.files.iter().any(sets_network_up)
}

fn is_late(asset: &Asset) -> bool {
    matches!(asset.name, AssetName::Cni | AssetName::Crictl | AssetName::Nerdctl)
}

/// What `early_part_of` leaves out of `plan`.
pub struct LateAssets<'a> {
    pub root: &'a Root,
    pub folder: &'a StateFolder,
    pub plan: &'a Plan,
    pub client: &'a Client,
}

impl LateAssets<'_> {
    /// `state` must be the one that is on disk, and still is after a failure. Returns the paths that changed.
    pub fn install(&self, state: &mut State, deadline: Deadline) -> anyhow::Result<Vec<NodePath>> {
        let installed = self.fetch_and_write(state, deadline);
        if installed.is_err() {
            self.keep_pods_away(deadline);
        }
        // A commit that fails may have written some of its files.
        *state = self.folder.load_state()?.unwrap_or_default();
        installed
    }

    fn fetch_and_write(&self, before: &State, deadline: Deadline) -> anyhow::Result<Vec<NodePath>> {
        let Self { root, folder, plan, client } = *self;
        let staging_folder = folder.staging()?;
        let staging = Staging { folder: staging_folder.path(), os: plan.os, hashes_members: false };
        let assets: Vec<_> = plan.assets.iter().filter(|asset| is_late(asset)).collect();
        let mut changes = Changes::completing(root, plan, before)?;
        changes.add_fetched(fetch::stage_all(client, &assets, staging)?)?;
        commit::commit(root, folder, &changes, deadline)?;
        Ok(changes.changed_paths())
    }

    fn keep_pods_away(&self, deadline: Deadline) {
        if self.plan.assets.iter().any(|asset| asset.name == AssetName::Cni) {
            log::warning("stopping the kubelet, since no pod could start without the CNI plugins");
            // The download may have failed because the time ran out.
            if let Err(error) = services::stop(&UnitName::kubelet(), deadline.extended_by(command::QUERY_GRACE)) {
                log::warning(format!("{error:#}"));
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use nodeup_model::config::Sha256;

    #[test]
    fn the_plugins_wait_only_if_the_node_must_wait_for_an_add_on() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::new(Some(folder.path().into())).unwrap();
        let early_assets = |path: &'static str, content: &str| {
            let asset = |name| Asset { name, urls: Vec::new(), sha256: Sha256::of(b"") };
            let assets = vec![asset(AssetName::Cni), asset(AssetName::Kubelet)];
            let plan = Plan { assets, files: vec![File::new(NodePath::fixed(path), content)], ..Plan::default() };
            early_part_of(&root, &plan).map(|early| Vec::from_iter(early.assets.iter().map(|asset| asset.name)))
        };
        let config = "/etc/containerd/config.toml";
        std::fs::create_dir_all(folder.path().join("etc/cni/net.d")).unwrap();
        assert_eq!(early_assets(config, "version = 3"), Some(vec![AssetName::Kubelet]));
        assert_eq!(early_assets(config, "conf_template = '/kubenet'"), None);
        assert_eq!(early_assets("/etc/cni/net.d/10-site.conflist", "{}"), None);
        std::fs::write(folder.path().join("etc/cni/net.d/10-image.conflist"), "{}").unwrap();
        assert_eq!(early_assets(config, "version = 3"), None);
    }
}
