//! A control plane, a file server with every asset, and the base layer of a spec that points at both.

use crate::lab::cloud::Cloud;
use crate::lab::kops::{BootConfig, Part};
use crate::lab::{CLUSTER_NAME, CNI_CONFLIST, Containerd, ControlPlane, Endpoint, FileServer, Lab, SERVER_IP, run};
use crate::layer::document;
use crate::programs;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Testbed {
    pub control_plane: ControlPlane,
    pub files: FileServer,
    folder: PathBuf,
}

/// One group, `nodes`, as `cloudup render` wrote it.
pub struct Rendered {
    pub out: PathBuf,
    spec: Vec<PathBuf>,
}

impl Testbed {
    pub fn start(lab: &Lab, containerd: &Containerd) -> Result<Self> {
        Self::with_control_plane(ControlPlane::start(lab)?, lab, containerd)
    }

    pub fn with_control_plane(control_plane: ControlPlane, lab: &Lab, containerd: &Containerd) -> Result<Self> {
        let testbed = Self { control_plane, files: FileServer::start(lab)?, folder: lab.scratch("specs")? };
        let asset = |name: &str, path: &Path| {
            let url = testbed.files.mount(name, path);
            anyhow::Ok(json!({"linux/amd64": {"url": url, "sha256": testbed.files.sha256(name)?}}))
        };
        let cluster = &testbed.control_plane;
        let spec = json!({
            "kubernetesVersion": lab.kubelet().version,
            "serviceClusterIPRange": "10.96.0.0/16",
            "containerd": {"version": containerd.version},
            "join": {"apiServer": cluster.url(), "caCert": cluster.ca_pem(), "bootstrapToken": cluster.bootstrap_token()},
            "nodeup": {"store": testbed.files.url("store"), "assets": {
                "nodeup": {"linux/amd64": {"file": programs::static_nodeup()?}},
                "kubelet": asset("kubelet", &lab.kubelet().path)?,
                "runc": asset("runc", &lab.runc().path)?,
                "cni": asset("cni.tgz", &lab.cni().path)?,
                "containerd": asset("containerd.tar.gz", &containerd.tarball)?,
            }},
            // A real cluster's network add-on writes this.
            "fileAssets": [{"path": "/etc/cni/net.d/10-lab.conflist", "content": CNI_CONFLIST}],
        });
        fs::write(testbed.folder.join("base.json"), document("Cluster", CLUSTER_NAME, &spec).to_string())?;
        let store = testbed.folder.join("out/store");
        fs::create_dir_all(&store)?;
        testbed.files.mount("store", &store);
        Ok(testbed)
    }

    pub fn endpoints(&self) -> [Endpoint; 2] {
        [self.control_plane.endpoint(), self.files.endpoint()]
    }

    /// Adds a layer for the Cluster, for settings that a group cannot have.
    pub fn add_cluster_layer(&self, spec: &Value) -> Result<()> {
        let path = self.folder.join("base.json");
        let layers = format!("{}\n---\n{}", fs::read_to_string(&path)?, document("Cluster", CLUSTER_NAME, spec));
        Ok(fs::write(path, layers)?)
    }

    /// Makes it a kops cluster on AWS without DNS, whose workers join through kops-controller.
    pub fn join_through_kops(&self, cloud: &Cloud) -> Result<()> {
        let metadata = format!("http://{}", cloud.endpoint.guest_address());
        // No image here is ECR's, so it is never run.
        let program = self.folder.join("unused-provider");
        fs::write(&program, "#!/bin/sh\nexit 1\n")?;
        let url = self.files.mount("unused-provider", program);
        let provider = json!({"linux/amd64": {"url": url, "sha256": self.files.sha256("unused-provider")?}});
        self.add_cluster_layer(&json!({
            "cloudProvider": "aws",
            "configBase": format!("s3://state/{CLUSTER_NAME}"),
            "networking": {"cni": {}},
            "topology": {"dns": {"type": "None"}},
            "join": {"apiServer": null, "bootstrapToken": null},
            "nodeup": {"aws": {"metadataEndpoint": metadata}, "assets": {"ecr-credential-provider": provider}},
        }))
    }

    /// What kops makes of the group that `render --target kops` writes.
    pub fn kops_user_data(&self, rendered: &Rendered, more: &[Part]) -> Result<String> {
        rendered.cloudup(&["render", "--target", "kops", "--out", &rendered.out.to_string_lossy()])?;
        let group: Value = serde_json::from_slice(&fs::read(rendered.out.join("kops.yaml"))?)?;
        let field = |key: &str| group["spec"]["additionalUserData"][0][key].as_str().context("the group has no part");
        let ours = Part { name: field("name")?, media_type: field("type")?, content: field("content")? };
        let boot_config = BootConfig {
            cluster: CLUSTER_NAME,
            group: "nodes",
            ca_pem: self.control_plane.ca_pem(),
            api_server_ips: &[SERVER_IP],
            is_compressed: false,
        };
        boot_config.user_data(&[&[ours], more].concat())
    }

    /// Renders the group with this `spec`, in place of the last render.
    pub fn render(&self, spec: &Value) -> Result<Rendered> {
        fs::write(self.folder.join("group.json"), document("InstanceGroup", "nodes", spec).to_string())?;
        let rendered = Rendered {
            out: self.folder.join("out"),
            spec: ["base.json", "group.json"].map(|name| self.folder.join(name)).into(),
        };
        rendered.cloudup(&["render", "--out", &rendered.out.to_string_lossy()])?;
        Ok(rendered)
    }
}

impl Rendered {
    pub fn user_data(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.out.join("nodes/user-data"))?)
    }

    /// What `cloudup` prints for these arguments and this spec.
    pub fn cloudup(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.command(arguments))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = programs::cloudup();
        command.args(arguments).args(self.spec.iter().flat_map(|path| [Path::new("-f"), path]));
        command
    }
}
