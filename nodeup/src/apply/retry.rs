//! cloud-init runs user data only once. Until a first apply has succeeded, a unit runs it again after a failure or a
//! reboot. The unit is not part of the Plan, because planning itself can fail, as when a secret cannot be fetched.

use crate::deadline::Deadline;
use crate::host::services::{self, UnitStatus};
use crate::host::{Root, command, files};
use crate::input::Input;
use crate::log;
use nodeup_model::config::paths::LINUX;
use nodeup_model::config::{Mode, Os, UnitName};
use nodeup_model::template::Template;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Duration;

static SERVICE: Template = Template::unit(include_str!("../../../templates/linux/retry.service.hbs"));

const NAME: &str = "nodeup-retry.service";
const RESUME_TIMEOUT: Duration = Duration::from_secs(20);

pub fn is_supported(root: &Root) -> bool {
    root.is_live() && root.os() == Os::Linux
}

/// Writes and enables the unit, with a copy of the Config. It does not start it.
pub fn install(input: &Input, timeout: Option<Duration>, may_take_over: bool) -> anyhow::Result<()> {
    let mut arguments = vec!["--config".into(), config_path().display().to_string()];
    if let Some(path) = &input.facts_file {
        arguments.push(format!("--facts={}", std::path::absolute(path)?.display()));
    }
    if let Some(timeout) = timeout {
        arguments.push(format!("--timeout={}ms", timeout.as_millis()));
    }
    if may_take_over {
        arguments.push("--take-over".into());
    }
    let program = std::env::current_exe()?;
    // The user data has only just downloaded it, and will not run again after a power cut.
    files::sync(&program)?;
    let service = SERVICE.render(&json!({"program": program, "arguments": arguments}))?;
    let mut batch = files::Batch::default();
    batch.write(&config_path(), Mode::PRIVATE, &input.bytes)?;
    batch.write(&unit_path(), Mode::PUBLIC, service.as_bytes())?;
    batch.link(&link_path(), &Path::new("..").join(NAME))?;
    batch.commit()
}

pub fn uninstall() -> anyhow::Result<()> {
    [link_path(), unit_path(), config_path()].iter().try_for_each(|path| files::remove(path))
}

/// A command that a user runs stops the unit first, since the unit's Config may be the wrong one. If `begin` then fails,
/// the unit is resumed, unless it was stopped already: another run may hold the lock, and have paused it on purpose.
pub fn pause_to<T>(root: &Root, deadline: Deadline, begin: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    if !is_supported(root) || !is_running(deadline) {
        return begin();
    }
    services::stop(&UnitName::fixed(NAME), deadline).and_then(|()| begin()).inspect_err(|_| resume())
}

pub fn resume() {
    if !is_installed() {
        return;
    }
    let deadline = Deadline::after(Some(RESUME_TIMEOUT));
    let start = || command::run(command::new("systemctl").args(["start", "--no-block", NAME]), deadline);
    match services::reload(deadline).and_then(|()| start()) {
        Ok(()) => log::info(format!("{NAME} carries on until this node has joined")),
        Err(error) => log::warning(format!("nothing tries again before a reboot: {error:#}")),
    }
}

/// Also true while the unit waits between two attempts.
pub fn is_running(deadline: Deadline) -> bool {
    is_installed() && UnitStatus::query(&UnitName::fixed(NAME), deadline).is_up()
}

fn is_installed() -> bool {
    unit_path().exists()
}

fn unit_path() -> PathBuf {
    Path::new(LINUX.units).join(NAME)
}

fn link_path() -> PathBuf {
    Path::new(LINUX.units).join("multi-user.target.wants").join(NAME)
}

fn config_path() -> PathBuf {
    Path::new(LINUX.state).join("retry-config")
}
