//! The scheduler's filters, for a fresh node that runs only its static pods and DaemonSets.
//!
//! Source: pkg/scheduler/framework/plugins of Kubernetes 1.34.

mod labels;
mod neighbours;
mod room;
mod taints;

pub use labels::{HOSTNAME, Labels};
pub use room::Demand;
pub use taints::Taint;

use crate::{Kind, Kubelet, Pod, Reason, ResourceList, Verdict};
use neighbours::Neighbours;
use room::Room;
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct Node {
    pub kubelet: Kubelet,
    labels: Labels,
    taints: Vec<Taint>,
    handlers: BTreeSet<String>,
    room: Room,
    neighbours: Neighbours,
}

impl Node {
    /// `handlers` are containerd's runtimes.
    pub fn new(
        kubelet: Kubelet,
        allocatable: &ResourceList,
        labels: Labels,
        taints: Vec<Taint>,
        handlers: BTreeSet<String>,
    ) -> Self {
        let room = Room::new(allocatable, kubelet.memory_is_estimate);
        Self { kubelet, labels, taints, handlers, room, neighbours: Neighbours::default() }
    }

    pub fn judge<'a>(&'a self, pod: &'a Pod) -> Verdict<'a> {
        let mut verdict = Verdict { pods: u64::MAX, ..Verdict::default() };
        if pod.kind == Kind::DaemonSet {
            verdict.at_most(1, "DaemonSet");
        }
        verdict.reasons.extend(pod.obstacles.iter().map(|obstacle| Reason::Other(obstacle)));
        self.kubelet.admit(pod, &mut verdict);
        self.labels.judge(&pod.spec, &mut verdict);
        taints::judge(&self.taints, &pod.spec, &mut verdict);
        verdict.reasons.extend(pod.handler.as_deref().filter(|it| !self.handlers.contains(*it)).map(Reason::Handler));
        self.neighbours.judge(pod, &mut verdict);
        self.room.judge(&pod.demands, &mut verdict);
        if verdict.fits() { verdict } else { Verdict { pods: 0, limited_by: None, ..verdict } }
    }

    /// Starts a pod that is there before all others. `title` is what reasons call it.
    pub fn run(&mut self, pod: &Pod, title: &str) {
        self.room.take(&pod.demands);
        self.neighbours.add(pod, title);
    }
}

impl<'a> Verdict<'a> {
    fn at_most(&mut self, pods: u64, cause: &'a str) {
        if pods < self.pods {
            (self.pods, self.limited_by) = (pods, Some(cause));
        }
    }

    pub fn rest_on(&mut self, caveat: crate::Caveat<'a>) {
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }
}
