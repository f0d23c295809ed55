//! One group's `aws_launch_template`.

use super::hcl::{Block, list, quote};
use super::{KOPS_GROUP, OBJECTS};
use crate::export::USER_DATA_FILE;
use crate::model::launch::{MAX_TAGS, TERRAFORM_TAG, owner_tags};
use crate::pipeline::Launching;
use crate::report::{Code, Report};
use cloudup_ec2::{Interface, Reservation, Spot, TemplateData, Volume};

pub fn resources(launch: &Launching, label: &str, has_objects: bool, report: &Report) -> [Block; 2] {
    let data = &launch.data;
    let tags = format!("local.{label}_tags");
    let kops_group = launch.kops_security_group.iter().map(|_| format!("data.aws_security_group.{KOPS_GROUP}.id"));
    let groups: Vec<_> = kops_group.chain(data.security_groups.iter().map(|id| quote(id))).collect();
    let groups = (!groups.is_empty()).then(|| list(groups));
    let interfaces = data.interfaces();
    let metadata = Block::new("metadata_options")
        .text("http_endpoint", Some("enabled"))
        .text("instance_metadata_tags", Some("disabled"))
        .text("http_tokens", data.metadata.http_tokens.as_deref())
        .maybe("http_put_response_hop_limit", data.metadata.hop_limit)
        .text("http_protocol_ipv6", Some(if data.metadata.ipv6 { "enabled" } else { "disabled" }));
    let single = |block: &str, name: &str, text: &Option<String>| {
        text.as_ref().map(|text| Block::new(block).set(name, quote(text)))
    };
    let is_arn = data.instance_profile.as_ref().is_some_and(|profile| profile.starts_with("arn:"));
    let tagged = |kind| Block::new("tag_specifications").set("resource_type", quote(kind)).set("tags", &tags);

    let template = Block::new(format!("resource \"aws_launch_template\" \"{label}\""))
        .set("name", quote(&launch.name))
        .set("update_default_version", true)
        .set("image_id", format!("data.aws_ami.{label}.id"))
        .text("instance_type", data.machine_type.as_deref())
        .text("key_name", data.key_name.as_deref())
        .maybe("ebs_optimized", data.ebs_optimized)
        .maybe("vpc_security_group_ids", groups.as_ref().filter(|_| interfaces.is_empty()))
        .set(
            "user_data",
            format!("sensitive(filebase64(\"${{path.module}}/{}/{USER_DATA_FILE}\"))", launch.group_name()),
        )
        .set("tags", format!("merge({tags}, {})", marks(launch, report)))
        .maybe("depends_on", has_objects.then(|| format!("[aws_s3_object.{OBJECTS}]")))
        .with([volume(format!("data.aws_ami.{label}.root_device_name"), &launch.root)])
        .with(data.volumes.iter().map(|(device, extra)| volume(quote(device), extra)))
        .with([metadata, Block::new("monitoring").set("enabled", data.monitoring)])
        .with(single("iam_instance_profile", if is_arn { "arn" } else { "name" }, &data.instance_profile))
        .with(placement(data))
        .with(data.reservation.iter().flat_map(reservation))
        .with(single("credit_specification", "cpu_credits", &data.cpu_credits))
        .with(data.spot.as_ref().map(spot))
        .with(interfaces.iter().map(|one| interface(one, data, groups.as_ref())))
        .with(TemplateData::TAGGED.map(tagged));
    [Block::new("locals").with([Block::map(&format!("{label}_tags"), &data.tags)]), template]
}

/// The template's own tags, by which `roll` knows it and `apply` leaves it to Terraform.
fn marks(launch: &Launching, report: &Report) -> String {
    let owner = owner_tags(launch.config());
    let marks = owner.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain([TERRAFORM_TAG]);
    let marks: Vec<_> = marks.map(|(key, value)| format!("{} = {}", quote(key), quote(value))).collect();
    if launch.data.tags.len() + marks.len() > MAX_TAGS {
        let message = format!("the launch template has no room left for the tag {}", TERRAFORM_TAG.0);
        report.error(launch.group.span, Code::InvalidLaunchField, message, "remove one of the cloudLabels");
    }
    format!("{{ {} }}", marks.join(", "))
}

fn interface(interface: &Interface, data: &TemplateData, groups: Option<&String>) -> Block {
    let block = Block::new("network_interfaces")
        .set("device_index", 0)
        .maybe("network_card_index", interface.card)
        .text("interface_type", interface.kind)
        .set("delete_on_termination", true)
        .maybe("security_groups", groups);
    if !interface.is_primary {
        return block;
    }
    block
        .maybe("associate_public_ip_address", data.public_ip)
        .maybe("ipv6_address_count", data.ipv6_addresses)
        .maybe("ipv6_prefix_count", data.ipv6_prefixes)
}

fn placement(data: &TemplateData) -> Option<Block> {
    let (tenancy, group) = (data.tenancy.as_deref(), data.placement_group.as_deref());
    tenancy.or(group).map(|_| Block::new("placement").text("tenancy", tenancy).text("group_name", group))
}

fn reservation(Reservation { preference, id, resource_group, is_block }: &Reservation) -> Vec<Block> {
    let target = Block::new("capacity_reservation_target")
        .text("capacity_reservation_id", id.as_deref())
        .text("capacity_reservation_resource_group_arn", resource_group.as_deref());
    let mut blocks = vec![
        Block::new("capacity_reservation_specification")
            .text("capacity_reservation_preference", preference.as_deref())
            .with((id.is_some() || resource_group.is_some()).then_some(target)),
    ];
    if *is_block {
        blocks.push(Block::new("instance_market_options").set("market_type", quote(Reservation::BLOCK_MARKET)));
    }
    blocks
}

fn volume(device: String, volume: &Volume) -> Block {
    let ebs = Block::new("ebs")
        .maybe("volume_size", volume.size)
        .text("volume_type", volume.kind.as_deref())
        .maybe("iops", volume.iops)
        .maybe("throughput", volume.throughput)
        .maybe("encrypted", volume.encrypted)
        .text("kms_key_id", volume.key.as_deref())
        .maybe("delete_on_termination", volume.delete_on_termination);
    Block::new("block_device_mappings").set("device_name", device).with([ebs])
}

fn spot(spot: &Spot) -> Block {
    let options = Block::new("spot_options")
        .text("max_price", spot.max_price.as_deref())
        .maybe("block_duration_minutes", spot.duration_minutes)
        .text("instance_interruption_behavior", spot.on_interruption.as_deref());
    Block::new("instance_market_options").set("market_type", quote("spot")).with([options])
}
