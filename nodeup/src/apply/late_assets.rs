//! The archives that the join does not need. A small machine's first boot fetches them once the node has joined, while
//! its first images are pulled.

use super::changes::Changes;
use super::commit;
use crate::deadline::Deadline;
use crate::fetch::{self, Client, Staging};
use crate::host::Root;
use crate::state::{State, StateFolder};
use nodeup_model::config::{Asset, AssetName, NodePath, UnitName};
use nodeup_model::plan::Plan;

/// All of `plan` but those, if it has any. It leaves the kubelet disabled, or a reboot could make a node that has no
/// CNI plugins.
pub fn without(plan: &Plan) -> Option<Plan> {
    let mut early = plan.clone();
    early.assets.retain(|asset| !is_late(asset));
    let enables_kubelet = format!(".wants/{}", UnitName::kubelet());
    early.links.retain(|path, _| !path.as_str().ends_with(&enables_kubelet));
    (early.assets.len() < plan.assets.len()).then_some(early)
}

fn is_late(asset: &Asset) -> bool {
    matches!(asset.name, AssetName::Cni | AssetName::Crictl | AssetName::Nerdctl)
}

/// Fetches, verifies and writes all that `without` left out. `state` must be the one that is on disk. Returns the paths
/// that changed.
pub fn install(
    root: &Root,
    folder: &StateFolder,
    plan: &Plan,
    client: &Client,
    state: &mut State,
    deadline: Deadline,
) -> anyhow::Result<Vec<NodePath>> {
    let staging_folder = folder.staging()?;
    let staging = Staging { folder: staging_folder.path(), os: plan.os, hashes_members: false };
    let staged = fetch::stage_all(client, &Vec::from_iter(plan.assets.iter().filter(|asset| is_late(asset))), staging)?;
    let before = state.clone();
    let mut changes = Changes::completing(root, plan, &before)?;
    changes.add_fetched(staged)?;
    *state = commit::commit(root, folder, &changes, deadline)?;
    Ok(changes.changed_paths())
}
