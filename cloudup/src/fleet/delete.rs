//! Drains a group's nodes, and removes its Auto Scaling group and launch template.

use super::drain;
use super::machines::{keys_of_machine, keys_of_node};
use super::session::{Session, Settings};
use crate::aws::owner::{has_all, is_terraforms};
use crate::kubernetes::{Api, NODES};
use crate::model::karpenter::NODE_POOL_KEY;
use crate::model::launch::{name_of, owner_tags_of};
use crate::pipeline::Build;
use anyhow::{Context, ensure};
use cloudup_ec2::{Account, Tags};
use nodeup_model::fleet;
use serde::Serialize;
use std::collections::HashSet;
use std::fmt;

/// The group need not be in the spec any more.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    nodes: Vec<NodeToDelete>,
    auto_scaling_group: Option<String>,
    machines: Vec<String>,
    launch_template: Option<String>,
    pub refusals: Vec<String>,
    #[serde(skip)]
    is_launch_suspended: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeToDelete {
    name: String,
    /// Otherwise its machine is not ours to end, and it stays cordoned.
    is_ended: bool,
}

impl Deletion {
    pub fn plan(
        api: &Api,
        account: Option<&dyn Account>,
        build: &Build,
        group: &str,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let cluster = build.cluster.name.value.as_str();
        let name = name_of(cluster, group);
        let owner = owner_tags_of(cluster, group);
        let mut plan = Self {
            nodes: Vec::new(),
            auto_scaling_group: None,
            machines: Vec::new(),
            launch_template: None,
            refusals: Vec::new(),
            is_launch_suspended: false,
        };
        let mut keys = HashSet::new();
        if let Some(account) = account {
            let mut claim = |kind: &str, tags: &Tags| {
                if !has_all(tags, &owner) {
                    plan.refusals
                        .push(format!("cloudup did not make the {kind} {name}; delete it with the tool that did"));
                } else if is_terraforms(tags) {
                    plan.refusals.push(format!(
                        "Terraform keeps the {kind} {name}; drain its nodes, and render the module without it"
                    ));
                }
                name.clone()
            };
            let scaling = account.running_group(&name)?.filter(|scaling| !scaling.is_being_deleted);
            plan.is_launch_suspended = scaling.as_ref().is_some_and(|scaling| scaling.is_launch_suspended);
            plan.auto_scaling_group = scaling.map(|scaling| claim("Auto Scaling group", &scaling.tags));
            plan.launch_template =
                account.template_named(&name)?.map(|template| claim("launch template", &template.tags));
            for machine in account.machines(&Tags::from([("aws:autoscaling:groupName".into(), name)]))? {
                keys.extend(keys_of_machine(&machine).map(String::from));
                plan.machines.push(machine.id);
            }
        }
        for node in api.nodes()? {
            let is_ended = keys_of_node(&node).into_iter().any(|key| keys.contains(key));
            if !is_ended
                && (node.annotation(fleet::CLUSTER), node.annotation(fleet::GROUP)) != (Some(cluster), Some(group))
            {
                continue;
            }
            if let Some(pool) = node.label(NODE_POOL_KEY) {
                plan.refusals
                    .push(format!("Karpenter would replace these nodes; run `kubectl delete nodepool {pool}`"));
            }
            plan.refusals.extend(drain::objection(&api.pods(&format!("spec.nodeName={}", node.name()))?, settings));
            plan.nodes.push(NodeToDelete { name: node.name().into(), is_ended });
        }
        let mut said = HashSet::new();
        plan.refusals.retain(|refusal| said.insert(refusal.clone()));
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.auto_scaling_group.is_none() && self.launch_template.is_none()
    }
}

/// `plan` is called anew after each drain, since a machine that was starting may have joined and taken pods.
pub fn run(
    api: &Api,
    account: Option<&dyn Account>,
    settings: &Settings,
    plan: impl Fn() -> anyhow::Result<Deletion>,
) -> anyhow::Result<()> {
    let session = Session::begin(api, account, settings)?;
    let checked = || {
        let plan = plan()?;
        ensure!(plan.refusals.is_empty(), "nothing was deleted:\n  {}", plan.refusals.join("\n  "));
        Ok(plan)
    };
    // An autoscaler would otherwise answer the evicted pods with new machines of this very group.
    let first = checked()?;
    let suspended = first.auto_scaling_group.as_ref().filter(|_| !first.is_launch_suspended);
    if let Some(name) = suspended {
        session.account()?.suspend_launches(name)?;
    }
    // A failure may be that the API server is down, and the session's lock is then lost too. So this does without it.
    let resume_launches = || {
        if let (Some(name), Some(account)) = (suspended, account)
            && let Err(error) = account.resume_launches(name)
        {
            session.progress.say(&format!("the launches of {name} stay suspended, so resume them: {error:#}"));
        }
    };
    session.progress.expect(first.nodes.len());
    let mut drained: Vec<String> = Vec::new();
    let mut drain_all = || loop {
        let plan = checked()?;
        let new = Vec::from_iter(
            plan.nodes.iter().map(|node| node.name.as_str()).filter(|name| !drained.iter().any(|done| done == name)),
        );
        if new.is_empty() {
            return Ok(plan);
        }
        drained.extend(new.iter().map(|name| name.to_string()));
        session.drain_for_good(&new).context("nothing was deleted")?;
    };
    let plan = match drain_all() {
        Ok(plan) => plan,
        Err(error) => {
            resume_launches();
            if let Err(error) = drained.iter().try_for_each(|name| session.uncordon(name)) {
                session.progress.say(&format!("some nodes stay cordoned: {error:#}"));
            }
            return Err(error);
        }
    };
    plan.nodes.iter().try_for_each(|each| session.keep_cordon(&each.name)).inspect_err(|_| resume_launches())?;
    if let Some(name) = &plan.auto_scaling_group {
        session.account().and_then(|account| Ok(account.delete_group(name)?)).inspect_err(|_| resume_launches())?;
        session.progress.say(&format!("deleted the Auto Scaling group {name}"));
    }
    for NodeToDelete { name, is_ended, .. } in &plan.nodes {
        if *is_ended {
            session.api()?.delete(NODES, name)?;
            session.progress.node_done(&format!("{name}: deleted"));
        } else {
            session
                .progress
                .node_done(&format!("{name}: drained; end its machine, and run `kubectl delete node {name}`"));
        }
    }
    if let Some(name) = &plan.launch_template {
        session.account()?.delete_template(name)?;
        session.progress.say(&format!("deleted the launch template {name}"));
    }
    Ok(())
}

impl fmt::Display for Deletion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return writeln!(f, "there is nothing to delete");
        }
        for NodeToDelete { name, is_ended, .. } in &self.nodes {
            writeln!(f, "drain {name}, {}", if *is_ended { "and delete it" } else { "and leave its machine running" })?;
        }
        if let Some(name) = &self.auto_scaling_group {
            writeln!(f, "delete the Auto Scaling group {name}, and end its machines: {}", self.machines.len())?;
        }
        self.launch_template.iter().try_for_each(|name| writeln!(f, "delete the launch template {name}"))
    }
}
