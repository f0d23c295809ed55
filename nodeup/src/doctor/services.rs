//! Whether the units run, and their last words if not.

use super::{Cause, Finding, Kubelet};
use crate::config::UnitName;
use crate::deadline::Deadline;
use crate::host::{command, systemd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Opened as the container manager's last step, which is where bad reservations and policies stop a kubelet
/// whose health endpoint already answers. It does not move with `--root-dir`.
pub const DEVICE_PLUGIN_SOCKET: &str = "/var/lib/kubelet/device-plugins/kubelet.sock";
/// A kubelet that systemd restarts for ever has a process for part of the time.
const STARTING: Duration = Duration::from_secs(8);
/// The most lines of a log that a finding quotes, since a serial console is small.
const QUOTED: usize = 4;

pub fn kubelet(kubelet: &Kubelet, deadline: Deadline) -> Vec<Finding> {
    let Some(pid) = kubelet.pid else { return Vec::new() };
    let has_started = || match Path::new(&format!("/proc/{pid}")).exists() {
        true => UnixStream::connect(DEVICE_PLUGIN_SOCKET).ok().map(|_| true),
        false => Some(false),
    };
    let patience = deadline.within(STARTING.min(deadline.cap(STARTING * 2) / 2));
    let (cause, what) = match patience.poll(Duration::from_millis(200), has_started) {
        Some(true) => return Vec::new(),
        Some(false) => (Cause::KubeletDown, "has no process"),
        None => (Cause::KubeletStuck, "runs, but its container manager has not started"),
    };
    vec![cause.because(last_words(&UnitName::kubelet(), what))]
}

/// From this boot, and on one line if it said nothing.
pub fn last_words(unit: &UnitName, what: &str) -> String {
    let uptime = std::fs::read_to_string("/proc/uptime").ok().and_then(|text| text.split('.').next()?.parse().ok());
    let boot = uptime.and_then(|seconds| SystemTime::now().checked_sub(Duration::from_secs(seconds)));
    let failure = systemd::failure(unit, boot.unwrap_or(SystemTime::UNIX_EPOCH), what).to_string();
    let lines: Vec<_> = failure.lines().collect();
    match lines.split_first() {
        Some((first, said)) if !said.is_empty() => {
            format!("{first}\n{}", said[said.len().saturating_sub(QUOTED)..].join("\n"))
        }
        _ => format!("{unit} {what}, and has logged nothing since the boot"),
    }
}

/// Indented, to stand under a message.
pub fn last_line_with(unit: &UnitName, words: &str) -> Option<String> {
    let log = command::ask("journalctl", &[&format!("--unit={unit}"), "--boot", "--lines=500", "--output=cat"])?;
    log.lines().rfind(|line| line.contains(words)).map(command::last_lines)
}
