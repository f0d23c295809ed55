//! The tags that kops gives a node, and those that mark a launch template as ours.

use crate::model::{Cluster, Group};
use crate::report::{Code, Report, Span};
use crate::spec::{FieldType, Layers, Level, Map, Text, fields};
use cloudup_ec2::Tags;
use nodeup_model::config::Config;
use std::collections::BTreeMap;

const OWNER: [&str; 2] = ["cloudup/cluster", "cloudup/group"];
/// Marks what the Terraform module made. `apply` compares that with the spec, and never changes it.
pub const TERRAFORM_TAG: (&str, &str) = ("cloudup/managed-by", "terraform");
/// On any one resource.
pub const MAX_TAGS: usize = 50;
const MAX_OWN_TAGS: usize = MAX_TAGS - OWNER.len();
/// kops-controller labels a Node by its instance's tags of this kind.
pub const LABEL_TAG: &str = "k8s.io/cluster-autoscaler/node-template/label/";

/// The tags of the cluster and then of the group. Both are needed, since `a.b.c` could be the name of two groups in
/// two clusters.
pub fn owner_tags(config: &Config) -> [(String, String); 2] {
    owner_tags_of(&config.cluster, &config.group)
}

pub fn owner_tags_of(cluster: &str, group: &str) -> [(String, String); 2] {
    [(OWNER[0].into(), cluster.into()), (OWNER[1].into(), group.into())]
}

/// The key by which AWS's cloud controller knows its cluster's resources.
pub fn cluster_tag(name: &str) -> String {
    format!("kubernetes.io/cluster/{name}")
}

fields! {
    pub struct Fields: for_launch, topic(Launching) {
        /// Tags for the instances; a group's win over the cluster's.
        tags: Map<Text> = "cloudLabels";
    }
}

pub struct InstanceTags {
    pub all: Tags,
    /// Where the user's own are, by key.
    pub places: BTreeMap<String, Span>,
}

/// `name` is the launch's.
pub fn read(
    layers: Layers,
    cluster: &Cluster,
    group: &Group,
    name: &str,
    controller_labels: &BTreeMap<String, String>,
    report: &Report,
) -> InstanceTags {
    let Fields { tags: given, .. } = layers.fields(report);
    let mut tags = Tags::from([("Name".into(), name.into()), (cluster_tag(cluster.name_in_aws()), "owned".into())]);
    let mut fixed = Tags::new();
    if cluster.is_kops {
        tags.insert("KubernetesCluster".into(), cluster.name_in_aws().into());
        tags.extend(cluster.kops.termination_tag.iter().map(|key| (key.clone(), String::new())));
        fixed.extend(controller_labels.iter().map(|(key, value)| (format!("{LABEL_TAG}{key}"), value.clone())));
        fixed.insert(format!("{LABEL_TAG}node-role.kubernetes.io/node"), String::new());
        fixed.insert("k8s.io/role/node".into(), "1".into());
        fixed.insert("kops.k8s.io/instancegroup".into(), group.name.value.clone());
    }
    let mut places = BTreeMap::new();
    let levels = [Level::Cluster, Level::Group].map(|level| Map::<Text>::bind(given.at_level(level)));
    for (key, field) in levels.iter().flat_map(Map::entries_and_removals) {
        let Some(value) = field.get() else {
            tags.remove(key);
            continue;
        };
        if let Some(fix) = fault(key, value) {
            field.key_error(Code::InvalidLaunchField, "EC2 cannot have this tag", fix);
        } else if let Some(own) = fixed.get(key).filter(|own| *own != value) {
            field.warn(Code::NotCarried, format!("kops' controllers need this tag to be `{own}`"), "remove it");
        }
        tags.insert(key.into(), value.into());
        places.insert(key.into(), field.span());
    }
    tags.extend(fixed);
    if tags.len() > MAX_OWN_TAGS {
        let message = format!("the instances would have {} tags, and there is room for {MAX_OWN_TAGS}", tags.len());
        given.key_error(Code::InvalidLaunchField, message, "remove some cloudLabels");
    }
    InstanceTags { all: tags, places }
}

fn fault(key: &str, value: &str) -> Option<&'static str> {
    let rules = [
        (!(1..=128).contains(&key.chars().count()), "a key has 1 to 128 characters"),
        (value.chars().count() > 256, "a value has up to 256 characters"),
        (key.to_ascii_lowercase().starts_with("aws:"), "keys that begin with `aws:` are AWS's own"),
        (
            OWNER.contains(&key) || key == TERRAFORM_TAG.0,
            "cloudup marks its launch templates with this key; choose another",
        ),
        (key.chars().chain(value.chars()).any(char::is_control), "write it on one line, without control characters"),
    ];
    rules.into_iter().find_map(|(is_broken, fix)| is_broken.then_some(fix))
}
