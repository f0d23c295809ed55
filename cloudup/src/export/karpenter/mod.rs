//! An EC2NodeClass and a NodePool for each group.

mod figures;
mod node_class;
mod node_pool;
mod overlay;

use crate::model::Manager;
use crate::node::UNREGISTERED;
use crate::pipeline::Launching;
use crate::report::{Code, Report};
use kubelet_rules::label;
use nodeup_model::config::Os;
use serde_json::{Value, json};
use std::collections::HashMap;

/// One YAML document, in JSON's syntax, for each object.
pub fn manifest(launches: &[Launching], report: &Report) -> String {
    let mut text = String::new();
    let mut owners = HashMap::new();
    for launch in launches {
        let group = launch.group_name();
        // Nothing but the group's name goes into it: to delete a NodePool is to delete its nodes.
        let name = group.to_ascii_lowercase().replace(['_', '.'], "-");
        if label::check_value(&name).is_err() {
            let help = "shorten the group's name, and end it with a letter or digit";
            report.error(launch.group.span, Code::InvalidName, format!("`{name}` cannot name a NodePool"), help);
        } else if let Some(other) = owners.insert(name.clone(), group) {
            let message = format!("the groups {other} and {group} would share the NodePool {name}");
            report.error(launch.group.span, Code::InvalidName, message, "rename one");
        }
        for object in report.for_group(group, |report| objects(launch, &name, report)) {
            text += &format!("---\n{object:#}\n");
        }
    }
    text
}

fn objects(launch: &Launching, name: &str, report: &Report) -> [Value; 2] {
    advise(launch, report);
    let figures = figures::of(launch, report);
    let mut class = node_class::spec(launch, report);
    class["kubelet"] = figures.kubelet;
    overlay::class(&mut class, launch, report);
    let mut pool = node_pool::spec(launch, name, &figures.too_small, report);
    overlay::pool(&mut pool, launch, report);
    [("karpenter.k8s.aws/v1", "EC2NodeClass", class), ("karpenter.sh/v1", "NodePool", pool)].map(
        |(version, kind, spec)| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}),
    )
}

fn advise(launch: &Launching, report: &Report) {
    let Launching { cluster, group, built, .. } = launch;
    if group.machine.os == Os::Windows {
        let message =
            "Karpenter takes every image of the family Custom for Linux, so this NodePool would launch nothing";
        report.error(
            group.machine.places.os,
            Code::NotCarried,
            message,
            "give only the Linux groups `manager: Karpenter`",
        );
    }
    if group.manager.value != Manager::Karpenter {
        let message = format!("this render adds the taint {UNREGISTERED}, which only Karpenter removes");
        let help = "add `manager: Karpenter`, and `show` and `diff` have it too";
        report.note(group.manager.span, Code::KarpenterDefault, message, help);
    }
    if !launch.config().kubelet.flags.contains_key("cloud-provider") {
        let message = "Karpenter finds its nodes by their provider id, and nothing gives these nodes one";
        report.warn(cluster.cloud.span, Code::NotAws, message, "set `cloudProvider: aws`");
    }
    let compress = &built.setup.user_parts.compress;
    if compress.value {
        report.note(
            compress.span,
            Code::NotCarried,
            "Karpenter takes user data only as text",
            "it is left uncompressed",
        );
    }
    if launch.data.key_name.is_some() {
        let message = "Karpenter gives instances no key pair";
        report.note(launch.places.key_name, Code::NotCarried, message, "add the key by cloud-config");
    }
    let places = [&group.scaling.places.not_in_node_pool[..], &launch.places.not_in_node_pool].concat();
    let help = "`limits` and `disruption` under karpenter.nodePool come nearest";
    Launching::note_not_carried("Karpenter's objects", &places, help, report);
}

/// Without the keys whose value is `null`, which an API server would take for a removal.
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(map) = &mut object {
        map.retain(|_, value| !value.is_null());
    }
    object
}
