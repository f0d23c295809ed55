//! Which sysctls a pod may set. Names are in their dotted form.

use super::Kubelet;
use crate::api::PodSpec;

/// Each with the release from which it needs no permission.
const SAFE: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_local_reserved_ports", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_fin_timeout", 0),
    ("net.ipv4.tcp_keepalive_intvl", 0),
    ("net.ipv4.tcp_keepalive_probes", 0),
    ("net.ipv4.tcp_keepalive_time", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];
/// Under `kernel.`.
const IPC: [&str; 10] =
    ["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];

pub fn is_allowed(kubelet: &Kubelet, name: &str) -> bool {
    let covers = |pattern: &String| {
        let pattern = crate::api::Sysctl { name: pattern.clone(), ..Default::default() }.dotted_name();
        pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
    };
    SAFE.iter().any(|(safe, since)| *safe == name && kubelet.features.since(*since))
        || kubelet.unsafe_sysctls.iter().any(covers)
}

/// The field by which the pod shares this sysctl's namespace with the host.
pub fn shared_with_host(name: &str, spec: &PodSpec) -> Option<&'static str> {
    let is_ipc = name.starts_with("fs.mqueue.") || name.strip_prefix("kernel.").is_some_and(|it| IPC.contains(&it));
    (spec.host_network && name.starts_with("net."))
        .then_some("hostNetwork")
        .or((spec.host_ipc && is_ipc).then_some("hostIPC"))
}
