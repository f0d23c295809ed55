//! Measures the host, or reads what an earlier `nodeup facts` printed.

use crate::aws::Instance;
use crate::deadline::Deadline;
use crate::host::{Root, command, os};
use crate::saved_file;
use crate::state::{Entry, StateFolder};
use anyhow::Context;
use nodeup_model::config::{AssetName, NodePath, Os, UnitName, Version, paths};
use nodeup_model::facts::{Address, Distribution, Extra, HostFacts, RESOLVED_UPSTREAMS};
use nodeup_model::kops_script;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

/// As cloud-init received it.
const USER_DATA: &str = "/var/lib/cloud/instance/user-data.txt";
const EKS_PROVIDER: &str = "/etc/eks/image-credential-provider/ecr-credential-provider";
pub const UNIT_FOLDERS: [&str; 4] =
    [paths::UNITS, "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"];
const RESOLV_CONF: &str = "/etc/resolv.conf";

/// What `nodeup facts` printed.
pub fn read(path: &Path) -> anyhow::Result<HostFacts> {
    const MAX_FILE_BYTES: u64 = 32 << 20;
    let text = saved_file::read(path, MAX_FILE_BYTES).and_then(|bytes| nodeup_model::text::decode(&bytes));
    let facts = text.and_then(|text| Ok(serde_json::from_str(&text)?));
    facts.with_context(|| format!("cannot read facts from {}", path.display()))
}

/// Reads the host's facts. Asking containerd for its version starts a large program, so that is optional.
pub(crate) fn measure(root: &Root, ask_containerd: bool, deadline: Deadline) -> anyhow::Result<HostFacts> {
    let programs = preinstalled_programs(root)?;
    let containerd = programs.get(&AssetName::Containerd).filter(|_| ask_containerd && root.is_live());
    let mut facts = HostFacts {
        os: root.os(),
        arch: std::env::consts::ARCH.parse()?,
        programs: Some(programs.keys().copied().collect()),
        containerd_version: containerd.and_then(|(_, program)| version_of(program, deadline)),
        ..HostFacts::default()
    };
    if root.os() == Os::Linux {
        add_linux_image(root, &mut facts);
        facts.overriding_drop_ins = overriding_drop_ins(root)?;
        facts.provider_folder = programs
            .get(&AssetName::EcrCredentialProvider)
            .and_then(|(path, _)| path.as_str().rsplit_once('/')?.0.parse().ok());
    }
    if root.is_live() {
        os::measure_machine(&mut facts);
        facts.addresses = addresses();
        if let Some(instance) = Instance::cached() {
            instance.add_to(&mut facts);
        }
    }
    Ok(facts)
}

/// The programs that the image came with, each with its path and where it is now. One that nodeup replaced is in its
/// state folder.
fn preinstalled_programs(root: &Root) -> anyhow::Result<BTreeMap<AssetName, (NodePath, PathBuf)>> {
    let folder = StateFolder::of(root)?;
    let state = folder.load_state()?.unwrap_or_default();
    let place = |path: NodePath| {
        let real = root.real_path(&path).ok()?;
        match state.owned.get(&real) {
            // Until the next apply, an original may still be filed under the name that an earlier release gave it.
            Some(owned) if owned.asset.is_some() || matches!(owned.entry, Entry::Link(_)) => {
                Some(folder.original_of(if folder.has_original(&real) { &real } else { &path }))
            }
            _ => root.follow(&path).ok(),
        }
    };
    let candidates = |name: AssetName| match root.os() {
        Os::Linux if name == AssetName::EcrCredentialProvider => {
            Root::places_of(name.as_str()).chain([NodePath::fixed(EKS_PROVIDER)]).collect()
        }
        Os::Linux => Root::places_of(name.as_str()).collect(),
        Os::Windows => vec![name.program(Os::Windows)],
    };
    let existing = |path: NodePath| Some((path.clone(), place(path).filter(|place| place.is_file())?));
    let find = |name| Some((name, candidates(name).into_iter().find_map(existing)?));
    Ok(AssetName::ALL.into_iter().filter_map(find).collect())
}

fn add_linux_image(root: &Root, facts: &mut HostFacts) {
    let follow = |path: &'static str| root.follow(&NodePath::fixed(path)).ok();
    let read = |path| fs::read_to_string(follow(path)?).ok();
    let behind_stub = read(RESOLV_CONF).is_some_and(|text| only_loopback_servers(&text));
    // Amazon Linux links straight to the upstream list.
    let has_resolved =
        read(RESOLVED_UPSTREAMS).is_some() && (behind_stub || follow(RESOLV_CONF) == follow(RESOLVED_UPSTREAMS));
    facts.distribution = read("/etc/os-release")
        .or_else(|| read("/usr/lib/os-release"))
        .map(|text| Distribution::from_os_release(&text));
    facts.extras = Extra::ALL.into_iter().filter(|extra| root.exists(extra.marker_file())).collect();
    facts.kops = read(USER_DATA).and_then(|text| kops_script::boot_settings(&text));
    facts.resolv_conf = has_resolved.then(|| NodePath::fixed(RESOLVED_UPSTREAMS));
}

/// Those that nodeup has masked are among them, and those that it wrote are not.
fn overriding_drop_ins(root: &Root) -> anyhow::Result<BTreeSet<String>> {
    let folder = StateFolder::of(root)?;
    let owned = folder.load_state()?.unwrap_or_default().owned;
    let mut names = BTreeSet::new();
    for unit in [UnitName::containerd(), UnitName::kubelet()] {
        for parent in UNIT_FOLDERS.map(NodePath::fixed) {
            let entries =
                fs::read_dir(root.follow(&parent.join(&format!("{unit}.d"))?)?).into_iter().flatten().flatten();
            for name in entries.flat_map(|entry| entry.file_name().into_string()).filter(|name| name.ends_with(".conf"))
            {
                let name = format!("{unit}.d/{name}");
                let Ok(path) = parent.join(&name).map(|path| root.real_path(&path).unwrap_or(path)) else { continue };
                let place = match owned.get(&path).map(|owned| &owned.entry) {
                    Some(Entry::File { .. }) => continue,
                    Some(Entry::Link(_)) => folder.original_of(&path),
                    None => root.follow(&path)?,
                };
                let sets_command = |line: &str| line.split_once('=').is_some_and(|(key, _)| key.trim() == "ExecStart");
                if fs::read_to_string(place).is_ok_and(|text| text.lines().any(sets_command)) {
                    names.insert(name);
                }
            }
        }
    }
    Ok(names)
}

fn addresses() -> Vec<Address> {
    let mut all = if_addrs::get_if_addrs().unwrap_or_default();
    all.retain(|each| !each.is_loopback() && !each.is_link_local());
    all.sort_by_key(|each| each.index);
    all.into_iter().map(|each| Address { address: each.ip(), interface: each.name }).collect()
}

fn only_loopback_servers(resolv_conf: &str) -> bool {
    let mut servers = resolv_conf.lines().filter_map(|line| line.trim().strip_prefix("nameserver"));
    servers.all(|server| server.trim().parse::<IpAddr>().is_ok_and(|address| address.is_loopback()))
}

fn version_of(containerd: &Path, deadline: Deadline) -> Option<Version> {
    command::query(containerd.to_str()?, &["--version"], deadline)?
        .split_whitespace()
        .find_map(|word| word.parse().ok())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn facts_are_read_as_windows_powershell_saves_them() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}{\"cpu\": 4}\r\n";
        for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read(file.path()).unwrap().cpu, Some(4));
        }
    }

    #[test]
    fn systemd_resolved_is_seen_behind_its_stub_and_through_a_link() {
        for (content, is_seen) in
            [(Some("nameserver 127.0.0.53"), true), (Some("nameserver 10.0.0.2"), false), (None, true)]
        {
            let folder = tempfile::tempdir().unwrap();
            let [own, upstreams] = [RESOLV_CONF, RESOLVED_UPSTREAMS].map(|path| folder.path().join(&path[1..]));
            [&own, &upstreams].iter().for_each(|path| fs::create_dir_all(path.parent().unwrap()).unwrap());
            fs::write(upstreams, "nameserver 10.0.0.2").unwrap();
            match content {
                Some(content) => fs::write(own, content).unwrap(),
                None => std::os::unix::fs::symlink(RESOLVED_UPSTREAMS, own).unwrap(),
            }
            let facts = measure(&Root::new(Some(folder.path().into())).unwrap(), false, Deadline::after(None)).unwrap();
            assert_eq!(facts.resolv_conf.is_some(), is_seen, "{content:?}");
        }
    }
}
