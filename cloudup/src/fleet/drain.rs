//! Cordons nodes and evicts their pods, as disruption budgets allow.

use super::in_place;
use super::session::{Poll, Session, Settings};
use super::status::some_of;
use crate::kubernetes::{NODES, Node, Pod, in_namespace};
use anyhow::bail;
use serde::de::IgnoredAny;
use serde_json::json;
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

/// Set with the cordon, in one write, so that a later run knows which cordons are its own to lift.
const CORDONED: &str = "nodeup/cordoned";
const BY_ROLL: &str = "roll";
/// Cloud controllers take a node with this label out of their load balancers.
const NO_TRAFFIC: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// That label's value, which shows that a roll set it and may remove it.
const SET_BY_ROLL: &str = "nodeup";
/// A pod that has no node by then may be waiting for the roll to end. A budget can still hold us back.
const TIME_TO_SCHEDULE: Duration = Duration::from_secs(120);
const MAX_NAMES: usize = 3;

/// The workloads whose Ready pods were evicted.
pub struct Evicted {
    namespaces: BTreeSet<String>,
    /// The uids of their controllers.
    owners: HashSet<String>,
    /// The uids of the pods that they had before, whose faults are not of our making.
    earlier_pods: HashSet<String>,
}

pub fn is_cordoned_by_roll(node: &Node) -> bool {
    node.annotation(CORDONED) == Some(BY_ROLL)
}

/// Why these pods' node must not be drained, if so.
pub fn objection(pods: &[Pod], settings: &Settings) -> Option<String> {
    let is_unowned =
        |pod: &&Pod| must_go(pod) && pod.controller().is_none() && pod.metadata.deletion_timestamp.is_none();
    let unowned = Vec::from_iter(pods.iter().filter(is_unowned).map(Pod::name));
    if unowned.is_empty() || settings.evicts_unowned {
        return None;
    }
    let node = &pods.first()?.spec.node_name;
    let names = some_of(unowned.iter().map(String::as_str), MAX_NAMES);
    Some(format!(
        "no controller owns {names} on {node}, so a drain would end that for good; move it, or add --evict-unowned"
    ))
}

fn must_go(pod: &Pod) -> bool {
    !pod.stays_on_node() && !pod.metadata.labels.contains_key(in_place::LABEL)
}

impl Session<'_> {
    /// A cordon of someone else's stays theirs.
    pub fn cordon(&self, name: &str) -> anyhow::Result<()> {
        if self.node(name)?.is_some_and(|node| !node.spec.unschedulable) {
            let patch = json!({"metadata": {"annotations": {CORDONED: BY_ROLL}}, "spec": {"unschedulable": true}});
            self.api()?.patch::<IgnoredAny>(NODES, name, &patch)?;
        }
        Ok(())
    }

    pub fn uncordon(&self, name: &str) -> anyhow::Result<()> {
        let Some(node) = self.node(name)? else { return Ok(()) };
        if node.label(NO_TRAFFIC) == Some(SET_BY_ROLL) {
            self.api()?.patch::<IgnoredAny>(NODES, name, &json!({"metadata": {"labels": {NO_TRAFFIC: null}}}))?;
        }
        if is_cordoned_by_roll(&node) {
            let patch = json!({"metadata": {"annotations": {CORDONED: null}}, "spec": {"unschedulable": null}});
            self.api()?.patch::<IgnoredAny>(NODES, name, &patch)?;
        }
        Ok(())
    }

    /// From now on no roll lifts it.
    pub fn keep_cordon(&self, name: &str) -> anyhow::Result<()> {
        self.annotate(name, json!({CORDONED: null}))
    }

    /// For nodes whose machines are about to end.
    pub fn drain_for_good(&self, nodes: &[&str]) -> anyhow::Result<Evicted> {
        for name in nodes {
            self.cordon(name)?;
            if self.node(name)?.is_some_and(|node| node.label(NO_TRAFFIC).is_none()) {
                self.api()?.patch::<IgnoredAny>(
                    NODES,
                    name,
                    &json!({"metadata": {"labels": {NO_TRAFFIC: SET_BY_ROLL}}}),
                )?;
            }
        }
        self.drain(nodes)
    }

    /// All are cordoned first, so that no pod moves twice.
    pub fn drain(&self, nodes: &[&str]) -> anyhow::Result<Evicted> {
        nodes.iter().try_for_each(|name| self.cordon(name))?;
        let mut leaving = Vec::new();
        for name in nodes {
            let pods = self.pods_on(name)?;
            if let Some(objection) = objection(&pods, self.settings) {
                bail!(objection);
            }
            leaving.extend(pods.into_iter().filter(must_go));
            self.progress.say(&format!("{name}: draining"));
        }
        let ready = || leaving.iter().filter(|pod| pod.is_ready());
        let mut evicted = Evicted {
            namespaces: ready().map(|pod| pod.metadata.namespace.clone()).collect(),
            owners: ready().filter_map(Pod::controller).map(|owner| owner.uid.clone()).collect(),
            earlier_pods: HashSet::new(),
        };
        evicted.earlier_pods = self.pods_of(&evicted)?.into_iter().map(|pod| pod.metadata.uid).collect();

        // A pod that tolerates the cordon may be made anew on the node, so only these are waited for.
        let uids: HashSet<_> = leaving.iter().map(|pod| &pod.metadata.uid).collect();
        self.wait(self.settings.timeout, || {
            let mut refused = None;
            let mut ending = None;
            for name in nodes {
                // A dead kubelet never confirms that a pod has ended.
                let is_alive = self.node(name)?.is_some_and(|node| node.is_ready());
                for pod in self.pods_on(name)?.iter().filter(|pod| uids.contains(&pod.metadata.uid)) {
                    if pod.metadata.deletion_timestamp.is_none()
                        && let Some(refusal) = self.evict(pod)?
                    {
                        refused = Some(format!("leave to evict {}: {refusal}", pod.name()));
                    } else if is_alive {
                        ending = Some(format!("{} to end", pod.name()));
                    }
                }
            }
            Ok(refused.or(ending).map_or(Poll::Done(()), Poll::Waiting))
        })?;
        Ok(evicted)
    }

    /// Without this, the next drain could take the last replica of a workload that has no budget. A pod that has a node
    /// and does not become Ready stops the roll, since the change may be the cause.
    pub fn wait_for_workloads(&self, evicted: &Evicted) -> anyhow::Result<()> {
        let start = Instant::now();
        self.wait(self.settings.timeout, || {
            let mut pods = self.pods_of(evicted)?;
            pods.retain(|pod| {
                !pod.is_ready()
                    && pod.metadata.deletion_timestamp.is_none()
                    && !evicted.earlier_pods.contains(&pod.metadata.uid)
            });
            if let Some(pod) = pods.iter().find(|pod| !pod.spec.node_name.is_empty()) {
                return Ok(Poll::Waiting(format!(
                    "{} to be Ready on {} {}",
                    pod.name(),
                    pod.spec.node_name,
                    pod.status_messages()
                )));
            }
            let Some(pod) = pods.first() else { return Ok(Poll::Done(())) };
            if start.elapsed() < TIME_TO_SCHEDULE.min(self.settings.timeout / 2) {
                return Ok(Poll::Waiting(format!("{} to get a node", pod.name())));
            }
            self.progress.say(&format!("warning: going on, though {} has no node", pod.name()));
            Ok(Poll::Done(()))
        })
    }

    fn pods_of(&self, evicted: &Evicted) -> anyhow::Result<Vec<Pod>> {
        let mut pods = Vec::new();
        for namespace in &evicted.namespaces {
            pods.extend(self.api()?.pods(&format!("metadata.namespace={namespace}"))?);
        }
        pods.retain(|pod| pod.controller().is_some_and(|owner| evicted.owners.contains(&owner.uid)));
        Ok(pods)
    }

    fn pods_on(&self, node: &str) -> anyhow::Result<Vec<Pod>> {
        Ok(self.api()?.pods(&format!("spec.nodeName={node}"))?)
    }

    /// Gives the refusal of a disruption budget.
    fn evict(&self, pod: &Pod) -> anyhow::Result<Option<String>> {
        let metadata = &pod.metadata;
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": metadata.name, "namespace": metadata.namespace},
            // A StatefulSet's next pod has the same name.
            "deleteOptions": {"preconditions": {"uid": metadata.uid}},
        });
        let path = format!("{}/{}/eviction", in_namespace(&metadata.namespace, "pods"), metadata.name);
        match self.api()?.create::<IgnoredAny>(&path, &eviction) {
            Ok(_) => Ok(None),
            Err(error) if matches!(error.status, Some(404 | 409)) => Ok(None),
            Err(error) if error.status == Some(429) => Ok(Some(error.cause)),
            Err(error) => Err(error.into()),
        }
    }
}
