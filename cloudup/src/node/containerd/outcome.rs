//! Judges the finished config.toml, and reads from it what the rest of the node depends on. The user's TOML can change
//! any of that.

use super::document::{Finished, images_path, runtime_path};
use super::registries::Registries;
use super::runtimes::{RUNC_SHIM, table};
use super::{Basics, SOCKET_PATH, runhcs};
use crate::node::Context;
use crate::node::assets::ContainerdVersion;
use crate::report::{Code, Diagnostic, Severity};
use containerd_toml::Code::{ReplacedTable, TomlSyntax, UnusedLogin};
use containerd_toml::Release;
use nodeup_model::config::{NodePath, paths};
use std::collections::BTreeSet;

/// `sun_path` holds 108 bytes, and containerd adds `.ttrpc`.
const MAX_SOCKET_BYTES: usize = 98;

/// How containerd reads the node's other files.
pub struct Reading {
    pub release: Release,
    pub patch: u32,
    pub hosts_folders: Vec<NodePath>,
    pub cni_folder: String,
}

pub(super) struct Outcome<'o> {
    pub context: &'o Context<'o>,
    pub section: &'o Basics<'o>,
    pub finished: &'o Finished<'o>,
    pub version: &'o ContainerdVersion,
}

impl Outcome<'_> {
    pub fn check(&self, uses_systemd: bool, registries: &Registries, installs_cni: bool) {
        let Self { context, finished, .. } = self;
        self.check_folders();
        self.check_logins(registries);
        // That warning names what is lost, and the fix.
        let is_replaced = finished.has_finding(ReplacedTable);
        if registries.has_hosts_files && !is_replaced && !self.is_override() && !reads_hosts(context, finished) {
            let message = "with this config_path, containerd never reads the spec's registry mirrors";
            let path = images_path(&["registry", "config_path"]);
            self.error(&path, Code::ContainerdShadowed, message, "remove it, or remove the mirrors");
        }
        if installs_cni {
            self.check_cni_folder();
        }
        if is_replaced {
            return;
        }
        if context.is_windows() {
            runhcs::check(context, finished);
        } else if !finished.has_finding(TomlSyntax) {
            self.check_cgroup_drivers(uses_systemd);
        }
    }

    pub fn reading(&self, release: Release) -> Reading {
        let default =
            if self.context.is_windows() { r"C:\Program Files\containerd\cni\conf" } else { paths::CNI_CONFIGS };
        let mut hosts_folders = hosts_folders(self.context, self.finished);
        // From 2.2 it is the default, but only the CRI's own way of pulling can use that list.
        let pulls_locally = self.finished.flag(&images_path(&["use_local_image_pull"])) == Some(true);
        if hosts_folders.is_empty() && pulls_locally && release >= (Release { major: 2, minor: 2 }) {
            hosts_folders.push(NodePath::fixed(self.context.layout().registry_hosts));
        }
        Reading {
            release,
            patch: self.version.requested.version.patch,
            hosts_folders,
            cni_folder: self.finished.text(&runtime_path(&["cni", "conf_dir"])).unwrap_or(default).into(),
        }
    }

    /// A login in the user's TOML, for a mirror's host but with another port than the mirror's URL has.
    fn check_logins(&self, registries: &Registries) {
        let logins = self.finished.built.keys(&images_path(&["registry", "configs"]));
        let mirrors = registries
            .mirrored
            .iter()
            .flat_map(|host| &host.mirrors)
            .filter_map(|url| url.value.as_str().split('/').nth(2));
        let contacted: Vec<_> = mirrors.chain(registries.mirrored.iter().map(|host| host.host.as_str())).collect();
        let without_port = |host: &str| {
            host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name).to_owned()
        };
        for login in logins.iter().filter(|login| !contacted.contains(&login.as_str())) {
            let is_meant =
                |host: &&&str| without_port(host) == without_port(login) && !logins.iter().any(|other| other == **host);
            if let (Some(meant), Some(span)) = (
                contacted.iter().find(is_meant),
                self.finished.origin(&images_path(&["registry", "configs", login, "auth"])),
            ) {
                let message =
                    format!("containerd looks a login up by host and port, so this one does not serve {meant}");
                self.context.report.warn(
                    span,
                    Code::Containerd(UnusedLogin),
                    message,
                    format!("put it under `{meant}`"),
                );
            }
        }
    }

    pub fn socket(&self) -> NodePath {
        let default = self.context.layout().containerd_socket;
        let socket = NodePath::try_from(self.finished.text(&SOCKET_PATH).unwrap_or(default).to_owned()).ok();
        let (socket, help) = if self.context.is_windows() {
            (socket.filter(NodePath::is_pipe), r"write a pipe's name, as in \\.\pipe\containerd")
        } else {
            let is_usable =
                |path: &NodePath| path.os() == self.context.machine.os && path.as_str().len() <= MAX_SOCKET_BYTES;
            (socket.filter(is_usable), "write a socket's absolute path, of up to 98 bytes and without unix://")
        };
        socket.unwrap_or_else(|| {
            self.error(&SOCKET_PATH, Code::InvalidPath, "containerd cannot listen at this address", help);
            NodePath::fixed(default)
        })
    }

    pub fn handlers(&self) -> BTreeSet<String> {
        let mut handlers = BTreeSet::from_iter(self.finished.built.keys(&runtime_path(&["containerd", "runtimes"])));
        // containerd 1.x drops its built-in runtime beside any in the file.
        if handlers.is_empty() || self.version.requested.version.major > 1 {
            handlers.insert(if self.context.is_windows() { runhcs::PROCESS } else { "runc" }.into());
        }
        handlers
    }

    pub fn has_writable_cgroups(&self, handlers: &BTreeSet<String>) -> bool {
        let setting = |name| self.finished.flag(&table(name, &["cgroup_writable"]));
        handlers.iter().any(|name| setting(name) == Some(true))
    }

    fn is_override(&self) -> bool {
        self.section.replacement.word().is_some()
    }

    fn error(&self, path: &[&str], code: Code, message: &str, help: &str) {
        let span = self.finished.origin(path).unwrap_or(self.section.replacement.key_span());
        self.context.report.error(span, code, message, help);
    }

    fn check_folders(&self) {
        let root = self.finished.text(&["root"]);
        if root.unwrap_or("/var/lib/containerd") == self.finished.text(&["state"]).unwrap_or("/run/containerd") {
            let field = if root.is_some() { &self.section.root } else { &self.section.state };
            let span = self.finished.origin(&[field.name()]).unwrap_or(field.span());
            let message = "containerd refuses one folder for both `root` and `state`";
            let help = "keep `root` on a disk and `state` in /run";
            self.context.report.error(span, Code::ConflictingFields, message, help);
        }
    }

    fn check_cni_folder(&self) {
        let Self { context, finished, .. } = self;
        let ours = context.layout().cni_plugins;
        for path in ["bin_dirs", "bin_dir"].map(|key| runtime_path(&["cni", key])) {
            let (Some(value), Some(span)) = (finished.built.get(&path), finished.origin(&path)) else { continue };
            let listed = value.as_array().into_iter().flatten().chain([value]).filter_map(|folder| folder.as_str());
            let folders: Vec<_> = listed.filter(|folder| !folder.is_empty()).collect();
            if !folders.is_empty() && !folders.iter().any(|folder| is_folder(context, folder, ours)) {
                let message = format!("containerd would not look in {ours}, where the CNI plugins are installed");
                let help =
                    "keep that folder, or write `cni: none` under nodeup.assets if the plugins come from elsewhere";
                context.report.error(span, Code::CniFolder, message, help);
            }
        }
    }

    /// Where runc and the kubelet disagree, pods fail to start or land outside the kubelet's cgroups.
    fn check_cgroup_drivers(&self, uses_systemd: bool) {
        let Self { context, section, finished, version } = self;
        let mut names = finished.built.keys(&runtime_path(&["containerd", "runtimes"]));
        if names.is_empty() {
            names.push("runc".into());
        }
        for name in &names {
            let shim = table(name, &["runtime_type"]);
            let option = table(name, &["options", "SystemdCgroup"]);
            let is_runc = finished.text(&shim).map_or(name == "runc", |shim| shim == RUNC_SHIM);
            let stated = finished.flag(&option);
            if !is_runc || stated.unwrap_or(false) == uses_systemd {
                continue;
            }
            // A newer kubelet asks containerd 2 for its driver, so a whole config may rightly be silent on it.
            let is_tolerable = self.is_override() && (stated.is_none() || version.requested.version.major >= 2);
            let severity = if is_tolerable { Severity::Warning } else { Severity::Error };
            let (own, kubelets) = if uses_systemd { ("cgroupfs", "systemd") } else { ("systemd", "cgroupfs") };
            let message =
                format!("the runtime `{name}` uses the {own} cgroup driver, and the kubelet is set to {kubelets}");
            let help =
                format!("set SystemdCgroup = {uses_systemd} in the runtime's options, or change kubelet.cgroupDriver");
            let span = finished.origin(&option).or(finished.origin(&shim)).unwrap_or(section.replacement.key_span());
            context.report.add(Diagnostic::new(severity, Code::CgroupDriver, message, help).at(span));
        }
    }
}

pub fn reads_hosts(context: &Context, finished: &Finished) -> bool {
    hosts_folders(context, finished)
        .iter()
        .any(|folder| is_folder(context, folder.as_str(), context.layout().registry_hosts))
}

fn hosts_folders(context: &Context, finished: &Finished) -> Vec<NodePath> {
    let folders = finished.text(&images_path(&["registry", "config_path"])).unwrap_or_default();
    let separator = if context.is_windows() { ';' } else { ':' };
    folders.split(separator).filter_map(|folder| NodePath::on(context.machine.os, folder).ok()).collect()
}

fn is_folder(context: &Context, written: &str, ours: &str) -> bool {
    NodePath::on(context.machine.os, written)
        .is_ok_and(|path| path.is_within(ours) && path.as_str().len() == ours.len())
}
