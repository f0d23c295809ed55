//! Whether new machines would be born with the spec. If not, each one would undo a part of the roll.

use super::survey::Group;
use crate::aws::owner::is_terraforms;
use crate::kubernetes::Api;
use crate::model::Manager;
use crate::model::karpenter::NODE_POOL_KEY;
use cloudup_ec2::Account;
use nodeup_model::config::Fingerprint;
use nodeup_model::user_data::{self, Payload};
use serde_json::Value;

const NODE_CLASSES: &str = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses";

pub enum Published {
    Yes,
    /// With what to do.
    No(String),
    /// With the reason.
    Unchecked(String),
}

pub fn check(api: &Api, account: Option<&dyn Account>, group: &Group, is_kops: bool) -> Published {
    let built = group.built;
    let judge = |user_data: &[u8], holder: String, fix: &str| {
        if fingerprint_in(user_data) == Some(built.fingerprint()) {
            return Published::Yes;
        }
        Published::No(format!("{holder} does not have this spec yet, so new machines would be born stale; {fix}"))
    };
    let has_pool = group.members.iter().any(|member| member.node.label(NODE_POOL_KEY).is_some());
    if has_pool || built.group.manager.value == Manager::Karpenter {
        let holder = format!("the EC2NodeClass {}", built.name());
        return match api.get::<Value>(NODE_CLASSES, built.name()) {
            Ok(Some(class)) => {
                let user_data = class["spec"]["userData"].as_str().unwrap_or_default();
                judge(user_data.as_bytes(), holder, "apply karpenter.yaml first")
            }
            Ok(None) => Published::Unchecked(format!("{holder} is not in the cluster")),
            Err(error) => Published::Unchecked(error.to_string()),
        };
    }
    let Some((account, machines)) = account.zip(group.machines.as_ref()) else {
        return Published::Unchecked("it is known only on AWS, with credentials".into());
    };
    let own = (built.launch.name.clone(), "$Default".into());
    let (template, version) = machines.group.as_ref().and_then(|group| group.template.clone()).unwrap_or(own);
    let fix = match &machines.group {
        Some(scaling) if is_terraforms(&scaling.tags) => "apply the Terraform module first",
        Some(_) if is_kops && !machines.is_ours => "run `kops replace` and `kops update cluster` first",
        _ => "run `cloudup apply --yes` first, or apply the Terraform module",
    };
    match account.user_data(&template, &version) {
        Ok(Some(user_data)) => judge(&user_data, format!("version {version} of the launch template {template}"), fix),
        Ok(None) if built.group.scaling.launcher.value.is_some() => {
            Published::No(format!("there is no launch template {template} in {}; {fix}", account.region()))
        }
        Ok(None) => Published::Unchecked(format!("there is no launch template {template} in {}", account.region())),
        Err(error) => Published::Unchecked(error.to_string()),
    }
}

fn fingerprint_in(user_data: &[u8]) -> Option<Fingerprint> {
    match user_data::unpack(user_data).ok()? {
        Payload::Config(config) => Some(config.revision?.fingerprint),
        Payload::Spilled(pointer) => pointer.fingerprint,
    }
}
