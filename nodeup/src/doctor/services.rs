//! Whether the units run, and what they logged if not.

use super::{Cause, Detail, Finding};
use crate::deadline::Deadline;
use crate::host::{UnitFailure, command, os, services};
use crate::kube::LocalKubelet;
use nodeup_model::config::UnitName;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// How long to watch a kubelet that is still starting. One in a crash loop has a process for part of the time.
const START_TIMEOUT: Duration = Duration::from_secs(8);
/// Few, since a serial console is small.
const QUOTED_LINES: usize = 4;

pub fn examine_kubelet(kubelet: &LocalKubelet, deadline: Deadline) -> Vec<Finding> {
    let Some(pid) = kubelet.pid else { return Vec::new() };
    let down = |cause, what| vec![with_log(cause, &UnitName::kubelet(), what, deadline)];
    let probe = || {
        if !Path::new(&format!("/proc/{pid}")).exists() {
            return Some(down(Cause::KubeletDown, "has no process"));
        }
        os::check_container_manager().is_ok().then(Vec::new)
    };
    let findings = deadline.share(0.5).within(START_TIMEOUT).poll(Duration::from_millis(200), probe);
    findings.unwrap_or_else(|| down(Cause::KubeletStuck, "runs, but its container manager has not started"))
}

/// A finding that quotes the log of the unit's last process. If that logged nothing, it quotes the log of this boot.
pub fn with_log(cause: Cause, unit: &UnitName, what: &str, deadline: Deadline) -> Finding {
    let boot = boot_time().unwrap_or(SystemTime::UNIX_EPOCH);
    let last_start = last_start_after_boot(unit, deadline).map(|elapsed| boot + elapsed);
    for since in last_start.into_iter().chain([boot]) {
        let UnitFailure { summary, log, .. } = services::failure(unit, since, what, deadline);
        if !log.is_empty() {
            let quoted = log[log.len().saturating_sub(QUOTED_LINES)..].concat();
            // A first apply that fails may stop the kubelet, which it has not enabled yet. Its log then explains nothing.
            let is_enabled = command::query("systemctl", &["is-enabled", unit.as_str()], deadline).is_some();
            return cause.because(summary + &quoted).with_detail_if(is_enabled, Detail::HasLog);
        }
    }
    cause.because(format!("{unit} {what}, and has logged nothing since the boot"))
}

fn boot_time() -> Option<SystemTime> {
    let uptime = std::fs::read_to_string("/proc/uptime").ok()?;
    let whole_seconds: u64 = uptime.split('.').next()?.parse().ok()?;
    SystemTime::now().checked_sub(Duration::from_secs(whole_seconds + 1))
}

fn last_start_after_boot(unit: &UnitName, deadline: Deadline) -> Option<Duration> {
    let arguments = ["show", "--value", "--property=ExecMainStartTimestampMonotonic", unit.as_str()];
    command::query("systemctl", &arguments, deadline)?.trim().parse().ok().map(Duration::from_micros)
}

/// Why the kubelet's last attempt to register failed, if it did. Indented, to stand under a message.
pub fn registration_error(deadline: Deadline) -> Option<String> {
    let unit = format!("--unit={}", UnitName::kubelet());
    let log = command::query("journalctl", &[&unit, "--boot", "--lines=500", "--output=cat"], deadline)?;
    let has_failed = |line: &&str| line.contains("Unable to register node");
    let last_attempt = log.lines().rfind(|line| has_failed(line) || line.contains("Successfully registered node"));
    last_attempt.filter(has_failed).map(command::last_lines)
}
