//! A kops worker on an image like a cloud's own. It starts in a warm pool, is stopped, and joins when it is in service.

mod disks;
mod ecr;
mod judge;
mod network;
mod snapshotter;
mod warm_pool;

use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::kops::{reach_service, start_service};
use crate::node::{BOOT_TIMEOUT, Node};
use anyhow::Result;
use ecr::{BUSYBOX, Ecr};
use serde_json::{Value, json};
use system_tests::lab::cloud::{Cloud, INSTANCE_ID};
use system_tests::lab::kops::{self, Controller};
use system_tests::lab::{CLUSTER_NAME, ContainerImage, Guest, GuestImage, Lab, Registry, RegistryOptions};
use system_tests::testbed::Testbed;
use warm_pool::{IN_SERVICE, WARMED};

const KUBEADM_DROP_IN: &str = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn a_stock_image_waits_in_a_warm_pool_and_then_becomes_a_node() -> Result<()> {
    let lab = Lab::find()?;
    let cloud = Cloud::start()?;
    cloud.account().lifecycle_state = Some(WARMED);
    let testbed = Testbed::start(&lab, lab.containerd("2")?)?;
    let cluster = &testbed.control_plane;
    let public = Registry::start(&lab, RegistryOptions::default())?;
    public.push("kube-proxy", &format!("v{}", lab.kubelet().version), ContainerImage::KubeProxy)?;
    public.push("pause", "lab", ContainerImage::Pause)?;
    let ecr = Ecr::start(&lab)?;
    let controller = Controller::start(CLUSTER_NAME, cluster.ca())?;
    controller.state().kubernetes_version.clone_from(&lab.kubelet().version);
    testbed.add_cluster_layer(&cluster_layer(&cloud, &public))?;
    testbed.add_cluster_layer(&ecr.cluster_layer(&lab, &testbed)?)?;
    let user_data = testbed.kops_user_data(&testbed.render(&group())?, &[])?;
    let forwards = [
        cluster.endpoint().at_guest_port(443),
        controller.endpoint.at_guest_port(kops::PORT),
        testbed.files.endpoint(),
        cloud.endpoint,
        public.endpoint(),
        ecr.registry.endpoint(),
    ];
    let mut guest = Guest::boot(&lab, GuestImage::Stock, "ip-192-0-2-15", user_data.as_bytes(), &forwards)?;
    let data_disk = guest.data_disk_digest()?;

    let mut list = Checklist::default();
    list.check("a warm instance prepares, completes its hook, and does not join", || {
        let finished = guest.wait_cloud_init(BOOT_TIMEOUT);
        println!("{}", guest.sh("journalctl -t nodeup -o short-monotonic --no-hostname")?);
        finished?;
        warm_pool::check_completed(&cloud, &[WARMED])?;
        warm_pool::check_waiting(&guest, &controller)
    });
    list.check("it has pulled its images with the provider's login", || ecr.check_pulled(&["pause", "busybox"]));
    list.check("RAID 0 on the blank disks holds the node's folders", || disks::check_array(&guest));

    guest.stop_and_start(&lab)?;
    list.check("after a stop it goes on waiting", || {
        warm_pool::await_questions(&cloud)?;
        warm_pool::check_waiting(&guest, &controller)
    });
    cloud.account().lifecycle_state = Some(IN_SERVICE);
    let object = cluster.wait_node_ready(INSTANCE_ID, BOOT_TIMEOUT)?;
    let mut node = Node { name: INSTANCE_ID, testbed: &testbed, guest, object };
    controller.state().is_node_ready = true;
    let requests = controller.requests();
    list.check("in service it joins, and completes its hook again", || {
        warm_pool::check_completed(&cloud, &[WARMED, IN_SERVICE])
    });
    list.check("the array is made again on the wiped disks", || disks::check_array(&node.guest));
    list.check("the Node's address is the one in the subnet of `nodeIP`", || network::check_node_ip(&node));
    list.check("kubeadm's drop-in does not replace the kubelet's command line", || {
        node.guest.sh(&format!("grep -q ^ExecStart {KUBEADM_DROP_IN}"))?;
        ensure_contains(&kubelet_command(&node.guest)?, "path=/usr/local/bin/kubelet")
    });
    list.check("a Service works with no iptables on the host", || {
        ensure_eq(node.guest.exec("command -v iptables nft")?.stdout, "")?;
        start_service(&node, BUSYBOX)?;
        reach_service(&node, BUSYBOX)
    });
    list.check("a second interface is left alone, and the first keeps its DNS", || {
        network::check_second_interface(&node.guest)
    });
    // cloud-init has nothing left to do, and would take half of each later boot.
    node.guest.sh("touch /etc/cloud/cloud-init.disabled")?;
    list.check("a reboot keeps the array and what it holds", || {
        node.guest.sh(&format!("touch {}", disks::MARKER))?;
        node.guest.reboot()?;
        node.object = cluster.wait_node_ready_after_reboot(&node.object, BOOT_TIMEOUT)?;
        disks::check_array(&node.guest)?;
        node.guest.sh(&format!("test -e {}", disks::MARKER))?;
        network::check_interfaces(&node.guest)?;
        node.guest.sh("nodeup verify").map(drop)
    });
    list.check("a stop wipes the array, but the node keeps its identity and runs a pod", || {
        node.guest.stop_and_start(&lab)?;
        cluster.wait_node_ready_after_reboot(&node.object, BOOT_TIMEOUT)?;
        disks::check_array(&node.guest)?;
        ensure_eq(node.guest.exec(&format!("test -e {}", disks::MARKER))?.status, 1)?;
        ensure_eq(node.run("after-stop", BUSYBOX, "echo ran")?, "ran")?;
        node.guest.sh("nodeup verify")?;
        ensure_eq(controller.requests(), requests)
    });
    list.check("a pod runs from a fresh pull on another snapshotter", || snapshotter::check(&node, group(), &public));
    list.check("containerd agrees on seeded imports and hosts files", || {
        judge::check(&lab, &node.guest, &testbed.files, &public)
    });
    list.check("the provider's password is in no log", || ecr::check_not_logged(&node.guest));
    list.check("`reset` gives kubeadm's drop-in back", || {
        node.guest.sh("nodeup reset --yes")?;
        // The drop-in needs a unit to apply to, and ours is gone.
        node.guest.write_file("/run/systemd/system/kubelet.service", b"[Service]\nExecStart=/bin/true\n")?;
        node.guest.sh("systemctl daemon-reload")?;
        ensure_contains(&kubelet_command(&node.guest)?, "path=/usr/bin/kubelet")
    });
    list.check("the disk that holds a file system is untouched", || {
        ensure_eq(node.guest.data_disk_digest()?, data_disk)
    });
    list.finish()?;
    lab.passed();
    Ok(())
}

fn cluster_layer(cloud: &Cloud, public: &Registry) -> Value {
    let aws = format!("http://{}", cloud.endpoint.guest_address());
    json!({
        "cloudProvider": "aws",
        "configBase": format!("s3://state/{CLUSTER_NAME}"),
        "networking": {"amazonvpc": {}},
        "topology": {"dns": {"type": "None"}},
        "join": {"apiServer": null, "bootstrapToken": null},
        "nodeup": {"aws": {"metadataEndpoint": aws, "endpoint": aws}},
        "containerd": {"registries": {"registry.k8s.io": {"fallback": false, "mirrors": [{"url": public.url()}]}}},
    })
}

fn group() -> Value {
    json!({
        "role": "Node",
        "machineType": "m5.large",
        "instanceStore": "raid0",
        "kubelet": {"nodeIP": {"subnets": [network::PRIVATE_SUBNET]}},
        "warmPool": {"enableLifecycleHook": true, "additionalImages": [BUSYBOX]},
    })
}

fn kubelet_command(guest: &Guest) -> Result<String> {
    guest.sh("systemctl show kubelet --property ExecStart")
}
