//! A cluster's name, address and CA, from a kubeconfig. Its credentials are read only to ask the cluster for more.

use super::discover::Discovered;
use super::{Endpoint, Known};
use crate::kubernetes::Api;
use crate::source::{self, Node, yaml};
use anyhow::{Context, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

impl Known {
    pub fn from_kubeconfig(path: &Path, context: Option<&str>, discovers: bool) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use the kubeconfig {}", path.display());
        let config = parse(path).with_context(unusable)?;
        let endpoint = endpoint(path, &config, context).with_context(unusable)?;
        let mut discovered = None;
        if discovers {
            let api = Api::connect(Some(path), context)?;
            discovered = Some(Discovered::ask(&api).with_context(|| format!("cannot ask {}", endpoint.server))?);
        }
        Ok(Self { cluster: Some(endpoint), discovered, eks: None })
    }
}

fn parse(path: &Path) -> anyhow::Result<Node> {
    let mut faults = Vec::new();
    let documents = yaml::parse(0, &source::decode(&source::read_bytes(path)?)?, &mut faults);
    if let Some(fault) = faults.first() {
        bail!("{}", fault.message);
    }
    documents.into_iter().next().context("it is empty")
}

fn endpoint(path: &Path, config: &Node, context: Option<&str>) -> anyhow::Result<Endpoint> {
    let cluster = choose_cluster(config, context)?;
    let setting = |key| text(cluster, &["cluster", key]);
    let ca = match (setting("certificate-authority-data"), setting("certificate-authority")) {
        (Some(data), _) => data.into(),
        (None, Some(file)) => {
            let pem = source::read_bytes(&path.with_file_name(file));
            BASE64_STANDARD.encode(pem.with_context(|| format!("cannot read its CA, {file}"))?)
        }
        (None, None) => bail!("its cluster has no certificate authority, and a kubelet needs one"),
    };
    let server = setting("server").context("its cluster has no server")?.into();
    Ok(Endpoint { name: spec_name(text(cluster, &["name"]).unwrap_or_default()), server, ca })
}

fn named<'a>(config: &'a Node, list: &str, name: &str) -> anyhow::Result<&'a Node> {
    let found = config.at(&[list]).into_iter().flat_map(Node::items).find(|item| text(item, &["name"]) == Some(name));
    found.with_context(|| format!("it has no `{name}` among its {list}"))
}

fn choose_cluster<'a>(config: &'a Node, context: Option<&str>) -> anyhow::Result<&'a Node> {
    match (context.or(text(config, &["current-context"])), config.at(&["clusters"]).map_or(&[][..], Node::items)) {
        (Some(context), _) => {
            let name = text(named(config, "contexts", context)?, &["context", "cluster"]);
            named(config, "clusters", name.context("its context names no cluster")?)
        }
        (None, [only]) => Ok(only),
        (None, _) => bail!("it has no current context; choose one with --context"),
    }
}

/// A name that a spec can have. EKS names a cluster by its ARN.
fn spec_name(name: &str) -> String {
    let last = name.rsplit('/').next().unwrap_or_default();
    match last.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-").trim_matches(['-', '.']) {
        "" => "cluster".into(),
        name => name.into(),
    }
}

fn text<'a>(node: &'a Node, keys: &[&str]) -> Option<&'a str> {
    node.at(keys).and_then(Node::text).filter(|text| !text.is_empty())
}
