//! The one planner. It is pure: the same Config and facts give the same Plan, in `nodeup` and in previews.

mod checkpoints;
mod containerd;
mod hosts;
mod hugepages;
mod image;
mod join;
mod kops;
mod kubelet;
mod node_ip;
mod requirements;
mod service;
pub mod sizing;
mod software;

pub use hosts::{HOST_LINE_MARK, host_lines, hosts_unit};
pub use join::{Issuer, TokenSettings, kubeconfig};
pub use kops::KopsSettings;
pub use service::Service;
pub use software::Installation;

use crate::config::paths;
use crate::config::{
    Asset, AssetName, Aws, Config, File, Kernel, NodeName, NodePath, Os, Proxy, Sha256, Stage, Unit, UnitName,
};
use crate::facts::HostFacts;
use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// All that a node should have. This is a stored format, since a node keeps its last two Plans for a rollback.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Plan {
    pub os: Os,
    pub files: Vec<File>,
    /// Symbolic links and their targets: what `systemctl enable` would make.
    pub links: BTreeMap<NodePath, String>,
    pub assets: Vec<Asset>,
    pub installations: Vec<Installation>,
    pub kernel: Kernel,
    /// In the order that they start.
    pub units: Vec<(Stage, UnitName)>,
    pub proxy: Option<Proxy>,
    pub aws: Option<Aws>,
    /// Files that the kubelet writes, each with a digest of the settings behind it. A file is removed when its digest
    /// changes.
    pub checkpoints: BTreeMap<NodePath, Sha256>,
    pub probes: Probes,
    /// How the node gets its credentials. Those belong to the machine and outlive any one Plan, so no Plan holds them.
    /// Only kops-controller's settings are compared and stored, since a rollback writes its kubeconfigs from them.
    #[serde(skip_serializing_if = "has_no_settings")]
    pub issuer: Option<Issuer>,
    /// Installed only if a kernel module is missing, which a rollback never needs.
    #[serde(skip)]
    pub extra_modules: Option<Installation>,
    /// The lines that a kops worker's hosts unit writes. A first boot writes them itself.
    #[serde(skip)]
    pub host_lines: Vec<String>,
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self {
            os,
            files,
            links,
            assets,
            installations,
            kernel,
            units,
            proxy,
            aws,
            checkpoints,
            probes,
            issuer: _,
            extra_modules: _,
            host_lines: _,
        } = other;
        (&self.os, &self.files, &self.links, &self.assets) == (os, files, links, assets)
            && (&self.installations, &self.kernel, &self.units) == (installations, kernel, units)
            && (&self.proxy, &self.aws, &self.checkpoints, &self.probes) == (proxy, aws, checkpoints, probes)
            && self.kops_settings() == other.kops_settings()
    }
}

fn has_no_settings(issuer: &Option<Issuer>) -> bool {
    issuer.as_ref().and_then(Issuer::kops_settings).is_none()
}

/// How to tell that the node is healthy.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Probes {
    pub cri_socket: Option<NodePath>,
    /// The URL of the kubelet's health endpoint, unless that is turned off.
    pub kubelet_health: Option<String>,
    /// The URL of this machine's Node, unless the kubelet does not register one.
    pub node: Option<String>,
}

/// The Plan for a running machine.
pub fn plan(config: &Config, facts: &HostFacts) -> anyhow::Result<Plan> {
    build(config, facts, true)
}

/// The Plan for a machine image, which another apply completes on each machine that boots from it.
pub fn plan_for_image(config: &Config, facts: &HostFacts) -> anyhow::Result<Plan> {
    build(config, facts, image_can_start_kubelet(config))
}

/// False if the kubelet needs something that only an apply on the machine can give it. Started any earlier, it could
/// get a certificate for the wrong name, and would keep that.
pub fn image_can_start_kubelet(config: &Config) -> bool {
    let is_named_by_cloud = matches!(config.kubelet.node_name, NodeName::InstanceId | NodeName::PrivateDnsName);
    let awaits_credential = config.join.as_ref().is_some_and(|join| join.credential.needs_apply_on_machine());
    let needs_facts = config.node_ip().is_some() || config.provider_id().is_some() || config.warm_pool.is_some();
    !is_named_by_cloud && !awaits_credential && !needs_facts && config.secret_references.is_empty()
}

fn build(config: &Config, facts: &HostFacts, kubelet_starts_at_boot: bool) -> anyhow::Result<Plan> {
    ensure!(config.os == facts.os, "the Config is for {}, and this host runs {}", config.os, facts.os);
    requirements::check(&config.requires, facts)?;
    let mut plan = Plan {
        os: config.os,
        files: config.files.iter().filter(|file| suits(file, facts)).cloned().collect(),
        assets: config.assets.clone(),
        installations: software::plan(&config.software, facts)?,
        extra_modules: software::extra_modules(facts)?,
        kernel: config.kernel.clone(),
        proxy: config.proxy.clone(),
        aws: config.aws.clone(),
        ..Plan::default()
    };
    if config.os == Os::Linux {
        plan.add_kernel_files();
        plan.add_proxy_files();
    } else {
        let is_bare = config.kernel == Kernel::default() && config.units.is_empty() && config.software.is_empty();
        ensure!(is_bare, "a Config for Windows cannot have kernel settings, units or packages");
    }
    containerd::add(&mut plan, config, facts)?;
    hugepages::add(&mut plan, config, facts)?;
    kubelet::add(&mut plan, config, facts, kubelet_starts_at_boot)?;
    for unit in &config.units {
        plan.add_unit(unit.clone())?;
    }
    if config.os == Os::Linux {
        image::add(&mut plan, config, facts)?;
    }
    if let Some(file) = plan.files.iter().find(|file| file.path.os() != config.os || file.path.is_pipe()) {
        bail!("{} is not a file's path on {}", file.path, config.os);
    }
    plan.files.sort_by(|a, b| a.path.cmp(&b.path));
    plan.units.sort_by_key(|(stage, _)| *stage);
    Ok(plan)
}

/// A preview for an unknown distribution shows every file.
fn suits(file: &File, facts: &HostFacts) -> bool {
    let Some(distribution) = &facts.distribution else { return true };
    file.on.is_empty() || distribution.family.is_some_and(|family| file.on.contains(&family))
}

impl Plan {
    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.iter().find(|file| file.path.as_str() == path)
    }

    pub fn kops_settings(&self) -> Option<&KopsSettings> {
        self.issuer.as_ref()?.kops_settings()
    }

    /// A file of the user's at that path wins.
    fn add_unless_given(&mut self, file: File) {
        if self.file(file.path.as_str()).is_none() {
            self.files.push(file);
        }
    }

    /// Keeps the kubelet from starting, even on an image that has enabled it.
    pub fn hold_kubelet(&mut self) {
        let path = NodePath::fixed("/etc/systemd/system/kubelet.service.d/00-nodeup-warm.conf");
        self.files.push(File::new(path, "[Unit]\nConditionPathExists=!/\n").read_by(UnitName::kubelet()));
    }

    fn add_unit(&mut self, unit: Unit) -> anyhow::Result<()> {
        let name = unit.name.clone();
        self.add_unit_read_by(unit, name)
    }

    fn add_unit_read_by(&mut self, unit: Unit, reader: UnitName) -> anyhow::Result<()> {
        let folder = NodePath::fixed(paths::UNITS);
        let name = &unit.name;
        for (others, relation) in [(&unit.wanted_by, "wants"), (&unit.required_by, "requires")] {
            for other in others {
                self.links.insert(folder.join(&format!("{other}.{relation}/{name}"))?, format!("../{name}"));
            }
        }
        self.files.push(File::new(folder.join(name.as_str())?, unit.content).secret_if(unit.secret).read_by(reader));
        self.units.push((unit.stage, unit.name));
        Ok(())
    }

    fn add_kernel_files(&mut self) {
        let modules: String = self.kernel.modules.iter().map(|module| format!("{module}\n")).collect();
        let sysctls: String = self.kernel.sysctls.iter().map(|sysctl| format!("{sysctl}\n")).collect();
        self.files.push(File::new(NodePath::fixed(paths::MODULES), modules));
        self.files.push(File::new(NodePath::fixed(paths::SYSCTLS), sysctls));
    }

    fn add_proxy_files(&mut self) {
        let Some(proxy) = &self.proxy else { return };
        let quote = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"");
        let lines: String =
            proxy.environment().iter().map(|(name, value)| format!("{name}=\"{}\"\n", quote(value))).collect();
        let file = File::new(NodePath::fixed(paths::PROXY_ENVIRONMENT), lines);
        self.files.push(file.secret_if(proxy.url.may_hold_secret()));
    }

    /// The units that must restart when `file` changes.
    pub fn readers_of(&self, file: &File) -> Vec<UnitName> {
        if file.path.as_str() == paths::PROXY_ENVIRONMENT {
            vec![UnitName::containerd(), UnitName::kubelet()]
        } else {
            file.restarts.iter().cloned().collect()
        }
    }
}

/// The unit that must restart when an asset changes. The other assets are not daemons.
pub fn unit_of(asset: AssetName) -> Option<UnitName> {
    match asset {
        AssetName::Containerd => Some(UnitName::containerd()),
        AssetName::Kubelet => Some(UnitName::kubelet()),
        _ => None,
    }
}

/// How a unit names a program: by its path if nodeup installs it, and otherwise bare, so that systemd finds the
/// image's. Windows always gets the path, which is where its images must have the program.
fn program(config: &Config, name: AssetName) -> String {
    if config.asset(name).is_some() || config.os == Os::Windows {
        name.program(config.os).to_string()
    } else {
        name.to_string()
    }
}
