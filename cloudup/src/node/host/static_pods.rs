//! Pods that the kubelet runs from files. It only logs a manifest that it cannot use.

use super::kube_proxy;
use crate::manifest::{Problem, StaticPod, workload_in_file};
use crate::model::values::image;
use crate::node::kubelet::Settings;
use crate::node::{Additions, Context};
use crate::report::{Code, Diagnostic, Severity, secrets};
use crate::source::Node;
use crate::spec::{Any, FieldType, Level, List, Merged, Object, fields};
use nodeup_model::config::{File, Mode, NodePath};
use pod_rules::{Features, Workload};
use serde_json::Value;
use std::collections::HashMap;

/// A static pod cannot refer to objects in the API.
const API_REFERENCES: [&str; 8] = [
    "serviceAccountName",
    "configMap",
    "secret",
    "persistentVolumeClaim",
    "configMapKeyRef",
    "secretKeyRef",
    "configMapRef",
    "secretRef",
];

fields! {
    pub struct Fields: topic(Host) {
        /// Pod manifests that the kubelet runs without the API server. The lists of all layers add up, and a later
        /// layer's pod replaces an earlier one of the same namespace and name.
        pods: List<Object> = "staticPods", adds_up, linux_if(is_for_linux);
    }
}

/// A Windows group inherits only the pods that name its system.
fn is_for_linux(below: &[&str], pod: &Node, level: Level) -> bool {
    level == Level::Cluster
        && below.len() == 1
        && pod.at(&["spec", "os", "name"]).and_then(Node::text) != Some("windows")
}

/// `additions` must already hold the user's files, since those may be manifests too.
pub fn add(context: &Context, kubelet: &Settings, additions: &mut Additions) {
    let Fields { pods, .. } = context.fields();
    let features = Features::new(context.group.minor(), |gate| kubelet.gate(gate));
    let mut by_name = Merged::new("static pod");
    let mut decoded = HashMap::new();
    for item in pods.items() {
        if let Some((name, pod)) = read(&item.as_any(), &features) {
            decoded.insert(name.clone(), pod);
            by_name.add(name, item);
        }
    }
    let folder = kubelet.text("staticPodPath").and_then(|path| NodePath::on(context.machine.os, path).ok());
    let Some(folder) = folder else {
        if !by_name.items.is_empty() {
            let help = "set kubelet.podManifestPath to an absolute path, or leave it out";
            pods.error(Code::InvalidStaticPod, "the kubelet has no folder to read these pods from", help);
        }
        return kube_proxy::add(context, None, additions);
    };
    let manifests = additions.files.iter().filter(|file| is_read_from(&folder, &file.path));
    additions.static_pods.extend(manifests.filter_map(|file| workload_in_file(&file.content.0)));
    for (name, item) in by_name.items {
        let (Some(pod), Ok(path)) = (decoded.remove(&name), folder.join(&format!("{name}.json"))) else { continue };
        additions.claims.push(item.at(path.clone()));
        let file = File::new(path, format!("{:#}\n", pod.json));
        additions.files.push(File { secret: holds_secret(&pod.json), mode: Mode::PRIVATE, ..file });
        additions.static_pods.extend(pod.workload);
    }
    kube_proxy::add(context, Some(&folder), additions);
    let images = additions.static_pods.iter().flat_map(Workload::images);
    additions.images.extend(images.filter_map(|name| image::full_name(name).ok()));
}

/// The pods' images, which a Linux node pulls without waiting for the kubelet.
pub fn images_to_pull(context: &Context, pods: &[Workload]) -> Vec<String> {
    let images = pods.iter().filter(|_| !context.is_windows()).flat_map(Workload::pulled_images);
    images.filter_map(|name| image::full_name(name).ok()).collect()
}

/// The kubelet reads neither hidden files nor folders.
fn is_read_from(folder: &NodePath, path: &NodePath) -> bool {
    let name = path.as_str().strip_prefix(folder.as_str()).and_then(|rest| rest.strip_prefix(['/', '\\']));
    name.is_some_and(|name| !name.starts_with('.') && !name.contains(['/', '\\']))
}

fn holds_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => secrets::holds_secret(text),
        Value::Array(items) => items.iter().any(holds_secret),
        Value::Object(map) => {
            map.values().any(holds_secret)
                || (map.contains_key("value") && value["name"].as_str().is_some_and(secrets::is_secret_name))
        }
        _ => false,
    }
}

/// Returns the stem of the pod's file, `NAMESPACE_NAME`, and the pod.
fn read(pod: &Any, features: &Features) -> Option<(String, StaticPod)> {
    for (key, wanted) in [("apiVersion", "v1"), ("kind", "Pod")] {
        let field = pod.get_required(key, &format!("add `{key}: {wanted}`")).as_text();
        field.check(Code::InvalidStaticPod, &format!("a static pod's {key}"), |typed| {
            if typed == wanted { Ok(()) } else { Err(format!("the kubelet reads only `{key}: {wanted}`")) }
        });
    }
    let spec = pod.get_required("spec", "add the pod's `spec`").if_set()?.clone();
    let metadata = pod.get("metadata");
    let name = metadata.get_required("name", "add `metadata: {name: …}`").as_text().get();
    let is_complete = has_named_containers(&spec) && name.is_some();
    refuse_api_references(&spec);
    // The kubelet's rules would only say again what is missing.
    let mut decoded = StaticPod::read(pod.node()?, is_complete.then_some(features));
    for problem in std::mem::take(&mut decoded.problems) {
        let Problem { severity, code, field, message, span } = problem;
        let verb = if severity == Severity::Error { "cannot use" } else { "may ignore" };
        let cause = format!("the kubelet {verb} this pod's `{field}`");
        pod.report.add(Diagnostic::new(severity, code, cause, message).at(span));
    }
    let namespace = metadata.get("namespace").as_text().word().unwrap_or("default");
    Some((format!("{namespace}_{:.150}", name?), decoded))
}

/// Whether each has an image, and a name of its own.
fn has_named_containers(spec: &Any) -> bool {
    let containers: Vec<_> =
        ["containers", "initContainers"].iter().flat_map(|key| spec.get(key).as_list().items()).collect();
    let mut names = Merged::new("container");
    let mut have_images = true;
    for container in &containers {
        let field = container.get_required("name", "name the container").as_text();
        if let Some(name) = field.get() {
            names.add(name, field);
        }
        have_images &= image::read(&container.get_required("image", "name the container's image").as_text()).is_some();
    }
    have_images && names.items.len() == containers.len()
}

fn refuse_api_references(field: &Any) {
    for (key, child) in field.as_map().entries() {
        if API_REFERENCES.contains(&key) {
            let help = "put the data under fileAssets and mount it as a hostPath, or use a DaemonSet";
            child.key_error(Code::InvalidStaticPod, format!("a static pod cannot use `{key}`"), help);
        }
        refuse_api_references(&child);
    }
    field.as_list().items().iter().for_each(refuse_api_references);
}
