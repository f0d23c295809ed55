//! A node with hugepages and reservations, against `show` and `fit`.

mod host;
mod pods;

use crate::checklist::Checklist;
use crate::node::Node;
use anyhow::Result;
use serde_json::json;
use system_tests::lab::{ContainerImage, GuestImage, Lab, Registry, RegistryOptions};
use system_tests::testbed::Testbed;

pub const BUSYBOX: &str = "mirrored.invalid/busybox:lab";

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn a_nodes_resources_are_as_predicted() -> Result<()> {
    let lab = Lab::find()?.with_cpus(2);
    let testbed = Testbed::start(&lab, lab.containerd("2.1")?)?;
    let registry = Registry::start(&lab, RegistryOptions::default())?;
    registry.push("pause", "lab", ContainerImage::Pause)?;
    registry.push("busybox", "lab", ContainerImage::Busybox)?;
    let spec = json!({
        "hugepages": [{"size": "2Mi", "percent": 4, "numaNode": 0}],
        "kubelet": {
            "reserve": "auto",
            "maxPods": 20,
            "systemReserved": {"cpu": "55m", "memory": "100M"},
            "evictionHard": "memory.available<7%",
            "kubeReservedCgroup": "/kube-reserved",
            "systemReservedCgroup": "/system.slice",
            "enforceNodeAllocatable": "pods,kube-reserved,system-reserved-compressible",
        },
        "containerd": {
            "sandboxImage": "mirrored.invalid/pause:lab",
            "registries": {"mirrored.invalid": {"fallback": false, "mirrors": [{"url": registry.url()}]}},
        },
    });
    let rendered = testbed.render(&spec)?;
    let node = Node::boot(&lab, &testbed, GuestImage::Clean, "resources", &rendered, &[registry.endpoint()])?;

    let mut list = Checklist::default();
    list.check("the files and the Node's allocatable are those of `show`", || node.check_preview(&rendered));
    pods::check(&mut list, &node, &rendered);
    host::check(&mut list, &node, spec);
    list.finish()?;
    lab.passed();
    Ok(())
}
