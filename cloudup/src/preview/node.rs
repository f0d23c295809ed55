//! What `show` prints.

use super::hidden::{self, Secrets};
use super::profile::Profile;
use super::resources::ResourceTable;
use crate::node::Taint;
use crate::pipeline::GroupBuild;
use base64::prelude::{BASE64_STANDARD, Engine};
use nodeup_model::config::{AssetName, Mode, NodePath, Os, Sha256, Stage, UnitName, Version};
use nodeup_model::facts::HostFacts;
use nodeup_model::plan;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodePreview {
    group: String,
    os: Os,
    fingerprint: nodeup_model::config::Fingerprint,
    /// The containerd of a spec that pins none.
    #[serde(skip_serializing_if = "Option::is_none")]
    default_containerd: Option<Version>,
    labels: BTreeMap<String, String>,
    controller_labels: Vec<String>,
    taints: Vec<String>,
    /// For a group that mixes types, the least of each resource.
    #[serde(flatten)]
    resources: ResourceTable,
    machine_types: Vec<MachineType>,
    assets: Vec<Asset>,
    software: Vec<String>,
    /// In the order that they start.
    units: Vec<UnitName>,
    files: Vec<File>,
    facts: HostFacts,
}

#[derive(Serialize)]
struct MachineType {
    name: String,
    #[serde(flatten)]
    resources: ResourceTable,
}

#[derive(Serialize)]
struct Asset {
    name: AssetName,
    url: Option<String>,
    urls: Vec<String>,
    sha256: Sha256,
}

#[derive(Serialize)]
pub struct File {
    path: NodePath,
    mode: Mode,
    pub content: String,
    /// `base64` for a file that is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<&'static str>,
    secret: bool,
}

impl NodePreview {
    pub fn new(built: &GroupBuild, profile: Profile, is_measured: bool, secrets: Secrets) -> anyhow::Result<Self> {
        let config = &built.setup.config;
        let controller_labels = &built.setup.controller_labels;
        let plan = plan::plan(config, &profile.facts)?;
        let types = if is_measured || profile.machine_type.is_some() { Vec::new() } else { Profile::all(built, None) };
        let machine_type = |profile: &Profile| {
            Some(MachineType {
                name: profile.machine_type.clone()?,
                resources: ResourceTable::new(profile, is_measured),
            })
        };
        let asset = |asset: &nodeup_model::config::Asset| {
            let urls: Vec<_> = asset.urls.iter().map(|url| secrets.url(url)).collect();
            Asset { name: asset.name, url: urls.first().cloned(), urls, sha256: asset.sha256 }
        };
        let file = |file: &nodeup_model::config::File| {
            let text = secrets.content(file);
            let encoding = text.is_none().then_some("base64");
            File {
                path: file.path.clone(),
                mode: file.mode,
                content: text.unwrap_or_else(|| BASE64_STANDARD.encode(&file.content.0)),
                encoding,
                secret: hidden::is_private(file),
            }
        };
        Ok(Self {
            group: config.group.clone(),
            os: config.os,
            fingerprint: built.fingerprint(),
            default_containerd: built.setup.containerd_version.if_default(),
            labels: config.kubelet.labels.clone().into_iter().chain(controller_labels.clone()).collect(),
            controller_labels: controller_labels.keys().cloned().collect(),
            taints: profile.taints.iter().map(Taint::to_string).collect(),
            resources: ResourceTable::new(&profile, is_measured),
            machine_types: (if types.is_empty() { std::slice::from_ref(&profile) } else { &types })
                .iter()
                .filter_map(machine_type)
                .collect(),
            assets: plan.assets.iter().map(asset).collect(),
            software: plan.installations.iter().map(|installation| installation.name.clone()).collect(),
            units: plan
                .units
                .iter()
                .filter(|(stage, _)| *stage != Stage::OnDemand)
                .map(|(_, unit)| unit.clone())
                .collect(),
            files: plan.files.iter().map(file).collect(),
            facts: profile.facts,
        })
    }

    /// The file with this path, or with a path that ends in it.
    pub fn file(&self, wanted: &str) -> anyhow::Result<&File> {
        let ending = format!("/{}", wanted.replace('\\', "/"));
        let is_wanted =
            |file: &&File| file.path.as_str() == wanted || file.path.as_str().replace('\\', "/").ends_with(&ending);
        let candidates = match Vec::from_iter(self.files.iter().filter(is_wanted))[..] {
            [file] => return Ok(file),
            [] => self.files.iter().collect(),
            ref several => several.to_vec(),
        };
        let list: String = candidates.iter().map(|file| format!("\n  {}", file.path)).collect();
        anyhow::bail!("`{wanted}` does not name one file; choose from:{list}")
    }
}

impl fmt::Display for NodePreview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = match &self.machine_types[..] {
            [] | [_] => vec![("Allocatable".into(), self.resources.lines())],
            several => {
                several.iter().map(|each| (format!("Allocatable on {}", each.name), each.resources.lines())).collect()
            }
        };
        let label = |(key, value): (&String, &String)| {
            format!(
                "{key}={value}{}",
                if self.controller_labels.contains(key) { " (only through a controller)" } else { "" }
            )
        };
        let width = self.assets.iter().map(|asset| asset.name.as_str().len()).max().unwrap_or(0);
        let sections: [(&str, Vec<String>); 6] = [
            ("Labels", self.labels.iter().map(label).collect()),
            ("Taints", self.taints.clone()),
            (
                "Downloads",
                self.assets
                    .iter()
                    .map(|asset| format!("{:width$}  {}", asset.name.as_str(), asset.urls.join(", ")))
                    .collect(),
            ),
            ("Packages, unless the image has them", self.software.clone()),
            ("Units, as they start", self.units.iter().map(UnitName::to_string).collect()),
            (
                "Files",
                self.files
                    .iter()
                    .map(|file| format!("{} {}{}", file.mode, file.path, if file.secret { " (secret)" } else { "" }))
                    .collect(),
            ),
        ];
        writeln!(f, "{}: {}/{}", self.group, self.os, self.facts.arch)?;
        writeln!(f, "fingerprint: {}", self.fingerprint)?;
        if let Some(version) = self.default_containerd {
            writeln!(f, "containerd: {version}, this cloudup's default, since the spec has no containerd.version")?;
        }
        let sections = sections.map(|(title, lines)| (title.to_owned(), lines));
        for (title, lines) in tables.iter().chain(&sections).filter(|(_, lines)| !lines.is_empty()) {
            writeln!(f, "\n{title}")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
