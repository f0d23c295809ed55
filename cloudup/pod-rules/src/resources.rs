//! Resources' names, and the sums over a pod's containers.

use crate::api::{Amount, PodSpec, Requirements};
use kubelet_rules::Quantity;
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const STORAGE: &str = "ephemeral-storage";
pub const PODS: &str = "pods";
/// What every node has, and so what is unknown, not zero, where a node's description lacks it.
pub const BASIC: [&str; 3] = [CPU, MEMORY, STORAGE];
const HUGEPAGES: &str = "hugepages-";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ResourceList(pub BTreeMap<String, Quantity>);

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = BTreeMap::<String, Amount>::deserialize(deserializer)?;
        Ok(Self(written.into_iter().map(|(name, amount)| (name, amount.0)).collect()))
    }
}

impl ResourceList {
    pub fn get(&self, name: &str) -> Option<Quantity> {
        self.0.get(name).copied()
    }

    pub(crate) fn nonzero(&self, name: &str) -> Option<Quantity> {
        self.get(name).filter(|amount| !amount.is_zero())
    }

    pub(crate) fn or_zero(&self, name: &str) -> Quantity {
        self.get(name).unwrap_or_default()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Quantity)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As the API server stores it.
    pub(crate) fn round(&mut self) {
        self.0.values_mut().for_each(|amount| *amount = amount.rounded_to_milli());
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.merge(other.iter(), Quantity::saturating_add);
    }

    /// Adds those that it lacks.
    pub(crate) fn fill<'a>(&mut self, other: impl Iterator<Item = (&'a str, Quantity)>) {
        self.merge(other, |own, _| own);
    }

    fn merge<'a>(
        &mut self,
        other: impl Iterator<Item = (&'a str, Quantity)>,
        both: fn(Quantity, Quantity) -> Quantity,
    ) {
        for (name, amount) in other {
            match self.0.get_mut(name) {
                Some(own) => *own = both(*own, amount),
                None => drop(self.0.insert(name.into(), amount)),
            }
        }
    }
}

pub fn is_hugepages(name: &str) -> bool {
    name.starts_with(HUGEPAGES)
}

/// In bytes, if the name is that of hugepages of a whole and positive size.
pub fn page_size(name: &str) -> Option<i128> {
    let size: Quantity = name.strip_prefix(HUGEPAGES)?.parse().ok()?;
    (size.milli_value() % 1000 == 0 && size.value() > 0).then(|| size.value())
}

/// Not a device's, or another extended resource.
pub fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

pub fn may_overcommit(name: &str) -> bool {
    is_native(name) && !is_hugepages(name)
}

/// Go holds these in 64 bits.
pub fn narrow(number: i128) -> i64 {
    number.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl PodSpec {
    /// The most that runs at once: the containers with all sidecars, or an init container with those before it.
    pub(crate) fn container_total(&self, side: fn(&Requirements) -> &ResourceList) -> ResourceList {
        let (mut running, mut peak) = (ResourceList::default(), ResourceList::default());
        for container in &self.init_containers {
            if container.restarts_always() {
                running.add(side(&container.resources));
            } else {
                let mut starting = side(&container.resources).clone();
                starting.add(&running);
                peak.merge(starting.iter(), Quantity::max);
            }
        }
        self.containers.iter().for_each(|container| running.add(side(&container.resources)));
        running.merge(peak.iter(), Quantity::max);
        running
    }

    /// `spec.resources`, unless it names nothing.
    pub(crate) fn pod_level(&self) -> Option<&Requirements> {
        self.resources.as_ref().filter(|own| !own.requests.is_empty() || !own.limits.is_empty())
    }

    /// What the scheduler sets aside.
    pub(crate) fn effective_requests(&self) -> ResourceList {
        let mut requests = self.pod_level().map(|own| own.requests.clone()).unwrap_or_default();
        requests.fill(self.container_total(|resources| &resources.requests).iter());
        requests.add(&self.overhead);
        requests
    }
}
