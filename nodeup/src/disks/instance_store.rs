//! Moves the node's folders onto the local disks. `nodeup-instance-store.service` runs this at every boot, since a stop
//! wipes those disks.

use super::local;
use crate::deadline::Deadline;
use crate::host::command;
use crate::host::services::{self, UnitStatus};
use crate::log;
use anyhow::Context;
use nodeup_model::config::UnitName;
use nodeup_model::config::paths::{INSTANCE_STORE, KUBELET_ON_ROOT_DISK};
use std::fs;
use std::path::{Path, PathBuf};

/// `kubelet` is the kubelet's folder, and `except` are devices that have another use.
pub fn set_up(kubelet: &Path, others: &[PathBuf], except: &[PathBuf]) -> anyhow::Result<()> {
    let deadline = Deadline::after(None);
    let folders = || others.iter().map(PathBuf::as_path).chain([kubelet]);
    if folders().all(|folder| is_mounted(folder, deadline)) {
        return Ok(());
    }
    let has_pods = fs::read_dir(kubelet.join("pods")).is_ok_and(|mut entries| entries.next().is_some());
    if has_pods && UnitStatus::query(&UnitName::kubelet(), deadline).main_pid != 0 {
        log::warning("pods use the node's folders, so they move to the local disks at the next boot");
        return Ok(());
    }
    let store = Path::new(INSTANCE_STORE);
    if !is_mounted(store, deadline) {
        let Some(device) = local::file_system(except, deadline)? else {
            log::warning("this machine has no blank local NVMe disk, so the node's folders stay on its root disk");
            return Ok(());
        };
        mount(&["-o", "noatime"], &device, store, deadline)?;
    }
    // An image may have started them. One that only waits for this unit has no process, and must keep its job.
    for unit in [UnitName::kubelet(), UnitName::containerd()] {
        if UnitStatus::query(&unit, deadline).main_pid != 0 {
            services::stop(&unit, deadline)?;
        }
    }
    for folder in others.iter().filter(|folder| !is_mounted(folder, deadline)) {
        move_onto_store(folder, deadline)?;
    }
    if is_mounted(kubelet, deadline) { Ok(()) } else { move_kubelet(kubelet, deadline) }
}

/// Its credentials must outlast a wipe. So its `pki` stays on the root disk, where its unit also copies its kubeconfig.
fn move_kubelet(folder: &Path, deadline: Deadline) -> anyhow::Result<()> {
    let on_root_disk = Path::new(KUBELET_ON_ROOT_DISK);
    fs::create_dir_all(folder.join("pki"))?;
    mount(&["--bind", "--make-private"], folder, on_root_disk, deadline)?;
    move_onto_store(folder, deadline)?;
    mount(&["--bind"], &on_root_disk.join("pki"), &folder.join("pki"), deadline)
}

/// What the root disk has there, such as the images that the machine came with, is copied to an empty store.
fn move_onto_store(folder: &Path, deadline: Deadline) -> anyhow::Result<()> {
    let name = folder.to_string_lossy().trim_start_matches('/').replace('/', "-");
    let target = Path::new(INSTANCE_STORE).join(&name);
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    if !target.exists() {
        let partial = target.with_file_name(format!("{name}.partial"));
        command::run(command::new("cp").args(["-aT", "--one-file-system"]).arg(folder).arg(&partial), deadline)?;
        fs::rename(&partial, &target).with_context(|| format!("cannot make {}", target.display()))?;
    }
    mount(&["--bind"], &target, folder, deadline)
}

fn mount(options: &[&str], source: &Path, target: &Path, deadline: Deadline) -> anyhow::Result<()> {
    fs::create_dir_all(target).with_context(|| format!("cannot make {}", target.display()))?;
    command::run(command::new("mount").args(options).args([source, target]), deadline)
}

fn is_mounted(folder: &Path, deadline: Deadline) -> bool {
    command::query("mountpoint", &["-q", &folder.to_string_lossy()], deadline).is_some()
}
