//! What `roll` will do to each node, and why it would refuse.

use super::published::{self, Published};
use super::session::{Settings, is_left_over};
use super::status::{TIME_TO_JOIN, ungrouped};
use super::survey::{Group, Member, State, Survey};
use super::{admission, drain, replace};
use crate::kubernetes::{Api, Pod};
use crate::model::karpenter::NODE_POOL_KEY;
use crate::model::kubernetes::MAX_MINORS_BEHIND;
use crate::model::{Cluster, Manager};
use crate::preview::versions;
use cloudup_ec2::{Account, Machine};
use nodeup_model::config::{Impact, Version};
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::fmt;

#[derive(Serialize)]
pub struct Plan<'a> {
    pub groups: Vec<GroupPlan<'a>>,
    /// The nodes on which a roll that was cut short has left something.
    pub unfinished: Vec<&'a str>,
    pub refusals: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct GroupPlan<'a> {
    name: &'a str,
    #[serde(skip)]
    pub group: &'a Group<'a>,
    /// In the order that they are taken.
    #[serde(rename = "nodes")]
    pub steps: Vec<Step<'a>>,
}

#[derive(Serialize)]
pub struct Step<'a> {
    name: &'a str,
    #[serde(skip)]
    pub member: &'a Member,
    pub route: Route,
    /// Why the route is not the plain one. For `Manual`, what to run.
    note: Option<String>,
}

/// The cheapest comes first, so that a bad Config is found at the least cost.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Live,
    Drain,
    Replace,
    /// It is left to the user.
    Manual,
}

impl<'a> Plan<'a> {
    pub fn new(
        api: &Api,
        account: Option<&dyn Account>,
        survey: &'a Survey,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let cluster = &survey.build.cluster;
        let mut plan = Self {
            groups: Vec::new(),
            unfinished: survey.nodes().filter(|node| is_left_over(node)).map(|node| node.name()).collect(),
            refusals: Vec::new(),
            warnings: [survey.warnings.clone(), ungrouped(survey)].concat(),
        };
        let is_due = |member: &&Member| member.state != State::Current;
        let due =
            Vec::from_iter(survey.groups.iter().filter(|group| group.members.iter().any(|member| is_due(&member))));
        if due.is_empty() {
            return Ok(plan);
        }
        let mut pods: HashMap<_, Vec<_>> = HashMap::new();
        for pod in api.pods("spec.nodeName!=")? {
            pods.entry(pod.spec.node_name.clone()).or_default().push(pod);
        }
        let pods_on = |member: &Member| pods.get(member.node.name()).map_or(&[][..], Vec::as_slice);
        let server = api.get::<Value>("", "version")?.and_then(|answer| answer["gitVersion"].as_str()?.parse().ok());
        for group in due {
            let steps = group
                .members
                .iter()
                .filter(is_due)
                .map(|member| Step::new(cluster, group, member, pods_on(member), settings));
            let mut steps = Vec::from_iter(steps);
            steps.sort_by_key(|step| (step.route, !is_left_over(&step.member.node), step.member.node.is_ready()));
            for step in steps.iter().filter(|step| matches!(step.route, Route::Drain | Route::Replace)) {
                plan.refusals.extend(drain::objection(pods_on(step.member), settings));
            }
            if steps.iter().any(|step| step.route != Route::Manual) {
                plan.check_versions(group, &steps, server);
                match published::check(api, account, group, cluster.is_kops) {
                    Published::Yes => {}
                    Published::No(refusal) => plan.refusals.push(refusal),
                    Published::Unchecked(reason) => {
                        plan.warnings.push(format!(
                            "what new machines of {} boot with is not checked: {reason}",
                            group.built.name()
                        ));
                    }
                }
            }
            if steps.iter().any(|step| step.route == Route::Replace) {
                let describe = |machine: &Machine| {
                    format!("{} has no Node, and is ended if it is older than --timeout", machine.id)
                };
                plan.warnings.extend(group.unjoined().map(describe));
            }
            plan.groups.push(GroupPlan { name: group.built.name(), group, steps });
        }
        Ok(plan)
    }

    fn check_versions(&mut self, group: &Group, steps: &[Step], server: Option<Version>) {
        let name = group.built.name();
        let wanted = group.built.group.kubernetes.version;
        if let Some(server) =
            server.filter(|server| !(wanted.minor..=wanted.minor + MAX_MINORS_BEHIND).contains(&server.minor))
        {
            self.refusals.push(format!(
                "{name} would get the kubelet {wanted}, which is outside the skew policy of the API server's {server}"
            ));
        }
        let running = steps.iter().filter_map(|step| step.member.node.status.node_info.kubelet_version.parse().ok());
        let cautions =
            BTreeSet::from_iter(running.filter_map(|running| versions::caution("the kubelet", running, wanted)));
        self.warnings.extend(cautions.into_iter().map(|caution| format!("{name}: {caution}")));
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.unfinished.is_empty()
    }
}

impl<'a> Step<'a> {
    fn new(cluster: &Cluster, group: &Group, member: &'a Member, pods: &[Pod], settings: &Settings) -> Self {
        let step = |route, note: Option<String>| Self { name: member.node.name(), member, route, note };
        let manual = |note: &str| step(Route::Manual, Some(note.into()));
        let age = humantime::parse_rfc3339(&member.node.metadata.creation_timestamp)
            .ok()
            .and_then(|made| made.elapsed().ok());
        let is_new = age.is_none_or(|age| age < TIME_TO_JOIN);
        let chosen = match member.impact {
            Impact::Replace => {
                let reason = (member.state == State::Unknown).then_some("it reports no fingerprint".into());
                match replace::obstacle(group, member) {
                    // A node reports only at the end of its first apply.
                    None if member.state == State::Unknown && is_new => {
                        manual("it has just joined, and reports nothing yet")
                    }
                    None => step(Route::Replace, reason),
                    Some(obstacle) => manual(&format!(
                        "it must be replaced, and {obstacle}: {}",
                        how_to_replace(cluster, group, member)
                    )),
                }
            }
            _ if !member.node.is_ready() => manual("it is not Ready, so no pod can bring it the change"),
            Impact::Drain => step(Route::Drain, None),
            Impact::None | Impact::Live if settings.always_drains => step(Route::Drain, None),
            Impact::None | Impact::Live => match admission::obstacle(group, member, pods) {
                Some(obstacle) => step(Route::Drain, Some(obstacle)),
                None => step(Route::Live, None),
            },
        };
        if matches!(chosen.route, Route::Drain | Route::Replace) && !group.built.group.rolling_update.drains {
            return manual("it needs a drain, and rollingUpdate.drainAndTerminate is false");
        }
        chosen
    }
}

fn how_to_replace(cluster: &Cluster, group: &Group, member: &Member) -> String {
    let name = member.node.name();
    let is_ours = group.machines.as_ref().is_some_and(|machines| machines.is_ours);
    if member.node.label(NODE_POOL_KEY).is_some() || group.built.group.manager.value == Manager::Karpenter {
        format!("apply karpenter.yaml and Karpenter does it, or run `kubectl delete node {name}`")
    } else if let Some(managed) = member.node.label("eks.amazonaws.com/nodegroup") {
        format!(
            "run `aws eks update-nodegroup-version --cluster-name {} --nodegroup-name {managed} --launch-template name={},version=N`",
            cluster.name_in_aws(),
            group.built.launch.name
        )
    } else if cluster.is_kops && !is_ours {
        format!(
            "run `kops rolling-update cluster --name {} --instance-group {} --yes`",
            cluster.name.value,
            group.built.name()
        )
    } else {
        format!(
            "start a new machine, run `kubectl drain {name} --ignore-daemonsets --delete-emptydir-data`, end this one, and run `kubectl delete node {name}`"
        )
    }
}

impl fmt::Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return writeln!(f, "every node is current");
        }
        if !self.unfinished.is_empty() {
            writeln!(f, "an earlier roll is unfinished on {}", self.unfinished.join(", "))?;
        }
        for GroupPlan { name, steps, group } in &self.groups {
            writeln!(f, "{name}: {} of {} nodes", steps.len(), group.members.len())?;
            let width = steps.iter().map(|step| step.name.len()).max().unwrap_or(0);
            for Step { name, route, note, .. } in steps {
                let route = match route {
                    Route::Live => "live",
                    Route::Drain => "drain",
                    Route::Replace => "replace",
                    Route::Manual => "left to you",
                };
                let note = note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
                writeln!(f, "  {name:width$}  {route}{note}")?;
            }
        }
        Ok(())
    }
}
