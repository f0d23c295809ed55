//! Where things are on a Linux node.

pub const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";
pub const REGISTRY_HOSTS: &str = "/etc/containerd/certs.d";
pub const KUBELET_CONFIG: &str = "/etc/kubernetes/kubelet/config.json";
pub const CLUSTER_CA: &str = "/etc/kubernetes/pki/ca.crt";
pub const BOOTSTRAP_KUBECONFIG: &str = "/etc/kubernetes/kubelet/bootstrap-kubeconfig";
pub const EKS_KUBECONFIG: &str = "/etc/kubernetes/kubelet/kubeconfig";
pub const EKS_TOKEN_SETTINGS: &str = "/etc/kubernetes/kubelet/eks.json";
pub const PROXY_ENVIRONMENT: &str = "/etc/kubernetes/proxy.env";
pub const UNITS: &str = "/etc/systemd/system";
pub const KUBELET_UNIT: &str = "/etc/systemd/system/kubelet.service";
pub const MODULES: &str = "/etc/modules-load.d/nodeup.conf";
/// The last file by name wins at boot, and distributions keep theirs in 99-sysctl.conf.
pub const SYSCTLS: &str = "/etc/sysctl.d/99-zz-nodeup.conf";
pub const PROGRAMS: &str = "/usr/local/bin";
pub const CNI_PLUGINS: &str = "/opt/cni/bin";
/// Unless `--root-dir` names another.
pub const KUBELET_FOLDER: &str = "/var/lib/kubelet";
pub const STATE: &str = "/var/lib/nodeup";
/// Why the last apply failed. One that succeeds removes it.
pub const LAST_ERROR: &str = "/var/lib/nodeup/last-error";

/// The kubelet writes these two when it has joined.
pub const KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
pub const KUBELET_CERTIFICATE: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
