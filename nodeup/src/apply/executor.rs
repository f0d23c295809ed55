//! Takes the host to a Plan, in stages. A run may be killed at any point, and the next one finishes its work.

use super::activation::Activation;
use super::changes::Changes;
use super::first_boot::{self, Shortcuts};
use super::kernel::KernelSetup;
use super::late_parts::{self, LateParts};
use super::pods::{self, PodCheck};
use super::services::{self, Starter};
use super::system::{self, SystemSetup};
use super::take_over::TakeOver;
use super::{Outcome, commit, kept};
use crate::aws::{self, Lifecycle};
use crate::deadline::Deadline;
use crate::fetch::{self, Client, Staging};
use crate::host::Root;
use crate::log::{self, timed};
use crate::state::{History, Pending, Record, State, StateFolder};
use nodeup_model::plan::Plan;

/// The share of the time left that an apply may use when the rest may be needed to roll it back.
const APPLY_SHARE: f64 = 2.0 / 3.0;

/// An apply downloads its programs, and a rollback takes the kept ones. Otherwise they are the same.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Apply { plan: &'a Plan, may_roll_back: bool },
    RollBack(&'a Record),
}

impl<'a> Goal<'a> {
    fn plan(self) -> &'a Plan {
        match self {
            Self::Apply { plan, .. } => plan,
            Self::RollBack(record) => &record.plan,
        }
    }

    /// The deadline for the stages that change the host.
    fn deadline_for_changes(self, deadline: Deadline) -> Deadline {
        match self {
            Self::Apply { may_roll_back: true, .. } => deadline.share(APPLY_SHARE),
            Self::Apply { .. } | Self::RollBack(_) => deadline,
        }
    }
}

/// Its user must hold the lock on `folder`.
pub struct Executor<'a> {
    pub root: &'a Root,
    pub folder: &'a StateFolder,
    /// Carried out once the downloads are verified.
    pub take_over: Option<TakeOver>,
    /// In a warm pool, all is done that comes before the kubelet, and no success is recorded.
    pub is_warm: bool,
    /// Of a machine that is yet to join. Its hook is completed as soon as it has.
    pub lifecycle: Option<&'a Lifecycle>,
    /// Whether every pod is stopped, once the downloads are verified. The kubelet then starts them anew.
    pub stops_pods: bool,
    history: History,
}

impl<'a> Executor<'a> {
    pub fn new(root: &'a Root, folder: &'a StateFolder) -> anyhow::Result<Self> {
        Ok(Self {
            root,
            folder,
            take_over: None,
            is_warm: false,
            lifecycle: None,
            stops_pods: false,
            history: folder.load_history()?,
        })
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Changes the history, and saves it unless it stayed the same.
    pub fn update_history(&mut self, change: impl FnOnce(&mut History)) -> anyhow::Result<()> {
        let before = self.history.clone();
        change(&mut self.history);
        if self.history == before { Ok(()) } else { self.folder.save(&self.history) }
    }

    pub fn converge(&mut self, goal: Goal, deadline: Deadline) -> anyhow::Result<Outcome> {
        let Self { root, folder, .. } = *self;
        let plan = goal.plan();
        let before = folder.load_state()?.unwrap_or_default();
        let shortcuts = match self.take_over {
            // The machine may run pods.
            Some(_) => Shortcuts::default(),
            None => Shortcuts::choose(root, goal, &self.history, &before),
        };

        if root.is_live() && self.history.current.is_none() {
            // An earlier attempt may have failed before it had synced them, and this one enables the kubelet.
            late_parts::sync_programs(root, &before)?;
        }

        let downloads = folder.staging()?;
        // A small machine's first boot takes only its runtime through stages 1 to 4, and the other parts in stage 5.
        let late = if shortcuts.installs_in_parts() && !self.is_warm {
            let client = new_client(root, plan, deadline)?;
            Some(LateParts::start(root, folder, plan, downloads.path(), client, deadline)?)
        } else {
            None
        };
        let first_part = late.as_ref().map(LateParts::runtime);

        // 1. Compare the Plan with the host.
        let compare = || Changes::find(root, first_part.as_ref().unwrap_or(plan), &before);
        let mut changes = timed("compared the host's files", compare)?;
        let mut setup = self.plan_system_setup(goal, &before.pending, deadline)?;

        // 2. Fetch and verify every program. Except on a first boot, nothing has changed if this fails.
        let staging_folder = fetch::folder_in(downloads.path())?;
        let staging = Staging {
            folder: staging_folder.path(),
            os: plan.os,
            hashes_members: !shortcuts.hashes_last,
            syncs: late.is_none(),
        };
        self.fetch(goal, &mut changes, &setup, staging, shortcuts, deadline)?;
        if let Some(take_over) = self.take_over.take() {
            take_over.run(self, plan, deadline)?;
        }

        // 3. Keep what a rollback needs.
        let pod_check = PodCheck::before(root, goal, &self.history, deadline);
        self.prepare_rollback(goal, &changes)?;
        setup.original_hugepages.clone_from(&self.history.hugepages);
        let deadline = goal.deadline_for_changes(deadline);

        if self.stops_pods && root.is_live() {
            timed("stopped the pods", || pods::stop_all(root, &self.history, deadline))?;
        }

        // 4. Write the files.
        let mut state = timed("wrote the files", || commit::commit(root, folder, &changes, deadline))?;
        drop(staging_folder);
        changes.remember_programs();
        // From here on, `doctor` must not blame a download that failed in an earlier run.
        folder.clear_last_error()?;
        services::add_repair_restarts(root, plan, &self.history, &mut state.pending, deadline);
        let mut outcome = Outcome::new(&changes, &state.pending, &setup.installations);

        // 5. Set the kernel and packages up, obtain credentials, and start the units.
        if root.is_live() {
            let activation = Activation { changes: &changes, setup: &setup, shortcuts };
            let activated = activation.run(Starter { executor: self, plan, state: &mut state, deadline }, late);
            // This runs after a failure too, or the next attempt would download the archives again.
            let hashed = first_boot::hash_pending_files(root, folder, &mut state);
            activated?.amend(&mut outcome);
            hashed?;

            if self.is_warm {
                return Ok(outcome);
            }
            pod_check.after(root, plan, deadline)?;
        } else {
            self.finish_image(plan, &mut state)?;
        }

        // 6. Record the success.
        self.record_success(plan, state)?;
        Ok(outcome)
    }

    fn plan_system_setup<'p>(
        &self,
        goal: Goal<'p>,
        pending: &Pending,
        deadline: Deadline,
    ) -> anyhow::Result<SystemSetup<'p>>
    where
        'a: 'p,
    {
        let plan = goal.plan();
        let installations = match goal {
            Goal::Apply { .. } => system::missing_software(self.root, plan, &self.history, pending, deadline),
            // A rollback must work without the network.
            Goal::RollBack(_) => Vec::new(),
        };
        Ok(SystemSetup {
            root: self.root,
            plan,
            installations,
            original_hugepages: self.history.hugepages.clone(),
            client: new_client(self.root, plan, deadline)?,
        })
    }

    fn fetch(
        &mut self,
        goal: Goal,
        changes: &mut Changes,
        setup: &SystemSetup,
        staging: Staging,
        shortcuts: Shortcuts,
        deadline: Deadline,
    ) -> anyhow::Result<()> {
        let Self { root, folder, .. } = *self;
        let download = || fetch::stage_all(&setup.client, &changes.to_fetch, staging);
        let staged = match goal {
            Goal::RollBack(record) => kept::stage(root, folder, record, &changes.to_fetch)?,
            Goal::Apply { plan, .. } if shortcuts.sets_up_while_downloading => {
                self.record_kernel(plan)?;
                let staged = first_boot::set_up_while(download, setup, folder, changes.before.clone(), deadline)?;
                changes.has_installed = true;
                staged
            }
            Goal::Apply { .. } => download()?,
        };
        changes.add_fetched(staged)
    }

    fn prepare_rollback(&mut self, goal: Goal, changes: &Changes) -> anyhow::Result<()> {
        self.record_kernel(changes.plan)?;
        let root = self.root;
        let is_new_plan = !self.history.is_current(changes.plan);
        if is_new_plan && let (Goal::Apply { .. }, Some(current)) = (goal, &self.history.current) {
            kept::keep(root, self.folder, current, changes)?;
        }
        self.update_history(|history| {
            history.in_progress |= is_new_plan;
            if is_new_plan && matches!(goal, Goal::RollBack(_)) {
                history.current = history.previous.take();
            }
        })
    }

    /// Remembers what the kernel has in the places that `plan` will change.
    fn record_kernel(&mut self, plan: &Plan) -> anyhow::Result<()> {
        let root = self.root;
        if let Some(mut kernel) = KernelSetup::of(root, self.folder)? {
            kernel.prepare(self.history.current.as_ref().map(|record| &record.plan.kernel), &plan.kernel)?;
        }
        self.update_history(|history| history.record_hugepages(root, plan))
    }

    /// Under `--root` nothing is started or installed. A machine that boots from the image starts every unit anyway.
    fn finish_image(&mut self, plan: &Plan, state: &mut State) -> anyhow::Result<()> {
        Starter { executor: self, plan, state, deadline: Deadline::after(None) }.discard_stale_checkpoints()?;
        if state.pending != Pending::default() {
            state.pending = Pending::default();
            self.folder.save(state)?;
        }
        for installation in &plan.installations {
            log::info(format!("--root runs no package manager; {} is left to the apply at boot", installation.name));
        }
        Ok(())
    }

    fn record_success(&mut self, plan: &Plan, state: State) -> anyhow::Result<()> {
        let root = self.root;
        let asset_files = state.owned.into_iter().filter(|(_, owned)| owned.asset.is_some()).collect();
        self.update_history(|history| history.record_success(root, Record { plan: plan.clone(), asset_files }))?;
        kept::prune(self.folder, self.history.previous.as_ref());
        Ok(())
    }
}

fn new_client(root: &Root, plan: &Plan, deadline: Deadline) -> anyhow::Result<Client> {
    aws::download_client(plan.aws.as_ref(), plan.proxy.as_ref(), root.is_live(), deadline)
}
