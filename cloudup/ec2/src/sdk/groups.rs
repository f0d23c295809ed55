//! `AutoScaling` on the AWS SDK.

use super::failure::Call;
use super::{Session, group_data};
use crate::auto_scaling::{
    AutoScaling, Capacity, Group, HOOK, HOOK_RESULT, HOOK_TRANSITION, Names, TemplateVersion, Write,
};
use crate::{Result, Tags};
use aws_sdk_autoscaling::Client;

const PAGE_SIZE: i32 = 100;
/// What one call can attach or detach.
const MAX_BALANCERS: usize = 10;
const CREATE_ACTIONS: &str = "autoscaling:CreateAutoScalingGroup and autoscaling:CreateOrUpdateTags with ec2:RunInstances and ec2:CreateTags and iam:PassRole (an account's first group needs iam:CreateServiceLinkedRole too)";

/// Sends a request about one group. The SDK's builders share no trait, so this cannot be a function.
macro_rules! send {
    ($group:expr, $name:literal, $actions:expr, $request:expr) => {
        $request
            .auto_scaling_group_name($group)
            .send()
            .await
            .map_err(|error| call($name, $actions, $group).failed(error))
    };
}

fn call(name: &'static str, actions: &'static str, group: &str) -> Call {
    Call::new(name, actions, format!("the Auto Scaling group {group}"))
}

impl AutoScaling for Session {
    fn scaling_groups(&self) -> Result<Vec<Group>> {
        let resource = format!("the Auto Scaling groups of {}", self.region);
        let call = Call::new("DescribeAutoScalingGroups", "autoscaling:DescribeAutoScalingGroups", resource);
        let pages = Client::new(&self.config).describe_auto_scaling_groups().max_records(PAGE_SIZE).into_paginator();
        let found = self.runtime.block_on(pages.items().send().try_collect()).map_err(|error| call.failed(error))?;
        Ok(found.iter().map(group_data::read).collect())
    }

    fn hook_timeout(&self, group: &str) -> Result<Option<i32>> {
        let request = Client::new(&self.config).describe_lifecycle_hooks();
        let answer = self.runtime.block_on(async {
            send!(group, "DescribeLifecycleHooks", "autoscaling:DescribeLifecycleHooks", request)
        })?;
        let hook = answer.lifecycle_hooks().iter().find(|hook| hook.lifecycle_hook_name() == Some(HOOK));
        Ok(hook.map(|hook| hook.heartbeat_timeout().unwrap_or_default()))
    }

    fn write_group(&self, group: &str, template: &TemplateVersion, write: &Write) -> Result<()> {
        self.runtime.block_on(send_write(&Client::new(&self.config), group, template, write))
    }
}

async fn send_write(client: &Client, group: &str, template: &TemplateVersion, write: &Write) -> Result<()> {
    match write {
        Write::Create(capacity, tags) => create(client, group, template, capacity, tags).await?,
        Write::Update(capacity) => update(client, group, template, capacity).await?,
        Write::Tag(tags) => {
            let answer = client.create_or_update_tags().set_tags(Some(group_data::tags(group, tags))).send().await;
            answer
                .map_err(|error| call("CreateOrUpdateTags", "autoscaling:CreateOrUpdateTags", group).failed(error))?;
        }
        Write::Untag(keys) => {
            let tags = keys.iter().map(|key| group_data::tag(group, key).build()).collect();
            let answer = client.delete_tags().set_tags(Some(tags)).send().await;
            answer.map_err(|error| call("DeleteTags", "autoscaling:DeleteTags", group).failed(error))?;
        }
        Write::Suspend(names) => {
            let request = client.suspend_processes().set_scaling_processes(Some(Vec::from_iter(names.clone())));
            send!(group, "SuspendProcesses", "autoscaling:SuspendProcesses", request)?;
        }
        Write::Resume(names) => {
            let request = client.resume_processes().set_scaling_processes(Some(Vec::from_iter(names.clone())));
            send!(group, "ResumeProcesses", "autoscaling:ResumeProcesses", request)?;
        }
        Write::AttachLoadBalancers(names) => {
            for names in batches(names) {
                let request = client.attach_load_balancers().set_load_balancer_names(Some(names));
                send!(group, "AttachLoadBalancers", "autoscaling:AttachLoadBalancers", request)?;
            }
        }
        Write::DetachLoadBalancers(names) => {
            for names in batches(names) {
                let request = client.detach_load_balancers().set_load_balancer_names(Some(names));
                send!(group, "DetachLoadBalancers", "autoscaling:DetachLoadBalancers", request)?;
            }
        }
        Write::AttachTargetGroups(arns) => {
            for arns in batches(arns) {
                let request = client.attach_load_balancer_target_groups().set_target_group_arns(Some(arns));
                send!(group, "AttachLoadBalancerTargetGroups", "autoscaling:AttachLoadBalancerTargetGroups", request)?;
            }
        }
        Write::DetachTargetGroups(arns) => {
            for arns in batches(arns) {
                let request = client.detach_load_balancer_target_groups().set_target_group_arns(Some(arns));
                send!(group, "DetachLoadBalancerTargetGroups", "autoscaling:DetachLoadBalancerTargetGroups", request)?;
            }
        }
        Write::PutHook(seconds) => {
            let hook = client.put_lifecycle_hook().lifecycle_hook_name(HOOK).lifecycle_transition(HOOK_TRANSITION);
            let request = hook.default_result(HOOK_RESULT).heartbeat_timeout(*seconds);
            send!(group, "PutLifecycleHook", "autoscaling:PutLifecycleHook", request)?;
        }
        Write::DeleteHook => {
            let request = client.delete_lifecycle_hook().lifecycle_hook_name(HOOK);
            send!(group, "DeleteLifecycleHook", "autoscaling:DeleteLifecycleHook", request)?;
        }
        Write::PutWarmPool(pool) => {
            // Only -1 clears an earlier limit.
            let request = client.put_warm_pool().max_group_prepared_capacity(pool.max_size.unwrap_or(-1));
            send!(group, "PutWarmPool", "autoscaling:PutWarmPool", request.min_size(pool.min_size))?;
        }
        Write::DeleteWarmPool => {
            send!(group, "DeleteWarmPool", "autoscaling:DeleteWarmPool", client.delete_warm_pool())?;
        }
    }
    Ok(())
}

fn batches(names: &Names) -> Vec<Vec<String>> {
    Vec::from_iter(names.clone()).chunks(MAX_BALANCERS).map(<[_]>::to_vec).collect()
}

/// What a creation and an update have alike, on either's builder.
macro_rules! with_capacity {
    ($request:expr, $template:expr, $capacity:expr) => {
        $request
            .min_size($capacity.min_size)
            .max_size($capacity.max_size)
            .vpc_zone_identifier(Vec::from_iter($capacity.subnets.clone()).join(","))
            .capacity_rebalance($capacity.capacity_rebalance)
            .new_instances_protected_from_scale_in($capacity.instance_protection)
            .set_launch_template($capacity.mix.is_none().then(|| group_data::template($template)))
            .set_mixed_instances_policy($capacity.mix.as_ref().map(|mix| group_data::policy($template, mix)))
    };
}

async fn create(
    client: &Client,
    group: &str,
    template: &TemplateVersion,
    capacity: &Capacity,
    tags: &Tags,
) -> Result<()> {
    let request = with_capacity!(client.create_auto_scaling_group(), template, capacity)
        .set_max_instance_lifetime(capacity.lifetime_seconds)
        .set_tags(Some(group_data::tags(group, tags)));
    let Err(error) = send!(group, "CreateAutoScalingGroup", CREATE_ACTIONS, request) else { return Ok(()) };
    if error.code() != "AlreadyExists" {
        return Err(error);
    }
    // This call has no client token, so a retry after a lost answer finds the group that the first try made.
    let found = client.describe_auto_scaling_groups().auto_scaling_group_names(group).send().await;
    let is_ours = |found: &_| group_data::read(found).settings.tags == *tags;
    if found.is_ok_and(|answer| answer.auto_scaling_groups().iter().any(is_ours)) { Ok(()) } else { Err(error) }
}

async fn update(client: &Client, group: &str, template: &TemplateVersion, capacity: &Capacity) -> Result<()> {
    let actions = "autoscaling:UpdateAutoScalingGroup with ec2:RunInstances and ec2:CreateTags and iam:PassRole";
    // Here 0 clears an earlier lifetime, while a creation refuses it.
    let request = with_capacity!(client.update_auto_scaling_group(), template, capacity)
        .max_instance_lifetime(capacity.lifetime_seconds.unwrap_or(0));
    send!(group, "UpdateAutoScalingGroup", actions, request).map(drop)
}
