//! The forms that Karpenter's CRDs require of a text, by the names in data/karpenter-fields.tsv.

use crate::model::launch::is_id;
use crate::report::suggest::one_of;
use kubelet_rules::{Quantity, label};

/// The label of a Node, and the tag of its machine, that names their NodePool.
pub const NODE_POOL_KEY: &str = "karpenter.sh/nodepool";
/// Karpenter sets these itself, and refuses them.
const OWN_TAGS: [&str; 4] =
    ["eks:eks-cluster-name", NODE_POOL_KEY, "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass"];
/// What may follow `karpenter.k8s.aws/` in a label.
const AWS_LABELS: &str = "capacity-reservation-id capacity-reservation-interruptible capacity-reservation-type \
    ec2nodeclass instance-accelerator-count instance-accelerator-manufacturer instance-accelerator-name \
    instance-capability-flex instance-category instance-cpu instance-cpu-manufacturer \
    instance-cpu-sustained-clock-speed-mhz instance-ebs-bandwidth instance-encryption-in-transit-supported \
    instance-family instance-generation instance-gpu-count instance-gpu-manufacturer instance-gpu-memory \
    instance-gpu-name instance-hypervisor instance-local-nvme instance-memory instance-network-bandwidth instance-size \
    instance-tenancy nitro-sandbox placement-group-id placement-group-partition";
const SCHEDULES: [&str; 7] = ["@annually", "@yearly", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const VOLUME_UNITS: [(&str, u64); 4] = [("Gi", 59_000), ("G", 64_000), ("Ti", 58), ("T", 64)];

pub fn is_karpenters_tag(key: &str) -> bool {
    key.starts_with("kubernetes.io/cluster") || OWN_TAGS.contains(&key)
}

/// Gives advice for a text that does not have the form.
pub fn check(form: &str, text: &str) -> Result<(), String> {
    let (is_valid, fix) = match form {
        "node-label" => return node_label(text),
        "label-key" => return Ok(label::check_key(text)?),
        "label-value" => return Ok(label::check_value(text)?),
        "duration" => (units(text).is_some(), "write whole hours, minutes or seconds, as in 1h30m"),
        "duration-or-never" => (text == "Never" || units(text).is_some(), "write `Never`, or a duration as in 1h30m"),
        "window" => (is_window(text), "write whole hours and minutes, as in 1h30m"),
        "share" => (is_share(text), "write a number of nodes, or 0% to 100%"),
        "schedule" => (
            SCHEDULES.contains(&text) || text.split_whitespace().count() >= 5,
            "write cron's five fields, or a word such as @daily",
        ),
        "time" => (humantime::parse_rfc3339(text).is_ok(), "write it as in 2030-01-01T00:00:00Z"),
        "quantity" => (text.parse::<Quantity>().is_ok(), "write an amount, as in 500 or 100Gi"),
        "volume-size" => (is_volume_size(text), "write a whole number of Gi, G, Ti or T, up to 59000Gi"),
        "alias" => (is_alias(text), "write it as in al2023@v20240625"),
        "account" => (text.len() == 12 && number(text).is_some(), "write the account's 12 digits"),
        "api-group" => (!text.is_empty() && !text.contains('/'), "write the group without a version"),
        "tag-key" => (!text.is_empty() && !is_karpenters_tag(text), "Karpenter sets such tags itself; remove it"),
        "filled" => (!text.is_empty(), "it cannot be empty"),
        _ => match form.strip_suffix('-') {
            Some(kind) if !is_id(text, kind) => return Err(format!("write an id, as in {form}0123456789abcdef0")),
            _ => return Ok(()),
        },
    };
    if is_valid { Ok(()) } else { Err(fix.into()) }
}

fn node_label(key: &str) -> Result<(), String> {
    label::check_key(key)?;
    let domain = key.split('/').next().unwrap_or(key);
    if domain.ends_with("karpenter.k8s.aws") {
        let known: Vec<_> = AWS_LABELS.split(' ').collect();
        return one_of(key.strip_prefix("karpenter.k8s.aws/").unwrap_or(key), &known).map(drop);
    }
    if key == "kubernetes.io/hostname" || (domain.ends_with("karpenter.sh") && key != "karpenter.sh/capacity-type") {
        return Err("Karpenter keeps this label for itself; use another".into());
    }
    Ok(())
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The units of a duration in whole numbers: `hm` for `1h30m`.
fn units(text: &str) -> Option<String> {
    let unit = |part: &str| {
        let digits = part.strip_suffix(['h', 'm', 's'])?;
        number(digits).and(part.chars().next_back())
    };
    text.split_inclusive(['h', 'm', 's']).map(unit).collect::<Option<String>>().filter(|units| !units.is_empty())
}

fn is_window(text: &str) -> bool {
    matches!(units(text.strip_suffix("0s").unwrap_or(text)).as_deref(), Some("h" | "m" | "hm"))
}

fn is_share(text: &str) -> bool {
    text.strip_suffix('%').map_or(number(text).is_some(), |percent| number(percent).is_some_and(|n| n <= 100))
}

fn is_volume_size(text: &str) -> bool {
    let fits = |(unit, most): &(&str, u64)| text.strip_suffix(unit).and_then(number).is_some_and(|size| size <= *most);
    !text.starts_with('0') && VOLUME_UNITS.iter().any(fits)
}

fn is_alias(text: &str) -> bool {
    text.len() <= 30
        && match text.split_once('@') {
            Some(("al2" | "al2023" | "bottlerocket", version)) => !version.is_empty(),
            Some(("windows2019" | "windows2022" | "windows2025", version)) => version == "latest",
            _ => false,
        }
}
