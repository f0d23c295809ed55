//! Pushes the lab's images through the registry's API.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::config::{Credentials, RegistryOptions, Transport};
use crate::lab::command::{run, sha256};
use crate::lab::network::Endpoint;

/// Tells our requests from a guest's, which also arrive from the loopback.
pub const USER_AGENT: &str = "cloudup-lab-harness";

#[derive(Clone, Copy, Debug)]
pub enum ContainerImage {
    Pause,
    Busybox,
    KubeProxy,
    /// Busybox with CNI plugins, which is what a network add-on mostly carries.
    AddOn,
}

impl ContainerImage {
    pub(super) fn folder(self) -> &'static str {
        match self {
            Self::Pause => "pause",
            Self::Busybox => "busybox",
            Self::KubeProxy => "kube-proxy",
            Self::AddOn => "add-on",
        }
    }
}

pub struct Client {
    dir: PathBuf,
    api: String,
    access: Vec<String>,
}

impl Client {
    pub fn new(dir: &Path, endpoint: Endpoint, options: &RegistryOptions) -> Self {
        let tls: &[&str] = match options.transport {
            Transport::Http => &[],
            Transport::Tls => &["--cacert", "ca.crt"],
            Transport::MutualTls => &["--cacert", "ca.crt", "-E", "client.crt", "--key", "client.key"],
        };
        let mut access: Vec<_> = tls.iter().map(ToString::to_string).collect();
        if let Some(Credentials { username, password }) = options.credentials {
            access.extend(["--user".into(), format!("{username}:{password}")]);
        }
        let api = format!("{}://{}/v2", options.transport.scheme(), endpoint.host_address());
        Self { dir: dir.into(), api, access }
    }

    pub fn ping(&self) -> Result<()> {
        run(&mut self.curl(&format!("{}/", self.api))).map(drop)
    }

    pub fn push(&self, repository: &str, tag: &str, image: &Path) -> Result<()> {
        let url = format!("{}/{repository}/manifests/{tag}", self.api);
        // A label of its own makes each push a new image. Otherwise a node would take it from
        // its cache, and a pull would prove nothing about downloads from this registry.
        let mut config = read_json(&image.join("config.json"))?;
        config["config"]["Labels"] = json!({"lab.pushed-to": url});
        let config = self.stage(&config)?;

        let mut manifest = read_json(&image.join("manifest.json"))?;
        manifest["config"]["digest"] = self.push_blob(repository, config.path())?.into();
        manifest["config"]["size"] = config.as_file().metadata()?.len().into();
        self.push_blob(repository, &image.join("layer.tar.gz"))?;
        self.put(&url, "application/vnd.oci.image.manifest.v1+json", self.stage(&manifest)?.path())
    }

    /// Returns the blob's digest.
    fn push_blob(&self, repository: &str, blob: &Path) -> Result<String> {
        let uploads = format!("{}/{repository}/blobs/uploads/", self.api);
        let location = run(self.curl(&uploads).args(["-X", "POST", "-w", "%header{location}"]))?;
        let digest = format!("sha256:{}", sha256(blob)?);
        self.put(&format!("{location}&digest={digest}"), "application/octet-stream", blob)?;
        Ok(digest)
    }

    fn stage(&self, document: &Value) -> Result<NamedTempFile> {
        let file = NamedTempFile::new_in(&self.dir)?;
        fs::write(&file, document.to_string())?;
        Ok(file)
    }

    fn put(&self, url: &str, media_type: &str, file: &Path) -> Result<()> {
        let header = format!("Content-Type: {media_type}");
        run(self.curl(url).args(["-H", &header, "--upload-file"]).arg(file)).map(drop)
    }

    fn curl(&self, url: &str) -> Command {
        let mut command = Command::new("curl");
        command.args(["-q", "-fsS", "--noproxy", "*", "--max-time", "60", "-A", USER_AGENT]);
        command.args(&self.access).arg(url).current_dir(&self.dir);
        command
    }
}

fn read_json(path: &Path) -> Result<Value> {
    let text = fs::read(path).with_context(|| format!("reading {}", path.display()))?;
    serde_json::from_slice(&text).with_context(|| format!("parsing {}", path.display()))
}
