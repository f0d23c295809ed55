//! The archives that the join does not need. A small machine's first boot fetches them once the node has joined, while
//! its first images are pulled.

use super::changes::Changes;
use super::commit;
use crate::deadline::Deadline;
use crate::fetch::{self, Client, Staging};
use crate::host::{Root, command, services};
use crate::log;
use crate::state::{State, StateFolder};
use nodeup_model::config::{Asset, AssetName, NodePath, UnitName};
use nodeup_model::plan::Plan;

/// The Plan without its late assets, or `None` if it has none. The kubelet is left disabled too, or a reboot could make
/// a node that has no CNI plugins.
pub fn early_part_of(plan: &Plan) -> Option<Plan> {
    let mut early = plan.clone();
    early.assets.retain(|asset| !is_late(asset));
    let enables_kubelet = format!(".wants/{}", UnitName::kubelet());
    early.links.retain(|path, _| !path.as_str().ends_with(&enables_kubelet));
    (early.assets.len() < plan.assets.len()).then_some(early)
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
