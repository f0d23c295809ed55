//! The archives that the join does not need. A small machine's first boot fetches them while containerd and the kubelet
//! start, since that leaves a CPU idle. It syncs the other programs to disk then too.

use super::changes::Changes;
use super::{commit, join_thread};
use crate::deadline::Deadline;
use crate::fetch::{self, Client, Staged, Staging};
use crate::host::{Root, command, files, os, services};
use crate::log;
use crate::state::{State, StateFolder};
use anyhow::Context;
use nodeup_model::config::{Asset, AssetName, File, NodePath, UnitName, paths};
use nodeup_model::plan::Plan;
use std::path::Path;
use std::thread::{Scope, ScopedJoinHandle};
use tempfile::TempDir;

/// With one of these, containerd takes the pod network's config from elsewhere than `paths::CNI_CONFIGS`.
const NETWORK_KEYS: [&str; 2] = ["conf_dir", "conf_template"];

/// The Plan without its late assets, or `None` if nothing can wait. The pod network's config waits with the plugins, so
/// the Node is not Ready without them. The kubelet is left disabled, or a reboot could make a node that lacks them.
pub fn early_part_of(root: &Root, plan: &Plan) -> Option<Plan> {
    if !plan.assets.iter().any(is_late) || has_network_elsewhere(root, plan) {
        return None;
    }
    let mut early = plan.clone();
    early.assets.retain(|asset| !is_late(asset));
    early.files.retain(|file| !file.path.is_within(paths::CNI_CONFIGS));
    let enables_kubelet = format!(".wants/{}", UnitName::kubelet());
    early.links.retain(|path, _| !path.as_str().ends_with(&enables_kubelet));
    Some(early)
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

fn is_late(asset: &Asset) -> bool {
    matches!(asset.name, AssetName::Cni | AssetName::Crictl | AssetName::Nerdctl)
}

/// Until this, a power cut may damage the programs. The retry unit would then find them wrong, and fetch them again.
pub fn sync_programs(root: &Root, installed: &Changes) -> anyhow::Result<()> {
    let mut programs = installed.wanted.iter().filter(|(_, owned)| owned.asset.is_some());
    programs.try_for_each(|(path, _)| sync_or_remove(&root.locate(path)?))
}

/// Linux reports a failed write only once, and then serves the file from memory. The next attempt must not trust it.
fn sync_or_remove(program: &Path) -> anyhow::Result<()> {
    // A hook may have removed it.
    if !program.is_file() {
        return Ok(());
    }
    files::sync(program).or_else(|error| files::remove(program).and(Err(error)))
}

/// What `early_part_of` leaves out of `plan`.
pub struct LateAssets<'a> {
    pub root: &'a Root,
    pub folder: &'a StateFolder,
    pub plan: &'a Plan,
    pub client: &'a Client,
}

/// Verified, and not yet installed.
struct Fetched {
    staged: Vec<Staged>,
    _folder: TempDir,
}

/// The download runs on a thread of its own. Its owner installs the result, since only one thread may write the state.
pub struct LateDownload<'a> {
    assets: &'a LateAssets<'a>,
    deadline: Deadline,
    thread: Option<ScopedJoinHandle<'a, anyhow::Result<Fetched>>>,
    /// The paths that changed. There are none until `thread` is taken.
    installed: anyhow::Result<Vec<NodePath>>,
}

impl LateDownload<'_> {
    pub fn install_if_fetched(&mut self, state: &mut State) {
        if self.thread.as_ref().is_some_and(ScopedJoinHandle::is_finished) {
            self.wait_and_install(state);
        }
    }

    /// Returns the paths that changed. A failure of the join or of the download ends the other, so the first is reported.
    pub fn finish(mut self, joined: anyhow::Result<()>, state: &mut State) -> anyhow::Result<Vec<NodePath>> {
        let has_join_failed_first = joined.is_err() && self.installed.is_ok() && self.assets.client.abandon();
        self.wait_and_install(state);
        if has_join_failed_first {
            return joined.and(self.installed);
        }
        self.installed.and_then(|paths| joined.map(|()| paths))
    }

    fn wait_and_install(&mut self, state: &mut State) {
        if let Some(thread) = self.thread.take() {
            self.installed = self.assets.install(join_thread(thread), state, self.deadline);
        }
    }
}

impl LateAssets<'_> {
    /// `early` is what has been written.
    pub fn start<'a>(
        &'a self,
        scope: &'a Scope<'a, '_>,
        early: &'a Changes,
        deadline: Deadline,
    ) -> anyhow::Result<LateDownload<'a>> {
        // containerd would make the folder first, and some versions make it private.
        if self.plan.files.iter().any(|file| file.path.is_within(paths::CNI_CONFIGS)) {
            let folder = self.root.follow(&NodePath::fixed(paths::CNI_CONFIGS))?;
            os::disk::create_folders(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        let thread = scope.spawn(|| {
            os::thread::keep_to_one_cpu();
            sync_programs(self.root, early)?;
            self.fetch()
        });
        Ok(LateDownload { assets: self, deadline, thread: Some(thread), installed: Ok(Vec::new()) })
    }

    fn fetch(&self) -> anyhow::Result<Fetched> {
        let folder = self.folder.staging()?;
        let staging = Staging { folder: folder.path(), os: self.plan.os, hashes_members: false, syncs: true };
        let assets: Vec<_> = self.plan.assets.iter().filter(|asset| is_late(asset)).collect();
        Ok(Fetched { staged: fetch::stage_all(self.client, &assets, staging)?, _folder: folder })
    }

    /// `state` must be the one that is on disk, and still is after a failure.
    fn install(
        &self,
        fetched: anyhow::Result<Fetched>,
        state: &mut State,
        deadline: Deadline,
    ) -> anyhow::Result<Vec<NodePath>> {
        let installed = fetched.and_then(|fetched| self.write(fetched, state, deadline));
        if installed.is_err() {
            self.keep_pods_away(deadline);
            // A commit that fails may have written some of its files.
            *state = self.folder.load_state()?.unwrap_or_default();
        }
        installed
    }

    fn write(&self, fetched: Fetched, state: &mut State, deadline: Deadline) -> anyhow::Result<Vec<NodePath>> {
        let mut changes = Changes::completing(self.root, self.plan, state)?;
        changes.add_fetched(fetched.staged)?;
        let paths = changes.changed_paths();
        *state = commit::commit(self.root, self.folder, &changes, deadline)?;
        Ok(paths)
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
    fn a_program_that_a_hook_has_removed_needs_no_sync() {
        let folder = tempfile::tempdir().unwrap();
        sync_or_remove(&folder.path().join("ctr")).unwrap();
    }

    #[test]
    fn the_plugins_wait_only_if_the_node_cannot_be_ready_without_them() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::new(Some(folder.path().into())).unwrap();
        let early_part = |path: &'static str, content: &str| {
            let asset = |name| Asset { name, urls: Vec::new(), sha256: Sha256::of(b"") };
            let assets = vec![asset(AssetName::Cni), asset(AssetName::Kubelet)];
            let plan = Plan { assets, files: vec![File::new(NodePath::fixed(path), content)], ..Plan::default() };
            let early = early_part_of(&root, &plan)?;
            Some((Vec::from_iter(early.assets.iter().map(|asset| asset.name)), early.files.len()))
        };
        let config = "/etc/containerd/config.toml";
        std::fs::create_dir_all(folder.path().join("etc/cni/net.d")).unwrap();
        assert_eq!(early_part(config, "version = 3"), Some((vec![AssetName::Kubelet], 1)));
        assert_eq!(early_part(config, "conf_template = '/kubenet'"), None);
        assert_eq!(early_part("/etc/cni/net.d/10-site.conflist", "{}"), Some((vec![AssetName::Kubelet], 0)));
        std::fs::write(folder.path().join("etc/cni/net.d/10-image.conflist"), "{}").unwrap();
        assert_eq!(early_part(config, "version = 3"), None);
    }
}
