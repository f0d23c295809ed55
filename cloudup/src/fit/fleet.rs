//! Each group's nodes as they are once their static pods and DaemonSets run.

use super::{Input, devices};
use crate::node::UNREGISTERED;
use crate::pipeline::GroupBuild;
use crate::preview::profile::Profile;
use kubelet_rules::Minor;
use nodeup_model::facts::HostFacts;
use pod_rules::{ApiServer, Caveat, Kind, Kubelet, Labels, Node, Os, Pod, ResourceList, Taint, Verdict};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Fleet {
    pub pools: Vec<Pool>,
    /// The distinct kubelets. Machines that share one give a pod the same limits.
    pub kubelets: Vec<DistinctKubelet>,
    /// The DaemonSets that a later one of the same name replaces, by their index in the input.
    pub replaced: BTreeSet<usize>,
}

pub struct DistinctKubelet {
    pub kubelet: Kubelet,
    /// Whether more than one machine has it.
    pub is_shared: bool,
}

/// An instance group.
pub struct Pool {
    pub name: String,
    /// One for each machine type, and at least one.
    pub machines: Vec<Machine>,
}

pub struct Machine {
    pub machine_type: Option<String>,
    /// An index into [`Fleet::kubelets`].
    pub kubelet: usize,
    before_daemons: Node,
    node: Node,
    /// The DaemonSets that run here or are replaced. They are judged against `before_daemons`.
    daemons: BTreeSet<usize>,
}

impl Fleet {
    pub fn add(&mut self, built: &GroupBuild, measured: Option<&HostFacts>, server: &ApiServer) {
        let static_pods: Vec<_> =
            built.setup.static_pods.iter().filter_map(|pod| server.create(pod.clone()).ok()).collect();
        let mut machines = Vec::new();
        for profile in Profile::all(built, measured) {
            let machine_type = profile.machine_type.clone();
            let mut node = node(profile, server.features.version);
            static_pods.iter().for_each(|pod| node.run(pod, &format!("the static pod {}", pod.name)));
            let kubelet = self.add_kubelet(&node.kubelet);
            let before_daemons = node.clone();
            machines.push(Machine { machine_type, kubelet, before_daemons, node, daemons: BTreeSet::new() });
        }
        self.pools.push(Pool { name: built.name().into(), machines });
    }

    /// Returns its index.
    fn add_kubelet(&mut self, kubelet: &Kubelet) -> usize {
        if let Some(index) = self.kubelets.iter().position(|known| known.kubelet == *kubelet) {
            self.kubelets[index].is_shared = true;
            return index;
        }
        self.kubelets.push(DistinctKubelet { kubelet: kubelet.clone(), is_shared: false });
        self.kubelets.len() - 1
    }

    /// By priority, and then in the order of the input. One that does not fit a node takes no room there.
    pub fn start_daemon_sets(&mut self, input: &Input) {
        let mut by_name = BTreeMap::new();
        for (index, entry) in input.entries.iter().enumerate() {
            let Some(pod) = entry.pod.as_ref().filter(|pod| pod.kind == Kind::DaemonSet) else { continue };
            let earlier = by_name.insert((&pod.namespace, &pod.name), (index, entry.title(), pod));
            self.replaced.extend(earlier.map(|(index, ..)| index));
        }
        let mut daemons: Vec<_> = by_name.into_values().collect();
        daemons.sort_by_key(|(index, _, pod)| (std::cmp::Reverse(pod.priority), *index));
        for machine in self.pools.iter_mut().flat_map(|pool| &mut pool.machines) {
            machine.daemons.extend(&self.replaced);
            for (index, title, pod) in &daemons {
                if machine.node.judge(pod).fits() {
                    machine.node.run(pod, title);
                    machine.daemons.insert(*index);
                }
            }
        }
    }
}

impl Machine {
    /// `index` is the workload's in the input.
    pub fn judge<'a>(&'a self, index: usize, pod: &'a Pod) -> Verdict<'a> {
        let is_running = pod.kind == Kind::DaemonSet && self.daemons.contains(&index);
        let mut verdict = if is_running { &self.before_daemons } else { &self.node }.judge(pod);
        if verdict.fits() {
            for name in devices::RESOURCES.into_iter().filter(|name| pod.requests.0.contains_key(*name)) {
                verdict.add_caveat(Caveat::Device(name));
            }
        }
        verdict
    }
}

fn node(profile: Profile, version: Minor) -> Node {
    let os = match profile.os {
        nodeup_model::config::Os::Linux => Os::Linux,
        nodeup_model::config::Os::Windows => Os::Windows,
    };
    let devices = || devices::of(profile.machine_type.as_deref().unwrap_or_default());
    let capacity = ResourceList(profile.capacity.into_iter().chain(devices()).collect());
    let allocatable = ResourceList(profile.allocatable.into_iter().chain(devices()).collect());
    let kubelet = Kubelet::new(os, version, &profile.kubelet, &capacity, &allocatable, profile.memory_is_estimate);
    let mut labels = Labels { known: profile.labels, from_controller: profile.controller_labels };
    if profile.taints.iter().any(|taint| taint.key == UNREGISTERED) {
        labels.known.insert(Labels::OF_KARPENTER.into(), "true".into());
    }
    let lasting = profile.taints.into_iter().filter(|taint| taint.key != UNREGISTERED && !taint.is_for_startup());
    let taints = lasting.map(|it| Taint { key: it.key, value: it.value, effect: it.effect.into() });
    Node::new(kubelet, &allocatable, labels, taints.collect(), profile.handlers)
}
