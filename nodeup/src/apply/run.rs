//! One whole `nodeup apply` or `nodeup rollback`: the lock, the executor, and what follows success or failure.

use super::executor::{Executor, Goal};
use super::other_owner::OtherOwner;
use super::take_over::TakeOver;
use super::{Outcome, pods, retry};
use crate::aws::Lifecycle;
use crate::deadline::Deadline;
use crate::host::{Root, files};
use crate::input::{self, Input, LoadedConfig};
use crate::state::{ApplyError, Digests, Membership, RunResult, StateFolder};
use crate::{doctor, images, log, report};
use anyhow::Context;
use nodeup_model::config::{AssetName, Config, DEFAULT_SANDBOX_IMAGE, Mode, Os};
use nodeup_model::facts::Extra;
use nodeup_model::plan::Plan;
use std::cell::OnceCell;
use std::fs::File;
use std::time::Duration;

/// For the diagnosis of a first boot that failed.
const DOCTOR_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Run<'a> {
    pub input: &'a Input,
    /// `deadline` as the user gave it, for the retry unit to give to each later attempt.
    pub timeout: Option<Duration>,
    pub deadline: Deadline,
    /// Whether the retry unit is the caller.
    pub is_retry: bool,
    pub may_take_over: bool,
    /// Whether the pods that are left may be restarted, if the change needs that.
    pub is_drained: bool,
}

/// An apply that failed, and has already logged why.
pub struct Failure;

pub fn apply(root: &Root, run: &Run) -> Result<Outcome, Failure> {
    let node = LockedNode::begin(root, run).map_err(log_failure)?;
    let result = match node.wait_in_warm_pool(run) {
        Ok(Waited::LeftToRetryUnit(outcome)) => {
            retry::resume();
            return Ok(outcome);
        }
        Ok(Waited::InService(lifecycle)) => node.plan_and_execute(run, Turn::Join(lifecycle.as_deref())),
        Err(error) => Err(error),
    };
    node.folder.record_run(if result.is_ok() { RunResult::Applied } else { RunResult::Failed });
    report::send(&node.root, &node.folder, node.is_first_boot);
    match result {
        Ok(outcome) => finish(&node.root, &node.folder).map(|()| outcome).map_err(log_failure),
        Err(error) => {
            log::error(&error.text);
            node.follow_up_failure(&error);
            Err(Failure)
        }
    }
}

/// Returns to the last successful apply, or to the one before it if the host is still on that.
pub fn rollback(root: &Root, is_drained: bool, deadline: Deadline) -> anyhow::Result<Outcome> {
    let folder = StateFolder::of(root)?;
    let _lock = folder.lock(deadline)?;
    let mut executor = Executor::new(root, &folder)?;
    let record = executor.history().rollback_target().cloned();
    let record =
        record.context("there is no earlier apply to return to; only one is kept, and a rollback uses it up")?;
    let runs = folder.load_runs()?;
    executor.stops_pods = is_drained
        && Membership::needs_new_containers(runs.membership(executor.history()), runs.membership_of(&record.plan));
    let result = executor.converge(Goal::RollBack(&record), deadline);
    folder.record_run(if result.is_ok() { RunResult::RolledBack } else { RunResult::Failed });
    report::send(root, &folder, false);
    let outcome = result?;
    finish(root, &folder)?;
    Ok(outcome)
}

enum Turn<'a> {
    /// In a warm pool.
    Prepare,
    Join(Option<&'a Lifecycle>),
}

enum Waited {
    /// With the lifecycle of a machine that is yet to join.
    InService(Option<Box<Lifecycle>>),
    /// The machine is ready for its turn, and cloud-init must not wait for that.
    LeftToRetryUnit(Outcome),
}

/// The node, while an apply holds its lock.
struct LockedNode {
    root: Root,
    folder: StateFolder,
    is_first_boot: bool,
    /// Whether this run stands in for the retry unit, and must start it again if a first boot fails.
    manages_retry: bool,
    loaded: OnceCell<LoadedConfig>,
    _lock: File,
}

impl LockedNode {
    fn begin(root: &Root, run: &Run) -> anyhow::Result<Self> {
        let root = root.for_os(run.input.os())?;
        if run.is_retry {
            root.require_linux("--retry")?;
        }
        let manages_retry = retry::is_supported(&root) && !run.is_retry;
        let lock = || Self::lock(root.clone(), run, manages_retry);
        if manages_retry { retry::pause_to(&root, run.deadline, lock) } else { lock() }
    }

    fn lock(root: Root, run: &Run, manages_retry: bool) -> anyhow::Result<Self> {
        let folder = StateFolder::of(&root)?;
        let lock = folder.lock(run.deadline)?;
        // Before the retry unit is installed, so that a refusal leaves nothing behind.
        if let Some(owner) = OtherOwner::find_tool(&root, &folder)?.filter(|_| !run.may_take_over) {
            return Err(owner.refusal());
        }
        let is_first_boot = root.is_live() && !folder.load_history()?.has_joined(&root);
        if is_first_boot && manages_retry {
            retry::install(run.input, run.timeout, run.may_take_over)?;
        }
        Ok(Self { root, folder, is_first_boot, manages_retry, loaded: OnceCell::new(), _lock: lock })
    }

    /// A warm instance gets ready, and joins only once it is in service.
    fn wait_in_warm_pool(&self, run: &Run) -> Result<Waited, ApplyError> {
        if !self.is_first_boot || self.root.os() != Os::Linux {
            return Ok(Waited::InService(None));
        }
        let config = self.load_config(run)?;
        let Some(lifecycle) = Lifecycle::of(&config, run.deadline)? else { return Ok(Waited::InService(None)) };
        if lifecycle.is_warm()? {
            log::info("this instance is in a warm pool, so it gets ready and does not join yet");
            let outcome = self.plan_and_execute(run, Turn::Prepare)?;
            let containerd = &config.containerd;
            let has_own = |image: &&String| {
                *image == DEFAULT_SANDBOX_IMAGE && self.root.exists(Extra::EksPauseImage.marker_file())
            };
            let sandbox_image = containerd.sandbox_image.as_ref().filter(|image| !has_own(image));
            images::pull_missing(&self.root, &containerd.socket, sandbox_image, &containerd.pre_pull);
            lifecycle.complete_hook();
            if self.manages_retry {
                return Ok(Waited::LeftToRetryUnit(outcome));
            }
            lifecycle.wait_for_service()?;
        }
        Ok(Waited::InService(Some(lifecycle.into())))
    }

    /// A spilled Config is downloaded once.
    fn load_config(&self, run: &Run) -> anyhow::Result<Config> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded.config.clone());
        }
        let loaded = run.input.load_config(&self.root, run.deadline)?;
        Ok(self.loaded.get_or_init(|| loaded).config.clone())
    }

    fn plan_and_execute(&self, run: &Run, turn: Turn) -> Result<Outcome, ApplyError> {
        let (is_warm, lifecycle) = match turn {
            Turn::Prepare => (true, None),
            Turn::Join(lifecycle) => (false, lifecycle),
        };
        let config = self.load_config(run)?;
        log::info(format!("applying the group {} of {}", config.group, config.cluster));
        let membership = Membership::of(&config);
        if !self.root.is_live() {
            input::log_what_an_image_lacks(&config);
        }
        let mut plan = std::thread::scope(|scope| {
            if self.is_first_boot && config.asset(AssetName::Nodeup).is_some() {
                // The downloads would wait for this, and planning needs only one CPU.
                let root = &self.root;
                scope.spawn(|| Digests::remember_running_nodeup(root));
            }
            run.input.plan(&self.root, config, run.deadline)
        })?;
        if is_warm {
            plan.hold_kubelet();
        }
        let mut executor = Executor::new(&self.root, &self.folder)?;
        executor.is_warm = is_warm;
        executor.lifecycle = lifecycle;
        executor.take_over = TakeOver::decide(&self.root, &self.folder, &plan, &membership.cluster, run.may_take_over)?;
        executor.stops_pods = run.is_drained
            && Membership::needs_new_containers(
                self.folder.load_runs()?.membership(executor.history()),
                Some(&membership),
            );
        if self.root.is_live() {
            let fingerprint = membership.revision.as_ref().map(|revision| revision.fingerprint);
            self.folder.record_first_fingerprint(fingerprint, self.is_first_boot)?;
        }
        self.folder.record_membership(executor.history(), &plan, membership)?;
        if let Some(bytes) = self.loaded.get().and_then(|loaded| loaded.downloaded.as_ref()) {
            files::write(&self.folder.spilled_config(), Mode::PRIVATE, bytes)?;
        }
        self.execute(executor, &plan, run.deadline)
    }

    /// A change that fails on a working node is rolled back.
    fn execute(&self, mut executor: Executor, plan: &Plan, deadline: Deadline) -> Result<Outcome, ApplyError> {
        let history = executor.history();
        let joins_anew = executor.take_over.as_ref().is_some_and(|take_over| take_over.joins_anew);
        let may_roll_back = history.has_joined(&self.root) && !joins_anew && !history.is_current(plan);
        let fallback = history.current.clone().filter(|_| may_roll_back);
        let mut error = match executor.converge(Goal::Apply { plan, may_roll_back }, deadline) {
            Ok(outcome) => return Ok(outcome),
            Err(error) => ApplyError::from(error),
        };
        let has_changed_host = executor.history().in_progress;
        let Some(fallback) = fallback.filter(|_| has_changed_host) else { return Err(error) };
        log::warning("the change failed, so the node goes back to the apply before");
        error.text += &match executor.converge(Goal::RollBack(&fallback), deadline) {
            Ok(_) => match pods::obstacle(&self.root, &fallback.plan, deadline) {
                None => "\nThe change was rolled back, and the node is well.".into(),
                Some(finding) => format!("\nThe change was rolled back, but the node cannot run pods: {finding}"),
            },
            Err(second) => format!("\nRolling back failed too, and `nodeup rollback` tries it again: {second:#}"),
        };
        Err(error)
    }

    fn follow_up_failure(&self, error: &ApplyError) {
        if let Ok(history) = self.folder.load_history() {
            // The error is kept for `doctor`, unless the node still runs its last successful apply.
            if self.is_first_boot || history.in_progress || history.current.is_none() {
                let _ = self.folder.save_last_error(error);
            }
            if self.is_first_boot && history.in_progress && self.root.os() == Os::Linux {
                self.log_diagnosis();
            }
        }
        if self.is_first_boot && self.manages_retry {
            retry::resume();
        } else if self.is_first_boot && self.root.os() == Os::Windows {
            log::warning("only Linux nodes try again by themselves; run this apply again, or replace the machine");
        }
    }

    /// On a first boot, the console may be all that the user can read. The apply's error is there already, but must be
    /// saved by now, or the doctor would report its symptoms as causes.
    fn log_diagnosis(&self) {
        let findings = doctor::examine(&self.root, Deadline::after(Some(DOCTOR_TIMEOUT)));
        for finding in findings.iter().filter(|finding| finding.cause != doctor::Cause::ApplyFailed) {
            log::error(format!("this node is not Ready: {finding}"));
        }
    }
}

fn finish(root: &Root, folder: &StateFolder) -> anyhow::Result<()> {
    if retry::is_supported(root) {
        retry::uninstall()?;
    }
    folder.clear_last_error()
}

fn log_failure(error: anyhow::Error) -> Failure {
    log::error(format!("{error:#}"));
    Failure
}
