//! Which layer and line a value came from.

use super::hidden::{HIDDEN, Secrets};
use crate::flatten;
use crate::node::{self, Setup};
use crate::pipeline::Compiled;
use crate::report::{Span, suggest};
use anyhow::bail;
use nodeup_model::config::NodePath;
use nodeup_model::config::paths::Layout;
use nodeup_model::plan::{self, Plan};
use serde::Serialize;
use std::collections::HashSet;
use std::fmt;

#[derive(Serialize)]
pub struct Why {
    path: String,
    /// What the node gets, where the path names a setting of the kubelet or containerd.
    value: Option<String>,
    /// The strongest first. Empty for a built-in default.
    layers: Vec<Origin>,
    /// Whether the weaker layers still count.
    #[serde(skip)]
    adds_up: bool,
}

#[derive(Serialize)]
struct Origin {
    layer: &'static str,
    file: String,
    line: usize,
    text: String,
}

/// `path` is a field of the spec, `kubelet.` or `containerd.` and a setting of theirs, or a file on the node.
pub fn explain(path: &str, setup: &Setup, compiled: &Compiled, secrets: Secrets) -> anyhow::Result<Why> {
    let path = path.strip_prefix("spec.").unwrap_or(path);
    let provenance = compiled.provenance(&setup.config.group)?;
    let plan = plan::plan(&setup.config, &setup.facts)?;
    let settings = settings_of(&plan, secrets);
    let setting = match path.strip_prefix("kubelet.").and_then(node::setting_of) {
        Some(renamed) => format!("kubelet.{renamed}"),
        None => path.replace(['"', '\''], "").replace("kubelet.config.", "kubelet."),
    };
    let member =
        |(key, value): &(String, String)| Some(format!("{} = {value}", key.strip_prefix(&setting)?.strip_prefix('.')?));
    let members: Vec<_> = settings.iter().filter_map(member).collect();
    let exact = settings.iter().find(|(key, _)| *key == setting).map(|(_, value)| value.clone());
    let value = exact.or((!members.is_empty()).then(|| members.join(", ")));

    let origins = &setup.origins;
    let mut spans: Vec<Span> =
        origins.settings.iter().filter(|(key, _)| *key == setting).map(|(_, span)| *span).collect();
    if let Ok(file) = NodePath::on(plan.os, path) {
        spans.extend(origins.files.iter().filter(|claimed| claimed.value == file).map(|claimed| claimed.span));
    }
    spans.extend(fields_named_by(path).iter().flat_map(|field| provenance.written(field).spans));

    let has_label = |key| setup.config.kubelet.labels.contains_key(key) || setup.controller_labels.contains_key(key);
    let is_on_node =
        value.is_some() || plan.file(path).is_some() || path.strip_prefix("labels.").is_some_and(has_label);
    if spans.is_empty() && !is_on_node && !provenance.is_field(path) {
        let near_setting = || suggest::nearest(path, settings.iter().map(|(key, _)| key.as_str())).map(String::from);
        let hint = match provenance.nearest_field(path).or_else(near_setting) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "name a field as in kubelet.maxPods, or a file's path".into(),
        };
        bail!("`{path}` is no field, setting or file of this group; {hint}");
    }

    let origin = |span| {
        let position = compiled.sources.position(span);
        let text = compiled.excerpt(span).trim().into();
        Origin { layer: provenance.document_kind(span), file: position.file.into(), line: position.line, text }
    };
    let mut seen = HashSet::new();
    let layers =
        spans.into_iter().map(origin).filter(|origin| seen.insert((origin.file.clone(), origin.line))).collect();
    Ok(Why { path: path.into(), value, layers, adds_up: !members.is_empty() || provenance.written(path).adds_up })
}

/// The kubelet's and containerd's, each by its program's name and its dotted path.
fn settings_of(plan: &Plan, secrets: Secrets) -> Vec<(String, String)> {
    let layout = Layout::of(plan.os);
    let mut all = Vec::new();
    for (program, path) in [("kubelet", layout.kubelet_config), ("containerd", layout.containerd_config)] {
        let read = |secrets: Secrets| {
            plan.file(path).and_then(|file| flatten::file(path, &secrets.content(file)?)).unwrap_or_default()
        };
        let mut shown = read(secrets);
        for key in read(Secrets::Reveal).into_keys() {
            let value = shown.remove(&key).unwrap_or(HIDDEN.into());
            all.push((format!("{program}.{}", key.replace('"', "")), value));
        }
    }
    // In the spec this is the program's version, and in config.toml the schema's.
    all.retain(|(key, _)| key != "containerd.version");
    all
}

/// Labels and taints each have two fields.
fn fields_named_by(path: &str) -> Vec<String> {
    match path.strip_prefix("labels.").or(path.strip_prefix("nodeLabels.")) {
        Some(key) => vec![format!("nodeLabels.{key}"), format!("kubelet.nodeLabels.{key}")],
        None if path == "taints" => vec![path.into(), "kubelet.taints".into()],
        None => vec![path.into()],
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}", self.path, self.value.as_ref().map(|value| format!(": {value}")).unwrap_or_default())?;
        if self.layers.is_empty() {
            writeln!(f, "  no layer sets it: it is a built-in default, or follows from other fields")?;
        }
        for (index, Origin { layer, file, line, text }) in self.layers.iter().enumerate() {
            writeln!(
                f,
                "  {} {file}:{line} ({layer}): {text}",
                if index == 0 {
                    "from"
                } else if self.adds_up {
                    "with"
                } else {
                    "over"
                }
            )?;
        }
        Ok(())
    }
}
