//! What a live host still needs once its files are written: the kernel's settings, packages and running units.

use super::changes::Changes;
use super::executor::Executor;
use super::first_boot::Shortcuts;
use super::late_assets::LateAssets;
use super::services::{Meanwhile, Starter};
use super::system::SystemSetup;
use super::{Outcome, pods};
use nodeup_model::config::NodePath;

pub struct Activation<'a> {
    pub changes: &'a Changes<'a>,
    pub setup: &'a SystemSetup<'a>,
    pub shortcuts: Shortcuts,
    pub late: Option<LateAssets<'a>>,
}

/// What was not yet known when the files were written.
pub struct Activated {
    late_paths: Vec<NodePath>,
    /// The names of the software that the node must do without.
    not_installed: Vec<String>,
}

impl Activation<'_> {
    pub fn run(self, mut starter: Starter) -> anyhow::Result<Activated> {
        let Self { setup, .. } = self;
        let Executor { lifecycle, is_warm, .. } = *starter.executor;
        let deadline = starter.deadline;
        if is_warm {
            self.prepare_host(&mut starter)?;
            starter.start_for_warm_pool()?;
            return Ok(Activated { late_paths: Vec::new(), not_installed: setup.names_after_join() });
        }

        let late_paths = match &self.late {
            Some(late) => std::thread::scope(|scope| {
                let mut download = late.start(scope, self.changes, deadline)?;
                let joined = self.join(&mut starter, &mut |state| download.install_if_fetched(state));
                download.finish(joined, starter.state)
            })?,
            None => self.join(&mut starter, &mut |_| {}).map(|()| Vec::new())?,
        };
        let not_installed = starter.start_the_rest(|| {
            lifecycle.inspect(|lifecycle| lifecycle.complete_hook());
            setup.install_after_join(deadline)
        })?;
        Ok(Activated { late_paths, not_installed })
    }

    fn join(&self, starter: &mut Starter, meanwhile: Meanwhile) -> anyhow::Result<()> {
        let Executor { root, folder, .. } = *starter.executor;
        self.prepare_host(starter)?;
        starter.start_until_joined(self.shortcuts.order(root, folder, self.changes), meanwhile)
    }

    fn prepare_host(&self, starter: &mut Starter) -> anyhow::Result<()> {
        let Executor { root, folder, .. } = *starter.executor;
        if !self.shortcuts.sets_up_while_downloading {
            self.setup.run(folder, starter.state, starter.deadline)?;
        }
        if starter.executor.history().current.is_none() {
            pods::check_runc(root, self.changes.plan, starter.deadline)?;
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
