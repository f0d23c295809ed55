//! What `cloudup status` prints.

use super::survey::{State, Survey};
use super::{expiry, machines};
use crate::kubernetes::{Api, Node};
use cloudup_ec2::Account;
use nodeup_model::config::{Fingerprint, Impact};
use nodeup_model::fleet;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// A machine that is younger may still be starting.
pub const TIME_TO_JOIN: Duration = Duration::from_secs(600);
/// Each console is a call of its own, and those of one group mostly say the same.
const MAX_CONSOLES: usize = 10;
const MAX_NAMES: usize = 5;

#[derive(Serialize)]
pub struct Status<'a> {
    groups: Vec<GroupStatus<'a>>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct GroupStatus<'a> {
    name: &'a str,
    fingerprint: Fingerprint,
    nodes: Vec<NodeStatus<'a>>,
    /// Those that have no Node.
    machines: Vec<Unjoined<'a>>,
}

#[derive(Serialize)]
struct NodeStatus<'a> {
    name: &'a str,
    ready: bool,
    state: State,
    impact: Impact,
    kubelet: &'a str,
    cordoned: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Unjoined<'a> {
    id: &'a str,
    age_seconds: u64,
    verdict: Option<String>,
}

impl<'a> Status<'a> {
    pub fn new(api: &Api, survey: &'a Survey, account: Option<&dyn Account>) -> Self {
        let groups = survey.groups.iter().map(|group| {
            let nodes = group.members.iter().map(|member| NodeStatus {
                name: member.node.name(),
                ready: member.node.is_ready(),
                state: member.state,
                impact: member.impact,
                kubelet: &member.node.status.node_info.kubelet_version,
                cordoned: member.node.spec.unschedulable,
            });
            let machines = group.unjoined().enumerate().map(|(index, machine)| Unjoined {
                id: &machine.id,
                age_seconds: machine.launched.and_then(|time| time.elapsed().ok()).unwrap_or_default().as_secs(),
                verdict: account
                    .filter(|_| index < MAX_CONSOLES)
                    .map(|account| machines::verdict(account, &machine.id)),
            });
            GroupStatus {
                name: group.built.name(),
                fingerprint: group.built.fingerprint(),
                nodes: nodes.collect(),
                machines: machines.collect(),
            }
        });
        Self {
            groups: groups.collect(),
            warnings: [survey.warnings.clone(), ungrouped(survey), expiry::warnings(api, survey)].concat(),
        }
    }

    pub fn is_well(&self) -> bool {
        self.groups.iter().all(|group| {
            group.nodes.iter().all(|node| node.ready && node.state == State::Current)
                && group.machines.iter().all(|machine| machine.age_seconds < TIME_TO_JOIN.as_secs())
        })
    }
}

/// The workers that are in no group of the spec.
pub fn ungrouped(survey: &Survey) -> Vec<String> {
    let build = survey.build;
    let is_left_out = |node: &Node| {
        let group = node.annotation(fleet::GROUP).or(node.label("kops.k8s.io/instancegroup"));
        node.label("node-role.kubernetes.io/control-plane").is_some()
            || group.is_some_and(|group| build.other_groups.iter().any(|other| other == group))
    };
    let mut by_group: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for node in survey.others.iter().filter(|node| !is_left_out(node)) {
        by_group
            .entry(node.annotation(fleet::CLUSTER).zip(node.annotation(fleet::GROUP)))
            .or_default()
            .push(node.name());
    }
    let describe = |(group, names): (Option<(&str, &str)>, Vec<&str>)| {
        let names = some_of(names.into_iter(), MAX_NAMES);
        match group {
            Some((cluster, group)) => format!("the spec has no group {group} of {cluster}, which has {names}"),
            None => format!(
                "no group is known of {names}. If nodeup 0.1.0 set one up, replace it, or run its group's user data on it once"
            ),
        }
    };
    by_group.into_iter().map(describe).collect()
}

/// As in `a, b and 7 more`.
pub fn some_of<'a>(mut names: impl Iterator<Item = &'a str>, most: usize) -> String {
    let shown = Vec::from_iter(names.by_ref().take(most)).join(", ");
    match names.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

impl fmt::Display for Status<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.groups.iter().flat_map(|group| &group.nodes).map(|node| node.name.len());
        let width = names.max().unwrap_or(0).max("NODE".len());
        for group in &self.groups {
            let count = |state| group.nodes.iter().filter(|node| node.state == state).count();
            let [current, stale, unknown] = [State::Current, State::Stale, State::Unknown].map(count);
            writeln!(f, "{}: {current} current, {stale} stale, {unknown} unknown ({})", group.name, group.fingerprint)?;
            if !group.nodes.is_empty() {
                writeln!(f, "  {:width$}  READY  STATE    IMPACT   KUBELET", "NODE")?;
            }
            for NodeStatus { name, ready, state, impact, kubelet, cordoned } in &group.nodes {
                let ready = if *ready { "yes" } else { "no" };
                let state = match state {
                    State::Current => "current",
                    State::Stale => "stale",
                    State::Unknown => "unknown",
                };
                let cordon = if *cordoned { "  cordoned" } else { "" };
                writeln!(f, "  {name:width$}  {ready:5}  {state:7}  {impact:7}  {kubelet}{cordon}")?;
            }
            for Unjoined { id, age_seconds, verdict } in &group.machines {
                let verdict = verdict.as_ref().map(|verdict| format!(": {verdict}")).unwrap_or_default();
                writeln!(f, "  {id} has no Node after {} min{verdict}", age_seconds / 60)?;
            }
        }
        Ok(())
    }
}
