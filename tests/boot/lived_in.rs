//! A guest with systemd-resolved, swap and Debian's running containerd, on gzipped user data with a spilled Config.

use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::node::Node;
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::io::Read;
use system_tests::lab::{ContainerImage, DOWN_ADDRESS, GuestImage, Lab, Registry, RegistryOptions, Transport};
use system_tests::programs;
use system_tests::testbed::Testbed;

pub fn run() -> Result<()> {
    let lab = Lab::find()?;
    // This differs from the image's release, so the version tells which containerd runs.
    let containerd = lab.containerd("1.6")?;
    let testbed = Testbed::start(&lab, containerd)?;
    let credentials = system_tests::lab::Credentials { username: "robot", password: "made-up" };
    let registry =
        Registry::start(&lab, RegistryOptions { transport: Transport::Tls, credentials: Some(credentials) })?;
    registry.push("pause", "lab", ContainerImage::Pause)?;
    ["first", "second"].iter().try_for_each(|name| registry.push(name, "lab", ContainerImage::Busybox))?;

    let mut noise = vec![0; 20_000];
    std::fs::File::open(&containerd.tarball)?.read_exact(&mut noise)?;
    let (proxy_host, proxy_port) = DOWN_ADDRESS.split_once(':').unwrap_or_default();
    testbed.add_cluster_layer(&json!({"egressProxy": {"httpProxy": {"host": proxy_host, "port": proxy_port}}}))?;
    let urls = [testbed.files.url("runc"), testbed.files.mount("nodeup", programs::static_nodeup()?)];
    let nodeup = json!({"linux/amd64": {"file": null, "urls": urls, "sha256": testbed.files.sha256("nodeup")?}});
    testbed.add_cluster_layer(&json!({"nodeup": {"assets": {"nodeup": nodeup}}, "networking": {"cilium": {}}}))?;
    testbed.add_cluster_layer(&json!({"join": {"apiServerAddresses": ["192.0.2.7", "2001:db8::7"]}}))?;
    let mirror = json!({"url": registry.url(), "caCert": registry.ca_pem(), "auth": {"username": credentials.username, "password": credentials.password}});
    // containerd 1.x needs a form of its own for an IPv6 address, and must keep the order in it.
    let unreachable = json!({"url": "http://[::1]:81"});
    let decoy = Registry::start(&lab, RegistryOptions::default())?;
    let mut spec = json!({
        "compressUserData": true,
        "fileAssets": [{"path": "/etc/site/large", "isBase64": true, "content": BASE64_STANDARD.encode(&noise)}],
        "containerd": {"sandboxImage": "mirrored.invalid/pause:lab", "registries": {"mirrored.invalid": {"fallback": false, "mirrors": [unreachable, mirror, {"url": decoy.url()}]}}},
    });
    let node = Node::boot(
        &lab,
        &testbed,
        GuestImage::LivedIn,
        "lived-in",
        &testbed.render(&spec)?,
        &[registry.endpoint(), decoy.endpoint()],
    )?;

    let mut list = Checklist::default();
    list.check("the Config came from the store", || {
        ensure!(
            testbed.files.requests().iter().any(|request| request.path.starts_with("/store/config-nodes-")),
            "it was not fetched"
        );
        ensure_eq(node.guest.sh("base64 -w0 /etc/site/large")?, BASE64_STANDARD.encode(&noise))
    });
    list.check("our containerd runs, not the distribution's", || {
        ensure_contains(&node.object["status"]["nodeInfo"]["containerRuntimeVersion"].to_string(), &containerd.version)
    });
    list.check("the API server's internal name is in /etc/hosts once, and goes with its unit", || {
        let lines =
            "192.0.2.7 api.internal.lab.example.com # nodeup\n2001:db8::7 api.internal.lab.example.com # nodeup";
        ensure_eq(node.guest.sh("systemctl restart nodeup-hosts && grep api.internal /etc/hosts")?, lines)?;
        let left = node.guest.sh("systemctl stop nodeup-hosts && cat /etc/hosts && systemctl start nodeup-hosts")?;
        ensure!(left.contains("localhost") && !left.contains("api.internal"), "{left}");
        for (old, kept) in [("", ""), ("::1 unfinished", "::1 unfinished\n")] {
            let script = format!(
                "cp /etc/hosts /root/hosts; printf '{old}' >/etc/hosts
                systemctl restart nodeup-hosts; grep . /etc/hosts; cp /root/hosts /etc/hosts"
            );
            ensure_eq(node.guest.sh(&script)?, format!("{kept}{lines}"))?;
        }
        Ok(())
    });
    list.check("swap was on, and is off", || {
        ensure_eq(node.guest.sh("journalctl -k | grep -c 'Adding .* swap'; swapon --show")?, "1")
    });
    list.check("containerd and the kubelet have the proxy", || {
        let script = "for unit in containerd kubelet; do tr '\\0' '\\n' </proc/$(systemctl show -P MainPID $unit)/environ | grep ^https_proxy=; done";
        ensure_eq(node.guest.sh(script)?, format!("https_proxy=http://{DOWN_ADDRESS}\nhttps_proxy=http://{DOWN_ADDRESS}"))
    });
    list.check("a pod runs, and does not get the stub resolver", || {
        ensure_contains(&node.guest.sh("cat /etc/resolv.conf")?, "nameserver 127.0.0.53")?;
        let output = node.run("resolver", "mirrored.invalid/first:lab", "echo ran; cat /etc/resolv.conf")?;
        ensure!(output.starts_with("ran") && !output.contains("127.0.0.53"), "{output}");
        ensure_contains(&node.guest.sh("cat /etc/kubernetes/kubelet/config.json")?, "/run/systemd/resolve/resolv.conf")
    });
    list.check("systemd-networkd was restarted to leave Cilium's routes alone", || {
        ensure_eq(node.guest.sh("journalctl -t systemd -o cat | grep -c '^Started systemd-networkd.service'")?, "2")
    });
    list.check("mirrors are tried in order", || ensure_eq(decoy.requests()?.len(), 0));
    list.check("the script skipped a nodeup with the wrong checksum", || {
        let paths: Vec<_> = testbed.files.requests().into_iter().map(|request| request.path).take(2).collect();
        ensure_eq(paths, ["/runc", "/nodeup"])
    });
    list.check("with skipInstall the distribution's containerd takes over, and pins the sandbox image", || {
        spec["containerd"]["skipInstall"] = true.into();
        spec["containerd"]["version"] = lab.containerd("1.7")?.version.as_str().into();
        ensure_eq(
            &node.apply_successfully(&testbed.render(&spec)?.user_data()?)?["restarted"],
            &json!(["containerd.service"]),
        )?;
        ensure_eq(node.guest.sh("readlink /proc/$(systemctl show -P MainPID containerd)/exe")?, "/usr/bin/containerd")?;
        ensure_eq(node.run("preinstalled", "mirrored.invalid/second:lab", "echo ran")?, "ran")?;
        ensure_eq(decoy.requests()?.len(), 0)?;
        ensure_contains(
            &node.guest.sh("ctr -n k8s.io images ls 'name==\"mirrored.invalid/pause:lab\"'")?,
            "io.cri-containerd.pinned=pinned",
        )
    });
    list.check("a Config for a newer containerd than the image's is refused", || {
        spec["containerd"]["version"] = "2.3.4".into();
        let output = node.apply(&testbed.render(&spec)?.user_data()?, "")?;
        ensure_eq(output.status, 1)?;
        ensure_contains(&output.stderr, "the Config is for 2.3.0 or later")
    });
    list.finish()?;
    lab.passed();
    Ok(())
}
