//! Restarts the pending units, stage by stage, and checks that containerd and the kubelet are healthy.

use super::executor::Executor;
use super::{health, join_thread, take_over};
use crate::deadline::Deadline;
use crate::host::services::{self, UnitStatus};
use crate::host::{Root, files};
use crate::join;
use crate::log::{self, timed};
use crate::state::{History, Pending, State};
use nodeup_model::config::{Stage, UnitName};
use nodeup_model::plan::Plan;
use std::time::SystemTime;

/// Adds the restarts that no changed file calls for: containerd or the kubelet if it is not running, and any unit
/// before them that has failed. Such a unit may have lacked a package when an image made with `--root` first booted.
pub fn add_repair_restarts(root: &Root, plan: &Plan, history: &History, pending: &mut Pending, deadline: Deadline) {
    if !history.stale_checkpoints(plan, false).is_empty() {
        pending.restarts.insert(UnitName::kubelet());
    }
    if !root.is_live() {
        return;
    }
    if join::must_restart_kubelet(root, plan) {
        pending.restarts.insert(UnitName::kubelet());
    }
    for (stage, unit) in &plan.units {
        let is_down = || match stage {
            Stage::Containerd | Stage::Kubelet => UnitStatus::query(unit, deadline).main_pid == 0,
            Stage::BeforeContainerd | Stage::BeforeKubelet => UnitStatus::query(unit, deadline).has_failed(),
            Stage::OnDemand | Stage::Last => false,
        };
        if !pending.restarts.contains(unit) && is_down() {
            pending.restarts.insert(unit.clone());
        }
    }
}

/// How a first boot departs from the order of the stages.
#[derive(Clone, Copy)]
pub struct Order {
    pub reloads_last: bool,
    /// Whether images are pulled from the moment that containerd answers, and not only once the node has joined.
    pub pulls_early: bool,
}

/// Other work for the time that a unit takes to become healthy. It must save the state if it changes it.
pub type Meanwhile<'a> = &'a mut dyn FnMut(&mut State) -> anyhow::Result<()>;

/// Works through `state.pending`, and saves the state after each step.
pub struct Starter<'a, 'e> {
    pub executor: &'a mut Executor<'e>,
    pub plan: &'a Plan,
    pub state: &'a mut State,
    pub deadline: Deadline,
}

impl<'a> Starter<'a, '_> {
    /// Those of containerd and the kubelet that are yet to be restarted.
    pub fn pending_daemons(&self) -> Vec<&'a UnitName> {
        [Stage::Containerd, Stage::Kubelet].into_iter().flat_map(|stage| self.pending_in(stage)).collect()
    }

    /// The first step. The others follow in the order in which they stand here.
    pub fn prepare_for_containerd(&mut self, order: Order) -> anyhow::Result<()> {
        if !order.reloads_last {
            self.reload()?;
        }
        self.start_stage(Stage::BeforeContainerd)
    }

    pub fn start_containerd(&mut self, order: Order) -> anyhow::Result<()> {
        self.start_stage(Stage::Containerd)?;
        if order.pulls_early { self.start_in_background(|unit| *unit == UnitName::images()) } else { Ok(()) }
    }

    /// In place of `start_containerd`, for `work` that does not need it.
    pub fn start_containerd_while(&mut self, work: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let [unit] = self.pending_in(Stage::Containerd)[..] else {
            return self.start_stage(Stage::Containerd).and_then(|()| work(self));
        };
        let deadline = self.deadline;
        let launched_at = SystemTime::now();
        let (worked, launched) = std::thread::scope(|scope| {
            let thread = scope.spawn(|| timed(&format!("started {unit}"), || launch(unit, deadline)));
            (work(self), join_thread(thread))
        });
        // The work may have used the time up, and a health check would then blame a containerd that is well.
        if launched.is_ok() && worked.is_err() {
            return worked;
        }
        self.finish_restart(Stage::Containerd, unit, launched, launched_at, &mut |_| Ok(())).and(worked)
    }

    /// The `deferred` unit stays pending until `start_the_rest`.
    pub fn prepare_for_kubelet(&mut self, deferred: Option<UnitName>) -> anyhow::Result<()> {
        for unit in self.units_in(Stage::BeforeKubelet).into_iter().filter(|unit| Some(*unit) != deferred.as_ref()) {
            self.start(Stage::BeforeKubelet, unit, &mut |_| Ok(()))?;
        }
        self.discard_stale_checkpoints()?;
        join::obtain(self.executor.root, self.plan, self.deadline)?;
        if self.state.pending.restarts.contains(&UnitName::kubelet()) {
            join::provide_serving_certificate(self.executor.root);
        }
        Ok(())
    }

    /// Waits for the join, and calls `meanwhile` often. Then it starts the helpers that pods need.
    pub fn start_kubelet(&mut self, meanwhile: Meanwhile) -> anyhow::Result<()> {
        self.start_stage_while(Stage::Kubelet, meanwhile)?;
        // No pod should wait for a package mirror, which the time server may have to.
        self.start_in_background(|unit| unit.is_helper() && *unit != UnitName::time_server())
    }

    /// The user's hooks that are not waited for come after `install_packages`, so that none finds the package manager
    /// locked.
    pub fn start_the_rest<T>(&mut self, install_packages: impl FnOnce() -> T) -> anyhow::Result<T> {
        self.reload()?;
        self.start_stage(Stage::BeforeKubelet)?;
        let result = install_packages();
        self.start_in_background(|_| true)?;
        if !self.state.pending.restarts.is_empty() {
            self.state.pending.restarts.clear();
            self.save_state()?;
        }
        Ok(result)
    }

    /// The other units stay pending, for the apply that joins.
    pub fn start_for_warm_pool(&mut self) -> anyhow::Result<()> {
        self.reload()?;
        services::stop(&UnitName::kubelet(), self.deadline)?;
        [Stage::BeforeContainerd, Stage::Containerd, Stage::BeforeKubelet]
            .into_iter()
            .try_for_each(|stage| self.start_stage(stage))
    }

    /// Removes the files that the kubelet wrote for other settings.
    pub fn discard_stale_checkpoints(&mut self) -> anyhow::Result<()> {
        let root = self.executor.root;
        let kubelet_restarts = self.state.pending.restarts.contains(&UnitName::kubelet());
        let mut batch = files::Batch::default();
        for path in self.executor.history().stale_checkpoints(self.plan, kubelet_restarts) {
            let place = root.locate(path)?;
            if place.exists() {
                // A running kubelet could write the file again.
                if root.is_live() {
                    services::stop(&UnitName::kubelet(), self.deadline)?;
                }
                log::info(format!("removing {path}, which the kubelet wrote for other settings"));
                batch.remove(&place)?;
            }
        }
        batch.commit()?;
        self.executor.update_history(|history| history.checkpoints.extend(self.plan.checkpoints.clone()))
    }

    fn start_stage(&mut self, stage: Stage) -> anyhow::Result<()> {
        self.start_stage_while(stage, &mut |_| Ok(()))
    }

    fn start_stage_while(&mut self, stage: Stage, meanwhile: Meanwhile) -> anyhow::Result<()> {
        self.units_in(stage).into_iter().try_for_each(|unit| self.start(stage, unit, meanwhile))
    }

    /// Only checks a unit that is not pending.
    fn start(&mut self, stage: Stage, unit: &UnitName, meanwhile: Meanwhile) -> anyhow::Result<()> {
        if !self.state.pending.restarts.contains(unit) {
            let meanwhile = || meanwhile(self.state);
            return health::wait(self.executor.root, &self.plan.probes, stage, unit, None, self.deadline, meanwhile);
        }
        timed(&format!("started {unit}"), || {
            let launched_at = SystemTime::now();
            self.finish_restart(stage, unit, launch(unit, self.deadline), launched_at, meanwhile)
        })
    }

    /// The unit stays pending until it is healthy, so that the next attempt restarts it.
    fn finish_restart(
        &mut self,
        stage: Stage,
        unit: &UnitName,
        launched: anyhow::Result<()>,
        launched_at: SystemTime,
        meanwhile: Meanwhile,
    ) -> anyhow::Result<()> {
        let Self { plan, deadline, .. } = *self;
        let launched = match launched {
            // Before version 246, systemd remembers a unit as missing if another unit has named it.
            Err(_) if self.state.pending.reload => self.reload().and_then(|()| services::restart(unit, deadline)),
            launched => launched,
        };
        let root = self.executor.root;
        let meanwhile = || meanwhile(self.state);
        launched
            .and_then(|()| health::wait(root, &plan.probes, stage, unit, Some(launched_at), deadline, meanwhile))
            .inspect_err(|_| self.warn_of_foreign_drop_ins(unit))?;
        self.state.pending.restarts.remove(unit);
        self.save_state()
    }

    /// Starts the chosen units of the last stage, and waits for none.
    fn start_in_background(&mut self, is_chosen: impl Fn(&UnitName) -> bool) -> anyhow::Result<()> {
        let units: Vec<_> = self.pending_in(Stage::Last).into_iter().filter(|unit| is_chosen(unit)).collect();
        if units.is_empty() {
            return Ok(());
        }
        services::restart_without_waiting(&units, self.deadline)?;
        self.state.pending.restarts.retain(|unit| !units.contains(&unit));
        self.save_state()
    }

    /// Does nothing unless a reload is pending.
    fn reload(&mut self) -> anyhow::Result<()> {
        if !self.state.pending.reload {
            return Ok(());
        }
        timed("reloaded the units", || services::reload(self.deadline))?;
        self.state.pending.reload = false;
        self.save_state()
    }

    /// kubeadm's packages, for example, bring a drop-in that replaces the kubelet's whole command line.
    pub fn warn_of_foreign_drop_ins(&self, unit: &UnitName) {
        for path in UnitStatus::query(unit, self.deadline).drop_ins {
            if path.contains(unit.as_str()) && self.plan.file(&path).is_none() && !take_over::is_masked(path.as_ref()) {
                log::warning(format!(
                    "{path} is not from the Config and changes {unit}; the node may differ from its preview"
                ));
            }
        }
    }

    fn units_in(&self, stage: Stage) -> Vec<&'a UnitName> {
        self.plan.units.iter().filter(|(own_stage, _)| *own_stage == stage).map(|(_, unit)| unit).collect()
    }

    fn pending_in(&self, stage: Stage) -> Vec<&'a UnitName> {
        self.units_in(stage).into_iter().filter(|unit| self.state.pending.restarts.contains(unit)).collect()
    }

    fn save_state(&self) -> anyhow::Result<()> {
        self.executor.folder.save(self.state)
    }
}

fn launch(unit: &UnitName, deadline: Deadline) -> anyhow::Result<()> {
    log::info(format!("starting {unit}"));
    services::restart(unit, deadline)
}
