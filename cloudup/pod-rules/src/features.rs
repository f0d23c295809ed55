//! What differs between releases and by feature gate.

use kubelet_rules::Minor;

/// Of one component: the API server and each kubelet have gates of their own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Features {
    pub version: Minor,
    pub(crate) pod_level_resources: bool,
    pub(crate) no_quota_on_exclusive_cpus: bool,
    pub(crate) container_restart_rules: bool,
    pub(crate) relaxed_env_names: bool,
    pub(crate) user_namespaces: bool,
    pub(crate) user_namespaces_on_host_network: bool,
    pub(crate) proc_mount: bool,
    pub(crate) selinux_mount: bool,
    pub(crate) numeric_tolerations: bool,
}

impl Features {
    /// `setting` gives what the component's `featureGates` says of a gate.
    pub fn new(version: Minor, setting: impl Fn(&str) -> Option<bool>) -> Self {
        let gate = |name, added: u32, default_from: Option<u32>| {
            version >= Minor(added) && setting(name).unwrap_or(default_from.is_some_and(|from| version >= Minor(from)))
        };
        Self {
            version,
            pod_level_resources: gate("PodLevelResources", 32, Some(34)),
            no_quota_on_exclusive_cpus: gate("DisableCPUQuotaWithExclusiveCPUs", 33, Some(33)),
            container_restart_rules: gate("ContainerRestartRules", 34, Some(35)),
            relaxed_env_names: gate("RelaxedEnvironmentVariableValidation", 30, Some(32)),
            user_namespaces: gate("UserNamespacesSupport", 28, Some(33)),
            user_namespaces_on_host_network: gate("UserNamespacesHostNetworkSupport", 35, None),
            proc_mount: gate("ProcMountType", 12, Some(33)),
            selinux_mount: gate("SELinuxMount", 30, None),
            numeric_tolerations: gate("TaintTolerationComparisonOperators", 35, None),
        }
    }

    pub(crate) fn since(&self, minor: u32) -> bool {
        self.version >= Minor(minor)
    }
}
