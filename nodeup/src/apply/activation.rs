//! What a live host still needs once its files are written: the kernel's settings, packages and running units.

use super::changes::Changes;
use super::executor::Executor;
use super::first_boot::Shortcuts;
use super::late_parts::LateParts;
use super::services::Starter;
use super::system::SystemSetup;
use super::{Outcome, pods};
use crate::host::hosts;
use nodeup_model::config::{NodePath, UnitName};
use std::path::Path;

pub struct Activation<'a> {
    pub changes: &'a Changes<'a>,
    pub setup: &'a SystemSetup<'a>,
    pub shortcuts: Shortcuts,
}

/// What was not yet known when the files were written.
pub struct Activated {
    late_paths: Vec<NodePath>,
    /// The names of the software that the node must do without.
    not_installed: Vec<String>,
}

impl Activation<'_> {
    pub fn run(self, mut starter: Starter, mut late: Option<LateParts>) -> anyhow::Result<Activated> {
        let Self { setup, .. } = self;
        let Executor { lifecycle, is_warm, .. } = *starter.executor;
        let deadline = starter.deadline;
        if is_warm {
            self.set_up_host(&mut starter)?;
            self.check_runc(&starter)?;
            starter.start_for_warm_pool()?;
            return Ok(Activated { late_paths: Vec::new(), not_installed: setup.names_after_join() });
        }

        let joined = self.join(&mut starter, late.as_mut());
        let late_paths = match late {
            Some(late) => late.finish(joined, starter.state)?,
            None => joined.map(|()| Vec::new())?,
        };
        let not_installed = starter.start_the_rest(|| {
            lifecycle.inspect(|lifecycle| lifecycle.complete_hook());
            setup.install_after_join(deadline)
        })?;
        Ok(Activated { late_paths, not_installed })
    }

    fn join(&self, starter: &mut Starter, late: Option<&mut LateParts>) -> anyhow::Result<()> {
        let Executor { root, folder, .. } = *starter.executor;
        self.set_up_host(starter)?;
        let order = self.shortcuts.order(root, folder, self.changes);
        let restarted_daemons = starter.pending_daemons();
        starter.prepare_for_containerd(order)?;
        let prepare_for_kubelet = |starter: &mut Starter| {
            self.check_runc(starter)?;
            let has_host_lines = self.shortcuts.appends_host_lines
                && hosts::try_append(Path::new(hosts::FILE), &starter.plan.host_lines);
            starter.prepare_for_kubelet(has_host_lines.then(UnitName::hosts))
        };
        match late {
            Some(late) => {
                late.make_network_folder()?;
                // No command of the user's runs before the kubelet, and none of nodeup's own needs containerd.
                starter.start_containerd_while(|starter| {
                    prepare_for_kubelet(starter)?;
                    late.install_kubelet(starter.state)
                })?;
                late.expect_pods();
                starter.start_kubelet(&mut |state| late.install_plugins_if_fetched(state))?;
            }
            None => {
                starter.start_containerd(order)?;
                prepare_for_kubelet(starter)?;
                starter.start_kubelet(&mut |_| Ok(()))?;
            }
        }
        restarted_daemons.into_iter().for_each(|unit| starter.warn_of_foreign_drop_ins(unit));
        Ok(())
    }

    fn set_up_host(&self, starter: &mut Starter) -> anyhow::Result<()> {
        if !self.shortcuts.sets_up_while_downloading {
            self.setup.run(starter.executor.folder, starter.state, starter.deadline)?;
        }
        Ok(())
    }

    fn check_runc(&self, starter: &Starter) -> anyhow::Result<()> {
        if starter.executor.history().current.is_none() {
            pods::check_runc(starter.executor.root, self.changes.plan, starter.deadline)?;
        }
        Ok(())
    }
}

impl Activated {
    pub fn amend(self, outcome: &mut Outcome) {
        outcome.changed.extend(self.late_paths);
        outcome.changed.sort();
        outcome.installed.retain(|name| !self.not_installed.contains(name));
    }
}
