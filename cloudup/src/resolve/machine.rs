//! What the group's machines are, from `machine` and the table of EC2 types.

use super::instance_types::{InstanceType, TYPES};
use crate::diagnostic::suggest::{nearest, one_of};
use crate::lock::Lock;
use crate::source::View;
use kubelet_rules::Quantity;
use nodeup::config::{Arch, Config, NodeName, NodePath};
use nodeup::facts::{Distribution, HostFacts, RESOLVED_UPSTREAMS};

/// What is left of a type's nominal memory after firmware and kernel, in thousandths. Karpenter's estimate.
const USABLE_MEMORY: u64 = 925;
/// What Linux can be built for.
const MOST_CPUS: u32 = 8192;
const MOST_NUMA_NODES: u32 = 1024;
/// Leaves room for GPUs that are sliced.
const MOST_GPUS: u32 = 4096;

/// Where a group mixes types, its sizes are those of the smallest.
#[derive(Debug, Clone, Default)]
pub struct Machine {
    pub arch: Arch,
    pub cpu: Option<u32>,
    /// As the spec gives it, or else the type's nominal memory.
    pub memory_bytes: Option<u64>,
    pub memory_is_nominal: bool,
    pub numa_nodes: Option<u32>,
    /// `None` where nothing says.
    pub has_nvidia: Option<bool>,
    /// How many pods its network interfaces have addresses for.
    pub eni_pods: Option<u32>,
}

impl Machine {
    pub fn resolve(group: &View, is_aws: bool, lock: &Lock) -> Self {
        check_os(&group.key("os"));
        let (machine, named) = (group.key("machine"), named_types(group, is_aws, lock));
        let types = || named.iter().map(|(_, found, _)| found);
        let count = |key: &str, least: u32, most: u32| {
            let valid = |text: &str| {
                text.parse::<u32>()
                    .ok()
                    .filter(|count| (least..=most).contains(count))
                    .ok_or(format!("write a whole number from {least} to {most}"))
            };
            machine.key(key).check("invalid-machine", "a possible count", valid)
        };
        let memory = machine.key("memory").check("invalid-quantity", "an amount of memory", |text| {
            let bytes = text.parse::<Quantity>().map_err(|error| error.to_string())?.value();
            u64::try_from(bytes)
                .ok()
                .filter(|bytes| (64 << 20..=1 << 50).contains(bytes))
                .ok_or_else(|| "write 64Mi to 1Pi, with a unit, as in 16Gi".to_owned())
        });
        let given_arch: Option<Arch> = machine.key("arch").parse("invalid-choice", "an architecture");
        let arch = given_arch.or(types().next().map(|found| found.arch)).unwrap_or_default();
        for (name, found, view) in named.iter().filter(|(_, found, _)| found.arch != arch) {
            let other = if given_arch.is_some() { machine.key("arch").span() } else { named[0].2.span() };
            view.conflict(
                other,
                "mixed-machines",
                format!("{name} is {}, and the group is {arch}", found.arch),
                "one group has one set of programs; give each architecture a group",
            );
        }
        Self {
            arch,
            cpu: count("cpu", 1, MOST_CPUS).or(types().map(|found| found.cpu).min()),
            memory_bytes: memory.or(types().map(|found| u64::from(found.memory_mib) << 20).min()),
            memory_is_nominal: memory.is_none(),
            numa_nodes: count("numaNodes", 1, MOST_NUMA_NODES),
            has_nvidia: count("gpus", 0, MOST_GPUS)
                .map(|gpus| gpus > 0)
                .or_else(|| has_accelerator(group))
                .or_else(|| all_have_nvidia(group, &named)),
            eni_pods: types().map(|found| found.eni_pods(1)).min(),
        }
    }

    /// The facts that a node of this group will most likely measure.
    pub fn predict_facts(&self, group: &View, config: &Config) -> HostFacts {
        let image = group.key("image").word().unwrap_or_default().to_ascii_lowercase();
        let known = [
            ("ubuntu", "ubuntu", true),
            ("debian", "debian", true),
            ("al2023", "amzn", true),
            ("rhel", "rhel", false),
            ("rocky", "rhel", false),
            ("flatcar", "flatcar", true),
        ];
        let guess = known.into_iter().find(|(word, ..)| image.contains(word));
        let usable =
            |bytes: u64| if self.memory_is_nominal { (bytes * USABLE_MEMORY / 1000) >> 20 << 20 } else { bytes };
        HostFacts {
            arch: self.arch,
            cpu: self.cpu,
            memory_bytes: self.memory_bytes.map(usable),
            instance_id: (config.kubelet.node_name == NodeName::InstanceId).then(|| "i-00000000000000000".into()),
            distribution: guess.map(|(_, id, _)| Distribution::from_os_release(&format!("ID={id}"))),
            resolv_conf: guess.filter(|(.., has_resolved)| *has_resolved).map(|_| NodePath::fixed(RESOLVED_UPSTREAMS)),
            ..HostFacts::default()
        }
    }
}

type Named<'a> = (&'a str, InstanceType, View<'a>);

fn check_os(os: &View) {
    if os.check("invalid-choice", "an operating system", |typed| one_of(typed, &["linux", "windows"]))
        == Some("windows")
    {
        os.error("unsupported", "this release does not support Windows groups", "leave this group's file out");
    }
}

/// The types that may launch, as far as the table knows them. A mixed-instances list replaces `machineType`.
fn named_types<'a>(group: &View<'a>, is_aws: bool, lock: &Lock) -> Vec<Named<'a>> {
    let mixed = group.at("mixedInstancesPolicy.instances").items();
    let views = if mixed.is_empty() { vec![group.key("machineType")] } else { mixed };
    let mut named = Vec::new();
    for view in views {
        for name in view.word().into_iter().flat_map(|list| list.split(',')).map(str::trim) {
            if let Some(found) = TYPES.get(name).or(lock.instance_types.get(name)) {
                named.push((name, *found, view.clone()));
            } else if !group.key("machine").is_set() {
                let message =
                    format!("`{name}` is not in the table of EC2 types: it is taken as amd64, and its size as unknown");
                match is_aws.then(|| nearest(name, TYPES.keys().copied())).flatten() {
                    Some(meant) => view.warn(
                        "unknown-machine-type",
                        message,
                        format!("did you mean `{meant}`? If not, describe it under `machine`"),
                    ),
                    None => view.note(
                        "unknown-machine-type",
                        message,
                        "describe it, as in `machine: {arch: amd64, cpu: 4, memory: 15Gi}`",
                    ),
                }
            }
        }
    }
    named
}

fn has_accelerator(group: &View) -> Option<bool> {
    let is_nvidia =
        |accelerator: &View| accelerator.key("acceleratorType").word().is_some_and(|name| name.starts_with("nvidia"));
    group.key("guestAccelerators").items().iter().any(is_nvidia).then_some(true)
}

fn all_have_nvidia(group: &View, named: &[Named]) -> Option<bool> {
    let with = named.iter().find(|(_, found, _)| found.nvidia_gpus.is_some());
    if let (Some((gpu, ..)), Some((plain, _, view))) =
        (with, named.iter().find(|(_, found, _)| found.nvidia_gpus.is_none()))
    {
        view.warn(
            "mixed-machines",
            format!("{plain} has no NVIDIA GPU and {gpu} has, so the group is set up without one"),
            "give the GPU types a group of their own",
        );
        return Some(false);
    }
    (!named.is_empty() || group.key("machine").is_set()).then_some(with.is_some())
}
