//! What changes on which nodes and in their launch, by meaning.

mod config;
mod envelope;

use super::change::{Change, Status, pairs};
use super::hidden::Secrets;
use super::record::LaunchRecord;
use super::{file_change, impact, versions};
use crate::pack::Envelope;
use crate::pipeline::GroupBuild;
use nodeup_model::config::{AssetName, Config, Impact, Stage, UnitName};
use nodeup_model::facts::HostFacts;
use nodeup_model::plan::{self, Plan};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fmt;

pub const USER_DATA: &str = "user data";

/// One group, before or after a change.
pub struct Side {
    pub config: Config,
    pub envelope: Envelope,
    pub launch: Option<LaunchRecord>,
    /// Whether it is `render`'s output, whose form a flag can choose, and not a spec.
    pub is_rendered: bool,
}

#[derive(Serialize)]
pub struct GroupDiff {
    name: String,
    status: Status,
    impact: Impact,
    /// Why it is not cheaper.
    reason: String,
    pub changes: Vec<Change>,
    restarts: Vec<UnitName>,
    notes: Vec<String>,

    #[serde(skip)]
    secrets: Secrets,
}

impl Side {
    pub fn of_spec(built: &GroupBuild) -> anyhow::Result<Self> {
        Ok(Self {
            config: built.setup.config.clone(),
            envelope: Envelope::new(&built.setup, &built.user_data)?,
            launch: Some(LaunchRecord::new(built)),
            is_rendered: false,
        })
    }
}

/// The groups that differ.
pub fn groups(old: &[Side], new: &[Side], secrets: Secrets) -> anyhow::Result<Vec<GroupDiff>> {
    let [old, new] = [old, new].map(|sides| by_key(sides, |side| &side.config.group));
    let mut found = Vec::new();
    for (name, old, new) in pairs(&old, &new) {
        let diff = match (old, new) {
            (Some(old), Some(new)) => GroupDiff::between(old, new, secrets)?,
            _ => GroupDiff::empty(name, Status::of(old, new), secrets),
        };
        if diff.status != Status::Changed || !diff.changes.is_empty() {
            found.push(diff);
        }
    }
    Ok(found)
}

fn download_subject(name: AssetName) -> String {
    format!("download {name}")
}

fn by_key<'a, K: Ord, T>(items: &'a [T], key: impl Fn(&'a T) -> K) -> BTreeMap<K, &'a T> {
    items.iter().map(|item| (key(item), item)).collect()
}

impl GroupDiff {
    fn empty(name: &str, status: Status, secrets: Secrets) -> Self {
        let reason = match status {
            Status::Added => "it has no nodes yet",
            Status::Removed => "its nodes run on until `cloudup delete`",
            Status::Changed => "running nodes do not change",
        };
        Self {
            name: name.into(),
            status,
            impact: Impact::None,
            reason: reason.into(),
            changes: Vec::new(),
            restarts: Vec::new(),
            notes: Vec::new(),
            secrets,
        }
    }

    pub fn between(old: &Side, new: &Side, secrets: Secrets) -> anyhow::Result<Self> {
        let plan_of = |config: &Config| {
            plan::plan(config, &HostFacts { os: config.os, arch: config.requires.arch, ..HostFacts::default() })
        };
        let before = plan_of(&versions::in_schema_of(&old.config, &new.config))?;
        let after = plan_of(&new.config)?;
        let mut diff = Self::empty(&new.config.group, Status::Changed, secrets);
        diff.judge_impact(old, new);
        diff.compare_plans(&before, &after);
        diff.compare_versions(old, new);
        diff.compare_configs(&old.config, &new.config);
        // These mostly follow from a file that has changed too, and are only worth saying where none has.
        if diff.changes.is_empty() {
            diff.compare_json("how the node is set up", &beside_files(&before), &beside_files(&after));
        }
        diff.compare_envelopes(old, new);
        if let (Some(old), Some(new)) = (&old.launch, &new.launch) {
            diff.compare_launches(old, new);
            if new.launch.contains_key("manager") && !diff.changes.is_empty() {
                diff.notes.push(
                    "Karpenter replaces the nodes that a change to its objects leaves behind, whatever the impact"
                        .into(),
                );
            }
        }
        let started = after.units.into_iter().filter(|(stage, _)| *stage != Stage::OnDemand).map(|(_, unit)| unit);
        diff.restarts = started.filter(|unit| diff.restarts.contains(unit)).collect();
        Ok(diff)
    }

    fn judge_impact(&mut self, old: &Side, new: &Side) {
        let (impact, reasons) = impact::between(old, new);
        self.impact = impact;
        match impact {
            Impact::None => {}
            Impact::Live => self.reason = "running pods can stay".into(),
            Impact::Drain | Impact::Replace => self.reason = reasons.join(", "),
        }
    }

    /// A version stands for the download that follows from it.
    fn compare_versions(&mut self, old: &Side, new: &Side) {
        let Some((before, after)) = old.config.revision.as_ref().zip(new.config.revision.as_ref()) else { return };
        for (name, from, to) in [
            (AssetName::Containerd, before.containerd, after.containerd),
            (AssetName::Kubelet, before.kubelet, after.kubelet),
        ] {
            if from != to {
                self.changes.retain(|change| change.subject != download_subject(name));
                self.changes.insert(
                    0,
                    Change { subject: format!("{name} {from} to {to}"), status: Status::Changed, details: Vec::new() },
                );
                self.notes.extend(versions::caution(name.as_str(), from, to));
            }
        }
        self.notes.extend(versions::skew(before.kubelet, after.kubelet));
    }

    /// Returns whether they differ.
    fn compare_json(&mut self, subject: &str, old: &Value, new: &Value) -> bool {
        self.changes.extend(Change::of_json(subject, old, new, self.secrets));
        old != new
    }

    fn add(&mut self, subject: String, status: Status, details: Vec<String>) {
        self.changes.push(Change { subject, status, details });
    }

    fn compare_plans(&mut self, before: &Plan, after: &Plan) {
        let [old, new] = [before, after].map(|plan| by_key(&plan.files, |file| &file.path));
        for (path, old, new) in pairs(&old, &new).filter(|(_, old, new)| old != new) {
            let (old, new) = (old.copied(), new.copied());
            self.restarts.extend(old.into_iter().chain(new).flat_map(|file| after.readers_of(file)));
            self.add(
                path.to_string(),
                Status::of(old, new),
                file_change::details(path.as_str(), old, new, self.secrets),
            );
        }
        let [old, new] = [before, after].map(|plan| by_key(&plan.assets, |asset| asset.name));
        for (name, old, new) in pairs(&old, &new) {
            self.compare_json(&download_subject(*name), &json!(old), &json!(new));
            if old.map(|asset| asset.sha256) != new.map(|asset| asset.sha256) {
                self.restarts.extend(plan::unit_of(*name));
            }
        }
    }

    fn compare_launches(&mut self, old: &LaunchRecord, new: &LaunchRecord) {
        let LaunchRecord { machine, launch, scaling, controller_labels, format_version: _ } = new;
        let [before, after] = [&old.controller_labels, controller_labels].map(|labels| json!(labels));
        self.compare_json("labels that a controller sets", &before, &after);
        self.compare_json("the size of new machines", &json!(old.machine), &json!(machine));
        if self.compare_json("launch settings", &json!(old.launch), &json!(launch)) {
            self.notes.push("launch settings reach only new machines".into());
        }
        self.compare_json("scaling settings", &json!(old.scaling), &json!(scaling));
    }
}

/// Every field is named, so that a new one needs a decision.
fn beside_files(plan: &Plan) -> Value {
    let Plan {
        links,
        kernel,
        units,
        proxy,
        checkpoints,
        probes,
        // These are compared elsewhere, or follow from what is.
        os: _,
        files: _,
        assets: _,
        installations: _,
        aws: _,
        issuer: _,
        extra_modules: _,
        host_lines: _,
    } = plan;
    json!({"links": links, "kernel": kernel, "units": units, "proxy": proxy, "checkpoints": checkpoints, "probes": probes})
}

impl fmt::Display for GroupDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.name, self.status)?;
        for change in &self.changes {
            writeln!(f, "  {} ({})", change.subject, change.status)?;
            change.details.iter().try_for_each(|detail| writeln!(f, "    {detail}"))?;
        }
        if self.status == Status::Changed {
            writeln!(f, "  impact: {} ({})", self.impact, self.reason)?;
            let units: Vec<_> = self.restarts.iter().map(UnitName::as_str).collect();
            writeln!(f, "  restarts: {}", if units.is_empty() { "nothing".into() } else { units.join(", ") })?;
        }

        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
    }
}
