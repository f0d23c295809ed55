//! kops' own InstanceGroups with our script as a part, and the policy that their nodes need.

use crate::model::S3Folder;
use crate::node::{OUR_PART, SHELL_SCRIPT};
use crate::pipeline::{Build, GroupBuild};
use nodeup_model::config::{S3Object, SecretSource};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// One YAML document, in JSON's syntax, for each group.
pub fn manifest(build: &Build) -> String {
    Vec::from_iter(build.groups.iter().filter_map(group).map(|group| format!("{group:#}\n"))).join("---\n")
}

/// cloud-init keeps the last script of a name, and kops puts its own, of our part's name, first.
fn group(built: &GroupBuild) -> Option<Value> {
    let mut group = built.kops_group.clone()?;
    let part = |name: &str, kind: &str, content: &str| json!({"name": name, "type": kind, "content": content});
    let users = built.setup.user_parts.parts.iter().map(|own| part(&own.name, &own.content_type, &own.content));
    let ours = part(OUR_PART, SHELL_SCRIPT, &built.user_data.kops_part.as_ref()?.script);
    group["spec"]["additionalUserData"] = users.chain([ours]).collect();
    Some(group)
}

/// The statements for `additionalPolicies.node`. kops' node role reads no bucket and no parameter.
pub fn policy(build: &Build) -> Vec<Value> {
    let groups: Vec<_> = build.groups.iter().filter(|built| built.kops_group.is_some()).collect();
    let partition = partition(&groups);
    let mut objects = BTreeSet::new();
    let mut parameters = BTreeSet::new();
    for built in groups {
        let config = &built.setup.config;
        let urls = config.assets.iter().flat_map(|asset| &asset.urls);
        let signed = urls.filter_map(|url| config.aws.as_ref()?.object_at(url));
        let spilled = built.user_data.spill.iter().filter_map(|spill| S3Object::at(&spill.url));
        objects
            .extend(signed.chain(spilled).map(|object| format!("arn:{partition}:s3:::{}", readable(build, &object))));
        for SecretSource::Ssm(name) in config.secret_references.iter().map(|reference| &reference.source) {
            let in_any_account = format!("arn:{partition}:ssm:*:*:parameter/{}", name.as_str().trim_start_matches('/'));
            parameters.insert(if name.as_str().starts_with("arn:") { name.to_string() } else { in_any_account });
        }
    }
    let needs = [("s3:GetObject", objects), ("ssm:GetParameter", parameters)].into_iter();
    let statement = |(action, resources)| json!({"Effect": "Allow", "Action": [action], "Resource": resources});
    needs.filter(|(_, resources)| !resources.is_empty()).map(statement).collect()
}

/// All of the store, since the names of its files change with each render, or else the object alone. Never all of a
/// folder in kops' own bucket, which holds the CA's key.
fn readable(build: &Build, object: &S3Object) -> String {
    let key = object.plain_key();
    let bucket = &object.bucket;
    let store = build.cluster.store.in_s3().filter(|store| store.bucket == *bucket && key.starts_with(&store.key("")));
    let state = build.cluster.kops.config_base.value.as_ref().and_then(|text| text.parse::<S3Folder>().ok());
    let pattern = match store {
        Some(_) if state.is_some_and(|state| state.bucket == *bucket) => with_any_checksum(&key),
        Some(store) => store.key("*"),
        None => key,
    };
    format!("{bucket}/{pattern}")
}

/// A stored file's name ends in `-CHECKSUM`. To IAM, a `?` is any one character.
fn with_any_checksum(key: &str) -> String {
    key.rsplit_once('-').map_or(key.into(), |(name, checksum)| format!("{name}-{}", "?".repeat(checksum.len())))
}

fn partition(groups: &[&GroupBuild]) -> &'static str {
    let subnets = groups.iter().flat_map(|built| &built.group.scaling.subnets);
    match subnets.filter_map(|subnet| subnet.zone.as_ref()).next().map(|zone| zone.value.as_str()) {
        Some(zone) if zone.starts_with("cn-") => "aws-cn",
        Some(zone) if zone.starts_with("us-gov-") => "aws-us-gov",
        _ => "aws",
    }
}
