//! Which cluster and group each kept Plan is for, and how the last run ended. It is apart from the history, since a
//! rollback may bring back a `nodeup` that refuses any new field there.

use super::{History, StateFolder, Stored};
use nodeup_model::config::{Config, Fingerprint, Revision, Sha256};
use nodeup_model::fleet::Marks;
use nodeup_model::plan::Plan;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Runs {
    format_version: u32,
    memberships: Vec<(Sha256, Membership)>,
    pub last: Option<LastRun>,
    /// Of the Config that this machine first joined with.
    #[serde(default)]
    born_as: Option<Fingerprint>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub cluster: String,
    pub group: String,
    #[serde(default)]
    pub revision: Option<Revision>,
    #[serde(default)]
    pub marks: Marks,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LastRun {
    /// In RFC 3339.
    pub time: String,
    pub result: RunResult,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunResult {
    Applied,
    RolledBack,
    Failed,
}

impl Stored for Runs {
    const FILE: &str = "runs.json";
    const NAME: &str = "record of runs";
}

impl Membership {
    pub fn of(config: &Config) -> Self {
        let Config { cluster, group, revision, .. } = config;
        Self { cluster: cluster.clone(), group: group.clone(), revision: revision.clone(), marks: Marks::of(config) }
    }

    /// Whether the two differ in a setting that no running container outlives, or may do so.
    pub fn needs_new_containers(old: Option<&Self>, new: Option<&Self>) -> bool {
        let [old, new] = [old, new].map(|membership| Some(&membership?.revision.as_ref()?.containers));
        old.is_none() || old != new
    }
}

impl Runs {
    /// `None` if nothing is applied, or release 0.1.0 applied it.
    pub fn membership(&self, history: &History) -> Option<&Membership> {
        self.membership_of(&history.current.as_ref()?.plan)
    }

    pub fn membership_of(&self, plan: &Plan) -> Option<&Membership> {
        let wanted = digest(plan);
        self.memberships.iter().find(|(plan, _)| *plan == wanted).map(|(_, membership)| membership)
    }

    /// No apply changes what a machine was born with. One that is half done matches no spec.
    pub fn fingerprint(&self, history: &History) -> Option<Fingerprint> {
        let applied = self.membership(history)?.revision.as_ref()?.fingerprint;
        let running = if history.in_progress { Fingerprint::default() } else { applied };
        Some(Fingerprint { replace: self.born_as.unwrap_or(applied).replace, ..running })
    }
}

impl StateFolder {
    pub fn load_runs(&self) -> anyhow::Result<Runs> {
        Ok(self.load()?.unwrap_or(Runs {
            format_version: Runs::FORMAT_VERSION,
            memberships: Vec::new(),
            last: None,
            born_as: None,
        }))
    }

    pub fn record_membership(&self, history: &History, plan: &Plan, membership: Membership) -> anyhow::Result<()> {
        let mut runs = self.load_runs()?;
        let new = (digest(plan), membership);
        if runs.memberships.contains(&new) {
            return Ok(());
        }
        let kept: Vec<_> = history.current.iter().chain(&history.previous).map(|record| digest(&record.plan)).collect();
        runs.memberships.retain(|(plan, _)| kept.contains(plan) && *plan != new.0);
        runs.memberships.push(new);
        self.save(&runs)
    }

    /// Call it before an apply changes the machine. A node of release 0.1.0 counts as born with its next Config.
    pub fn record_first_fingerprint(
        &self,
        fingerprint: Option<Fingerprint>,
        is_first_boot: bool,
    ) -> anyhow::Result<()> {
        let mut runs = self.load_runs()?;
        if runs.born_as == fingerprint || (runs.born_as.is_some() && !is_first_boot) {
            return Ok(());
        }
        runs.born_as = fingerprint;
        self.save(&runs)
    }

    /// This is only for `status`, so a failure does not change the run's result.
    pub fn record_run(&self, result: RunResult) {
        if let Ok(mut runs) = self.load_runs() {
            let now = SystemTime::now().max(SystemTime::UNIX_EPOCH);
            runs.last = Some(LastRun { time: humantime::format_rfc3339_seconds(now).to_string(), result });
            let _ = self.save(&runs);
        }
    }
}

fn digest(plan: &Plan) -> Sha256 {
    Sha256::of(&serde_json::to_vec(plan).unwrap_or_default())
}
