//! An Auto Scaling group's tags. From some, the cluster autoscaler learns what a node would be while there is none.

use crate::model::launch::{LABEL_TAG, MAX_TAGS, owner_tags};
use crate::pipeline::Launching;
use crate::preview::profile::Profile;
use crate::report::{Code, Report};
use cloudup_ec2::Tags;
use nodeup_model::config::Os;

const AUTOSCALER: &str = "k8s.io/cluster-autoscaler/";
const TAINT_TAG: &str = "k8s.io/cluster-autoscaler/node-template/taint/";
const RESOURCE_TAG: &str = "k8s.io/cluster-autoscaler/node-template/resources/";
const MAX_KEY_CHARS: usize = 128;
/// Those that follow from the machine's type.
const BY_TYPE: [&str; 3] = ["cpu", "memory", "pods"];

/// The user's own tags win over those for the autoscaler.
pub fn of(launch: &Launching, report: &Report) -> Tags {
    let mut tags = if launch.group.scaling.policies.is_autoscaled() { for_autoscaler(launch) } else { Tags::new() };
    tags.retain(|key, _| {
        let fits = key.chars().count() <= MAX_KEY_CHARS;
        if !fits {
            let message = format!("the tag {key} is too long, so the autoscaler lacks it while the group is empty");
            report.warn(launch.group.span, Code::NotCarried, message, "shorten the label's or taint's key");
        }
        fits
    });
    tags.extend(launch.data.tags.clone());
    tags.extend(owner_tags(launch.config()));
    // One place is kept for Terraform's mark.
    if tags.len() >= MAX_TAGS {
        let message =
            format!("the Auto Scaling group would have {} tags, and there is room for {}", tags.len(), MAX_TAGS - 1);
        let help = "remove some cloudLabels, or set `autoscale: false`: each label and taint takes a tag";
        report.error(launch.group.span, Code::InvalidLaunchField, message, help);
    }
    tags
}

/// Whether [`of`] could have given this key, for other labels, taints or resources.
pub fn is_for_autoscaler(key: &str, launch: &Launching) -> bool {
    [LABEL_TAG, TAINT_TAG, RESOURCE_TAG].iter().any(|start| key.starts_with(start))
        || discovery(launch).iter().any(|(own, _)| own == key)
}

fn discovery(launch: &Launching) -> [(String, String); 2] {
    [("enabled", "true"), (launch.cluster.name_in_aws(), "owned")]
        .map(|(key, value)| (format!("{AUTOSCALER}{key}"), value.into()))
}

fn for_autoscaler(launch: &Launching) -> Tags {
    let setup = &launch.built.setup;
    let mut tags = Tags::from(discovery(launch));
    for (key, value) in setup.config.kubelet.labels.iter().chain(&setup.controller_labels) {
        tags.insert(format!("{LABEL_TAG}{key}"), value.clone());
    }
    // It takes every group for Linux.
    if setup.config.os == Os::Windows {
        tags.insert(format!("{LABEL_TAG}kubernetes.io/os"), Os::Windows.to_string());
    }
    // A taint that is soon lifted would rule the group out for every pod. Of two with one key, the binding one stays.
    let mut taints: Vec<_> = setup.taints.iter().filter(|taint| !taint.is_for_startup()).collect();
    taints.sort_by_key(|taint| taint.effect != "PreferNoSchedule");
    for taint in taints {
        tags.insert(format!("{TAINT_TAG}{}", taint.key), format!("{}:{}", taint.value, taint.effect));
    }
    tags.extend(resources(launch).into_iter().map(|(name, amount)| (format!("{RESOURCE_TAG}{name}"), amount)));
    tags
}

/// What pods can have of the least of the group's types. The autoscaler takes a tag's amount as allocatable.
fn resources(launch: &Launching) -> Tags {
    let profiles = Profile::all(launch.built, None);
    let has_any_type = launch.group.scaling.has_requirements();
    let mut resources = Tags::new();
    for name in profiles.iter().take(1).flat_map(|profile| profile.allocatable.keys()) {
        let least = profiles.iter().map(|profile| profile.allocatable.get(name)).min().flatten();
        let is_unknown = has_any_type && BY_TYPE.contains(&name.as_str());
        if let Some(least) = least.filter(|least| !least.is_zero() && !is_unknown) {
            resources.insert(name.clone(), least.to_string());
        }
    }
    if !launch.data.efa_cards.is_empty() {
        resources.insert("vpc.amazonaws.com/efa".into(), launch.data.efa_cards.len().to_string());
    }
    // On a VPC network, each Windows pod asks for an address.
    if let Some(pods) = resources.get("pods").filter(|_| launch.config().os == Os::Windows)
        && launch.cluster.network.enis.is_some()
    {
        resources.insert("vpc.amazonaws.com/PrivateIPv4Address".into(), pods.clone());
    }
    resources
}
