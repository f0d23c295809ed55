//! What a group's launch must have, and what its target cannot carry.

use super::launch::Launching;
use super::{Build, Target};
use crate::model::launch::check_ec2_names;
use crate::model::scaling::Launcher;
use crate::model::{Cloud, Cluster, Group, Launch};
use crate::report::{Code, Diagnostic, Report, Severity};

/// EC2's limit on a launch template's name.
const MAX_NAME_BYTES: usize = 128;

/// Moves what was `found` in a group's launch and scaling settings to `report`. The rules are EC2's, so they give only
/// warnings where the spec names no cloud, and nothing on another cloud.
pub(super) fn judge(cluster: &Cluster, group: &Group, launched_by: Option<Target>, found: Report, report: &Report) {
    let is_on_ec2 = match cluster.cloud.value {
        Cloud::Aws { .. } => true,
        Cloud::None => launched_by.is_some(),
        Cloud::Other(other) => {
            if launched_by.is_some() || group.scaling.launcher.value.is_some() {
                let message = format!("this is for EC2, and the cluster is on {other}");
                report.error(
                    cluster.cloud.span,
                    Code::NotAws,
                    message,
                    "use the user data that a plain `render` writes",
                );
            }
            return;
        }
    };
    for diagnostic in found.into_diagnostics() {
        let severity = if is_on_ec2 { diagnostic.severity } else { diagnostic.severity.max(Severity::Warning) };
        report.add(Diagnostic { severity, ..diagnostic });
    }
    if is_on_ec2 {
        check_ec2_names(&group.machine, report);
    }
    let image = &group.machine.image;
    if launched_by.is_some() && image.name.is_none() {
        report.error(
            image.span,
            Code::MissingField,
            "`image` is missing",
            "add an AMI: its id, OWNER/NAME, or ssm:PARAMETER",
        );
    }
    // Whatever launches in the subnets needs each to be declared, even if the Cluster declares none.
    let needs_subnets = launched_by == Some(Target::Karpenter)
        || (is_on_ec2 && group.scaling.is_launched_by(Launcher::AutoScalingGroup));
    let severity = if needs_subnets { Severity::Error } else { Severity::Warning };
    for subnet in &group.scaling.subnets {
        if subnet.is_misnamed || (needs_subnets && !subnet.is_declared && subnet.id.is_none()) {
            let message = format!("the Cluster has no subnet `{}`", subnet.name.value);
            let help = "name one of its `subnets`, or write a subnet's id";
            report.add(Diagnostic::new(severity, Code::InvalidLaunchField, message, help).at(subnet.name.span));
        }
    }
}

/// Notes the fields that are for another target than the one that launches the group.
pub(super) fn note_unused(group: &Group, launch: &Launch, target: Target, is_launched: bool, report: &Report) {
    if !is_launched || target == Target::Karpenter {
        return;
    }
    if launch.karpenter.place.is_given {
        let help = "add `manager: Karpenter`, and use `render --target karpenter`";
        report.warn(launch.karpenter.place.span, Code::NotCarried, "Karpenter does not launch this group", help);
    }
    let Launch { data, places, .. } = launch;
    let ours = [
        (group.scaling.launcher.value.is_some(), group.scaling.launcher.span),
        (data.placement_group.is_some(), places.placement_group),
        (data.reservation.is_some(), places.reservation),
        (!data.efa_cards.is_empty(), places.efa),
    ];
    for (_, span) in ours.into_iter().filter(|(is_given, _)| *is_given && target == Target::Kops) {
        let message = "kops launches this group, and has no such setting";
        report.warn(span, Code::NotCarried, message, "remove it, or launch the group with `apply` or Terraform");
    }
}

pub(super) fn check_templates(build: &Build, report: &Report) {
    for launch in build.launches() {
        report.for_group(launch.group_name(), |report| check_template(launch.group, &launch, report));
    }
    if !build.groups.is_empty() && !build.groups.iter().any(|built| built.is_launched) {
        let message = "every group is Karpenter's, so there is no launch template to make";
        report.add(Diagnostic::error(Code::NoGroups, message, "use `render --target karpenter`"));
    }
}

/// Says what a launch template lacks or cannot carry.
fn check_template(group: &Group, launch: &Launch, report: &Report) {
    let Launch { name, data, places, .. } = launch;
    let scaling = &group.scaling;
    let is_managed = scaling.is_launched_by(Launcher::ManagedNodeGroup);
    if group.machine.main_type.is_none() && !(launch.auto_scaling.is_some() && scaling.has_requirements()) {
        let help = "add an EC2 type, as in `machineType: m7i.large`";
        report.error(group.machine.places.machine_type, Code::MissingField, "`machineType` is missing", help);
    }
    if name.len() > MAX_NAME_BYTES {
        let message = format!("the launch template's name, {name}, is over EC2's {MAX_NAME_BYTES} characters");
        report.error(group.span, Code::InvalidName, message, "shorten the group's name");
    }
    if data.instance_profile.is_none() && !is_managed {
        let message = "the instances get no instance profile, and so no right to ECR or S3";
        report.note(
            group.span,
            Code::LaunchDefault,
            message,
            "set iam.profile, or `managedNodeGroup: true` if EKS supplies it",
        );
    }
    if data.security_groups.is_empty() && launch.kops_security_group.is_none() {
        let help = "set securityGroupOverride to the id of one that reaches the API server";
        report.warn(group.span, Code::LaunchDefault, "the instances get their VPC's default security group", help);
    }
    let is_burstable = |name: &str| name.strip_prefix('t').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if let Some(other) = data.machine_type.as_ref().filter(|name| data.cpu_credits.is_some() && !is_burstable(name)) {
        let message = format!("{other} has no CPU credits, and Terraform leaves this out for it");
        report.warn(places.cpu_credits, Code::NotCarried, message, "remove it, or use a T type");
    }
    note_left_out(group, launch, report);
}

/// Notes the fields for which neither the template nor what launches it has a place.
fn note_left_out(Group { machine, scaling, .. }: &Group, launch: &Launch, report: &Report) {
    let help = "kops makes the autoscaler's ConfigMap of priorities; without kops, write it yourself";
    Launching::note_not_carried("an Auto Scaling group", &[scaling.policies.priority], help, report);
    let places = &scaling.places.not_in_template;
    match scaling.launcher.value {
        Some(Launcher::AutoScalingGroup) => {}
        Some(Launcher::ManagedNodeGroup) => {
            let places = [&places[..], &launch.places.for_managed_group].concat();
            let help = "give that to `aws eks create-nodegroup`";
            Launching::note_not_carried("a managed node group's template", &places, help, report);
        }
        None => {
            if machine.places.mixed_policy.is_given && launch.places.max_price.is_given {
                let message = "with a mixedInstancesPolicy, the spot price is not the launch template's";
                let help = "set `autoScalingGroup: true`, or put it in your own group's instances distribution";
                report.note(launch.places.max_price.span, Code::NotCarried, message, help);
            }
            let help = "set `autoScalingGroup: true`, or put that on an Auto Scaling group of your own";
            Launching::note_not_carried("a launch template", places, help, report);
        }
    }
}
