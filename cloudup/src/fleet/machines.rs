//! A group's machines on AWS.

use crate::aws::owner::has_all;
use crate::kubernetes::Node;
use crate::model::karpenter::NODE_POOL_KEY;
use crate::model::launch::{cluster_tag, owner_tags};
use crate::model::{Cluster, Manager};
use crate::pipeline::GroupBuild;
use cloudup_ec2::{Account, Machine, RunningGroup, Tags};

const MAX_VERDICT_LINES: usize = 3;

pub struct Machines {
    pub alive: Vec<Machine>,
    /// The Auto Scaling group `GROUP.CLUSTER`, whoever made it.
    pub group: Option<RunningGroup>,
    /// Whether `cloudup apply` or our Terraform module made that group.
    pub is_ours: bool,
}

impl Machines {
    pub fn ask(account: &dyn Account, cluster: &Cluster, built: &GroupBuild) -> cloudup_ec2::Result<Self> {
        let name = &built.launch.name;
        let group = account.running_group(name)?;
        let tag = |key: &str, value: &str| (key.to_owned(), value.to_owned());
        let tags = if group.is_some() {
            Some(Tags::from([tag("aws:autoscaling:groupName", name)]))
        } else if built.group.manager.value == Manager::Karpenter {
            Some(Tags::from([tag(NODE_POOL_KEY, built.name()), tag(&cluster_tag(cluster.name_in_aws()), "owned")]))
        } else {
            account.template_named(name)?.map(|template| Tags::from([tag("aws:ec2launchtemplate:id", &template.id)]))
        };
        let mut alive = tags.map(|tags| account.machines(&tags)).transpose()?.unwrap_or_default();
        // A warm pool's machines have the tag too, and are not meant to join.
        alive.retain(|machine| group.as_ref().is_none_or(|group| group.members.contains(&machine.id)));
        let owner = owner_tags(&built.setup.config);
        Ok(Self { alive, is_ours: group.as_ref().is_some_and(|group| has_all(&group.tags, &owner)), group })
    }
}

/// What a Node says of its machine: the instance's id, or else its addresses.
pub fn keys_of_node(node: &Node) -> Vec<&str> {
    match node.spec.provider_id.rsplit_once('/') {
        Some((_, id)) => vec![id],
        None => node.addresses().chain([node.name()]).collect(),
    }
}

pub fn keys_of_machine(machine: &Machine) -> impl Iterator<Item = &str> {
    [machine.id.as_str()].into_iter().chain(machine.address.as_deref())
}

/// The region that the cluster's machines are in, which need not be that of the user's profile.
pub fn region_of(nodes: &[Node]) -> Option<&str> {
    let mut on_aws = nodes.iter().filter(|node| node.spec.provider_id.starts_with("aws://"));
    on_aws.find_map(|node| node.label("topology.kubernetes.io/region"))
}

/// What `nodeup` last said on the machine's console.
pub fn verdict(account: &dyn Account, instance: &str) -> String {
    account.console(instance).map_or_else(|error| error.to_string(), |console| verdict_in(&console))
}

fn verdict_in(console: &str) -> String {
    let mut said = Vec::from_iter(console.lines().filter_map(|line| Some(line.split_once("nodeup: ")?.1.trim())));
    // cloud-init copies each line to the console a second time.
    said.dedup();
    let is_fault =
        |line: &&str| ["error: ", "warning: still waiting", "no download"].iter().any(|start| line.starts_with(start));
    let Some(last) = said.last() else { return "nodeup has written nothing to its console".into() };
    let mut faults = Vec::from_iter(
        said.iter().copied().rev().skip_while(|line| !is_fault(line)).take_while(is_fault).take(MAX_VERDICT_LINES),
    );
    faults.reverse();
    if faults.is_empty() || last.starts_with("done: ") { last.to_string() } else { faults.join("; ") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_verdict_is_the_last_fault_unless_a_later_apply_succeeded() {
        let failed = "nodeup: error: old\r\nnodeup: starting\r\n[ 9.1] cloud-init[7]: nodeup: error: a\r\nnodeup: error: a\r\nnodeup: error: b\r\nnodeup: it carries on\r\n";
        for (console, wanted) in [
            ("login:", "nodeup has written nothing to its console"),
            ("nodeup: starting kubelet.service\n", "starting kubelet.service"),
            (failed, "error: a; error: b"),
            (&format!("{failed}nodeup: done: 3 files"), "done: 3 files"),
        ] {
            assert_eq!(super::verdict_in(console), wanted);
        }
    }
}
