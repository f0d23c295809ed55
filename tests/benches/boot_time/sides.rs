//! The cluster that the guests join, and each side's way into it.

use super::baseline;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::env;
use std::time::Duration;
use system_tests::lab::cloud::{Cloud, INSTANCE_ID};
use system_tests::lab::kops::{self, Controller};
use system_tests::lab::{
    CLUSTER_NAME, CNI_CONFLIST, ContainerImage, Endpoint, Lab, Registry, RegistryOptions, Throttle,
};
use system_tests::testbed::Testbed;

/// No guest can resolve it, so images come through the mirror.
pub const IMAGE_HOST: &str = "registry.k8s.io";
const TO_REGISTRY: Throttle = Throttle { bytes_per_second: 4_000_000, latency: Duration::from_millis(50) };

/// Where the pod network's config comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    /// The first pod writes it, as in most clusters, so Ready waits for that pod's image.
    AddOn,
    /// It is in the user data, and the first pod uses it.
    Given,
}

pub struct Side {
    pub name: &'static str,
    /// The guest's host name, unless it is named after its instance.
    pub node: &'static str,
    pub user_data: Vec<u8>,
    pub forwards: Vec<Endpoint>,
}

pub struct Cluster {
    pub testbed: Testbed,
    /// The baseline is the first.
    pub sides: Vec<Side>,
    _registry: Registry,
}

impl Cluster {
    pub fn start(lab: &Lab, network: Network) -> Result<Self> {
        let containerd = lab.containerd("2")?;
        let testbed = Testbed::start(lab, containerd)?;
        let registry = Registry::start(lab, RegistryOptions::default())?;
        registry.push("pause", "lab", ContainerImage::Pause)?;
        registry.push("add-on", "lab", ContainerImage::AddOn)?;
        registry.push("kube-proxy", &format!("v{}", lab.kubelet().version), ContainerImage::KubeProxy)?;
        let mirror = TO_REGISTRY.in_front_of(registry.endpoint());
        let mirror_url = format!("http://{}", mirror.guest_address());
        let add_on = format!("{IMAGE_HOST}/add-on:lab");
        testbed.control_plane.apply(&daemon_set(&add_on, network).to_string())?;
        if network == Network::AddOn {
            testbed.add_cluster_layer(&json!({"fileAssets": null}))?;
        }
        testbed.add_cluster_layer(&json!({"containerd": {
            "sandboxImage": format!("{IMAGE_HOST}/pause:lab"),
            "prePull": [add_on],
            "registries": {IMAGE_HOST: {"fallback": false, "mirrors": [{"url": mirror_url}]}},
        }}))?;
        if let Ok(layer) = env::var("BOOT_TIME_SPEC") {
            testbed.add_cluster_layer(&serde_json::from_str(&layer).context("BOOT_TIME_SPEC")?)?;
        }

        let forwards = [&testbed.endpoints()[..], &[mirror]].concat();
        let by_token = |name, user_data| Side { name, node: name, user_data, forwards: forwards.clone() };
        let sides = vec![
            by_token("shell", baseline::user_data(lab, &testbed, containerd, &mirror_url, network)?),
            by_token("token", testbed.render(&json!({}))?.user_data()?),
            through_kops(lab, &testbed, mirror)?,
        ];
        Ok(Self { testbed, sides, _registry: registry })
    }
}

/// It changes the testbed's spec, so the other sides must be rendered first.
fn through_kops(lab: &Lab, testbed: &Testbed, mirror: Endpoint) -> Result<Side> {
    let cloud = Cloud::start()?;
    let controller = Controller::start(CLUSTER_NAME, testbed.control_plane.ca())?;
    controller.state().kubernetes_version.clone_from(&lab.kubelet().version);
    testbed.join_through_kops(&cloud)?;
    let rendered = testbed.render(&json!({"role": "Node", "machineType": "m5.large"}))?;
    let forwards = vec![
        testbed.control_plane.endpoint().at_guest_port(443),
        controller.endpoint.at_guest_port(kops::PORT),
        testbed.files.endpoint(),
        cloud.endpoint,
        mirror,
    ];
    Ok(Side { name: "kops", node: INSTANCE_ID, user_data: testbed.kops_user_data(&rendered, &[])?.into(), forwards })
}

fn daemon_set(image: &str, network: Network) -> Value {
    let mut pod = match network {
        Network::Given => json!({"containers": [{"name": "main", "image": image, "command": ["sleep", "3600"]}]}),
        Network::AddOn => json!({
            "hostNetwork": true,
            "volumes": [{"name": "cni", "hostPath": {"path": "/etc/cni/net.d", "type": "DirectoryOrCreate"}}],
            "containers": [{
                "name": "main",
                "image": image,
                "command": ["sh", "-c", r#"echo "$0" >/cni/10-lab.conflist; sleep 3600"#, CNI_CONFLIST],
                "volumeMounts": [{"name": "cni", "mountPath": "/cni"}],
            }],
        }),
    };
    pod["tolerations"] = json!([{"operator": "Exists"}]);
    let labels = json!({"name": "first"});
    json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "first"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}
