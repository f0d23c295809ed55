//! The parts of a kops worker that depend on the machine: on kops' part of its user data, or on its distribution.

use super::{Plan, host_lines, hosts_unit};
use crate::config::kops::{self, KopsCertificate, KopsJoin};
use crate::config::{AssetName, Config, Family, File, HttpUrl, Join, NodePath, Os, UnitName, Version, paths};
use crate::facts::{Distribution, HostFacts};
use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

/// Users of kops put a proxy or credentials there, and expect containerd to have them.
const READ_ENVIRONMENT: &str = "[Service]\nEnvironmentFile=-/etc/environment\n";
/// Its own forward chain drops what a pod network has accepted.
const STOP_FIREWALLD: &str = "[Unit]\nConflicts=firewalld.service\n";

/// All that a node needs to ask kops-controller for its certificates, and to write them down.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KopsSettings {
    pub cluster: String,
    /// Where to dial. Each must show a certificate for kops-controller's name.
    pub servers: Vec<HttpUrl>,
    pub api_server: HttpUrl,
    /// PEM.
    pub ca_cert: String,
    pub certificates: BTreeSet<KopsCertificate>,
    /// Whether kops knows the machine's group, and so must have a node config for it.
    pub is_in_kops_group: bool,
    /// False if the Config has a file of its own in that secret's place.
    pub takes_docker_config: bool,
    pub kubernetes_version: Version,
}

pub fn add(
    plan: &mut Plan,
    config: &Config,
    join: &Join,
    given: &KopsJoin,
    facts: &HostFacts,
) -> anyhow::Result<KopsSettings> {
    ensure!(config.os == Os::Linux, "only Linux nodes join through kops-controller");
    let cluster = &config.cluster;
    let boot = facts.kops.as_ref();
    if let Some(boot) = boot {
        ensure!(
            boot.cluster == *cluster,
            "kops launched this machine for the cluster {}, and the Config is for {cluster}; render that cluster's spec",
            boot.cluster.escape_debug()
        );
    }
    let ca_cert = boot.and_then(|boot| boot.ca_cert.as_ref()).unwrap_or(&join.ca_cert);
    let addresses = boot.map(|boot| &boot.addresses).filter(|found| !found.is_empty()).unwrap_or(&given.addresses);
    if !addresses.is_empty() {
        plan.host_lines = host_lines(addresses, &[kops::api_name(cluster), kops::controller_name(cluster)]);
        plan.add_unit(hosts_unit(&plan.host_lines)?)?;
    }
    plan.add_unless_given(File::new(NodePath::fixed(kops::CLUSTER_CA), ca_cert.as_str()));
    add_drop_in(plan, UnitName::containerd(), READ_ENVIRONMENT)?;
    link_programs(plan, config);
    if let Some(distribution) = &facts.distribution {
        adapt_to(plan, distribution, given)?;
    }
    let servers = match &given.server {
        Some(server) => vec![server.clone()],
        None => servers(cluster, boot.map_or(&[], |boot| &boot.servers), addresses)?,
    };
    Ok(KopsSettings {
        cluster: cluster.clone(),
        servers,
        api_server: join.api_server.clone(),
        ca_cert: ca_cert.clone(),
        certificates: given.certificates.clone(),
        is_in_kops_group: boot.is_some(),
        takes_docker_config: plan.file(kops::DOCKER_CONFIG).is_none(),
        kubernetes_version: given.kubernetes_version,
    })
}

/// Addresses take the name's place, so that `nodeup join` does not depend on /etc/hosts.
fn servers(cluster: &str, from_kops: &[HttpUrl], addresses: &[IpAddr]) -> anyhow::Result<Vec<HttpUrl>> {
    let name = kops::controller_name(cluster);
    let by_name = [format!("https://{name}:{}", kops::CONTROLLER_PORT).parse()?];
    let mut servers = Vec::new();
    for server in if from_kops.is_empty() { &by_name } else { from_kops } {
        if server.host() != name || addresses.is_empty() {
            servers.push(server.clone());
            continue;
        }
        for address in addresses {
            servers.push(format!("https://{}", SocketAddr::new(*address, server.port())).parse()?);
        }
    }
    Ok(servers)
}

/// Hooks and DaemonSets that were written for kops call these programs by kops' paths.
fn link_programs(plan: &mut Plan, config: &Config) {
    let programs = [(AssetName::Containerd, "/usr/bin/ctr", "ctr"), (AssetName::Runc, "/usr/sbin/runc", "runc")];
    for (asset, path, name) in programs {
        if config.asset(asset).is_some() && plan.file(path).is_none() {
            plan.links.insert(NodePath::fixed(path), format!("{}/{name}", paths::LINUX.programs));
        }
    }
}

fn adapt_to(plan: &mut Plan, distribution: &Distribution, given: &KopsJoin) -> anyhow::Result<()> {
    match (distribution.family, distribution.major) {
        // These kernels have no modules for iptables.
        (Some(Family::Rhel), Some(10..)) => {
            add_drop_in(plan, UnitName::kubelet(), STOP_FIREWALLD)?;
            for file in plan.files.iter_mut().filter(|file| file.path.as_str().ends_with(kops::KUBE_PROXY_MANIFEST)) {
                if let Some(adapted) = force_nftables(file) {
                    file.content.0 = adapted.into();
                }
            }
        }
        // kube-router mounts the folder where later releases of iproute2 keep their tables.
        (Some(Family::Debian), Some(..=12)) | (Some(Family::Ubuntu), Some(..=24))
            if given.certificates.contains(&KopsCertificate::KubeRouter) =>
        {
            plan.links.insert(NodePath::fixed("/usr/share/iproute2"), "/etc/iproute2".into());
        }
        _ => {}
    }
    Ok(())
}

/// A manifest of another shape is the user's own, and theirs to adapt.
fn force_nftables(manifest: &File) -> Option<String> {
    let mut pod: Value = serde_json::from_slice(&manifest.content.0).ok()?;
    let arguments = pod.pointer_mut("/spec/containers/0/args")?.as_array_mut()?;
    arguments.retain(|argument| !argument.as_str().is_some_and(|text| text.starts_with("--proxy-mode=")));
    arguments.push("--proxy-mode=nftables".into());
    Some(format!("{pod:#}\n"))
}

fn add_drop_in(plan: &mut Plan, unit: UnitName, content: &str) -> anyhow::Result<()> {
    let path = NodePath::fixed(paths::UNITS).join(&format!("{unit}.d/00-nodeup-kops.conf"))?;
    plan.add_unless_given(File::new(path, content).read_by(unit));
    Ok(())
}
