//! One workload's limits and downward values, once for each set of groups that agree on them.

use super::printable;
use crate::fit::Fleet;
use crate::fit::answer::Answer;
use pod_rules::{ContainerLimits, Cri, Limits, Role, Values};
use std::io::{Result, Write};

const UNKNOWN: &str = "unknown";

pub fn write(fleet: &Fleet, answer: &Answer, out: &mut Vec<u8>) -> Result<()> {
    let Some(pod) = &answer.entry.pod else { return Ok(()) };
    let requests: Vec<_> = pod.requests.0.iter().map(|(name, amount)| format!("{name} {amount}")).collect();
    writeln!(out, "\n  requests {}", if requests.is_empty() { "nothing".into() } else { requests.join(", ") })?;

    let mut alike: Vec<(Limits, Vec<String>)> = Vec::new();
    for group in &answer.groups {
        let machines = if group.types.is_empty() { std::slice::from_ref(&group.worst) } else { &group.types };
        for on in machines.iter().filter(|on| on.verdict.fits()) {
            let name = match on.machine.machine_type.as_ref().filter(|_| machines.len() > 1) {
                Some(machine_type) => format!("{} ({machine_type})", group.name),
                None => group.name.into(),
            };
            let limits = fleet.kubelets[on.machine.kubelet].kubelet.limits(pod);
            match alike.iter_mut().find(|(known, _)| *known == limits) {
                Some((_, names)) => names.push(name),
                None => alike.push((limits, vec![name])),
            }
        }
    }
    for (limits, names) in alike {
        let caveat = limits.caveat.map(|caveat| format!(" ({caveat})")).unwrap_or_default();
        writeln!(out, "\n  on {}{caveat}", names.join(", "))?;
        limits.containers.iter().try_for_each(|limits| container(limits, out))?;
        for (name, files) in &limits.volumes {
            writeln!(out, "    volume {name}")?;
            values("", files, out)?;
        }
    }
    writeln!(out)
}

fn container(ContainerLimits { name, role, cri, env }: &ContainerLimits, out: &mut Vec<u8>) -> Result<()> {
    let role = match role {
        Role::Init => "init container",
        Role::Sidecar => "sidecar",
        Role::Regular => "container",
        Role::Ephemeral => "ephemeral container",
    };
    writeln!(out, "    {role} {name}")?;
    let mut number = |name: &str, value: Option<i64>| {
        writeln!(out, "      {name:<24} {}", value.map_or(UNKNOWN.into(), |value| value.to_string()))
    };
    match cri {
        Cri::Linux(linux) => {
            number("cpu_shares", Some(linux.cpu_shares))?;
            number("cpu_quota", Some(linux.cpu_quota))?;
            number("cpu_period", Some(linux.cpu_period))?;
            number("memory_limit_in_bytes", Some(linux.memory_limit_in_bytes))?;
            number("oom_score_adj", linux.oom_score_adj)?;
            for pages in linux.hugepage_limits.iter().filter(|pages| pages.limit > 0) {
                number(&format!("hugepage_limits {}", pages.page_size), Some(pages.limit))?;
            }
        }
        Cri::Windows(windows) => {
            number("cpu_maximum", windows.cpu_maximum)?;
            number("memory_limit_in_bytes", Some(windows.memory_limit_in_bytes))?;
        }
    }
    values("$", env, out)
}

fn values(mark: &str, values: &Values, out: &mut Vec<u8>) -> Result<()> {
    values.iter().try_for_each(|(name, value)| {
        writeln!(out, "      {:<24} {}", format!("{mark}{}", printable(name)), value.as_deref().unwrap_or(UNKNOWN))
    })
}
