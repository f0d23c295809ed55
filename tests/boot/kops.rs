//! A worker in one of kops' own instance groups, in a cluster without DNS. kops-controller is an imitation.

use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::durability;
use crate::node::{BOOT_TIMEOUT, Node};
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::time::SystemTime;
use system_tests::lab::cloud::{Cloud, INSTANCE_ID, REGION, signature::ROLE};
use system_tests::lab::kops::{self, Controller, Part, SCRIPT_MARKER};
use system_tests::lab::{
    CLUSTER_NAME, ContainerImage, Credentials, GUEST_IP, Guest, GuestImage, Lab, Pod, Registry, RegistryOptions,
    Transport, poll,
};
use system_tests::pki::Authority;
use system_tests::testbed::Testbed;

const LOGIN: Credentials = Credentials { username: "robot", password: "only in the dockerconfig" };
const SERVICE_IP: &str = "10.96.0.80";

/// cloud-init runs this before `nodeup.sh`. It tries our script on a machine that looks as if kops' script had run.
const FAIL_SAFE_TRIAL: &str = "#!/bin/bash
mkdir -p /opt/kops/conf && touch /opt/kops/conf/kube_env.yaml
/var/lib/cloud/instance/scripts/nodeup.sh >/root/trial-said 2>&1
ls -d /usr/local/bin/* /etc/kubernetes /etc/systemd/system/{kubelet,nodeup}* >/root/trial-left 2>/dev/null
rm -r /opt/kops
";
/// Prints the hosts unit's state once nodeup has written that unit's line.
const KILLED_FIRST_BOOT: &str = "/root/nodeup apply --config /root/config >/root/killed.log 2>&1 &
    until grep -q api.internal /etc/hosts; do kill -0 $! || exit; sleep 0.5; done
    kill -9 $!; wait; systemctl show -P ActiveState nodeup-hosts";

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn a_worker_joins_through_kops_controller_and_asks_only_once() -> Result<()> {
    let lab = Lab::find()?;
    let cloud = Cloud::start()?;
    let testbed = Testbed::start(&lab, lab.containerd("2")?)?;
    let public = Registry::start(&lab, RegistryOptions::default())?;
    public.push("pause", "lab", ContainerImage::Pause)?;
    public.push("kube-proxy", &format!("v{}", lab.kubelet().version), ContainerImage::KubeProxy)?;
    let private = Registry::start(&lab, RegistryOptions { transport: Transport::Tls, credentials: Some(LOGIN) })?;
    private.push("busybox", "lab", ContainerImage::Busybox)?;
    let busybox = format!("{}/busybox:lab", private.address());
    let login = BASE64_STANDARD.encode(format!("{}:{}", LOGIN.username, LOGIN.password));
    let dockerconfig = json!({"auths": {private.address(): {"auth": login}}}).to_string();

    let controller = Controller::start(CLUSTER_NAME, testbed.control_plane.ca())?;
    controller.state().kubernetes_version.clone_from(&lab.kubelet().version);
    controller.state().dockerconfig = Some(dockerconfig.clone());
    testbed.join_through_kops(&cloud)?;
    testbed.add_cluster_layer(&cluster(&public, &private)?)?;
    let watcher = durability::watcher();
    let parts = [Part::script("0-trial.sh", FAIL_SAFE_TRIAL), Part::script("1-watcher.sh", &watcher)];
    let user_data = testbed.kops_user_data(&testbed.render(&group(110))?, &parts)?;
    let forwards = [
        testbed.control_plane.endpoint().at_guest_port(443),
        controller.endpoint.at_guest_port(kops::PORT),
        testbed.files.endpoint(),
        cloud.endpoint,
        public.endpoint(),
        private.endpoint(),
    ];
    let guest = Guest::boot(&lab, GuestImage::Clean, "ip-192-0-2-15", user_data.as_bytes(), &forwards)?;
    let node = Node::await_join(&testbed, INSTANCE_ID, guest)?;
    controller.state().is_node_ready = true;
    let requests = controller.requests();
    publish_address(&node)?;

    let mut list = Checklist::default();
    list.check("our script ran in place of kops' script", || {
        ensure_eq(node.guest.exec(&format!("test -e {SCRIPT_MARKER}"))?.status, 1)
    });
    list.check("where kops' script has run, ours installs nothing and says why", || {
        ensure_eq(node.guest.sh("cat /root/trial-left")?, "/usr/local/bin/nodeup")?;
        ensure_contains(&node.guest.sh("cat /root/trial-said")?, "kops has joined this node")
    });
    list.check("every program is on the disk before the kubelet is enabled", || durability::check_watcher(&node.guest));
    list.check("the hosts unit started after the join, and took nodeup's line over", || {
        let started = node.guest.sh("journalctl -t nodeup -o cat | grep -oE 'started (kubelet|nodeup-hosts)'")?;
        ensure_eq(started, "started kubelet\nstarted nodeup-hosts")?;
        ensure_eq(node.guest.sh("systemctl is-active nodeup-hosts; grep -c api.internal /etc/hosts")?, "active\n1")
    });
    list.check("the Node has its instance's id, and the controller refused nothing", || {
        ensure_eq(&node.object["spec"]["providerID"], &json!(format!("aws:///{REGION}b/{INSTANCE_ID}")))?;
        let state = controller.state();
        ensure!(state.log.iter().all(|(status, _)| *status == 200), "{:?}", state.log);
        ensure_eq(Vec::from_iter(state.issued.keys()), ["kube-proxy", "kubelet", "kubelet-server"])
    });
    list.check("the kubelet serves with the controller's certificate", || {
        node.guest.write_file("/root/ca.crt", testbed.control_plane.ca_pem().as_bytes())?;
        let url = format!("https://{GUEST_IP}:10250/healthz");
        ensure_eq(node.guest.sh(&format!("curl -sS --cacert /root/ca.crt {url}"))?, "Unauthorized")
    });
    list.check("the dockerconfig secret is root's alone, and no secret is logged", || {
        let file = "/root/.docker/config.json";
        ensure_eq(node.guest.sh(&format!("stat -c %a {file}; cat {file}"))?, format!("600\n{dockerconfig}"))?;
        let log = node.guest.console() + &node.guest.sh("journalctl -t nodeup; cat /var/log/cloud-init-output.log")?;
        ensure!(!log.contains(&login) && !log.contains("PRIVATE KEY") && !ROLE.is_leaked_by(&log), "one was logged");
        Ok(())
    });
    list.check("a pod that needs that secret reaches a Service through kube-proxy", || {
        start_service(&node, &busybox)?;
        reach_service(&node, &busybox)?;
        ensure_contains(&node.guest.sh("cat /var/log/kube-proxy.log")?, "Using iptables Proxier")
    });
    list.check("`status` says when the certificates end", || {
        let ends = SystemTime::now() + controller.state().lifetime;
        // The day may have changed since they were issued.
        let days = [ends - BOOT_TIMEOUT, ends].map(|time| humantime::format_rfc3339(time).to_string()[..10].to_owned());
        let status = node.guest.sh("nodeup status")?;
        ensure!(days.iter().any(|day| status.contains(day)), "{days:?} are not in {status}");
        ["kubelet-server", "kube-proxy"].iter().try_for_each(|name| ensure_contains(&status, name))
    });
    list.check("`verify` finds no drift", || node.guest.sh("nodeup verify").map(drop));
    list.check("a change and its rollback ask the controller for nothing", || {
        let applied = node.apply_successfully(&testbed.render(&group(50))?.user_data()?)?;
        ensure_eq(&applied["restarted"], &json!(["kubelet.service"]))?;
        node.guest.sh("nodeup rollback && nodeup verify")?;
        ensure_eq(controller.requests(), requests)
    });
    list.check("after a reboot the kubelet and kube-proxy work, and the controller was asked nothing", || {
        node.guest.reboot()?;
        testbed.control_plane.wait_node_ready_after_reboot(&node.object, BOOT_TIMEOUT)?;
        poll("the Service's rules", BOOT_TIMEOUT, || {
            Ok(node.guest.sh("sleep 5; iptables-save")?.contains(SERVICE_IP).then_some(()))
        })?;
        node.guest.sh("nodeup verify")?;
        ensure_eq(controller.requests(), requests)
    });
    list.check("`reset` after a killed first boot takes the API server out of /etc/hosts", || {
        node.guest.sh("cp /usr/local/bin/nodeup /root; /root/nodeup reset --yes; ! grep api.internal /etc/hosts")?;
        ensure_eq(node.guest.sh(KILLED_FIRST_BOOT)?, "inactive")?;
        node.guest.sh("/root/nodeup reset --yes && ! grep api.internal /etc/hosts").map(drop)
    });
    list.finish()?;
    lab.passed();
    Ok(())
}

/// Its CA is from before a rotation, so the node must take the current one from kops' part.
fn cluster(public: &Registry, private: &Registry) -> Result<Value> {
    Ok(json!({
        "join": {"caCert": Authority::new("outdated")?.identity().cert},
        "containerd": {"sandboxImage": "registry.k8s.io/pause:lab", "registries": {
            "registry.k8s.io": {"fallback": false, "mirrors": [{"url": public.url()}]},
            private.address(): {"caCert": private.ca_pem()},
        }},
    }))
}

fn group(max_pods: u32) -> Value {
    json!({"role": "Node", "machineType": "m5.large", "kubelet": {"maxPods": max_pods}})
}

/// The cloud controller's job. kube-proxy waits for it.
fn publish_address(node: &Node) -> Result<()> {
    let patch = json!({"status": {"addresses": [{"type": "InternalIP", "address": GUEST_IP}]}}).to_string();
    node.testbed.control_plane.kubectl(&["patch", "node", node.name, "--subresource=status", "-p", &patch]).map(drop)
}

pub fn start_service(node: &Node, image: &str) -> Result<()> {
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "server"},
        "spec": {"clusterIP": SERVICE_IP, "selector": {"name": "server"}, "ports": [{"port": 80, "targetPort": 8080}]},
    });
    let cluster = &node.testbed.control_plane;
    cluster.apply(&service.to_string())?;
    // Without the trap it would hold up the reboot.
    let script = "echo served >/tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait";
    cluster.create_pod(Pod::new("server", node.name, image, script))
}

pub fn reach_service(node: &Node, image: &str) -> Result<()> {
    // The server and kube-proxy may still be starting.
    let fetch = format!("timeout 5 wget -qO- http://{SERVICE_IP}");
    let script = format!("for _ in $(seq 60); do {fetch} 2>/dev/null && exit; sleep 3; done; {fetch}");
    let pod = Pod { timeout: BOOT_TIMEOUT, ..Pod::new("client", node.name, image, &script) };
    ensure_eq(node.testbed.control_plane.run_pod(pod)?, "served")
}
