//! What nodeup knows of a node, and gives back. The machine is no node afterwards.

use super::power_cut::{ADDED, changed_spec};
use super::servers::Servers;
use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::node::Node;
use anyhow::Result;
use serde_json::Value;

/// The node must have `changed_spec` applied.
pub fn check(list: &mut Checklist, node: &Node, servers: &Servers) -> Result<()> {
    let rendered = node.testbed.render(&changed_spec(node, servers))?;
    let contains_all = |text: &str, parts: &[&str]| parts.iter().try_for_each(|part| ensure_contains(text, part));
    list.check("`status` names the cluster and the group", || {
        let status: Value = serde_json::from_str(&node.guest.sh("nodeup status --output json")?)?;
        ensure_eq([&status["cluster"], &status["group"]], ["lab.example.com", "nodes"])
    });
    list.check("another cluster's Config is refused", || {
        let mut config: Value = serde_json::from_slice(&std::fs::read(rendered.out.join("nodes/nodeup.json"))?)?;
        config["cluster"] = "other.example.com".into();
        config["join"]["caCert"] = servers.origin.ca_pem().into();
        let output = node.apply(config.to_string().as_bytes(), "--timeout 30s")?;
        ensure_eq(output.status, 1)?;
        ensure_contains(&output.stderr, "--take-over")
    });
    list.check("`verify` sees a changed sysctl, which an apply repairs, keeping a copy of an edited file", || {
        let script = format!("sysctl -q net.core.somaxconn=99; echo by hand >{ADDED}; nodeup verify");
        contains_all(&node.guest.exec(&script)?.stdout, &["somaxconn", ADDED])?;
        let output = node.apply(&rendered.user_data()?, "")?;
        let copy = output.stderr.split_whitespace().find(|word| word.starts_with("/var/") && word.ends_with(ADDED));
        ensure_eq(node.guest.sh(&format!("nodeup verify; cat {}", copy.unwrap_or("/no-copy")))?, "by hand")
    });
    list.check("`verify` sees a stopped unit", || {
        let output = node.guest.exec("systemctl stop kubelet; nodeup verify")?;
        ensure_eq(output.status, 3)?;
        ensure_contains(&output.stdout, "kubelet.service: not running")
    });
    list.check("`reset` stops the node, and gives back its files and its kernel", || {
        node.guest.sh("systemctl start kubelet; cp /usr/local/bin/nodeup /root; /root/nodeup reset --yes")?;
        ensure_eq(node.guest.exec("pgrep -l 'kubelet|containerd|pause'; pgrep -xf 'sleep 86400'")?.stdout, "")?;
        let files =
            format!("{ADDED} /usr/local/bin/kubelet /etc/containerd/config.toml /etc/systemd/system/kubelet.service");
        ensure_eq(node.guest.exec(&format!("ls -d {files}"))?.stdout, "")?;
        ensure_eq(node.guest.sh("sysctl -n net.core.netdev_max_backlog vm.nr_hugepages")?, "1000\n0")
    });
    Ok(())
}
