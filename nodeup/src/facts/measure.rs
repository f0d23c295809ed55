use super::{Distribution, HostFacts, RESOLVED_UPSTREAMS};
use crate::apply::images_programs;
use crate::aws::Instance;
use crate::config::{AssetName, NodePath, Os, Version};
use crate::host::{Root, command, memory};
use crate::plan::paths;
use std::{
    fs,
    net::IpAddr,
    path::{Path, PathBuf},
};

/// Reads the host's facts. Asking containerd for its version starts a large program, so that is optional.
pub fn measure(root: &Root, ask_containerd: bool) -> anyhow::Result<HostFacts> {
    let programs = images_programs(root)?;
    let containerd = programs.get(&AssetName::Containerd).filter(|_| ask_containerd && root.is_live());
    let mut facts = HostFacts {
        os: root.os(),
        arch: std::env::consts::ARCH.parse()?,
        programs: Some(programs.keys().copied().collect()),
        containerd_version: containerd.and_then(|program| version_of(program)),
        ..HostFacts::default()
    };
    if root.os() == Os::Linux {
        add_linux(root, &mut facts);
    }
    Ok(facts)
}

fn add_linux(root: &Root, facts: &mut HostFacts) {
    let read = |path: &'static str| fs::read_to_string(root.follow(&NodePath::fixed(path)).ok()?).ok();
    let word = |path| read(path).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let behind_stub =
        read("/etc/resolv.conf").is_some_and(|text| only_loopback_servers(&text)) && read(RESOLVED_UPSTREAMS).is_some();
    facts.distribution = read("/etc/os-release")
        .or_else(|| read("/usr/lib/os-release"))
        .map(|text| Distribution::from_os_release(&text));
    facts.resolv_conf = behind_stub.then(|| NodePath::fixed(RESOLVED_UPSTREAMS));
    if root.is_live() {
        facts.cpu =
            read("/proc/cpuinfo").map(|text| text.lines().filter(|line| line.starts_with("processor")).count() as u32);
        facts.memory_bytes = memory::total_bytes();
        facts.numa_nodes = memory::numa_nodes();
        facts.hugepages = Some(memory::hugepages());
        facts.storage_bytes = storage_bytes(&kubelet_folder(read(paths::KUBELET_UNIT).as_deref()));
        // Only Nitro machines have their type in the firmware's tables.
        facts.machine_type = word("/sys/class/dmi/id/product_name")
            .filter(|_| word("/sys/class/dmi/id/sys_vendor").as_deref() == Some("Amazon EC2"))
            .or_else(|| recorded_machine_type(&read("/run/cloud-init/instance-data.json")?));
        facts.hostname = word("/proc/sys/kernel/hostname");
        facts.instance_id = word("/var/lib/cloud/data/instance-id");
        facts.kernel_release = word("/proc/sys/kernel/osrelease");
        facts.cgroup_version = Some(if read("/sys/fs/cgroup/cgroup.controllers").is_some() { 2 } else { 1 });
        if let Some(instance) = Instance::remembered() {
            instance.add_to(facts);
        }
    }
}

fn only_loopback_servers(resolv_conf: &str) -> bool {
    let mut servers = resolv_conf.lines().filter_map(|line| line.trim().strip_prefix("nameserver"));
    servers.all(|server| server.trim().parse::<IpAddr>().is_ok_and(|address| address.is_loopback()))
}

fn kubelet_folder(unit: Option<&str>) -> PathBuf {
    let flag = unit.and_then(|unit| unit.split_whitespace().find_map(|word| word.strip_prefix("--root-dir=")));
    flag.unwrap_or(paths::KUBELET_FOLDER).into()
}

fn storage_bytes(folder: &Path) -> Option<u64> {
    let file_system = folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    file_system.f_blocks.checked_mul(file_system.f_frsize)
}

/// cloud-init has spelt these keys both ways.
fn recorded_machine_type(instance_data: &str) -> Option<String> {
    let data: serde_json::Value = serde_json::from_str(instance_data).ok()?;
    let mut places = ["meta-data/instance-type", "meta_data/instance-type", "meta_data/instance_type"].into_iter();
    places.find_map(|place| data["ds"].pointer(&format!("/{place}"))?.as_str()).map(String::from)
}

fn version_of(containerd: &Path) -> Option<Version> {
    command::ask(containerd.to_str()?, &["--version"])?.split_whitespace().find_map(|word| word.parse().ok())
}
