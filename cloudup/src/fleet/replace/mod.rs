//! Replaces the machines of our own Auto Scaling group. Auto Scaling must never choose a machine to end, since that one
//! is not drained. So the group grows once, each old machine is ended by its id and gets a successor in its zone, and
//! the group shrinks again with the last ones, which are those of the zones that the surge went to.

mod joining;
mod zones;

use super::machines::Machines;
use super::session::Session;
use super::survey::{Group, Member};
use crate::kubernetes::NODES;
use crate::kubernetes::Node;
use crate::model::Cluster;
use anyhow::{Context, bail};
use cloudup_ec2::{Afterwards, RunningGroup};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;

/// This annotation holds a `Surge` as JSON. A Node gets it before AWS is asked to replace its machine, and some Node has
/// it until the last is replaced, so that a later roll can resume.
pub const REPLACING: &str = "nodeup/replacing";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Surge {
    size_before: i32,
    machines: i32,
}

impl Surge {
    /// Anyone may have edited the annotation. One that makes no sense counts as missing.
    fn recorded_on(node: &Node) -> Option<Self> {
        node.record::<Self>(REPLACING)
            .filter(|surge| [surge.size_before, surge.machines].into_iter().all(|count| u16::try_from(count).is_ok()))
    }
}

/// Why we cannot replace this node's machine, if so.
pub fn obstacle(group: &Group, member: &Member) -> Option<&'static str> {
    match &group.machines {
        None => Some("without AWS credentials or off AWS, `roll` cannot"),
        Some(Machines { is_ours: false, .. }) => Some("no Auto Scaling group of cloudup's has it"),
        Some(_) if member.instance.is_none() && member.node.annotation(REPLACING).is_none() => {
            Some("its machine is not in the Auto Scaling group")
        }
        Some(Machines { group: Some(group), .. }) if group.is_launch_suspended => {
            Some("its group's launches are suspended")
        }
        Some(_) => None,
    }
}

pub struct Replacer<'a> {
    pub session: &'a Session<'a>,
    pub cluster: &'a Cluster,
    pub group: &'a Group<'a>,
}

impl Replacer<'_> {
    pub fn replace(&self, members: &[&Member]) -> anyhow::Result<()> {
        let begun = members.iter().find_map(|member| Surge::recorded_on(&member.node));
        let mut old = self.without_ended(members)?;
        if old.is_empty() {
            return Ok(());
        }
        self.end_machines_that_never_joined()?;
        let policy = self.group.built.group.rolling_update;
        let size = self.group.members.len();
        let surge = match begun {
            Some(surge) => surge,
            None => {
                self.require_joined(Duration::ZERO)?;
                let scaling = self.scaling()?;
                let wanted = policy.surge(size).min(old.len()) as i32;
                Surge { size_before: scaling.desired, machines: wanted.min(scaling.max - scaling.desired).max(0) }
            }
        };
        self.grow(surge, &old)?;

        // Without a surge, no new machine has been tried yet.
        let mut is_first = surge.machines == 0;
        while !old.is_empty() {
            // An autoscaler may have taken the surge back meanwhile.
            let spare = (self.scaling()?.desired - surge.size_before).clamp(0, surge.machines) as usize;
            let last = zones::take_from_fullest(&mut old, &self.machines()?.alive, spare);
            self.record(&last, Some(surge))?;
            if old.is_empty() {
                return self.end(&last, Afterwards::Shrink, Duration::ZERO);
            }
            let count = if is_first { 1 } else { (spare + policy.unavailable(size)).clamp(1, old.len()) };
            let batch = Vec::from_iter(old.drain(..count));
            self.record(&batch, Some(surge))?;
            self.end(&batch, Afterwards::Replace, if is_first { self.session.settings.watch } else { Duration::ZERO })?;
            old.extend(last);
            is_first = false;
        }
        Ok(())
    }

    /// Deletes the Nodes whose machines are gone, as a run that was killed may leave them.
    fn without_ended<'m>(&self, members: &[&'m Member]) -> anyhow::Result<Vec<&'m Member>> {
        let mut left = Vec::new();
        for member in members {
            if member.instance.is_some() {
                left.push(*member);
            } else {
                self.forget(member)?;
            }
        }
        Ok(left)
    }

    /// One machine comes first, and is taken back if it does not become a node.
    fn grow(&self, surge: Surge, old: &[&Member]) -> anyhow::Result<()> {
        let machines = surge.machines.min(old.len() as i32);
        if machines == 0 {
            return self.require_joined(Duration::ZERO);
        }
        self.record(&old[..1], Some(surge))?;
        self.grow_to(surge.size_before + 1)?;
        if let Some(failure) = self.wait_until_joined(self.session.settings.watch)? {
            let message = self.describe(&failure)?;
            if !self.take_back(&failure, surge.size_before)? {
                bail!("{message}\nThe group stays larger than {} until a roll finishes.", surge.size_before);
            }
            self.record(old, None)?;
            bail!("{message}\nThe surge was undone.");
        }
        self.grow_to(surge.size_before + machines)?;
        self.require_joined(Duration::ZERO)
    }

    fn grow_to(&self, size: i32) -> anyhow::Result<()> {
        let scaling = self.scaling()?;
        let size = size.min(scaling.max);
        if scaling.desired < size {
            self.session.progress.say(&format!("{}: growing to {size} machines", self.name()));
            self.session.account()?.set_desired(self.name(), size)?;
        }
        Ok(())
    }

    fn end(&self, batch: &[&Member], afterwards: Afterwards, watch: Duration) -> anyhow::Result<()> {
        let session = self.session;
        let evicted = session.drain_for_good(&Vec::from_iter(batch.iter().map(|member| member.node.name())))?;
        let present = self.scaling()?.members;
        for member in batch {
            if let Some(id) = member.instance.as_ref().filter(|id| present.contains(id)) {
                session.account()?.terminate(id, afterwards)?;
            }
            self.forget(member)?;
        }
        self.require_joined(watch)?;
        session.wait_for_workloads(&evicted)
    }

    fn forget(&self, member: &Member) -> anyhow::Result<()> {
        self.session.api()?.delete(NODES, member.node.name())?;
        self.session.progress.node_done(&format!("{}: ended", member.node.name()));
        Ok(())
    }

    fn record(&self, members: &[&Member], surge: Option<Surge>) -> anyhow::Result<()> {
        let annotations = json!({REPLACING: surge.map(|surge| json!(surge).to_string())});
        members.iter().try_for_each(|member| self.session.annotate(member.node.name(), annotations.clone()))
    }

    fn machines(&self) -> anyhow::Result<Machines> {
        Ok(Machines::ask(self.session.account()?, self.cluster, self.group.built)?)
    }

    fn scaling(&self) -> anyhow::Result<RunningGroup> {
        self.session.account()?.running_group(self.name())?.context("the Auto Scaling group has been deleted")
    }

    fn name(&self) -> &str {
        &self.group.built.launch.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_surge_that_no_group_could_have_is_ignored() {
        for (size_before, machines, is_taken) in [(3, 1, true), (3, -1, false), (i32::MAX, 1, false)] {
            let surge = json!(Surge { size_before, machines }).to_string();
            let node = serde_json::from_value(json!({"metadata": {"name": "a", "annotations": {REPLACING: surge}}}));
            assert_eq!(Surge::recorded_on(&node.unwrap()).is_some(), is_taken, "{size_before} and {machines}");
        }
    }
}
