//! The machine types that a spec names, and what EC2 says of those that the built-in table lacks.

use super::Lock;
use crate::diagnostic::Report;
use crate::resolve::instance_types::{InstanceType, TYPES};
use crate::source::{Sources, View};
use crate::spec::Spec;
use anyhow::Context;
use cloudup_ec2::{Account, MachineType};
use std::collections::BTreeSet;

/// The types that may launch. A mixed-instances list replaces `machineType`.
pub fn of_group<'a>(group: &View<'a>) -> Vec<&'a str> {
    let mixed = group.at("mixedInstancesPolicy.instances").items();
    let views = if mixed.is_empty() { vec![group.key("machineType")] } else { mixed };
    let names = views.iter().filter_map(View::word).flat_map(|list| list.split(','));
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}

#[derive(Default)]
pub struct Named {
    pub all: BTreeSet<String>,
    /// On AWS, those that neither the table nor a `machine` section describes.
    pub undescribed: BTreeSet<String>,
}

impl Named {
    pub fn in_spec(sources: &Sources, report: &Report, spec: &Spec, is_aws: bool) -> Self {
        let mut named = Self::default();
        for group in spec.groups.iter().map(|group| Spec::view(sources, report, None, Some(group))) {
            for name in of_group(&group) {
                named.all.insert(name.into());
                if is_aws && !TYPES.contains_key(name) && !group.key("machine").is_set() {
                    named.undescribed.insert(name.into());
                }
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
