mod access;
pub mod disk;
mod facts;
mod job;
mod log_file;
mod pipe;
mod registration;
pub mod services;
mod supervisor;
pub mod thread;

pub use facts::{is_superuser, machine_id, measure_machine};
pub use log_file::SystemLog;
pub use pipe::connect;

use super::command;
use crate::deadline::Deadline;
use crate::log;
use anyhow::Context;
use nodeup_model::config::paths::Layout;
use nodeup_model::config::{Hugepages, Os};
use nodeup_model::plan::Plan;
use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

pub const SYSTEM: Os = Os::Windows;
pub const SUPERUSER: &str = "an administrator";
pub const PREPARED_MESSAGE: &str = "set the firewall and the kubelet's folder up";
/// This service exists only if the Containers feature is installed.
const HOST_COMPUTE_SERVICE: &str = "vmcompute";
const FIREWALL_RULE: &str = "name=nodeup-kubelet";
const KUBELET_PORT: u64 = 10250;

pub fn prepare_process() {}

pub fn prepare_node(plan: &Plan, _: &[Hugepages], deadline: Deadline) -> anyhow::Result<()> {
    if registration::find(HOST_COMPUTE_SERVICE)?.is_none() {
        log::warning("the Containers feature seems absent, and no pod starts without it; add it to the image");
    }
    let layout = Layout::of(SYSTEM);
    make_kubelet_folder(Path::new(layout.kubelet_folder))
        .with_context(|| format!("cannot make {}", layout.kubelet_folder))?;
    let settings = plan.file(layout.kubelet_config).and_then(|file| serde_json::from_slice(&file.content.0).ok());
    let port = settings.and_then(|settings: serde_json::Value| settings["port"].as_u64()).unwrap_or(KUBELET_PORT);
    // An image may have turned the firewall's service off.
    if let Err(error) = open_port(port, deadline) {
        log::warning(format!("the firewall may keep the API server from the kubelet's port {port}: {error:#}"));
    }
    Ok(())
}

/// Undoes `prepare_node`. The rule is missing if the firewall was off, so a failure means nothing.
pub fn release_node(_: &[Hugepages], deadline: Deadline) -> anyhow::Result<()> {
    command::query("netsh", &["advfirewall", "firewall", "delete", "rule", FIREWALL_RULE], deadline);
    Ok(())
}

/// If the kubelet made these folders itself, any user could read its private key.
fn make_kubelet_folder(folder: &Path) -> io::Result<()> {
    disk::make_private_folder(&folder.join("pki"))?;
    disk::create_with_parents(&folder.join("pods"), access::Users::Add)
}

fn open_port(port: u64, deadline: Deadline) -> anyhow::Result<()> {
    let netsh = |verb: &str, settings: &[&str]| {
        let mut command = command::new("netsh");
        command.args(["advfirewall", "firewall", verb, "rule", FIREWALL_RULE]).args(settings);
        command::run(command.args(["protocol=TCP", &format!("localport={port}")]), deadline)
    };
    netsh("set", &["new"]).or_else(|_| netsh("add", &["dir=in", "action=allow"]))
}

pub fn pages_in(_: &Hugepages) -> Option<u32> {
    None
}

pub fn is_reserved(_: &Hugepages) -> bool {
    false
}

pub fn reserve_hugepages(_: &[Hugepages]) -> anyhow::Result<()> {
    anyhow::bail!("hugepages are only for Linux nodes")
}

/// containerd looks here for its shim.
pub fn search_path() -> String {
    let layout = Layout::of(SYSTEM);
    format!("{};{};{}", layout.containerd_programs, layout.programs, std::env::var("PATH").unwrap_or_default())
}

/// The standard library has no Unix sockets here, so only the health endpoint and the Node are checked.
pub fn check_container_manager() -> io::Result<()> {
    Ok(())
}

/// UTF-16 that ends in NUL, as Windows's calls take it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Converts the result of a call that returns zero on failure.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
