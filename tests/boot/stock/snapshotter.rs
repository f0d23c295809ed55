//! From 2.1, containerd's usual way of pulling unpacks only for overlayfs.

use crate::checklist::{ensure_contains, ensure_eq};

use crate::node::Node;
use anyhow::{Result, ensure};
use serde_json::Value;
use system_tests::lab::{ContainerImage, Registry};

/// `registry` is the mirror of registry.k8s.io.
pub fn check(node: &Node, mut group: Value, registry: &Registry) -> Result<()> {
    group["containerd"]["config"] = "[plugins.'io.containerd.cri.v1.images']\nsnapshotter = 'native'\n".into();
    node.apply_successfully(node.testbed.kops_user_data(&node.testbed.render(&group)?, &[])?.as_bytes())?;
    registry.push("on-native", "lab", ContainerImage::Busybox)?;
    let root = node.run(
        "on-native",
        "registry.k8s.io/on-native:lab",
        "grep ' / / \\|/snapshots/[0-9]* / ' /proc/self/mountinfo",
    )?;
    ensure_contains(&root, "io.containerd.snapshotter.v1.native")?;
    ensure_eq(root.contains("overlay"), false)?;
    let is_pulled =
        registry.requests()?.iter().any(|request| request.path.starts_with("/v2/on-native/") && request.status == 200);
    ensure!(is_pulled, "the image was not pulled");
    Ok(())
}
