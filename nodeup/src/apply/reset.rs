//! Stops the node, and gives back all that nodeup changed. A reset that is killed can be run again.

use super::changes::Changes;
use super::executor::Executor;
use super::kernel::KernelSetup;
use super::other_owner::{self, OtherOwner};
use super::{commit, kept, pods, retry, take_over};
use crate::deadline::Deadline;
use crate::host::{Root, files, os, services};
use crate::state::{History, Issued, KernelChanges, Runs, State, StateFolder, TakenOver};
use anyhow::bail;
use nodeup_model::config::{NodePath, UnitName};
use nodeup_model::plan::Plan;
use serde::Serialize;
use std::collections::BTreeSet;

/// What a reset did, or would do.
#[derive(Serialize)]
pub struct Reset {
    pub stopped: BTreeSet<UnitName>,
    /// Each is removed, or is again what it was before nodeup.
    pub changed: BTreeSet<NodePath>,
}

impl Reset {
    pub fn preview(root: &Root) -> anyhow::Result<Self> {
        let folder = StateFolder::of(root)?;
        let mut changed = folder.load_taken_over()?.paths;
        changed.extend(folder.load_issued()?.paths.into_iter().filter(|path| root.exists(path.as_str())));
        let Some(state) = folder.load_state()? else { return Ok(Self { stopped: BTreeSet::new(), changed }) };
        if let Some(owner) = OtherOwner::find_tool(root, &folder)? {
            bail!("{owner}, so nothing was changed; leave the cluster with that tool first");
        }
        changed.extend(kubelets_files(root, &state, &folder.load_history()?)?);
        changed.extend(state.owned.into_keys());
        Ok(Self { stopped: state.units, changed })
    }

    pub fn run(root: &Root, deadline: Deadline) -> anyhow::Result<Self> {
        let folder = StateFolder::of(root)?;
        let (_lock, reset) = retry::pause_to(root, deadline, || Ok((folder.lock(deadline)?, Self::preview(root)?)))?;
        if retry::is_supported(root) {
            retry::uninstall()?;
        }
        if let Some(state) = folder.load_state()? {
            remove_node(root, &folder, &state, deadline)?;
        }
        // `nodeup join` may have written these without any apply.
        for path in folder.load_issued()?.paths {
            files::remove(&root.locate(&path)?)?;
        }
        if let Some(mut kernel) = KernelSetup::of(root, &folder)? {
            kernel.put_back(&Plan::default().kernel, deadline)?;
        }
        if root.is_live() {
            os::release_node(&folder.load_history()?.hugepages, deadline)?;
        }
        forget(&folder)?;
        undo_take_over(root, &folder)?;
        if root.is_live() {
            services::reload(deadline)?;
        }
        Ok(reset)
    }
}

fn remove_node(root: &Root, folder: &StateFolder, state: &State, deadline: Deadline) -> anyhow::Result<()> {
    let mut executor = Executor::new(root, folder)?;
    if root.is_live() && state.units.contains(&UnitName::kubelet()) {
        pods::stop_all(root, executor.history(), deadline)?;
    }
    for path in kubelets_files(root, state, executor.history())? {
        files::remove(&root.locate(&path)?)?;
    }
    let nothing = Plan { os: root.os(), ..Plan::default() };
    executor.update_history(|history| {
        history.record_hugepages(root, &nothing);
        history.leave_cluster();
    })?;
    commit::commit(root, folder, &Changes::find(root, &nothing, state)?, deadline).map(drop)
}

/// The credentials and checkpoints that our kubelet wrote.
fn kubelets_files(root: &Root, state: &State, history: &History) -> anyhow::Result<Vec<NodePath>> {
    if !state.units.contains(&UnitName::kubelet()) {
        return Ok(Vec::new());
    }
    let mut paths = other_owner::credential_files(root)?;
    paths.extend(history.checkpoints.keys().filter(|path| root.exists(path.as_str())).cloned());
    Ok(paths)
}

/// The copies of edited files stay.
fn forget(folder: &StateFolder) -> anyhow::Result<()> {
    kept::prune(folder, None);
    folder.clear_last_error()?;
    files::remove(&folder.spilled_config())?;
    folder.remove::<KernelChanges>()?;
    folder.remove::<Issued>()?;
    folder.remove::<Runs>()?;
    folder.remove::<History>()?;
    folder.remove::<State>()
}

fn undo_take_over(root: &Root, folder: &StateFolder) -> anyhow::Result<()> {
    let paths = folder.load_taken_over()?.paths;
    for path in &paths {
        let place = root.locate(path)?;
        // Any other file has come since, and is newer than the one that was kept.
        if take_over::is_masked(&place) || place.symlink_metadata().is_err() {
            let original = folder.original_of(path);
            if folder.has_original(path) { files::duplicate(&original, &place) } else { files::remove(&place) }?;
        }
    }
    folder.remove::<TakenOver>()?;
    paths.iter().try_for_each(|path| files::remove(&folder.original_of(path)))
}
