//! Windows' two runtimes. A table in the file replaces the built-in one, so each repeats containerd's defaults.

use super::document::runtime_path;
use super::runtimes::{Runtimes, table};
use containerd_toml::Release;
use toml_edit::Array;

pub const PROCESS: &str = "runhcs-wcow-process";
pub const HYPER_V: &str = "runhcs-wcow-hypervisor";
const SHIM: &str = "io.containerd.runhcs.v1";
const SCRUBS_LOGS: Release = Release { major: 2, minor: 2 };

pub fn add(runtimes: &mut Runtimes) {
    for name in [PROCESS, HYPER_V] {
        runtimes.define(name, SHIM);
        runtimes.document.set(&table(name, &["container_annotations"]), Array::from_iter(["io.microsoft.container.*"]));
        if runtimes.document.release >= SCRUBS_LOGS {
            runtimes.document.set(&table(name, &["options", "ScrubLogs"]), true);
        }
    }
    runtimes.offer(HYPER_V, HYPER_V, None);
    let document = &mut runtimes.document;
    document.set(&table(HYPER_V, &["pod_annotations"]), Array::from_iter(["io.microsoft.virtualmachine.*"]));
    document.set(&table(HYPER_V, &["options", "SandboxIsolation"]), 1);
    document.set(&table(HYPER_V, &["options", "ScaleCpuLimitsToSandbox"]), true);
    document.set(&runtime_path(&["containerd", "default_runtime_name"]), PROCESS);
    // Where network add-ons write, which is not containerd's default.
    document.set(&runtime_path(&["cni", "conf_dir"]), r"C:\etc\cni\net.d");
}
