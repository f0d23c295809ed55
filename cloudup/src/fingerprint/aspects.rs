//! The settings that cannot change under running pods, and those that cannot change on a running machine.

use crate::flatten::without_blanks;
use nodeup_model::config::{Config, Credential, Taint, Version};
use nodeup_model::user_data::Part;
use serde_json::{Map, Value, json};

/// Settings by the name that `diff` gives as its reason. One that is not set is left out, so that a later release can
/// add a name without changing the fingerprints of those who do not use it.
pub type Aspects = Map<String, Value>;

/// The kubelet's settings that running pods do not follow.
const FOR_NEW_PODS: [&str; 6] =
    ["allowedUnsafeSysctls", "clusterDNS", "clusterDomain", "memorySwap", "reservedMemory", "userNamespaces"];
/// Those with which it cannot even take over the pods that run.
const FOR_NEW_CONTAINERS: [&str; 10] = [
    "cgroupDriver",
    "cgroupRoot",
    "cgroupsPerQOS",
    "cpuManagerPolicy",
    "cpuManagerPolicyOptions",
    "memoryManagerPolicy",
    "reservedSystemCPUs",
    "topologyManagerPolicy",
    "topologyManagerPolicyOptions",
    "topologyManagerScope",
];

/// The keys of containerd's config, in either schema, whose change its containers do not outlive.
const STORAGE: [(&str, &[&str]); 4] = [
    ("containerd's root", &["root"]),
    ("containerd's state folder", &["state"]),
    ("the snapshotter", &["plugins", "io.containerd.cri.v1.images", "snapshotter"]),
    ("the snapshotter", &["plugins", "io.containerd.grpc.v1.cri", "containerd", "snapshotter"]),
];

/// To write one of these out is no change. No other setting above can have such a value.
const DEFAULTS: [&str; 6] = ["none", "None", "container", "/var/lib/containerd", "/run/containerd", "overlayfs"];

/// A machine that is of one of them stays when others are added, so a Node's own type is compared instead.
pub const MACHINE_TYPES: &str = "machineTypes";

/// `containers` is what `of_containers` gives.
pub fn of_drain(config: &Config, containers: Aspects) -> Aspects {
    let Config { kernel, revision, .. } = config;
    let minor = |version: Version| format!("{}.{}", version.major, version.minor);
    // Such a taint evicts pods with no regard for their disruption budgets.
    let evicts = |taint: &Taint| taint.effect == "NoExecute" && !taint.is_lifted_by_others();
    let mut aspects = without_blanks(json!({
        "the kubelet's minor version": revision.as_ref().map(|revision| minor(revision.kubelet)),
        "containerd's minor version": revision.as_ref().map(|revision| minor(revision.containerd)),

        "hugepages": kernel.hugepages,
        "hugepages by sysctl": Vec::from_iter(kernel.sysctls.iter().filter(|sysctl| sysctl.counts_hugepages())),
        "a NoExecute taint": Vec::from_iter(Taint::all_in(config).into_iter().filter(evicts)),
        "NVIDIA's packages": Vec::from_iter(config.software.iter().filter(|software| software.name.to_lowercase().contains("nvidia"))),
    }));
    aspects.extend(kubelet_settings(config, &FOR_NEW_PODS));
    aspects.extend(containers);
    aspects
}

/// The part of a drain's aspects for which DaemonSets and static pods must be restarted too.
pub fn of_containers(config: &Config) -> Aspects {
    let mut aspects = without_blanks(json!({
        "the kubelet's folder": config.kubelet.flags.get("root-dir"),
        "containerd's socket": config.containerd.socket,
    }));
    aspects.extend(kubelet_settings(config, &FOR_NEW_CONTAINERS));
    // containerd may import any of them, and the last one wins.
    let imports = config
        .files
        .iter()
        .filter(|file| file.path.as_str().ends_with(".toml") && file.path.as_str().contains("containerd"));
    let texts = imports.filter_map(|file| str::from_utf8(&file.content.0).ok());
    for document in [config.containerd_config.as_str()].into_iter().chain(texts).filter_map(containerd_toml::parse_toml)
    {
        for (name, path) in STORAGE {
            let value =
                path.iter().try_fold(document.as_item(), |item, key| item.get(key)).and_then(|item| item.as_str());
            aspects.extend(value.map(|value| (name.into(), value.into())));
        }
    }
    aspects.retain(|_, value| !DEFAULTS.iter().any(|default| value == default));
    // They decide which cores are left to pin pods to.
    let settings = &config.kubelet.config;
    if settings.get("cpuManagerPolicy").is_some_and(|policy| policy == "static") {
        let reserved = ["kubeReserved", "systemReserved"].map(|name| settings.get(name).map(|amounts| &amounts["cpu"]));
        aspects.insert("the CPU that the static policy reserves".into(), json!(reserved));
    }
    aspects
}

fn kubelet_settings(config: &Config, names: &[&str]) -> Aspects {
    let setting = |name: &&str| Some((format!("the kubelet's {name}"), config.kubelet.config.get(*name)?.clone()));
    names.iter().filter_map(setting).collect()
}

pub fn of_replacement(config: &Config, launch: &Map<String, Value>, parts: &[Part]) -> Aspects {
    let kubelet = &config.kubelet;
    let join = config.join.as_ref().map(|join| match join.credential {
        Credential::BootstrapToken(_) => "token",
        Credential::Eks(_) => "EKS",
        Credential::Kops(_) => "kops",
    });
    // A mount over a folder that is in use would hide what is in it.
    let mounts = config.units.iter().filter(|unit| {
        let name = unit.name.as_str();
        name.ends_with(".mount") || name.ends_with("instance-store.service")
    });
    let mut aspects = without_blanks(json!({
        "the cluster's name": config.cluster,
        "the way of joining": join,
        "the operating system": config.os,
        "the architecture": config.requires.arch,
        "the Node's name": kubelet.node_name,
        "the Node's address": {"family": kubelet.address_family, "choice": config.node_ip()},
        "the provider id": {"ours": config.provider_id(), "given": kubelet.config.get("providerID")},
        "the cloud provider": kubelet.flags.get("cloud-provider"),
        "secondary interfaces": config.leaves_interfaces.then_some(true),
        "mounts": Vec::from_iter(mounts.map(|unit| (&unit.name, &unit.content))),
        "additionalUserData": parts,
        "labels that kops-controller sets": config.revision.as_ref().map(|revision| &revision.controller_labels),
    }));
    aspects.extend(
        launch
            .iter()
            .filter(|(key, _)| *key != MACHINE_TYPES)
            .map(|(key, value)| (format!("the launch's {key}"), value.clone())),
    );
    aspects
}
