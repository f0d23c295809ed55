//! Where things are on a node: a `Layout` for the places that both systems have, and constants for Linux's own.

use super::Os;

pub const PROXY_ENVIRONMENT: &str = "/etc/kubernetes/proxy.env";
pub const MODULES: &str = "/etc/modules-load.d/nodeup.conf";
/// Sorts last, because the last file wins at boot, and distributions keep theirs in 99-sysctl.conf.
pub const SYSCTLS: &str = "/etc/sysctl.d/99-zz-nodeup.conf";
/// The id of the boot in which the kubelet last started. Written only if the kubelet pins CPUs or memory.
pub const KUBELET_BOOT_ID: &str = "/var/lib/nodeup/kubelet-boot-id";
/// It does not move with the kubelet's `--root-dir`.
pub const DEVICE_PLUGIN_SOCKET: &str = "/var/lib/kubelet/device-plugins/kubelet.sock";
/// containerd's default `conf_dir`, which holds the pod network's config.
pub const CNI_CONFIGS: &str = "/etc/cni/net.d";
pub const INSTANCE_STORE: &str = "/mnt/instance-store";
/// With an instance store, what the root disk has at the kubelet's folder. It fills that folder again after a wipe.
pub const KUBELET_ON_ROOT_DISK: &str = "/run/nodeup/kubelet-on-root-disk";
/// The `PATH` of containerd and of the commands that nodeup runs. Our programs come first.
pub const PROGRAM_FOLDERS: [&str; 6] = [LINUX.programs, "/usr/local/sbin", "/usr/bin", "/usr/sbin", "/bin", "/sbin"];

pub const UNITS: &str = LINUX.units;
pub const REGISTRY_HOSTS: &str = LINUX.registry_hosts;
pub const KUBELET_FOLDER: &str = LINUX.kubelet_folder;

pub struct Layout {
    pub containerd_config: &'static str,
    pub containerd_socket: &'static str,
    pub registry_hosts: &'static str,
    /// The registries' certificates and keys. A P2P mirror moves all that is in `registry_hosts` aside.
    pub registry_tls: &'static str,
    pub kubelet_config: &'static str,
    pub cluster_ca: &'static str,
    pub bootstrap_kubeconfig: &'static str,
    pub eks_kubeconfig: &'static str,
    pub eks_token_settings: &'static str,
    pub credential_providers: &'static str,
    pub static_pods: &'static str,
    /// The kubelet's default `--root-dir`.
    pub kubelet_folder: &'static str,
    /// The kubeconfig that the kubelet writes for itself in a TLS bootstrap.
    pub kubeconfig: &'static str,
    /// systemd's units, or the descriptions of Windows services.
    pub units: &'static str,
    pub programs: &'static str,
    pub containerd_programs: &'static str,
    pub program_suffix: &'static str,
    pub cni_plugins: &'static str,
    /// nodeup's own folder.
    pub state: &'static str,
    /// Holds what the cloud said of this machine until the next boot. Windows empties no folder at boot, and a cache
    /// that lasted longer could be that of the machine that an image was made from.
    pub instance_cache: Option<&'static str>,
}

impl Layout {
    pub fn of(os: Os) -> &'static Self {
        match os {
            Os::Linux => &LINUX,
            Os::Windows => &WINDOWS,
        }
    }
}

pub const LINUX: Layout = Layout {
    containerd_config: "/etc/containerd/config.toml",
    containerd_socket: "/run/containerd/containerd.sock",
    registry_hosts: "/etc/containerd/certs.d",
    registry_tls: "/etc/containerd/tls",
    kubelet_config: "/etc/kubernetes/kubelet/config.json",
    cluster_ca: "/etc/kubernetes/pki/ca.crt",
    bootstrap_kubeconfig: "/etc/kubernetes/kubelet/bootstrap-kubeconfig",
    eks_kubeconfig: "/etc/kubernetes/kubelet/kubeconfig",
    eks_token_settings: "/etc/kubernetes/kubelet/eks.json",
    credential_providers: "/etc/kubernetes/kubelet/credential-providers.json",
    static_pods: "/etc/kubernetes/manifests",
    kubelet_folder: "/var/lib/kubelet",
    kubeconfig: "/var/lib/kubelet/kubeconfig",
    units: "/etc/systemd/system",
    programs: "/usr/local/bin",
    containerd_programs: "/usr/local/bin",
    program_suffix: "",
    cni_plugins: "/opt/cni/bin",
    state: "/var/lib/nodeup",
    instance_cache: Some("/run/nodeup/instance.json"),
};

pub const WINDOWS: Layout = Layout {
    containerd_config: r"C:\Program Files\containerd\config.toml",
    containerd_socket: r"\\.\pipe\containerd-containerd",
    registry_hosts: r"C:\Program Files\containerd\certs.d",
    registry_tls: r"C:\Program Files\containerd\certs.d",
    kubelet_config: r"C:\etc\kubernetes\kubelet\config.json",
    cluster_ca: r"C:\etc\kubernetes\pki\ca.crt",
    bootstrap_kubeconfig: r"C:\etc\kubernetes\kubelet\bootstrap-kubeconfig",
    eks_kubeconfig: r"C:\etc\kubernetes\kubelet\kubeconfig",
    eks_token_settings: r"C:\etc\kubernetes\kubelet\eks.json",
    credential_providers: r"C:\etc\kubernetes\kubelet\credential-providers.json",
    static_pods: r"C:\etc\kubernetes\manifests",
    kubelet_folder: r"C:\var\lib\kubelet",
    kubeconfig: r"C:\var\lib\kubelet\kubeconfig",
    units: r"C:\Program Files\Kubernetes\services",
    programs: r"C:\Program Files\Kubernetes",
    containerd_programs: r"C:\Program Files\containerd",
    program_suffix: ".exe",
    cni_plugins: r"C:\opt\cni\bin",
    state: r"C:\ProgramData\nodeup",
    instance_cache: None,
};
