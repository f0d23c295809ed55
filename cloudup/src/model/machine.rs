//! What the group's machines are, from `machine` and the table of EC2 types.

use super::Cloud;
use super::launch::{MAX_GIB, ROOT_GIB, number};
use super::os_image::OsImage;
use crate::report::suggest::nearest;
use crate::report::{At, Code, Place, Report, Span};
use crate::spec::{Integer, Layers, List, Text, fields};
use kubelet_rules::Quantity;
use nodeup_model::config::{Arch, Os};
use nodeup_model::facts::HostFacts;
use nodeup_model::instance_types::{InstanceType, InstanceTypes, TYPES};

/// What is left of a type's nominal memory after firmware and kernel, in thousandths. Karpenter's estimate.
const USABLE_MEMORY: u64 = 925;
/// What Linux can be built for.
const MAX_CPUS: u32 = 8192;
const MAX_NUMA_NODES: u32 = 1024;
/// Leaves room for GPUs that are sliced.
const MAX_GPUS: u32 = 4096;

fields! {
    pub struct Fields: on(Group), topic(Machines) {
        /// The AMI to launch: an id, `OWNER/NAME` or `ssm:PARAMETER`. Previews guess the distribution from it.
        image: Text = "image";
        /// The machine's type, or several with commas between. A known EC2 type fills in `machine`; another is of
        /// unknown size, and amd64 unless it is one of Hetzner's or GCE's Arm types.
        machine_type: Text = "machineType", defines_group, synonyms(&["instanceType"]);
        /// The machine as the kubelet reports it, for checks, previews and `fit`.
        described: Described = "machine" default "from `machineType`", defines_group;
        /// Several machine types in one group. With it, a launch template does not ask for spot instances.
        mixed: Mixed = "mixedInstancesPolicy", open;
        /// GPUs that are attached to the machine, as on GCE. NVIDIA's count as `machine.gpus`.
        accelerators: List<Accelerator> = "guestAccelerators";
        /// The root volume's size in GiB, from which previews also estimate ephemeral storage.
        root_gib: Integer = "rootVolumeSize" default "`{ROOT_GIB}`", for_launch, topic(Launching);
    }

    struct Described {
        /// `amd64` or `arm64`; it chooses the downloads.
        arch: Text = "arch" default "the type's, else `amd64`";
        /// The number of logical CPUs.
        cpu: Integer = "cpu" default "the type's";
        /// The memory that the kubelet sees, as in `31Gi`.
        memory: Text = "memory" default "an estimate from the type's";
        /// The number of NVIDIA GPUs.
        gpus: Integer = "gpus" default "from `guestAccelerators`, else the type's";
        /// The number of NUMA nodes, against which hugepages and the kubelet's managers are checked.
        numa_nodes: Integer = "numaNodes";
    }

    struct Mixed {
        /// The types that may launch, in place of `machineType`. They must share an architecture.
        instances: List<Text> = "instances";
    }

    struct Accelerator {
        /// The GPU's model; it counts if it begins with `nvidia`.
        model: Text = "acceleratorType";
        /// How many of them the machine has.
        count: Integer = "acceleratorCount" default "`1`";
    }
}

pub struct Machine {
    pub os: Os,
    pub arch: Arch,
    pub image: OsImage,
    pub numa_nodes: Option<u32>,
    /// The root volume's size, if the spec gives it.
    pub root_gib: Option<u32>,
    /// `None` where nothing says.
    pub has_nvidia: Option<bool>,
    /// One for each type that may launch, or else one without a name.
    pub sizes: Vec<Size>,
    /// The type for a launch template: `machineType` if it is among the sizes, else the first of those.
    pub main_type: Option<String>,
    pub places: Places,
}

pub struct Places {
    pub os: Span,
    /// Of `machineType`, or else of the first type in a mixed-instances list.
    pub machine_type: Span,
    pub gpus: Place,
    pub mixed_policy: Place,
    pub root_gib: Span,
}

#[derive(Debug, Clone, Default)]
pub struct Size {
    pub machine_type: Option<At<String>>,
    /// What the table or the lock file has on that type.
    pub known: Option<InstanceType>,
    pub cpu: Option<u32>,
    /// As the spec gives it, or else the type's nominal memory.
    pub memory_bytes: Option<u64>,
    pub memory_is_nominal: bool,
    pub gpus: u32,
}

/// A type that the table or the lock file has.
struct Known<'a> {
    name: &'a At<String>,
    found: InstanceType,
}

impl Size {
    pub fn name(&self) -> Option<&str> {
        Some(&self.machine_type.as_ref()?.value)
    }

    /// What the kubelet will most likely see.
    pub fn usable_memory(&self) -> Option<u64> {
        let usable =
            |bytes: u64| if self.memory_is_nominal { (bytes * USABLE_MEMORY / 1000) >> 20 << 20 } else { bytes };
        self.memory_bytes.map(usable)
    }

    /// `facts`, on a machine of this size.
    pub fn fill(&self, facts: &HostFacts) -> HostFacts {
        HostFacts {
            cpu: self.cpu,
            memory_bytes: self.usable_memory(),
            machine_type: self.name().map(String::from),
            ..facts.clone()
        }
    }
}

impl Machine {
    /// `pinned` are the types that the lock file adds to the built-in table.
    pub fn read(layers: Layers, os: &At<Os>, cloud: &Cloud, pinned: &InstanceTypes, report: &Report) -> Self {
        let fields: Fields = layers.fields(report);
        let described = &fields.described;
        let listed = listed_types(&fields);
        let look_up = |name: &str| TYPES.get(name).or(pinned.get(name)).copied();
        let mut known = Vec::new();
        for name in &listed {
            match look_up(&name.value) {
                Some(found) => known.push(Known { name, found }),
                None if described.is_set() => {}
                None => report_unknown(name, cloud, report),
            }
        }

        let cpu = count(&described.cpu, 1, MAX_CPUS);
        let memory = memory(&described.memory);
        let gpus = count(&described.gpus, 0, MAX_GPUS).or_else(|| accelerators(&fields.accelerators));
        let size = |name: Option<&At<String>>| {
            let known = name.and_then(|name| look_up(&name.value));
            Size {
                machine_type: name.cloned(),
                known,
                cpu: cpu.or(known.map(|found| found.cpu)),
                memory_bytes: memory.or(known.map(|found| u64::from(found.memory_mib) << 20)),
                memory_is_nominal: memory.is_none() && known.is_some(),
                // A fraction of a GPU is offered to pods as one.
                gpus: gpus.or(known.and_then(|found| Some(found.nvidia_gpus?.max(1)))).unwrap_or(0),
            }
        };
        let has_nvidia = match gpus {
            Some(count) => Some(count > 0),
            None if known.is_empty() && !described.is_set() => None,
            None => Some(all_have_nvidia(&known, report)),
        };

        let image = OsImage { name: fields.image.word().map(String::from), span: fields.image.span() };
        if os.value == Os::Linux {
            image.check_writable(report);
        }
        let arch = arch(&described.arch, os, &listed, &known);
        image.check_arch(&arch, report);
        let first_named = names_in(&fields.machine_type).next();
        let main_type = listed.iter().find(|name| Some(name.value.as_str()) == first_named).or(listed.first());
        let named_by_mix = main_type.filter(|_| first_named.is_none());
        Self {
            os: os.value,
            arch: arch.value,
            image,
            numa_nodes: count(&described.numa_nodes, 1, MAX_NUMA_NODES),
            // To kops, 0 means the default.
            root_gib: number(&fields.root_gib, 0..=MAX_GIB).filter(|size| *size > 0),
            has_nvidia,
            sizes: if listed.is_empty() { vec![size(None)] } else { listed.iter().map(Some).map(size).collect() },
            main_type: main_type.map(|name| name.value.clone()),
            places: Places {
                os: os.span,
                machine_type: named_by_mix.map_or(fields.machine_type.span(), |name| name.span),
                gpus: described.gpus.place(),
                mixed_policy: fields.mixed.place(),
                root_gib: fields.root_gib.span(),
            },
        }
    }

    /// As `nodeup.assets` has it.
    pub fn platform(&self) -> String {
        format!("{}/{}", self.os, self.arch)
    }

    /// The types that may launch.
    pub fn types(&self) -> impl Iterator<Item = &At<String>> {
        self.sizes.iter().filter_map(|size| size.machine_type.as_ref())
    }

    /// The least that any of the group's known types has of each resource.
    pub fn least(&self) -> Size {
        match &self.sizes[..] {
            [only] => only.clone(),
            sizes => Size {
                cpu: sizes.iter().filter_map(|size| size.cpu).min(),
                memory_bytes: sizes.iter().filter_map(|size| size.memory_bytes).min(),
                memory_is_nominal: sizes.iter().any(|size| size.memory_is_nominal),
                gpus: sizes.iter().map(|size| size.gpus).min().unwrap_or(0),
                ..Size::default()
            },
        }
    }
}

fn names_in<'a>(field: &Text<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    field.word().into_iter().flat_map(|list| list.split(',')).map(str::trim)
}

/// The types that may launch, each once. A mixed-instances list replaces `machineType`.
fn listed_types(fields: &Fields) -> Vec<At<String>> {
    let mut lists = fields.mixed.instances.items();
    if lists.is_empty() {
        lists.push(fields.machine_type.clone());
    }
    let mut listed: Vec<At<String>> = Vec::new();
    for list in lists {
        for name in names_in(&list) {
            if !listed.iter().any(|earlier| earlier.value == name) {
                listed.push(list.at(name.into()));
            }
        }
    }
    listed
}

fn report_unknown(At { value: name, span }: &At<String>, cloud: &Cloud, report: &Report) {
    let arch = guess_arch(name);
    let message = format!("`{name}` is not in the table of EC2 types: it is taken as {arch}, and its size as unknown");
    if let Some(meant) = cloud.aws().and_then(|_| nearest(name, TYPES.keys().copied())) {
        let help = format!("did you mean `{meant}`? If not, describe it under `machine`");
        report.warn(*span, Code::UnknownMachineType, message, help);
    } else {
        let help = "describe it, as in `machine: {arch: amd64, cpu: 4, memory: 15Gi}`";
        report.note(*span, Code::UnknownMachineType, message, help);
    }
}

fn count(field: &Integer, least: u32, most: u32) -> Option<u32> {
    let help = format!("write a whole number from {least} to {most}");
    field.within(least..=most, Code::InvalidMachine, "a possible count", &help)
}

fn memory(field: &Text) -> Option<u64> {
    field.check(Code::InvalidQuantity, "an amount of memory", |text| {
        let bytes = text.parse::<Quantity>().map_err(|error| error.to_string())?.value();
        let bytes = u64::try_from(bytes).ok().filter(|bytes| (64 << 20..=1 << 50).contains(bytes));
        bytes.ok_or_else(|| "write 64Mi to 1Pi, with a unit, as in 16Gi".to_owned())
    })
}

/// The one that the spec gives, or else the first known type's.
fn arch(field: &Text, os: &At<Os>, listed: &[At<String>], known: &[Known]) -> At<Arch> {
    let given = field.parse(Code::InvalidChoice, "an architecture").map(|arch| field.at(arch));
    let of_first = known.first().map(|first| At { value: first.found.arch, span: first.name.span });
    let guessed = listed.first().map(|name| At { value: guess_arch(&name.value), span: name.span });
    let At { value: arch, span } = given.or(of_first).or(guessed).unwrap_or(field.at(Arch::default()));
    for Known { name, found } in known.iter().filter(|known| known.found.arch != arch) {
        let message = format!("{} is {}, and the group is {arch}", name.value, found.arch);
        let help = "one group has one set of programs; give each architecture a group";
        field.report.conflict(name.span, span, Code::MixedMachines, message, help);
    }
    if (os.value, arch) == (Os::Windows, Arch::Arm64) {
        let message = "Kubernetes has no Windows nodes on arm64";
        field.report.error(span, Code::LinuxOnly, message, "choose an amd64 machine");
    }
    At { value: arch, span }
}

/// For a type that the table lacks. The Arm families are Hetzner's and GCE's.
fn guess_arch(name: &str) -> Arch {
    if ["cax", "t2a-", "c4a-", "n4a-"].iter().any(|family| name.starts_with(family)) {
        Arch::Arm64
    } else {
        Arch::Amd64
    }
}

fn accelerators<'a>(list: &List<'a, Accelerator<'a>>) -> Option<u32> {
    let gpus_of = |accelerator: &Accelerator| {
        accelerator.model.word().filter(|name| name.starts_with("nvidia"))?;
        if accelerator.count.get().is_some() { count(&accelerator.count, 0, MAX_GPUS) } else { Some(1) }
    };
    list.items().iter().filter_map(gpus_of).reduce(u32::saturating_add)
}

fn all_have_nvidia(known: &[Known], report: &Report) -> bool {
    let Some(gpu) = known.iter().find(|known| known.found.nvidia_gpus.is_some()) else { return false };
    let Some(plain) = known.iter().find(|known| known.found.nvidia_gpus.is_none()) else { return true };
    let message = format!(
        "{} has no NVIDIA GPU and {} has, so the group is set up without one",
        plain.name.value, gpu.name.value
    );
    report.warn(plain.name.span, Code::MixedMachines, message, "give the GPU types a group of their own");
    false
}
