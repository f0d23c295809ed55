//! Capacity and allocatable, by the kubelet's arithmetic.

use super::profile::Resources;
use crate::resolve::hugepages::usual_sizes;
use kubelet_rules::Quantity;
use nodeup::config::{Config, Os};
use nodeup::facts::HostFacts;
use nodeup::plan::sizing;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

type Settings = Map<String, Value>;

/// A resource whose capacity is not known is left out.
pub fn of(config: &Config, settings: &Settings, facts: &HostFacts) -> (Resources, Resources) {
    let (mut capacity, mut allocatable) = (Resources::new(), Resources::new());
    let mut add = |name: &str, whole: Quantity, taken: Quantity| {
        let left = whole.checked_sub(taken).filter(|left| !left.is_negative()).unwrap_or_default();
        capacity.insert(name.into(), whole);
        allocatable.insert(name.into(), left);
    };
    let mut settings = settings.clone();
    if config.kubelet.flags.contains_key("experimental-allocatable-ignore-eviction") {
        settings.extend([
            ("evictionHard".into(), Map::new().into()),
            ("mergeDefaultEvictionSettings".into(), false.into()),
        ]);
    }

    if let Some(cpu) = facts.cpu {
        let set = settings.get("reservedSystemCPUs").and_then(Value::as_str).filter(|set| !set.is_empty());
        add("cpu", count(cpu.into()), set.map_or_else(|| reserved(&settings, "cpu"), |set| count(cpus_in(set))));
    }
    let mut pages = Quantity::ZERO;
    for (name, bytes) in hugepages(config, facts) {
        add(&name, Quantity::from_bytes(bytes), Quantity::ZERO);
        pages = sum(pages, Quantity::from_bytes(bytes));
    }
    if let Some(bytes) = facts.memory_bytes {
        add("memory", Quantity::from_bytes(bytes), sum(withheld_memory(&settings, config.os, bytes), pages));
    }
    if let Some(bytes) =
        facts.storage_bytes.filter(|_| settings.get("localStorageCapacityIsolation") != Some(&false.into()))
    {
        let threshold = evicted(&settings, "nodefs.available", "10%", bytes);
        add("ephemeral-storage", Quantity::from_bytes(bytes), sum(reserved(&settings, "ephemeral-storage"), threshold));
    }
    let per_core = settings.get("podsPerCore").and_then(Value::as_u64).filter(|pods| *pods > 0);
    let by_core = per_core.zip(facts.cpu).map_or(u64::MAX, |(pods, cpu)| pods.saturating_mul(cpu.into()));
    add("pods", count(sizing::max_pods(&settings).min(by_core)), Quantity::ZERO);
    (capacity, allocatable)
}

/// Both reservations and the hard eviction threshold.
pub fn withheld_memory(settings: &Settings, os: Os, capacity: u64) -> Quantity {
    let default = if os == Os::Windows { "500Mi" } else { "100Mi" };
    sum(reserved(settings, "memory"), evicted(settings, "memory.available", default, capacity))
}

pub fn count(whole: u64) -> Quantity {
    Quantity::from_milli(whole.saturating_mul(1000))
}

/// Pages of a size that the spec does not set stay as the host has them.
fn hugepages(config: &Config, facts: &HostFacts) -> impl Iterator<Item = (String, u64)> {
    let mut pools: BTreeMap<_, _> = match (&facts.hugepages, config.os) {
        (Some(found), _) => found.iter().map(|(size, pages)| (*size, size.bytes().saturating_mul(*pages))).collect(),
        (None, Os::Linux) => usual_sizes(facts.arch).map(|size| (size, 0)).collect(),
        (None, Os::Windows) => BTreeMap::new(),
    };
    pools.extend(config.kernel.hugepage_bytes(facts.memory_bytes));
    pools.into_iter().map(|(size, bytes)| (format!("hugepages-{size}"), bytes))
}

fn sum(a: Quantity, b: Quantity) -> Quantity {
    a.checked_add(b).unwrap_or(a.max(b))
}

fn reserved(settings: &Settings, resource: &str) -> Quantity {
    let amount = |key| settings.get(key)?.get(resource)?.as_str()?.parse().ok();
    ["kubeReserved", "systemReserved"].into_iter().filter_map(amount).fold(Quantity::ZERO, sum)
}

/// Setting any threshold drops the kubelet's defaults for the rest.
fn evicted(settings: &Settings, signal: &str, default: &str, capacity: u64) -> Quantity {
    let given = settings.get("evictionHard");
    let keeps_defaults = given.is_none() || settings.get("mergeDefaultEvictionSettings") == Some(&true.into());
    let threshold = given.and_then(|given| given.get(signal)?.as_str()).or(keeps_defaults.then_some(default));
    let amount = threshold.and_then(|threshold| match threshold.strip_suffix('%') {
        Some("100") => None,
        // The kubelet keeps a percentage in 32 bits.
        Some(percent) => {
            Some(Quantity::from_bytes((capacity as f64 * f64::from(percent.parse::<f32>().ok()? / 100.0)) as u64))
        }
        None => threshold.parse().ok(),
    });
    amount.unwrap_or_default()
}

/// Of a set such as `0-1,4`, whose ranges may overlap.
fn cpus_in(set: &str) -> u64 {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.trim().parse::<u16>().ok()?..=last.trim().parse().ok()?)
    };
    set.split(',').filter_map(range).flatten().collect::<BTreeSet<_>>().len() as u64
}
