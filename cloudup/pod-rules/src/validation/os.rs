//! What `spec.os.name` forbids, and Windows' own options.

use super::{Check, names};
use crate::Path;
use crate::api::{ContainerSecurity, PodSpec, WindowsOptions};

type Rule<T> = (&'static str, fn(&T) -> bool);

/// Each field's name, and a function that says whether the field is set.
const POD_NOT_ON_WINDOWS: [Rule<PodSpec>; 15] = [
    ("hostPID", |it| it.host_pid),
    ("hostIPC", |it| it.host_ipc),
    ("hostUsers", |it| it.host_users.is_some()),
    ("shareProcessNamespace", |it| it.share_process_namespace.is_some()),
    ("securityContext.appArmorProfile", |it| it.security_context.app_armor_profile.is_some()),
    ("securityContext.fsGroup", |it| it.security_context.fs_group.is_some()),
    ("securityContext.fsGroupChangePolicy", |it| it.security_context.fs_group_change_policy.is_some()),
    ("securityContext.runAsGroup", |it| it.security_context.run_as_group.is_some()),
    ("securityContext.runAsUser", |it| it.security_context.run_as_user.is_some()),
    ("securityContext.seLinuxChangePolicy", |it| it.security_context.se_linux_change_policy.is_some()),
    ("securityContext.seLinuxOptions", |it| it.security_context.se_linux_options.is_some()),
    ("securityContext.seccompProfile", |it| it.security_context.seccomp_profile.is_some()),
    ("securityContext.supplementalGroups", |it| it.security_context.supplemental_groups.is_some()),
    ("securityContext.supplementalGroupsPolicy", |it| it.security_context.supplemental_groups_policy.is_some()),
    ("securityContext.sysctls", |it| !it.security_context.sysctls.is_empty()),
];
const CONTAINER_NOT_ON_WINDOWS: [Rule<ContainerSecurity>; 10] = [
    ("allowPrivilegeEscalation", |it| it.allow_privilege_escalation.is_some()),
    ("appArmorProfile", |it| it.app_armor_profile.is_some()),
    ("capabilities", |it| it.capabilities.is_some()),
    ("privileged", |it| it.privileged.is_some()),
    ("procMount", |it| it.proc_mount.is_some()),
    ("readOnlyRootFilesystem", |it| it.read_only_root_filesystem.is_some()),
    ("runAsGroup", |it| it.run_as_group.is_some()),
    ("runAsUser", |it| it.run_as_user.is_some()),
    ("seLinuxOptions", |it| it.se_linux_options.is_some()),
    ("seccompProfile", |it| it.seccomp_profile.is_some()),
];
const POD_NOT_ON_LINUX: [Rule<PodSpec>; 1] =
    [("securityContext.windowsOptions", |it| it.security_context.windows_options.is_some())];
const CONTAINER_NOT_ON_LINUX: [Rule<ContainerSecurity>; 1] = [("windowsOptions", |it| it.windows_options.is_some())];

impl Check<'_> {
    pub(super) fn os(&mut self, spec: &PodSpec, at: &Path) {
        self.host_process(spec, at);
        let (os, of_pod, of_container): (_, &[_], &[_]) = match spec.os.as_ref().map(|os| os.name.as_str()) {
            None => return,
            Some("windows") => ("Windows", &POD_NOT_ON_WINDOWS, &CONTAINER_NOT_ON_WINDOWS),
            Some("linux") => ("Linux", &POD_NOT_ON_LINUX, &CONTAINER_NOT_ON_LINUX),
            Some("") => return self.one_of(at.child("os.name"), "", &["linux", "windows"]),
            Some(other) => return self.one_of(at.child("os"), other, &["linux", "windows"]),
        };
        let message = || format!("a {os} pod cannot have this: remove it");
        for (field, _) in of_pod.iter().filter(|(_, is_set)| is_set(spec)) {
            self.add(at.child(field), message());
        }
        for (list, index, container) in spec.listed_containers() {
            for (field, _) in of_container.iter().filter(|(_, is_set)| is_set(&container.security_context)) {
                self.add(at.child(list).index(index).child("securityContext").child(field), message());
            }
        }
    }

    fn host_process(&mut self, spec: &PodSpec, at: &Path) {
        let flag = |options: &Option<WindowsOptions>| options.as_ref()?.host_process;
        let of_pod = flag(&spec.security_context.windows_options);
        let mut on_host = 0;
        for (list, index, container) in spec.listed_containers() {
            let own = flag(&container.security_context.windows_options);
            if own.zip(of_pod).is_some_and(|(own, of_pod)| own != of_pod) {
                let message = "this differs from the pod's hostProcess: remove it";
                self.add(at.child(list).index(index).child("securityContext.windowsOptions.hostProcess"), message);
            }
            on_host += usize::from(own.or(of_pod) == Some(true));
        }
        if on_host > 0 && on_host < spec.all_containers().count() {
            self.add(*at, "only some of the containers are hostProcess: make it all or none");
        }
        if on_host > 0 && !spec.host_network {
            self.add(at.child("hostNetwork"), "a hostProcess pod uses the host's network: write `hostNetwork: true`");
        }
    }

    pub(super) fn windows_options(&mut self, options: &Option<WindowsOptions>, context: &Path) {
        let Some(options) = options else { return };
        let at = context.child("windowsOptions");
        if let Some(name) = &options.gmsa_credential_spec_name {
            self.add_if_err(at.child("gmsaCredentialSpecName"), names::dns_name(name));
        }
        if options.gmsa_credential_spec.as_ref().is_some_and(|spec| spec.is_empty() || spec.len() > 64 << 10) {
            self.add(at.child("gmsaCredentialSpec"), "this is empty or over 64 KiB: fix or remove it");
        }
        if options.run_as_user_name.as_deref().is_some_and(|name| !is_windows_user(name)) {
            self.add(at.child("runAsUserName"), "this is not a Windows user's name: write USER or DOMAIN\\USER");
        }
    }
}

fn is_windows_user(name: &str) -> bool {
    let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
    let is_domain = |domain: &str| {
        let is_netbios = (1..=15).contains(&domain.chars().count())
            && !domain.starts_with('.')
            && !domain.contains(|c| r#"/:*?"<>|"#.contains(c));
        is_netbios || domain.len() < 256 && domain.split('.').all(|it| names::dns_label(&it.to_lowercase()).is_ok())
    };
    !name.contains(|c: char| c.is_ascii_control())
        && domain.is_none_or(is_domain)
        && user.len() <= 104
        && !user.trim_matches(['.', ' ']).is_empty()
        && !user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c))
}
