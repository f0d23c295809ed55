//! Finds paths of the user's that clash with each other or with ours.

use super::Whole;
use crate::report::{At, Code, Diagnostic};
use nodeup_model::config::paths::{self, Layout};
use nodeup_model::config::{AssetName, Install, NodePath};
use nodeup_model::plan::Plan;

const CONTAINERD_PROGRAMS: [&str; 3] = ["containerd", "containerd-shim-runc-v2", "ctr"];

/// Those of containernetworking/plugins, for Linux and Windows.
#[rustfmt::skip]
const CNI_PLUGINS: [&str; 20] = [
    "bandwidth", "bridge", "dhcp", "dummy", "firewall", "host-device", "host-local", "ipvlan", "loopback", "macvlan",
    "portmap", "ptp", "sbr", "static", "tap", "tuning", "vlan", "vrf", "win-bridge", "win-overlay",
];
/// Files there would be lost at a reboot, or are not files at all.
const NOT_STORAGE: [&str; 3] = ["/proc", "/sys", "/dev"];

/// The programs make these as they start, and cannot where a file stands.
const WORKING_FOLDERS: [&str; 6] = [
    paths::CNI_CONFIGS,
    "/etc/kubernetes/manifests",
    "/run/containerd",
    "/var/lib/containerd",
    "/var/lib/kubelet",
    "/var/log/pods",
];

pub fn check(node: &Whole, plan: &Plan) {
    let Whole { context, config, claims, mount_points, .. } = *node;
    let mut taken: Vec<NodePath> = plan.files.iter().map(|file| &file.path).chain(plan.links.keys()).cloned().collect();
    for asset in &config.assets {
        let program = |name: &str| format!("{name}{}", context.layout().program_suffix);
        match asset.name.install(config.os) {
            Install::Program(path) => taken.push(path),
            Install::Archive { into, .. } if asset.name == AssetName::Containerd => {
                taken.extend(CONTAINERD_PROGRAMS.iter().flat_map(|name| into.join(&program(name))))
            }
            Install::Archive { into, .. } if asset.name == AssetName::Cni => {
                taken.extend(CNI_PLUGINS.iter().flat_map(|name| into.join(&program(name))))
            }
            Install::Archive { into, .. } => taken.extend(into.join(&program(asset.name.as_str()))),
        }
    }
    taken.push(NodePath::fixed(context.layout().state));

    for (index, At { value: path, span }) in claims.iter().enumerate() {
        let overlaps = |other: &&NodePath| other.is_within(path.as_str()) || path.is_within(other.as_str());
        let mut overlapping: Vec<_> = taken.iter().filter(overlaps).collect();
        // One of them is the claim itself, unless an earlier error dropped it.
        if let Some(own) = overlapping.iter().position(|other| *other == path) {
            overlapping.remove(own);
        }
        let collision = |message: String, help| Diagnostic::error(Code::PathCollision, message, help).at(*span);
        let diagnostic = if let Some(&other) = overlapping.first() {
            match claims.iter().enumerate().find(|(at, claim)| *at != index && claim.value == *other) {
                // Of two claims that collide, the later one is reported.
                Some((at, _)) if at > index => continue,
                Some((_, claim)) => {
                    collision(format!("{path} collides with {other}"), "give one of them another path").also(claim.span)
                }
                None => collision(format!("{path} collides with nodeup's own {other}"), advice(other)),
            }
        } else if WORKING_FOLDERS.into_iter().any(|folder| NodePath::fixed(folder).is_within(path.as_str())) {
            collision(format!("{path} must be a folder on a node"), "add the file's name")
        } else if path.as_str() == context.layout().kubeconfig {
            collision(format!("the kubelet writes {path} itself when it joins"), "use the Cluster's `join`")
        } else if NOT_STORAGE.iter().any(|folder| path.is_within(folder)) {
            let help = "use sysctlParameters or a hook to write there";
            Diagnostic::error(Code::InvalidPath, format!("{path} is not on a disk"), help).at(*span)
        } else {
            continue;
        };
        context.report.add(diagnostic);
    }
    for At { value: mount_point, span } in mount_points {
        if let Some(hidden) = taken.iter().find(|path| path.is_within(mount_point.as_str())) {
            let message = format!("a volume at {mount_point} would hide {hidden}");
            let help = "mount it at a folder that nodeup writes nothing to, such as /var/lib/containerd";
            context.report.error(*span, Code::PathCollision, message, help);
        }
    }
}

fn advice(ours: &NodePath) -> &'static str {
    let layout = Layout::of(ours.os());
    match ours.as_str() {
        path if path == layout.containerd_config => {
            "use containerd.config to add to it, or containerd.configOverride to replace it"
        }
        path if path == layout.kubelet_config => "use kubelet.config",
        _ if ours.is_within(layout.registry_hosts) => "use containerd.registries, or remove this registry from it",
        _ if ours.is_within(layout.cni_plugins) => {
            "the CNI plugins' download writes it: choose another name, or write `cni: none` under nodeup.assets"
        }
        _ if ours.is_within(paths::UNITS) => {
            "choose another name, or add a drop-in under fileAssets, in the unit's .d folder"
        }
        _ => "choose another path",
    }
}
