//! How a group's machines launch, by kops' fields and defaults. `apply`, Terraform, Karpenter and `diff` all use this.

mod auto_scaling;
mod image;
mod lifelong;
mod mix;
mod network;
mod placement;
mod spot;
mod tags;
mod volumes;

pub use image::Image;
pub use tags::{LABEL_TAG, MAX_TAGS, TERRAFORM_TAG, cluster_tag, owner_tags, owner_tags_of};
pub use volumes::{MAX_GIB, ROOT_GIB};

use super::karpenter::Karpenter;
use super::scaling::Launcher;
use super::{Cluster, Group, Machine};
use crate::report::{At, Code, Place, Report, Span};
use crate::spec::{Flag, Integer, Layers, Schema, Text, fields};
use cloudup_ec2::auto_scaling::Settings;
use cloudup_ec2::{Metadata, TemplateData, Volume};
use nodeup_model::config::made_of;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

const HTTP_TOKENS: &str = "required";
const HOP_LIMIT: i32 = 1;

fields! {
    pub struct Fields: on(Group), for_launch, topic(Launching) {
        /// The EC2 key pair of the instances. Karpenter gives them none.
        key_name: Text = "sshKeyName", on(Cluster);
        /// The machines' identity in AWS.
        iam: Iam = "iam";
        /// How the instance metadata service answers.
        metadata: InstanceMetadata = "instanceMetadata";
        /// Has CloudWatch take the instances' metrics every minute.
        monitoring: Flag = "detailedInstanceMonitoring" default "`false`";
        /// `default`, `dedicated` or `host`. Karpenter cannot launch on hosts.
        tenancy: Text = "tenancy" default "EC2's";
        /// `standard` or `unlimited`, for the T types. Launch templates only.
        cpu_credits: Text = "cpuCredits" default "EC2's";
        /// Makes the instance EBS-optimized. Launch templates only.
        ebs_optimized: Flag = "rootVolumeOptimization" default "EC2's";
    }

    struct Iam: for_launch {
        /// The instance profile's name or ARN.
        profile: Text = "profile" default "in a kops cluster, `nodes.CLUSTER`";
    }

    struct InstanceMetadata: for_launch {
        /// `required` allows only IMDSv2, and `optional` IMDSv1 too.
        http_tokens: Text = "httpTokens" default "`{HTTP_TOKENS}`";
        /// How many hops a token may travel, from 1 to 64. With 1, only pods on the host's network get one.
        hop_limit: Integer = "httpPutResponseHopLimit" default "`{HOP_LIMIT}`";
    }
}

pub(super) fn declare(schema: &mut Schema) {
    schema.add::<Fields>();
    schema.add::<network::Fields>();
    schema.add::<placement::Fields>();
    schema.add::<spot::Fields>();
    schema.add::<tags::Fields>();
    schema.add::<volumes::Fields>();
}

pub struct Launch {
    /// `GROUP.CLUSTER`
    pub name: String,
    /// `None` if `image` is missing, or names no AMI.
    pub image: Option<Image>,
    pub root: Volume,
    /// Only where the spec says.
    pub root_device: Option<At<String>>,
    /// The name of kops' own security group for nodes, where that applies.
    pub kops_security_group: Option<String>,
    /// Also where a mixed-instances policy keeps it out of `data`.
    pub max_price: Option<String>,
    /// Without the user data, and without what takes a lookup: the image, the root volume and kops' security group.
    pub data: TemplateData,
    /// Only with `autoScalingGroup`. Without the subnets and the tags.
    pub auto_scaling: Option<Settings>,
    pub karpenter: Karpenter,
    pub places: Places,
}

pub struct Places {
    pub key_name: Span,
    pub profile: Span,
    pub placement_group: Span,
    pub reservation: Span,
    pub efa: Span,
    /// By id.
    pub security_groups: BTreeMap<String, Span>,
    /// The fields that a managed node group must be given itself.
    pub for_managed_group: [Place; 4],
    pub tenancy: Span,
    pub cpu_credits: Span,
    pub max_price: Place,
    pub volumes: Span,
    /// The user's own tags, by key.
    pub tags: BTreeMap<String, Span>,
    /// The fields that Karpenter's objects have no place for.
    pub not_in_node_pool: Vec<Place>,
}

impl Launch {
    /// kops-controller learns `controller_labels` from the instances' tags.
    pub fn read(
        layers: Layers,
        cluster: &Cluster,
        group: &Group,
        controller_labels: &BTreeMap<String, String>,
        report: &Report,
    ) -> Self {
        let fields: Fields = layers.fields(report);
        let InstanceMetadata { http_tokens, hop_limit, .. } = &fields.metadata;
        let name = name_of(&cluster.name.value, &group.name.value);
        // kops gives this name to both the instance profile and the security group of its nodes.
        let kops_name = cluster.is_kops.then(|| format!("nodes.{}", cluster.name.value));
        let volumes = volumes::read(layers, &group.machine, report);
        let network = network::read(layers, cluster, &group.scaling.subnets, report);
        let market = spot::read(layers, &group.machine, report);
        let tags = tags::read(layers, cluster, group, &name, controller_labels, report);
        let placement = placement::read(layers, report);
        placement.check(group, &market, &network.public_ip, report);
        let mut data = TemplateData {
            machine_type: group.machine.main_type.clone(),
            volumes: volumes.extra.value,
            ebs_optimized: fields.ebs_optimized.get(),
            metadata: Metadata {
                http_tokens: choice(http_tokens, &["required", "optional"]).or(Some(HTTP_TOKENS.into())),
                hop_limit: number(hop_limit, 1..=64).or(Some(HOP_LIMIT)),
                ipv6: network.has_ipv6,
            },
            instance_profile: profile(&fields.iam.profile).or(kops_name.clone().filter(|name| name.len() <= 64)),
            security_groups: network.security_groups.keys().cloned().collect(),
            // EC2 takes this setting only for a machine with one interface.
            public_ip: network.public_ip.value.filter(|_| !placement.adds_interfaces()),
            ipv6_addresses: network.has_ipv6.then_some(1),
            // kops-controller makes this prefix the Node's pod range.
            ipv6_prefixes: (cluster.network.is_ipv6 && cluster.is_kops).then_some(1),
            key_name: fields.key_name.word().map(String::from),
            monitoring: fields.monitoring.is_on(),
            tenancy: choice(&fields.tenancy, &["default", "dedicated", "host"]),
            cpu_credits: choice(&fields.cpu_credits, &["standard", "unlimited"]),
            spot: market.spot.clone(),
            placement_group: placement.group.value,
            reservation: placement.reservation.value,
            efa_cards: placement.efa_cards.value,
            tags: tags.all,
            ..TemplateData::default()
        };
        if group.scaling.is_launched_by(Launcher::ManagedNodeGroup) {
            data.instance_profile = None;
            data.spot = None;
            data.machine_type.take_if(|_| group.machine.types().count() > 1);
        }
        let has_group = group.scaling.is_launched_by(Launcher::AutoScalingGroup);
        let auto_scaling = has_group.then(|| auto_scaling::settings(group, &market, report));
        let [price, minutes, interruption] = market.places;
        let instance_options = [fields.cpu_credits.place(), fields.ebs_optimized.place()];
        let places = Places {
            key_name: fields.key_name.span(),
            profile: fields.iam.profile.span(),
            placement_group: placement.group.span,
            reservation: placement.reservation.span,
            efa: placement.efa_cards.span,
            security_groups: network.security_groups,
            for_managed_group: [fields.iam.profile.filled().place(), price, minutes, interruption],
            tenancy: fields.tenancy.span(),
            cpu_credits: fields.cpu_credits.span(),
            max_price: price,
            volumes: volumes.extra.span,
            tags: tags.places,
            not_in_node_pool: [&market.places[..], &instance_options, &placement.not_in_node_pool].concat(),
        };
        Self {
            name,
            image: group.machine.image.name.as_deref().and_then(|name| Image::parse(name).ok()),
            root: volumes.root,
            root_device: volumes.root_device,
            kops_security_group: kops_name.filter(|_| !network.overrides_security_group),
            max_price: market.max_price,
            data,
            auto_scaling,
            karpenter: Karpenter::read(layers, report),
            places,
        }
    }
}

/// Other clouds name their images and machine types in other ways, so this is only for machines that are on EC2.
pub fn check_ec2_names(machine: &Machine, report: &Report) {
    if let Some(name) = &machine.image.name
        && let Err(fix) = Image::parse(name)
    {
        report.error(machine.image.span, Code::InvalidLaunchField, format!("`{name}` is not an AMI"), fix);
    }
    for At { value: name, span } in machine.types() {
        if !made_of(name, ".-") || !name.contains('.') || name.len() > 63 {
            let message = format!("`{name}` is not an EC2 machine type");
            report.error(*span, Code::InvalidLaunchField, message, "write it as in m7i.large");
        }
    }
}

fn profile(field: &Text) -> Option<String> {
    let is_profile = |text: &str| {
        let name = match text.strip_prefix("arn:") {
            Some(rest) => rest.split_once(":instance-profile/").and_then(|(_, path)| path.rsplit('/').next()),
            None => Some(text),
        };
        name.is_some_and(|name| made_of(name, "+=,.@_-"))
    };
    let help = "write its name, or an ARN as in arn:aws:iam::123456789012:instance-profile/nodes; a role's will not do";
    checked(&field.filled(), "an instance profile", is_profile, help)
}

/// Reports a value that EC2 would refuse, but still gives it: another cloud may take it, and `diff` must see it change.
fn checked(field: &Text, what: &str, is_valid: impl Fn(&str) -> bool, help: &str) -> Option<String> {
    field.check(Code::InvalidLaunchField, what, |text| if is_valid(text) { Ok(()) } else { Err(help) });
    field.word().map(String::from)
}

/// As [`checked`], for one of a few words.
fn choice(field: &Text, choices: &[&str]) -> Option<String> {
    field.filled().choice("a choice here", choices);
    field.word().map(String::from)
}

pub(super) fn number<T: TryFrom<i64> + PartialOrd + Display>(field: &Integer, range: RangeInclusive<T>) -> Option<T> {
    let help = format!("write a number from {} to {}", range.start(), range.end());
    field.within(range, Code::InvalidLaunchField, "in range", &help)
}

/// Whether `text` is an id such as `sg-0123abcd`.
pub(super) fn is_id(text: &str, kind: &str) -> bool {
    let rest = text.strip_prefix(kind).and_then(|rest| rest.strip_prefix('-')).unwrap_or_default();
    !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_lowercase())
}

/// Of a group's launch template and its Auto Scaling group.
pub fn name_of(cluster: &str, group: &str) -> String {
    format!("{group}.{cluster}")
}
