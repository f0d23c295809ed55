//! Which groups a target launches.

use super::{Build, GroupBuild, Target};
use crate::model::launch::Image;
use crate::model::{Cloud, Cluster, Group, Launch, Manager};
use crate::report::{At, Code, Place, Report};
use crate::spec::Documents;
use nodeup_model::config::Config;
use std::ops::Deref;

/// A group that the target launches.
#[derive(Clone, Copy)]
pub struct Launching<'a> {
    pub cluster: &'a Cluster,
    pub built: &'a GroupBuild,
    pub group: &'a Group,
    pub image: &'a Image,
}

impl Build {
    /// Without those that have no valid image, which is an error.
    pub fn launches(&self) -> Vec<Launching<'_>> {
        let is_on_ec2 = !matches!(self.cluster.cloud.value, Cloud::Other(_));
        let launched = self.groups.iter().filter(|built| built.is_launched && is_on_ec2);
        launched
            .filter_map(|built| {
                Some(Launching {
                    cluster: &self.cluster,
                    built,
                    group: &built.group,
                    image: built.launch.image.as_ref()?,
                })
            })
            .collect()
    }
}

impl Deref for Launching<'_> {
    type Target = Launch;

    fn deref(&self) -> &Launch {
        &self.built.launch
    }
}

impl<'a> Launching<'a> {
    pub fn config(&self) -> &'a Config {
        &self.built.setup.config
    }

    pub fn group_name(&self) -> &'a str {
        self.built.name()
    }

    /// Notes which of `places` are given, and so are lost on what `by` names.
    pub fn note_not_carried(by: &str, places: &[Place], help: &str, report: &Report) {
        let given: Vec<_> = places.iter().filter(|place| place.is_given).collect();
        if let Some(first) = given.first() {
            let names: Vec<_> = given.iter().map(|place| format!("`{}`", place.key)).collect();
            report.note(first.span, Code::NotCarried, format!("{by} cannot carry {}", names.join(", ")), help);
        }
    }
}

/// Notes a group that the target leaves out. If no group names Karpenter as its manager, Karpenter takes them all.
pub(super) fn is_launched(
    target: Target,
    documents: &Documents,
    manager: &At<Manager>,
    has_karpenter: bool,
    report: &Report,
) -> bool {
    let name = &documents.name;
    match (target, manager.value) {
        (Target::Preview | Target::Lock | Target::UserData, _) => false,
        (Target::LaunchTemplates, Manager::Karpenter) => {
            let message = "this group gets no launch template: Karpenter makes its own";
            report.for_group(name, |report| {
                report.note(manager.span, Code::Skipped, message, "use `render --target karpenter`")
            });
            false
        }
        (Target::Karpenter, Manager::CloudGroup) if has_karpenter => {
            let message = format!("the group `{name}` gets no NodePool: only others name Karpenter as their manager");
            report.note(documents.spec_span(), Code::Skipped, message, "add `manager: Karpenter` if it should");
            false
        }
        (Target::Kops, Manager::Karpenter) => {
            let message = "this group is not in kops.yaml: kops gives Karpenter's machines no additionalUserData";
            report.for_group(name, |report| {
                report.note(manager.span, Code::Skipped, message, "use `render --target karpenter`")
            });
            false
        }
        (Target::LaunchTemplates | Target::Karpenter | Target::Kops, _) => true,
    }
}
