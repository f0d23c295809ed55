//! The shortcuts that make a first boot faster. They are safe only on a machine that has never been a node,
//! where a failure harms no pod and there is nothing to roll back to.

use super::changes::Changes;
use super::executor::Goal;
use super::join_thread;
use super::services::Order;
use super::system::SystemSetup;
use super::unit_files::{has_only_new_units, runs_users_commands_early};
use crate::deadline::Deadline;
use crate::fetch::Staged;
use crate::host::{Root, os::disk};
use crate::state::{Digests, Entry, Found, History, State, StateFolder};
use nodeup_model::config::{Os, Sha256, paths};
use nodeup_model::plan::Plan;

/// Neither modprobe nor a package manager reads these paths.
const UNREAD_BY_SETUP: [&str; 15] = [
    "/etc/NetworkManager",
    "/etc/apt/apt.conf.d/20auto-upgrades",
    "/etc/cloud",
    "/etc/cni",
    "/etc/containerd",
    "/etc/crictl.yaml",
    "/etc/kubernetes",
    "/etc/logrotate.d",
    "/etc/systemd/logind.conf.d",
    "/etc/systemd/network",
    "/etc/udev",
    "/srv",
    paths::UNITS,
    paths::MODULES,
    paths::SYSCTLS,
];

/// containerd and the kubelet keep this many CPUs busy as they start. On a machine with no more, any download would
/// slow the join.
const CPUS_FOR_JOIN: usize = 2;

/// The default is to take none.
#[derive(Clone, Copy, Default)]
pub struct Shortcuts {
    /// The kernel and packages are set up during the downloads, and so before the Plan's files are written.
    pub sets_up_while_downloading: bool,
    /// The files from archives are hashed after the node has joined. Until then they have `Sha256::PENDING`.
    pub hashes_last: bool,
    /// nodeup adds the Plan's lines to /etc/hosts itself, and starts their unit only after the join.
    pub appends_host_lines: bool,
    /// Whether nodeup has written nothing here yet, and no command of the user's runs before the kubelet. Such a
    /// command could need any program, change any unit, or set up the way to a registry.
    may_reorder: bool,
    has_spare_cpus: bool,
}

impl Shortcuts {
    pub fn choose(root: &Root, goal: Goal, history: &History, before: &State) -> Self {
        let Goal::Apply { plan, .. } = goal else { return Self::default() };
        if !root.is_live() || history.has_joined(root) {
            return Self::default();
        }
        let may_reorder = before.owned.is_empty() && plan.os == Os::Linux && !runs_users_commands_early(plan);
        Self {
            sets_up_while_downloading: !has_file_for_setup(plan),
            hashes_last: before.owned.is_empty(),
            appends_host_lines: may_reorder && !plan.host_lines.is_empty(),
            may_reorder,
            has_spare_cpus: std::thread::available_parallelism().is_ok_and(|cpus| cpus.get() > CPUS_FOR_JOIN),
        }
    }

    /// Ask after the packages are installed, since they may bring units.
    pub fn order(self, root: &Root, folder: &StateFolder, changes: &Changes) -> Order {
        Order {
            reloads_last: self.may_reorder && has_only_new_units(root, folder, changes),
            pulls_early: self.may_reorder && self.has_spare_cpus,
        }
    }

    /// Whether the Plan is installed in the parts that `parts` describes.
    pub fn installs_in_parts(self) -> bool {
        self.may_reorder && !self.has_spare_cpus
    }
}

/// Whether the setup may need one of the Plan's files, such as a package repository or a module's options.
fn has_file_for_setup(plan: &Plan) -> bool {
    plan.files.iter().any(|file| !UNREAD_BY_SETUP.iter().any(|place| file.path.is_within(place)))
}

/// Runs `setup` and `download` at the same time. `state` must be the one that is on disk.
pub fn set_up_while(
    download: impl FnOnce() -> anyhow::Result<Vec<Staged>> + Send,
    setup: &SystemSetup,
    folder: &StateFolder,
    mut state: State,
    deadline: Deadline,
) -> anyhow::Result<Vec<Staged>> {
    std::thread::scope(|scope| {
        let downloads = scope.spawn(download);
        match setup.run(folder, &mut state, deadline) {
            // A failure of either stops the client that both use, so report the one that failed first.
            Err(error) if setup.client.abandon() => Err(error),
            set_up => {
                let staged = join_thread(downloads)?;
                set_up?;
                Ok(staged)
            }
        }
    })
}

/// Computes the checksums that `hashes_last` put off, whether in this run or in one that was killed.
pub fn hash_pending_files(root: &Root, folder: &StateFolder, state: &mut State) -> anyhow::Result<()> {
    let mut has_pending = false;
    let digests = Digests::load(root);
    for (path, owned) in &mut state.owned {
        let Entry::File { sha256: Sha256::PENDING, mode } = owned.entry else { continue };
        has_pending = true;
        match digests.found_at(path)? {
            Found::Entry(Entry::File { sha256, .. }) if !disk::KEEPS_MODES => {
                owned.entry = Entry::File { sha256, mode }
            }
            Found::Entry(found) => owned.entry = found,
            Found::Nothing | Found::Other => {}
        }
    }
    digests.save();
    if has_pending { folder.save(state) } else { Ok(()) }
}
