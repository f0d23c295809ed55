//! The machine types that a spec names, and what EC2 says of those that the built-in table lacks.

use super::Lock;
use crate::resolve::Group;
use crate::resolve::instance_types::{InstanceType, TYPES};
use anyhow::Context;
use cloudup_ec2::{Account, MachineType};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Named {
    pub all: BTreeSet<String>,
    /// On AWS, those that only the lock describes, or nothing.
    pub undescribed: BTreeSet<String>,
}

impl Named {
    pub fn by<'a>(groups: impl Iterator<Item = &'a Group>, is_aws: bool) -> Self {
        let mut named = Self::default();
        for size in groups.flat_map(|group| &group.machine.sizes) {
            let Some(name) = &size.machine_type else { continue };
            named.all.insert(name.clone());
            if is_aws && !TYPES.contains_key(name.as_str()) && (size.known.is_some() || size.cpu.is_none()) {
                named.undescribed.insert(name.clone());
            }
        }
        named
    }

    pub fn missing_from(&self, lock: &Lock) -> Vec<String> {
        self.undescribed.iter().filter(|name| !lock.instance_types.contains_key(*name)).cloned().collect()
    }
}

pub fn look_up(account: &dyn Account, names: &[String]) -> anyhow::Result<Vec<(String, InstanceType)>> {
    let found = account.machine_types(names)?;
    let entry = |name: &String| {
        let MachineType { architectures, cpu, memory_mib, nvidia_gpus, enis, addresses_per_eni } = found
            .get(name)
            .cloned()
            .with_context(|| format!("DescribeInstanceTypes: {} has no machine type {name}", account.region()))?;
        let arch = architectures.iter().find_map(|arch| arch.parse().ok());
        let arch = arch.with_context(|| format!("{name} is {}, not amd64 or arm64", architectures.join(" or ")))?;
        Ok((name.clone(), InstanceType { arch, cpu, memory_mib, nvidia_gpus, enis, addresses_per_eni }))
    };
    names.iter().map(entry).collect()
}
