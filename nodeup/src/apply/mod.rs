//! Makes the host match a Plan. Start with `executor`, which runs the stages in order.

mod activation;
mod changes;
mod commit;
mod executor;
mod first_boot;
mod health;
mod kept;
mod kernel;
mod late_parts;
mod other_owner;
mod outcome;
mod packages;
mod parts;
mod pods;
mod reset;
mod retry;
mod run;
mod services;
mod system;
mod take_over;
mod unit_files;
mod verify;

pub use outcome::Outcome;
pub use reset::Reset;
pub use run::{Failure, Run, apply, rollback};
pub use verify::{Drift, verify};

use crate::deadline::Deadline;
use crate::host::services::UnitStatus;
use crate::host::{Root, command};
use crate::input::Input;
use crate::join;
use crate::state::StateFolder;
use anyhow::ensure;
use changes::Changes;
use nodeup_model::config::UnitName;
use nodeup_model::config::kops::KopsCertificate;
use take_over::TakeOver;

/// What an apply of `input` would do.
pub fn dry_run(root: &Root, input: &Input, may_take_over: bool, deadline: Deadline) -> anyhow::Result<Outcome> {
    let root = &root.for_os(input.os())?;
    let config = input.load_config(root, deadline)?.config;
    let cluster = config.cluster.clone();
    let plan = input.plan(root, config, deadline)?;
    let folder = StateFolder::of(root)?;
    TakeOver::decide(root, &folder, &plan, &cluster, may_take_over)?;
    let before = folder.load_state()?.unwrap_or_default();
    let changes = Changes::find(root, &plan, &before)?;
    let mut pending = changes.pending();
    let history = folder.load_history()?;
    services::add_repair_restarts(root, &plan, &history, &mut pending, deadline);
    let installations = system::missing_software(root, &plan, &history, &pending, deadline);
    // A query that timed out would pass for a unit that is down, or a package that is missing.
    let has_timed_out = root.is_live() && deadline.extended_by(command::QUERY_GRACE).has_passed();
    ensure!(!has_timed_out, "the time ran out while the host was asked for its units and packages");
    Ok(Outcome::new(&changes, &pending, &installations))
}

/// Gets the credentials that the node lacks, and changes nothing else. Returns the certificates whose files changed.
pub fn join(root: &Root, input: &Input, deadline: Deadline) -> anyhow::Result<Vec<KopsCertificate>> {
    let root = &root.for_os(input.os())?;
    let folder = StateFolder::of(root)?;
    let _lock = folder.lock(deadline)?;
    let config = input.load_config(root, deadline)?.config;
    let cluster = config.cluster.clone();
    let plan = input.plan(root, config, deadline)?;
    TakeOver::decide(root, &folder, &plan, &cluster, false)?;
    let names = join::obtain(root, &plan, deadline)?;
    let kubelet = UnitName::kubelet();
    if root.is_live() && names.iter().copied().any(join::is_kubelets) && UnitStatus::query(&kubelet, deadline).is_up() {
        crate::host::services::restart(&kubelet, deadline)?;
    }
    Ok(names)
}

fn join_thread<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
