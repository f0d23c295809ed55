//! What only the host knows. `nodeup` measures these facts, and `cloudup` predicts them.

use crate::config::{
    Arch, AssetName, Config, EC2_PROVIDER_ID, Family, HttpUrl, Kubelet, NodeIp, NodeName, NodePath, Os,
    PROVIDER_ID_PARTS, PageSize, Version, is_default,
};
use crate::instance_types::TYPES;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

/// Where systemd-resolved lists the real name servers.
pub const RESOLVED_UPSTREAMS: &str = "/run/systemd/resolve/resolv.conf";

/// A fact that is `None` is not known, and the planner skips the checks that need it.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HostFacts {
    pub os: Os,
    pub arch: Arch,
    pub cpu: Option<u32>,
    pub memory_bytes: Option<u64>,
    /// The cloud's name for the machine's size, such as `m5.large`.
    pub machine_type: Option<String>,
    pub numa_nodes: Option<u32>,
    /// Each size of hugepage that the kernel has, and how many are set aside now.
    pub hugepages: Option<BTreeMap<PageSize, u64>>,
    /// The size of the file system that holds the kubelet's folder.
    pub storage_bytes: Option<u64>,
    pub hostname: Option<String>,
    /// The cloud's name for the machine, as cloud-init recorded it.
    pub instance_id: Option<String>,
    /// `zone`, `address` and `private_dns_name` come from EC2, which is asked only if the Config needs them.
    pub zone: Option<String>,
    pub private_dns_name: Option<String>,
    pub address: Option<IpAddr>,
    /// Of EC2's primary interface.
    #[serde(skip_serializing_if = "is_default")]
    pub mac: Option<String>,
    /// Of a type that the built-in table lacks, as EC2 gives them.
    #[serde(skip_serializing_if = "is_default")]
    pub interfaces: Option<Interfaces>,
    /// In the order of their interfaces, without loopback and link-local ones.
    #[serde(skip_serializing_if = "is_default")]
    pub addresses: Vec<Address>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_nvswitch: bool,
    pub distribution: Option<Distribution>,
    pub kernel_release: Option<String>,
    pub cgroup_version: Option<u8>,
    /// The file for pods to resolve names by, where /etc/resolv.conf points at a stub on loopback.
    pub resolv_conf: Option<NodePath>,
    /// The programs that nodeup could install, and that the image already has.
    pub programs: Option<Vec<AssetName>>,
    pub containerd_version: Option<Version>,
    /// The folder of the image's own ECR credential provider.
    #[serde(skip_serializing_if = "is_default")]
    pub provider_folder: Option<NodePath>,
    #[serde(skip_serializing_if = "is_default")]
    pub extras: BTreeSet<Extra>,
    /// The drop-ins that would replace the command line of containerd or the kubelet, each as `UNIT.d/NAME`.
    #[serde(skip_serializing_if = "is_default")]
    pub overriding_drop_ins: BTreeSet<String>,
    /// Absent unless the machine is in one of kops' own instance groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kops: Option<KopsBoot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    pub interface: String,
    pub address: IpAddr,
}

/// How many network interfaces a machine's type can have on its default card, and how many IPv4 addresses each can.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Interfaces {
    pub count: u32,
    pub addresses_each: u32,
}

/// Something that an image brings, and that a node must use or keep out of the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Extra {
    Nodeadm,
    EksPauseImage,
    Ec2NetUtils,
    NmCloudSetup,
}

impl Extra {
    pub const ALL: [Self; 4] = [Self::Nodeadm, Self::EksPauseImage, Self::Ec2NetUtils, Self::NmCloudSetup];

    /// A file that shows it, and that nodeup never changes.
    pub fn marker_file(self) -> &'static str {
        match self {
            Self::Nodeadm => "/usr/bin/nodeadm",
            Self::EksPauseImage => "/etc/eks/pause.tar",
            Self::Ec2NetUtils => "/usr/lib/udev/rules.d/99-vpc-policy-routes.rules",
            Self::NmCloudSetup => "/usr/lib/systemd/system/nm-cloud-setup.service",
        }
    }
}

/// What kops put into this machine's user data. It is as new as the launch template, so it wins over the Config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KopsBoot {
    pub cluster: String,
    pub group: String,
    /// PEM.
    pub ca_cert: Option<String>,
    /// kops-controller's.
    pub servers: Vec<HttpUrl>,
    /// Of the API server and kops-controller, in a cluster without DNS records.
    pub addresses: Vec<IpAddr>,
}

impl HostFacts {
    /// Whether `config` needs a fact that is missing here, and that only EC2 knows.
    pub fn need_ec2_for(&self, config: &Config) -> bool {
        let lacks_name = match config.kubelet.node_name {
            // On Linux, cloud-init has recorded it.
            NodeName::InstanceId => config.os == Os::Windows && self.instance_id.is_none(),
            NodeName::PrivateDnsName => self.private_dns_name.is_none(),
            NodeName::Hostname | NodeName::Fixed(_) => false,
        };
        let Kubelet { by_machine_type, pod_limit, .. } = &config.kubelet;
        lacks_name
            || (config.node_ip() == Some(&NodeIp::Instance) && self.address.is_none())
            || (config.leaves_interfaces && self.address.is_none())
            || (config.provider_id() == Some(EC2_PROVIDER_ID) && self.zone.is_none())
            || (config.warm_pool.is_some() && self.instance_id.is_none())
            || ((!by_machine_type.is_empty() || pod_limit.is_some()) && self.machine_type.is_none())
    }

    /// Of the machine's type, from EC2 or else from the built-in table.
    pub fn interfaces(&self) -> Option<Interfaces> {
        let known = self.machine_type.as_deref().and_then(|name| TYPES.get(name));
        self.interfaces.or(known.map(|known| Interfaces { count: known.enis, addresses_each: known.addresses_per_eni }))
    }

    /// `template` with each of its parts that is known filled in.
    pub fn fill_provider_id(&self, template: &str) -> String {
        let parts = PROVIDER_ID_PARTS.into_iter().zip([&self.instance_id, &self.hostname, &self.zone]);
        parts.fold(template.into(), |text, (part, fact)| text.replace(part, fact.as_deref().unwrap_or(part)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distribution {
    /// `ID` of os-release(5).
    pub id: String,
    pub family: Option<Family>,
    pub major: Option<u32>,
}

impl Distribution {
    pub fn from_os_release(text: &str) -> Self {
        let field = |name: &str| {
            let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            value.unwrap_or_default().trim().trim_matches(['"', '\''])
        };
        let family = std::iter::once(field("ID")).chain(field("ID_LIKE").split(' ')).find_map(|id| match id {
            "debian" => Some(Family::Debian),
            "ubuntu" => Some(Family::Ubuntu),
            "amzn" => Some(Family::Amazon),
            "rhel" | "centos" | "ol" => Some(Family::Rhel),
            _ => None,
        });
        let major = field("VERSION_ID").split('.').next().and_then(|major| major.parse().ok());
        Self { id: field("ID").into(), family, major }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_is_known_by_its_own_id_before_its_parents() {
        for (text, family, major) in [
            ("ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"", Some(Family::Ubuntu), Some(24)),
            ("ID_LIKE=\"fedora\"\nID=\"amzn\"\nVERSION_ID=\"2023\"", Some(Family::Amazon), Some(2023)),
            ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"", Some(Family::Rhel), Some(9)),
            ("ID=flatcar", None, None),
        ] {
            let found = Distribution::from_os_release(text);
            assert_eq!((found.family, found.major), (family, major), "{text}");
        }
    }
}
