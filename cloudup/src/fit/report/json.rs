//! The answers as JSON, with one line for each workload.

use super::Tally;
use crate::fit::answer::{Answer, GroupReason, OnGroup, OnMachine};
use crate::fit::fleet::DistinctKubelet;
use crate::fit::{Fleet, Input};
use crate::manifest::Problem;
use pod_rules::{Caveat, ContainerLimits, Pod, Qos, Values};
use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufWriter, Write};

/// How many batches are serialized while as many are printed. This bounds the memory in use.
const BATCHES_AT_ONCE: usize = 8;
/// A batch's usual size, so that its buffer seldom has to grow.
const BATCH_BYTES: usize = 512 << 10;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    name: &'a str,
    kind: &'a str,
    namespace: Option<&'a str>,
    file: &'a str,
    line: usize,
    valid: bool,
    errors: Vec<LocatedProblem<'a>>,
    warnings: Vec<LocatedProblem<'a>>,
    notes: &'a [&'a str],
    exemption: Option<&'static str>,
    qos_class: Option<Qos>,
    requests: Option<BTreeMap<&'a str, String>>,
    groups: Vec<Placement<'a>>,
}

#[derive(Serialize)]
struct LocatedProblem<'a> {
    field: &'a str,
    message: &'a str,
    file: &'a str,
    line: usize,
}

/// A workload on a group, or on one of a group's machine types.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Placement<'a> {
    name: Option<&'a str>,
    fits: bool,
    reasons: Vec<AsText<GroupReason<'a>>>,
    pods_per_node: u64,
    limited_by: Option<&'a str>,
    notes: Vec<AsText<Caveat<'a>>>,
    containers: &'a Repeated<Vec<ContainerLimits<'a>>>,
    volumes: &'a Repeated<BTreeMap<&'a str, Values<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    machine_types: Vec<Placement<'a>>,
}

/// A pod's limits under one kubelet.
struct KubeletLimits<'a> {
    containers: Repeated<Vec<ContainerLimits<'a>>>,
    volumes: Repeated<BTreeMap<&'a str, Values<'a>>>,
    caveat: Option<Caveat<'a>>,
}

/// A value that is serialized ahead if several machines have it.
#[derive(Serialize)]
#[serde(untagged)]
enum Repeated<T> {
    Once(T),
    Often(Box<RawValue>),
}

impl<T: Serialize> Repeated<T> {
    fn new(value: T, is_repeated: bool) -> serde_json::Result<Self> {
        Ok(if is_repeated { Self::Often(to_raw_value(&value)?) } else { Self::Once(value) })
    }
}

struct AsText<T>(T);

impl<T: Display> Serialize for AsText<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Each batch is a list of indexes into the input's entries.
pub fn write(
    fleet: &Fleet,
    input: &Input,
    batches: &[&[usize]],
    mut print: impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<Tally> {
    let pool = crate::fit::thread_pool()?;
    let first = batches.first().and_then(|batch| batch.first());
    let serialize = |batch: &&[usize]| -> serde_json::Result<(Vec<u8>, Tally)> {
        let mut text = Vec::with_capacity(BATCH_BYTES);
        let mut tally = Tally::default();
        for index in *batch {
            let answer = Answer::new(fleet, *index, &input.entries[*index]);
            tally += Tally::of(&answer);
            text.extend_from_slice(if Some(index) == first { b"\n" } else { b",\n" });
            write_workload(fleet, input, &answer, &mut text)?;
        }
        Ok((text, tally))
    };

    print(b"{\"workloads\":[")?;
    let mut total = Tally::default();
    let mut ready = Vec::new();
    // The last round has nothing to serialize, and only prints.
    for round in batches.chunks(BATCHES_AT_ONCE).chain([&[][..]]) {
        let previous = std::mem::take(&mut ready);
        pool.in_place_scope(|scope| {
            scope.spawn(|_| round.par_iter().map(serialize).collect_into_vec(&mut ready));
            for serialized in previous {
                let (text, tally) = serialized?;
                total += tally;
                print(&text)?;
            }
            anyhow::Ok(())
        })?;
    }
    let passed_over: Vec<_> = input
        .passed_over
        .iter()
        .map(|(kind, count)| serde_json::json!({"kind": kind.name, "apiVersion": kind.api_version, "count": count}))
        .collect();
    print(b"\n]")?;
    if !passed_over.is_empty() {
        print(format!(",\"passedOver\":{}", serde_json::to_string(&passed_over)?).as_bytes())?;
    }
    print(b"}\n")?;
    Ok(total)
}

fn write_workload(fleet: &Fleet, input: &Input, answer: &Answer, out: &mut Vec<u8>) -> serde_json::Result<()> {
    let entry = answer.entry;
    let pod = entry.pod.as_deref();
    let limits = pod.map(|pod| limits_by_kubelet(fleet, pod)).transpose()?.unwrap_or_default();
    let (errors, warnings): (Vec<_>, Vec<_>) = entry.problems.iter().partition(|problem| problem.is_error());
    let (file, line) = input.place(entry.span);
    let workload = Workload {
        name: &entry.name,
        kind: &entry.kind,
        namespace: entry.namespace.as_deref(),
        file,
        line,
        valid: pod.is_some(),
        errors: errors.into_iter().map(|problem| locate(input, problem)).collect(),
        warnings: warnings.into_iter().map(|problem| locate(input, problem)).collect(),
        notes: &answer.notes,
        exemption: answer.exemption(),
        qos_class: pod.map(|pod| pod.qos),
        requests: pod.map(|pod| pod.requests.0.iter().map(|(name, amount)| (&**name, amount.to_string())).collect()),
        groups: answer.groups.iter().map(|group| Placement::on_group(group, &limits)).collect(),
    };
    // Its many short writes are inlined, and a Vec's are not.
    let mut buffered = BufWriter::new(out);
    serde_json::to_writer(&mut buffered, &workload)?;
    buffered.flush().map_err(serde_json::Error::io)
}

fn locate<'a>(input: &'a Input, problem: &'a Problem) -> LocatedProblem<'a> {
    let (file, line) = input.place(problem.span);
    LocatedProblem { field: &problem.field, message: &problem.message, file, line }
}

/// In the order of the fleet's kubelets.
fn limits_by_kubelet<'a>(fleet: &'a Fleet, pod: &'a Pod) -> serde_json::Result<Vec<KubeletLimits<'a>>> {
    let under = |DistinctKubelet { kubelet, is_shared }: &'a DistinctKubelet| {
        let limits = kubelet.limits(pod);
        Ok(KubeletLimits {
            containers: Repeated::new(limits.containers, *is_shared)?,
            volumes: Repeated::new(limits.volumes, *is_shared)?,
            caveat: limits.caveat,
        })
    };
    fleet.kubelets.iter().map(under).collect()
}

impl<'a> Placement<'a> {
    fn on_group(group: &OnGroup<'a>, limits: &'a [KubeletLimits]) -> Self {
        let on_type = |on: &OnMachine<'a>| {
            let reasons = on.verdict.reasons.iter().map(|&reason| GroupReason { machine_type: None, reason });
            Self::on_machine(on.machine.machine_type.as_deref(), on, reasons, limits)
        };
        Self {
            machine_types: group.types.iter().map(on_type).collect(),
            ..Self::on_machine(Some(group.name), &group.worst, group.reasons(), limits)
        }
    }

    fn on_machine(
        name: Option<&'a str>,
        OnMachine { machine, verdict }: &OnMachine<'a>,
        reasons: impl Iterator<Item = GroupReason<'a>>,
        limits: &'a [KubeletLimits],
    ) -> Self {
        let limits = &limits[machine.kubelet];
        let of_limits = limits.caveat.filter(|_| verdict.fits());
        Self {
            name,
            fits: verdict.fits(),
            reasons: reasons.map(AsText).collect(),
            pods_per_node: verdict.pods,
            limited_by: verdict.limited_by,
            notes: verdict.caveats.iter().copied().chain(of_limits).map(AsText).collect(),
            containers: &limits.containers,
            volumes: &limits.volumes,
            machine_types: Vec::new(),
        }
    }
}
