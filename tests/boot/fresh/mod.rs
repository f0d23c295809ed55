//! A guest with nothing of Kubernetes on it, and a spec that uses nearly everything.

mod containers;
mod ownership;
mod power_cut;
mod registries;
mod servers;

use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::day_two;
use crate::node::{BOOT_TIMEOUT, Node};
use anyhow::{Result, ensure};
use serde_json::json;
use servers::{AWKWARD, BUSYBOX, Servers};
use system_tests::lab::{GuestImage, Lab, poll};
use system_tests::testbed::Testbed;

pub fn run() -> Result<()> {
    let lab = Lab::find()?;
    let containerd = lab.containerd("2")?;
    let testbed = Testbed::start(&lab, containerd)?;
    let servers = Servers::start(&lab, &testbed)?;
    let rendered = testbed.render(&servers.spec(&testbed))?;
    ensure!(rendered.user_data()?.starts_with(b"Content-Type: multipart"), "the user data is not plain MIME");
    let mut node = Node::boot(&lab, &testbed, GuestImage::Clean, "fresh", &rendered, &servers.endpoints())?;
    println!("Ready with containerd {}", containerd.version);

    let mut list = Checklist::default();
    list.check("the Node has its labels and taints", || labels_and_taints(&node));
    list.check("the node matches its preview", || node.check_preview(&rendered));
    list.check("nodeup logs to the console and the journal, without secrets", || logs(&node));
    list.check("users' text arrives as text: file, cloud-config, container hook", || {
        ensure_eq(
            node.guest.sh("cd /etc/site; cat 'awkward name'; echo; cat from-cloud-config; echo; cat from-container")?,
            [AWKWARD; 5].join("\n"),
        )
    });
    list.check("a hook before the kubelet ends before it starts", || {
        ensure_eq(node.guest.sh("cat /run/kubelet-pid-at-hook")?, "0")
    });
    list.check("sysctls, modules, packages and volumes are in place", || host(&node));
    list.check("a module that needs a package is loaded after it", || {
        ensure_contains(&node.guest.sh("journalctl -t nodeup")?, "trying again after the packages")
    });
    list.check("the kubelet serves with the P-256 certificate that was made for it", || {
        let chain = "/var/lib/kubelet/pki/kubelet.crt";
        let curl =
            format!("curl -sSv --cacert {chain} --resolve fresh:10250:127.0.0.1 https://fresh:10250/healthz 2>&1");
        let said = node.guest.sh(&curl)?;
        ["prime256v1", "Unauthorized"].iter().try_for_each(|words| ensure_contains(&said, words))
    });
    list.check("the static pod runs", || resident_container(&node).map(drop));
    registries::check(&mut list, &node, &servers);
    containers::check(&mut list, &node, &rendered);
    list.check("a live mirror change restarts nothing, spares pods, and takes effect", || {
        node.with_pods_running(|| registries::allow_fallback(&node, &servers))
    });
    list.check("a changed volume stays mounted, and nothing stops", || changed_volume(&node, &servers));
    let rendered = testbed.render(&servers.spec(&testbed))?;
    node.apply_successfully(&rendered.user_data()?)?;
    day_two::check(&mut list, &node, &rendered, BUSYBOX);
    power_cut::check(&mut list, &lab, &mut node, &servers);
    ownership::check(&mut list, &node, &servers)?;
    list.finish()?;
    lab.passed();
    Ok(())
}

fn labels_and_taints(node: &Node) -> Result<()> {
    let labels = &node.object["metadata"]["labels"];
    let found = ["example.com/team", "example.com/empty", "nvidia.com/gpu.present", "node-role.kubernetes.io/worker"]
        .map(|key| labels[key].clone());
    ensure_eq(json!(found), json!(["blue", "", "true", null]))?;
    let taints = node.object["spec"]["taints"].as_array().into_iter().flatten();
    let ours: Vec<_> = taints
        .filter(|taint| !taint["key"].as_str().is_some_and(|key| key.starts_with("node.kubernetes.io/")))
        .collect();
    ensure_eq(
        json!(ours),
        json!([{"key": "dedicated", "value": "lab", "effect": "NoSchedule"}, {"key": "nvidia.com/gpu", "effect": "NoSchedule"}]),
    )
}

fn logs(node: &Node) -> Result<()> {
    for log in [node.guest.console(), node.guest.sh("journalctl -t nodeup -o short")?] {
        ensure_contains(&log, "started kubelet.service (")?;
        ensure!(
            !log.contains(node.testbed.control_plane.bootstrap_token()) && !log.contains("w0rd"),
            "a secret was logged"
        );
    }
    Ok(())
}

fn host(node: &Node) -> Result<()> {
    let script = "sysctl -n net.netfilter.nf_conntrack_max net.core.somaxconn net.bridge.bridge-nf-call-iptables
        site-tool; findmnt -no LABEL /mnt/my-data; findmnt -no OPTIONS /mnt/my-data | grep -o noatime; ls /etc/apt/sources.list.d";
    ensure_eq(node.guest.sh(script)?, "77777\n4242\n1\ninstalled\ndata\nnoatime\nsite.list")
}

fn changed_volume(node: &Node, servers: &Servers) -> Result<()> {
    let processes = || node.guest.sh("systemctl show -P MainPID containerd kubelet");
    let before = processes()?;
    let mut spec = servers.spec(node.testbed);
    spec["volumeMounts"][0]["mountOptions"] = json!(["nodev"]);
    let output = node.apply(&node.testbed.render(&spec)?.user_data()?, "")?;
    ensure_eq(output.status, 0)?;
    ensure_contains(&output.stderr, "takes effect at the next boot")?;
    ensure_eq(processes()?, before)
}

fn resident_container(node: &Node) -> Result<String> {
    poll("the static pod", BOOT_TIMEOUT / 5, || {
        let pod = node.testbed.control_plane.get_json(&["pod", &format!("resident-{}", node.name)])?;
        let status = &pod["status"]["containerStatuses"][0];
        Ok(status["containerID"].as_str().filter(|_| status["ready"] == true).map(String::from))
    })
}
