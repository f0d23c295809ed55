//! Requests against what is left of allocatable, in the scheduler's units: millicores, and else whole units.

use crate::resources::{BASIC, CPU, MEMORY, PODS, is_hugepages, narrow};
use crate::{Caveat, Reason, ResourceList, Verdict};
use kubelet_rules::Quantity;

/// An estimate of memory is taken to be right within one part in this many.
const ESTIMATE_ERROR: u64 = 10;

pub struct Demand {
    resource: String,
    /// Never 0.
    amount: u64,
    text: String,
}

#[derive(Clone)]
struct Supply {
    resource: String,
    allocatable: u64,
    left: u64,
    text: String,
}

#[derive(Clone)]
pub struct Room {
    supplies: Vec<Supply>,
    memory_is_estimate: bool,
}

impl Demand {
    pub fn all(requests: &ResourceList) -> Vec<Self> {
        let all = requests.iter().chain([(PODS, Quantity::from_milli(1000))]).filter(|(_, amount)| !amount.is_zero());
        all.map(|(name, amount)| Self { resource: name.into(), amount: units(name, amount), text: amount.to_string() })
            .collect()
    }
}

impl Room {
    pub fn new(allocatable: &ResourceList, memory_is_estimate: bool) -> Self {
        let supply = |(name, amount)| {
            let allocatable = units(name, amount);
            Supply { resource: String::from(name), allocatable, left: allocatable, text: text(name, allocatable) }
        };
        Self { supplies: allocatable.iter().map(supply).collect(), memory_is_estimate }
    }

    pub fn take(&mut self, demands: &[Demand]) {
        for Supply { resource, allocatable, left, text: said } in &mut self.supplies {
            let Some(demand) = demands.iter().find(|demand| demand.resource == *resource) else { continue };
            *left = left.saturating_sub(demand.amount);
            let (left, all) = (text(resource, *left), text(resource, *allocatable));
            *said = format!("{left} of {all} left after DaemonSets and static pods");
        }
    }

    pub fn judge<'a>(&'a self, demands: &'a [Demand], verdict: &mut Verdict<'a>) {
        let (is_otherwise_fit, mut estimated) = (verdict.fits(), None);
        for Demand { resource, amount, text: wanted } in demands {
            match self.supplies.iter().find(|supply| supply.resource == *resource) {
                None if BASIC.contains(&resource.as_str()) => {
                    verdict.caveats.extend(is_otherwise_fit.then_some(Caveat::UnknownCapacity(resource)));
                }
                None | Some(Supply { allocatable: 0, .. }) => verdict.reasons.push(Reason::Lacks { resource, wanted }),
                Some(supply) => {
                    if supply.left < *amount {
                        verdict.reasons.push(Reason::Short { resource, wanted, left: &supply.text });
                    }
                    if self.memory_is_estimate && resource == MEMORY {
                        estimated = Some((supply, *amount));
                    } else {
                        verdict.at_most(supply.left / amount, resource);
                    }
                }
            }
        }
        if let Some((supply, amount)) = estimated {
            // The estimate matters only where no other limit comes first.
            if is_otherwise_fit
                && supply.left.saturating_sub(supply.allocatable / ESTIMATE_ERROR) / amount < verdict.pods
            {
                verdict.rest_on(Caveat::EstimatedMemory);
            }
            verdict.at_most(supply.left / amount, MEMORY);
        }
    }
}

fn units(resource: &str, amount: Quantity) -> u64 {
    narrow(if resource == CPU { amount.milli_value() } else { amount.value() }).max(0).unsigned_abs()
}

fn text(resource: &str, units: u64) -> String {
    match resource {
        CPU => Quantity::from_milli(units).to_string(),
        _ if BASIC.contains(&resource) || is_hugepages(resource) => Quantity::from_bytes(units).to_string(),
        _ => units.to_string(),
    }
}
