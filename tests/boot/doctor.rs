//! One guest with containerd 1.7 and later 2, broken by hand in one way after another.

use crate::checklist::{Checklist, ensure_contains, ensure_eq};
use crate::day_two::NO_NAMESPACES;
use crate::durability::NO_WRITEBACK;
use crate::node::BOOT_TIMEOUT;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::time::Duration;
use system_tests::lab::{
    CNI_CONFLIST, ContainerImage, DOWN_ADDRESS, Guest, GuestImage, Lab, Registry, RegistryOptions, poll,
};
use system_tests::programs::workspace;
use system_tests::testbed::Testbed;

const NAME: &str = "patient";
const SANDBOX: &str = "mirrored.invalid/pause:lab";
const KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
const KUBELET: &str = "/etc/kubernetes/kubelet/config.json";
const MANIFESTS: &str = "/etc/kubernetes/manifests";
const CONFLIST: &str = "/etc/cni/net.d/10-lab.conflist";
const CONTAINERD: &str = "/etc/containerd/config.toml";
/// An emulated guest on a busy machine may take longer than the default to start a pod.
const DOCTOR: &str = "nodeup doctor --timeout 90s";
/// Long enough for the kubelet to report a change, or for systemd to restart it.
const SETTLING: Duration = Duration::from_secs(120);

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn the_doctor_names_each_cause_on_a_real_node() -> Result<()> {
    let lab = Lab::find()?;
    let testbed = Testbed::start(&lab, lab.containerd("1.7")?)?;
    let cluster = &testbed.control_plane;
    let registry = Registry::start(&lab, RegistryOptions::default())?;
    registry.push("pause", "lab", ContainerImage::Pause)?;
    let mirrors = json!({"mirrored.invalid": {"fallback": false, "mirrors": [{"url": registry.url()}]}});

    let rendered = testbed.render(&json!({"containerd": {"sandboxImage": SANDBOX, "registries": mirrors}}))?;
    let (token_id, secret) = cluster.bootstrap_token().split_once('.').unwrap_or_default();
    cluster.kubectl(&["delete", "--namespace=kube-system", "secret", &format!("bootstrap-token-{token_id}")])?;
    testbed.files.mount("runc", "/nonexistent");
    let forwards = [&testbed.endpoints()[..], &[registry.endpoint()]].concat();
    let mut guest = Guest::boot(&lab, GuestImage::Clean, NAME, &rendered.user_data()?, &forwards)?;

    let mut list = Checklist::default();
    list.check("a first apply that fails says why on the console, and systemd tries it again", || {
        let has_failed_twice =
            || Ok((guest.console().matches("nodeup: error: cannot fetch runc").count() > 2).then_some(()));
        poll("a second try", BOOT_TIMEOUT, has_failed_twice)?;
        ensure_contains(&guest.sh("journalctl -u nodeup-retry -o cat")?, "404")?;
        ensure_contains(&guest.exec("nodeup doctor")?.stdout, "404")
    });
    for (name, command) in [
        ("an apply by hand that cannot begin leaves systemd trying", "apply --config /var/lib/nodeup/retry-config"),
        ("so does a reset", "reset --yes"),
    ] {
        list.check(name, || {
            let refused = guest.exec(&format!("flock /var/lib/nodeup/lock nodeup {command} --timeout 10s"))?;
            ensure_contains(&refused.stderr, "another nodeup was still running")?;
            let state = || guest.sh("systemctl show --value --property=ActiveState nodeup-retry");
            poll("the retry's return", SETTLING, || Ok(["active", "activating"].contains(&&*state()?).then_some(())))
        });
    }
    // cloud-init runs no user data after this.
    list.check("a nodeup that was only just downloaded outlasts a power cut", || {
        guest.sh(&format!("{NO_WRITEBACK}; cd /usr/local/bin; mv nodeup /root; sync; cp /root/nodeup ."))?;
        ensure_contains(&guest.exec("nodeup apply --config /var/lib/nodeup/retry-config")?.stderr, "404")?;
        guest.cut_power(&lab)?;
        guest.sh("cmp /root/nodeup /usr/local/bin/nodeup").map(drop)
    });

    testbed.files.mount("cni.tgz", "/nonexistent");
    testbed.files.mount("runc", &lab.runc().path);

    list.check("a node that cannot get its CNI plugins is left without a kubelet, and without a pod network", || {
        let has_failed = || Ok(guest.console().contains("nodeup: error: cannot fetch cni").then_some(()));
        poll("the failure", BOOT_TIMEOUT, has_failed)?;
        ensure_eq(guest.sh("systemctl show -P MainPID kubelet; ! systemctl is-enabled kubelet")?, "0\ndisabled")?;
        guest.sh(&format!("test ! -e {CONFLIST}"))?;
        let names_cause = || Ok(Some(guest.exec(DOCTOR)?.stdout).filter(|said| said.contains("404 Not Found")));
        let said = poll("the doctor to name the download", SETTLING, names_cause)?;
        ensure!(!said.contains("kubelet-not-running"), "{said}");
        Ok(())
    });

    // As a power cut leaves programs that were not yet synced. The lock keeps this out of an attempt's middle.
    let empty = "cd /usr/local/bin; for program in kubelet containerd; do install /dev/null $program; done";
    guest.sh(&format!("flock /var/lib/nodeup/lock sh -c '{empty}'"))?;
    // The attempts that failed may have named the token too.
    let reports = || guest.console().matches("still waiting to join: [token-refused]").count();
    let earlier_reports = reports();
    testbed.files.mount("cni.tgz", &lab.cni().path);
    list.check("a refused token is reported on the serial console while the first boot still waits", || {
        poll("the verdict", BOOT_TIMEOUT, || Ok((reports() > earlier_reports).then_some(())))?;
        ensure!(!guest.console().contains(secret), "the console shows the token");
        finds(&guest, &["token-refused"], token_id)
    });
    cluster.restore_bootstrap()?;
    cluster.wait_node_ready(NAME, BOOT_TIMEOUT)?;
    list.check("the console does not blame the kubelet that nodeup stopped", || {
        ensure!(!guest.console().contains("[kubelet-not-running]"), "{}", guest.console());
        Ok(())
    });
    list.check("it joins by itself once all is fixed, and is well", || {
        finds(&guest, &[], "")?;
        let leftovers = || guest.sh("find /etc/systemd/system /var/lib/nodeup -name '*retry*'");
        poll("the retry's end", SETTLING, || Ok(leftovers()?.is_empty().then_some(())))?;
        guest.sh("nodeup verify")?;
        ensure_contains(&guest.sh(DOCTOR)?, "This node is well")
    });

    let server = |address: &str| format!("sed -i 's|server: .*|server: https://{address}|' {KUBECONFIG}");
    guest.write_file("/root/other.pem", &std::fs::read(workspace().join("examples/ca.pem"))?)?;
    let ca = "/etc/kubernetes/pki/ca.crt";
    let mirror = "/etc/containerd/certs.d/mirrored.invalid/hosts.toml";
    let no_image =
        format!("sed -i s/{}/{DOWN_ADDRESS}/ {mirror}; ctr -n k8s.io images rm {SANDBOX}", registry.address());
    let edits = [
        ("wrong-ca", ca, format!("cp /root/other.pem {ca}"), ca),
        ("api-server-refused", KUBECONFIG, server(DOWN_ADDRESS), DOWN_ADDRESS),
        ("api-server-unresolved", KUBECONFIG, server("api.lab.invalid"), "api.lab.invalid"),
        ("no-cni-plugin", "/opt/cni/bin/host-local", "rm /opt/cni/bin/host-local".into(), "host-local"),
        ("sandbox-image-not-pullable", mirror, no_image.clone(), "connection refused"),
    ];
    for (code, file, edit, evidence) in edits {
        list.check(code, || {
            guest.sh(&format!("cp -p {file} /root/saved; {edit}"))?;
            let found = finds(&guest, &[code], evidence);
            guest.sh(&format!("cp -p /root/saved {file}")).and(found)
        });
    }
    list.check("image-not-unpacked and pod-not-started", || {
        let ingest = "/var/lib/containerd/io.containerd.content.v1.content/ingest";
        let limit = guest.sh("sysctl user.max_pid_namespaces")?.replace(' ', "");
        finds(&guest, &[], "")?;
        guest.sh(&format!("chattr +i {ingest}; sysctl {NO_NAMESPACES}"))?;
        let found = finds(&guest, &["image-not-unpacked", "pod-not-started"], "operation not permitted");
        guest.sh(&format!("chattr -i {ingest}; sysctl {limit}")).and(found)
    });
    list.check("static-pod-refused, for a manifest that is invalid and for a pod that does not fit", || {
        let manifest = |name: &str, container: &str| {
            let text =
                format!("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers: [{container}]\n");
            guest.write_file(&format!("/root/manifests/{name}.yaml"), text.as_bytes())
        };
        manifest("invalid", "{name: main}")?;
        manifest("greedy", &format!("{{name: main, image: '{SANDBOX}', resources: {{requests: {{cpu: 64}}}}}}"))?;
        guest.sh(&format!("mv /root/manifests/* {MANIFESTS}"))?;
        let found = finds(&guest, &["static-pod-refused"; 2], "greedy.yaml");
        guest.sh(&format!("rm {MANIFESTS}/*")).and(found)
    });
    // The clock is set back, and then past the certificate's expiry. The kubelet is paused, or it would react.
    for (shift, back, evidence) in
        [("-3 hours", "+3 hours", "3 hours behind"), ("+60 days", "-60 days", "60 days ahead")]
    {
        list.check("clock-skew", || {
            guest.sh(&format!("systemctl kill --signal=STOP kubelet; date --set '{shift}'"))?;
            let found = finds(&guest, &["clock-skew"], evidence);
            guest.sh(&format!("date --set '{back}'; systemctl kill --signal=CONT kubelet")).and(found)
        });
    }
    list.check("no-cni-config, and not also the Node's condition that follows from it", || {
        guest.sh(&format!("rm {CONFLIST}"))?;
        let ready = ["wait", "--for=condition=Ready=False", "--timeout=50s", "node", NAME];
        let found = cluster.kubectl(&ready).and_then(|_| finds(&guest, &["no-cni-config"], "/etc/cni/net.d"));
        guest.write_file(CONFLIST, CNI_CONFLIST.as_bytes()).and(found)
    });
    list.check("cgroup-mismatch", || {
        let set =
            |value| format!("sed -i '/SystemdCgroup/s/=.*/= {value}/' {CONTAINERD}; systemctl restart containerd");
        guest.sh(&set(false))?;
        let found = finds(&guest, &["cgroup-mismatch"], "runtime runc uses cgroupfs");
        guest.sh(&set(true)).and(found)
    });
    list.check("cloud-uninitialized", || {
        let taint = "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule";
        cluster.kubectl(&["taint", "node", NAME, taint])?;
        let found = finds(&guest, &["cloud-uninitialized"], "taint");
        cluster.kubectl(&["taint", "node", NAME, &format!("{taint}-")]).and(found)
    });
    list.check("with all faults fixed, it is well again", || finds(&guest, &[], ""));
    list.check("with containerd 2 the kubelet's own cgroup driver does not count, and the other causes do", || {
        let url = testbed.files.mount("newer.tar.gz", &lab.containerd("2")?.tarball);
        guest.sh(&format!("curl -fsS {url} | tar -xzC /usr/local bin/containerd; systemctl restart containerd"))?;
        guest.sh(&format!("sed -i '/cgroupDriver/s/systemd/cgroupfs/' {KUBELET}"))?;
        finds(&guest, &[], "")?;
        guest.sh(&format!("cp {mirror} /root/saved; {no_image}; mv /opt/cni/bin/bridge /root"))?;
        let found = finds(&guest, &["no-cni-plugin", "sandbox-image-not-pullable"], "bridge");
        guest.sh(&format!("cp /root/saved {mirror}; mv /root/bridge /opt/cni/bin")).and(found)
    });
    list.check("node-not-registered", || {
        cluster.kubectl(&["delete", "node", NAME])?;
        finds(&guest, &["node-not-registered"], NAME)
    });
    list.check("kubelet-not-running, with the end of its log", || {
        guest.sh(&format!(r#"sed -i '1a "imageGCLowThresholdPercent": 99,' {KUBELET}; systemctl restart kubelet"#))?;
        finds(&guest, &["kubelet-not-running"], "imageGCLowThresholdPercent")
    });
    list.check("containerd-not-running, with the end of its log", || {
        guest.sh(&format!("echo '[broken' >>{CONTAINERD}; ! systemctl restart containerd"))?;
        finds(&guest, &["containerd-not-running"], "failed to unmarshal TOML")
    });
    list.finish()?;
    lab.passed();
    Ok(())
}

/// Waits until `doctor` reports exactly these causes, with `evidence` in its output.
fn finds(guest: &Guest, codes: &[&str], evidence: &str) -> Result<()> {
    let mut last = String::new();
    let found = poll("the verdict", SETTLING, || {
        let output = guest.exec(&format!("{DOCTOR} --output json"))?;
        let verdict: Value = serde_json::from_str(&output.stdout)?;
        let found: Vec<_> = verdict["findings"].as_array().into_iter().flatten().map(|one| &one["code"]).collect();
        ensure_eq(output.status, if found.is_empty() { 0 } else { 3 })?;
        last = output.stdout;
        Ok((found == codes && last.contains(evidence)).then_some(()))
    });
    found.map_err(|error| error.context(format!("wanted {codes:?} with {evidence:?}, and the last was {last}")))
}
