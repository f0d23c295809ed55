//! What a live host still needs once its files are written: the kernel's settings, packages and running units.

use super::changes::Changes;
use super::executor::Executor;
use super::first_boot::Shortcuts;
use super::late_assets::LateAssets;
use super::services::Starter;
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
        let Self { changes, setup, shortcuts, late } = self;
        let Executor { root, folder, lifecycle, is_warm, .. } = *starter.executor;
        let deadline = starter.deadline;
        if !shortcuts.sets_up_while_downloading {
            setup.run(folder, starter.state, deadline)?;
        }
        if starter.executor.history().current.is_none() {
            pods::check_runc(root, changes.plan, deadline)?;
        }
        if is_warm {
            starter.start_for_warm_pool()?;
            return Ok(Activated { late_paths: Vec::new(), not_installed: setup.names_after_join() });
        }

        let joined = starter.start_until_joined(shortcuts.order(root, folder, changes));
        // A kubelet that has not joined in time goes on trying, so it needs them too.
        let installed = late.map_or(Ok(Vec::new()), |late| late.install(starter.state, deadline));
        let late_paths = joined.and(installed)?;
        let not_installed = starter.start_the_rest(|| {
            lifecycle.inspect(|lifecycle| lifecycle.complete_hook());
            setup.install_after_join(deadline)
        })?;
        Ok(Activated { late_paths, not_installed })
    }
}

impl Activated {
    pub fn amend(self, outcome: &mut Outcome) {
        outcome.changed.extend(self.late_paths);
        outcome.changed.sort();
        outcome.installed.retain(|name| !self.not_installed.contains(name));
    }
}
