#!/usr/bin/env bash
# Prints the user data that one would write by hand: each step after the other, with no check of the result.
#
# $LAB_DIR/assets holds containerd-VERSION.tar.gz, runc.amd64, cni-plugins.tgz and kubelet.
# $LAB_DIR/run/env sets API_URL, ASSET_URL, MIRROR_URL, IMAGE_HOST, HAS_ADD_ON, BOOTSTRAP_TOKEN and CA_BASE64.
# The benchmark shows the guest's /var/log/phases.log, whose lines are `phase NAME UPTIME`.
set -euo pipefail

printf '#!/bin/bash\nset -eu\n%s\n' "$(<"$LAB_DIR/run/env")"
printf 'CHECKSUMS="%s"\n' "$(cd "$LAB_DIR/assets" && sha256sum -- *)"
cat <<'SCRIPT'
done_with() { read -r uptime _ </proc/uptime && echo "phase $1 $uptime" >>/var/log/phases.log; }

mkdir -p /var/tmp/assets /opt/cni/bin /etc/cni/net.d /etc/kubernetes "/etc/containerd/certs.d/$IMAGE_HOST"
cd /var/tmp/assets
for file in containerd runc cni kubelet; do
  curl -fsSO "$ASSET_URL/$(grep -o "$file.*" <<<"$CHECKSUMS")"
done
done_with curl
sha256sum -c <<<"$CHECKSUMS"
done_with sha256sum
tar xzf containerd-*.tar.gz -C /usr/local
tar xzf cni-plugins.tgz -C /opt/cni/bin
install runc.amd64 /usr/local/bin/runc
install kubelet /usr/local/bin/kubelet
done_with tar

modprobe -a overlay br_netfilter
sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
cat >/etc/containerd/config.toml <<END
version = 3
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "$IMAGE_HOST/pause:lab"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
END
echo "[host.\"$MIRROR_URL\"]" >"/etc/containerd/certs.d/$IMAGE_HOST/hosts.toml"
$HAS_ADD_ON || cat >/etc/cni/net.d/10-lab.conflist <<END
{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
END
echo "$CA_BASE64" | base64 -d >/etc/kubernetes/ca.pem
cat >/etc/kubernetes/join.json <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "join",
 "clusters": [{"name": "join", "cluster": {"server": "$API_URL", "certificate-authority": "/etc/kubernetes/ca.pem"}}],
 "users": [{"name": "join", "user": {"token": "$BOOTSTRAP_TOKEN"}}],
 "contexts": [{"name": "join", "context": {"cluster": "join", "user": "join"}}]}
END
cat >/etc/kubernetes/kubelet.json <<END
{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
 "cgroupDriver": "systemd", "rotateCertificates": true, "clusterDomain": "cluster.local", "clusterDNS": ["10.96.0.10"],
 "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/ca.pem"}}}
END
unit() {
  printf '%s\n' '[Install]' 'WantedBy=multi-user.target' '[Service]' 'Restart=always' 'KillMode=process' "${@:2}" \
    >"/etc/systemd/system/$1.service"
}
unit containerd Type=notify Delegate=yes ExecStart=/usr/local/bin/containerd
flags='--config /etc/kubernetes/kubelet.json --bootstrap-kubeconfig /etc/kubernetes/join.json'
unit kubelet "ExecStart=/usr/local/bin/kubelet $flags --kubeconfig /etc/kubernetes/kubeconfig"
done_with configs

systemctl enable containerd.service kubelet.service
systemctl start containerd.service
systemctl start kubelet.service
done_with systemctl
SCRIPT
