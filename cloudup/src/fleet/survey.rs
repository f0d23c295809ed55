//! Which Nodes belong to which group, and how far each is from the spec.

use super::machines::{Machines, keys_of_machine, keys_of_node};
use super::marks;
use crate::fingerprint::on_system;
use crate::kubernetes::Node;
use crate::model::karpenter::NODE_POOL_KEY;
use crate::pipeline::{Build, GroupBuild};
use cloudup_ec2::{Account, Machine};
use nodeup_model::config::{Fingerprint, Impact};
use nodeup_model::fleet::{self, Marks};
use serde::Serialize;
use std::collections::{HashMap, HashSet};

/// By these, a Node that reports nothing still names its group.
const GROUP_LABELS: [&str; 2] = ["kops.k8s.io/instancegroup", NODE_POOL_KEY];

pub struct Survey<'a> {
    pub build: &'a Build,
    pub groups: Vec<Group<'a>>,
    /// The Nodes of no group that was built.
    pub others: Vec<Node>,
    pub warnings: Vec<String>,
}

pub struct Group<'a> {
    pub built: &'a GroupBuild,
    pub members: Vec<Member>,
    /// `None` without AWS.
    pub machines: Option<Machines>,
    /// The ids of the machines that have no Node.
    unjoined: HashSet<String>,
}

pub struct Member {
    pub node: Node,
    pub instance: Option<String>,
    pub state: State,
    pub impact: Impact,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Current,
    Stale,
    /// It reports no fingerprint.
    Unknown,
}

impl<'a> Survey<'a> {
    /// A failure of AWS is a warning, since most of the work needs no cloud.
    pub fn new(build: &'a Build, nodes: Vec<Node>, mut account: Option<&dyn Account>) -> Self {
        let mut survey = Self { build, groups: Vec::new(), others: Vec::new(), warnings: Vec::new() };
        let joined: HashSet<_> = nodes.iter().flat_map(keys_of_node).collect();
        let mut by_key = HashMap::new();
        for (index, built) in build.groups.iter().enumerate() {
            let machines = account.map(|account| Machines::ask(account, &build.cluster, built)).transpose();
            let machines = machines.unwrap_or_else(|error| {
                survey.warnings.push(format!("going on without AWS: {error}"));
                account = None;
                None
            });
            let mut unjoined = HashSet::new();
            for machine in machines.iter().flat_map(|machines| &machines.alive) {
                by_key.extend(keys_of_machine(machine).map(|key| (key.to_owned(), (index, machine.id.clone()))));
                if !keys_of_machine(machine).any(|key| joined.contains(key)) {
                    unjoined.insert(machine.id.clone());
                }
            }
            survey.groups.push(Group { built, members: Vec::new(), machines, unjoined });
        }

        let by_name: HashMap<_, _> = build.groups.iter().map(GroupBuild::name).zip(0..).collect();
        let wanted = Vec::from_iter(build.groups.iter().map(|built| Marks::of(&built.setup.config)));
        for node in nodes {
            let machine = keys_of_node(&node).into_iter().find_map(|key| by_key.get(key));
            let named = node.annotation(fleet::GROUP).or_else(|| GROUP_LABELS.iter().find_map(|key| node.label(key)));
            // A Node can claim any group, so its machine's word counts for more.
            let index = match (machine, named) {
                (Some((index, _)), _) => Some(*index),
                (None, Some(name)) => by_name.get(name).copied(),
                (None, None) => only_match(&node, &wanted),
            };
            let is_of_cluster = node.annotation(fleet::CLUSTER).is_none_or(|name| name == build.cluster.name.value);
            match index.filter(|_| is_of_cluster) {
                Some(index) => {
                    let group = &mut survey.groups[index];
                    let instance = machine.map(|(_, id)| id.clone());
                    group.members.push(Member::new(node, instance, group.built, &wanted[index]));
                }
                None => survey.others.push(node),
            }
        }
        survey
    }

    /// How many nodes are not current.
    pub fn behind(&self) -> usize {
        self.groups.iter().flat_map(|group| &group.members).filter(|member| member.state != State::Current).count()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.groups.iter().flat_map(|group| &group.members).map(|member| &member.node).chain(&self.others)
    }
}

impl Group<'_> {
    pub fn unjoined(&self) -> impl Iterator<Item = &Machine> {
        self.machines.iter().flat_map(|machines| &machines.alive).filter(|machine| self.unjoined.contains(&machine.id))
    }
}

impl Member {
    fn new(node: Node, instance: Option<String>, built: &GroupBuild, wanted: &Marks) -> Self {
        let Some(reported) = fingerprint_of(&node) else {
            return Self { node, instance, state: State::Unknown, impact: Impact::Replace };
        };
        let impact = on_system(reported.impact_of(&built.fingerprint()), built.setup.config.os);
        let types = Vec::from_iter(built.group.machine.types().map(|name| name.value.as_str()));
        // Off AWS the label may name a type in other words than the spec.
        let own_type =
            node.label("node.kubernetes.io/instance-type").filter(|_| node.spec.provider_id.starts_with("aws://"));
        let is_open_ended = types.is_empty() || built.group.scaling.has_requirements();
        let is_dropped = !is_open_ended && own_type.is_some_and(|own| !types.contains(&own));
        let impact = if is_dropped { Impact::Replace } else { impact.max(marks::impact(&node, wanted)) };
        Self { node, instance, state: if impact == Impact::None { State::Current } else { State::Stale }, impact }
    }
}

/// The one group whose own labels the Node has, which is all that a node of release 0.1.0 may show of it.
fn only_match(node: &Node, groups: &[Marks]) -> Option<usize> {
    let has_all = |marks: &Marks| marks.labels.iter().all(|(key, value)| node.label(key) == Some(value));
    // Every Windows node has that one.
    let has_own = |marks: &Marks| marks.labels.keys().any(|key| key != "kubernetes.io/os");
    let mut matches = (0..groups.len()).filter(|index| has_own(&groups[*index]) && has_all(&groups[*index]));
    matches.next().filter(|_| matches.next().is_none())
}

pub fn fingerprint_of(node: &Node) -> Option<Fingerprint> {
    node.annotation(fleet::FINGERPRINT)?.parse().ok()
}
