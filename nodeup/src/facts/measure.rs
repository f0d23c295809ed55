use super::{Distribution, HostFacts, RESOLVED_UPSTREAMS};
use crate::apply::images_programs;
use crate::config::{AssetName, NodePath, Os, Version};
use crate::host::{Root, command, os};
use std::{fs, net::IpAddr, path::Path};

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
        add_linux_image(root, &mut facts);
    }
    if root.is_live() {
        os::measure_machine(&mut facts);
    }
    Ok(facts)
}

fn add_linux_image(root: &Root, facts: &mut HostFacts) {
    let read = |path: &'static str| fs::read_to_string(root.follow(&NodePath::fixed(path)).ok()?).ok();
    let behind_stub =
        read("/etc/resolv.conf").is_some_and(|text| only_loopback_servers(&text)) && read(RESOLVED_UPSTREAMS).is_some();
    facts.distribution = read("/etc/os-release")
        .or_else(|| read("/usr/lib/os-release"))
        .map(|text| Distribution::from_os_release(&text));
    facts.resolv_conf = behind_stub.then(|| NodePath::fixed(RESOLVED_UPSTREAMS));
}

fn only_loopback_servers(resolv_conf: &str) -> bool {
    let mut servers = resolv_conf.lines().filter_map(|line| line.trim().strip_prefix("nameserver"));
    servers.all(|server| server.trim().parse::<IpAddr>().is_ok_and(|address| address.is_loopback()))
}

fn version_of(containerd: &Path) -> Option<Version> {
    command::ask(containerd.to_str()?, &["--version"])?.split_whitespace().find_map(|word| word.parse().ok())
}
