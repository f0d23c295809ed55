//! Everything that the doctor can find, in the order that it is reported. The codes are stable.
//! docs/reference/findings.md is generated from this table.

pub struct Description {
    pub code: &'static str,
    pub summary: &'static str,
    pub remedy: &'static str,
    /// Whether it keeps the kubelet out of its cluster until someone fixes it.
    pub blocks_joining: bool,
}

macro_rules! causes {
    ($(#[doc = $meaning:literal] $name:ident { $($field:ident: $value:literal,)+ })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Cause {
            $(#[doc = $meaning] $name,)+
        }

        impl Cause {
            #[cfg(test)]
            const MEANINGS: &[(Self, &str)] = &[$((Self::$name, $meaning)),+];

            pub fn description(self) -> Description {
                match self {
                    $(Self::$name => Description { $($field: $value),+ },)+
                }
            }
        }
    };
}

causes! {
    /// There is no kubelet unit, and no apply has failed. The user data did not run, or could not download `nodeup`.
    NothingApplied {
        code: "nothing-applied",
        summary: "nodeup has not set up this host",
        remedy: "see whether the user data ran (`cloud-init status --long`, /var/log/cloud-init-output.log), or run `nodeup apply`",
        blocks_joining: false,
    }
    /// The last apply failed, for example at a download. The evidence is its error.
    ApplyFailed {
        code: "apply-failed",
        summary: "the last apply failed",
        remedy: "fix what the error names, and apply again",
        blocks_joining: false,
    }
    /// The kubelet's config, a kubeconfig, the CA or the client certificate is missing or damaged.
    Unreadable {
        code: "file-unreadable",
        summary: "a file that the kubelet needs cannot be used",
        remedy: "run as root; if the file is missing or damaged, apply again to restore it",
        blocks_joining: true,
    }
    /// containerd's CRI does not answer. The evidence quotes its log.
    ContainerdDown {
        code: "containerd-not-running",
        summary: "containerd does not work",
        remedy: "fix the error in the quoted log, then `systemctl restart containerd`; `nodeup verify` lists edited files",
        blocks_joining: false,
    }
    /// The kubelet has no process, or exits soon after each start. The evidence quotes its log.
    KubeletDown {
        code: "kubelet-not-running",
        summary: "the kubelet is not running",
        remedy: "fix the error in the quoted log, then `systemctl restart kubelet`; `nodeup verify` lists edited files",
        blocks_joining: false,
    }
    /// The kubelet runs, but has not started its container manager.
    KubeletStuck {
        code: "kubelet-not-started",
        summary: "the kubelet has not finished starting",
        remedy: "ask again in a moment; if it stays so, fix the error in the quoted log",
        blocks_joining: false,
    }
    /// The kubelet has no kubeconfig, or its credential command fails.
    NoCredential {
        code: "no-credential",
        summary: "the kubelet has nothing to prove who it is with",
        remedy: "render the user data with an API server, a CA and a credential; if a command gives the credential, fix what it says",
        blocks_joining: true,
    }
    /// The API server's name does not resolve.
    Unresolved {
        code: "api-server-unresolved",
        summary: "the API server's name does not resolve",
        remedy: "check the name, its DNS record, and this host's /etc/resolv.conf",
        blocks_joining: true,
    }
    /// Nothing listens at the API server's address.
    Refused {
        code: "api-server-refused",
        summary: "the API server's address refuses connections",
        remedy: "check the address and port, and that the API server or its load balancer is up",
        blocks_joining: true,
    }
    /// Nothing answers, as behind a firewall that drops packets.
    TimedOut {
        code: "api-server-timed-out",
        summary: "the API server does not answer",
        remedy: "check the firewalls, security groups and routes between this host and the API server",
        blocks_joining: true,
    }
    /// Any other failure to connect: no route, a reset, or no TLS.
    Unreachable {
        code: "api-server-unreachable",
        summary: "the API server cannot be reached",
        remedy: "check this host's routes, and that the address is that of an API server speaking TLS",
        blocks_joining: true,
    }
    /// The kubelet's proxy is down, or refuses to connect it.
    ProxyFailed {
        code: "proxy-failed",
        summary: "the kubelet's proxy does not lead to the API server",
        remedy: "fix the proxy, or add the API server to the addresses that bypass it",
        blocks_joining: true,
    }
    /// This clock makes a good certificate look out of date, or is over 5 minutes from the API server's.
    ClockSkew {
        code: "clock-skew",
        summary: "this host's clock is wrong, so certificates and tokens look out of date",
        remedy: "set the clock and keep it set (`timedatectl`, chrony), then `systemctl restart kubelet`",
        blocks_joining: true,
    }
    /// The node's CA did not sign the API server's certificate.
    WrongCa {
        code: "wrong-ca",
        summary: "the API server's certificate is not from the CA that this node trusts",
        remedy: "render the user data with this cluster's CA, or correct the address if it is another cluster's",
        blocks_joining: true,
    }
    /// The API server's certificate lacks the name in use. The evidence lists the names that it has.
    WrongName {
        code: "wrong-server-name",
        summary: "the API server's certificate is not valid for the name in use",
        remedy: "use one of the certificate's names as the address, or add this name to the certificate",
        blocks_joining: true,
    }
    /// The API server's certificate is out of date by the server's own clock too.
    ServerCertificateOutOfDate {
        code: "server-certificate-out-of-date",
        summary: "the API server's certificate is out of date",
        remedy: "renew the API server's certificate",
        blocks_joining: true,
    }
    /// The reply is a 5xx, or is not from Kubernetes.
    ServerFault {
        code: "api-server-error",
        summary: "the API server gives no proper answer",
        remedy: "check the control plane's health, and that the address is that of an API server",
        blocks_joining: true,
    }
    /// The bootstrap token is unknown or expired.
    TokenRefused {
        code: "token-refused",
        summary: "the API server refuses the bootstrap token",
        remedy: "it is mistyped, expired or deleted: create it (`kubeadm token create`), or render the user data with a valid one",
        blocks_joining: true,
    }
    /// The bootstrap token is valid, but may not ask for a certificate.
    TokenForbidden {
        code: "token-forbidden",
        summary: "the bootstrap token may not ask for a certificate",
        remedy: "bind the token's group to the ClusterRole system:node-bootstrapper",
        blocks_joining: true,
    }
    /// The token is good, and the kubelet has not yet asked, or not yet collected the answer.
    NotRequested {
        code: "certificate-not-requested",
        summary: "the token is good, but the kubelet has no certificate yet",
        remedy: "it pauses between tries; `systemctl restart kubelet` makes it ask now",
        blocks_joining: false,
    }
    /// The kubelet's certificate request is pending or denied.
    NotApproved {
        code: "certificate-not-approved",
        summary: "the kubelet's certificate request is not approved",
        remedy: "`kubectl certificate approve` it, or bind the token's group to the ClusterRole system:certificates.k8s.io:certificatesigningrequests:nodeclient",
        blocks_joining: true,
    }
    /// The kubelet's certificate request is approved, and nothing signs it.
    NotIssued {
        code: "certificate-not-issued",
        summary: "the kubelet's certificate request is approved, but not signed",
        remedy: "check that kube-controller-manager runs, and has the cluster's signing key",
        blocks_joining: true,
    }
    /// The API server refuses the kubelet's certificate, or its command's token.
    CredentialRefused {
        code: "credential-refused",
        summary: "the API server refuses the kubelet's own credential",
        remedy: "for a certificate, remove it and restart the kubelet, which asks for a new one; for a command's token, give that identity access to the cluster as a node",
        blocks_joining: true,
    }
    /// A certificate from kops-controller has expired.
    CertificateExpired {
        code: "certificate-expired",
        summary: "a certificate from kops-controller has expired",
        remedy: "replace the machine, or apply again once the Node is no longer Ready: only then does kops-controller issue another",
        blocks_joining: false,
    }
    /// A certificate from kops-controller expires within 30 days.
    CertificateExpiring {
        code: "certificate-expiring",
        summary: "a certificate from kops-controller expires soon, and nothing renews it",
        remedy: "replace the machine before then, as with `kops rolling-update cluster --force`",
        blocks_joining: false,
    }
    /// The credential is good, and there is no Node. The evidence quotes any error that the kubelet logged.
    NotRegistered {
        code: "node-not-registered",
        summary: "the cluster has no Node for this host",
        remedy: "fix what `journalctl -u kubelet` says of registering; if the Node was deleted, `systemctl restart kubelet`",
        blocks_joining: false,
    }
    /// containerd has loaded no pod network.
    NoCniConfig {
        code: "no-cni-config",
        summary: "no pod network is configured",
        remedy: "install a CNI add-on, or see why its pod does not run on this node",
        blocks_joining: false,
    }
    /// The network names a plugin that is not installed. The Node is Ready, and no pod starts.
    NoCniPlugin {
        code: "no-cni-plugin",
        summary: "the pod network names a CNI plugin that is not installed",
        remedy: "install the plugin there, or correct containerd's CNI folder",
        blocks_joining: false,
    }
    /// containerd cannot pull and unpack a tiny image that `nodeup` serves it on loopback. The Node is Ready.
    ImageUnpack {
        code: "image-not-unpacked",
        summary: "containerd cannot unpack an image, so every pull fails",
        remedy: "fix what containerd says; look at its snapshotter, and at the disk and file system under its root",
        blocks_joining: false,
    }
    /// The sandbox image is missing, and the pull fails. The Node is Ready, and no pod starts.
    SandboxImage {
        code: "sandbox-image-not-pullable",
        summary: "the sandbox image cannot be pulled, so no pod can start",
        remedy: "check the image's name, the way to its registry, and containerd's mirrors and credentials",
        blocks_joining: false,
    }
    /// A runc runtime and the kubelet use different cgroup drivers.
    CgroupMismatch {
        code: "cgroup-mismatch",
        summary: "the kubelet and containerd use different cgroup drivers",
        remedy: "make the kubelet's cgroupDriver and containerd's SystemdCgroup agree, restart both, and recreate the pods",
        blocks_joining: false,
    }
    /// A trial pod's sandbox or container does not start, or the kubelet's `resolvConf` is missing. The Node is Ready.
    PodStart {
        code: "pod-not-started",
        summary: "a new pod does not start",
        remedy: "fix what the evidence names; look at containerd's default runtime, its limits and the sandbox image",
        blocks_joining: false,
    }
    /// The kubelet has logged that it cannot read a static pod's manifest, or will not admit the pod.
    StaticPodRefused {
        code: "static-pod-refused",
        summary: "the kubelet refuses a static pod",
        remedy: "correct or remove the manifest; if the node lacked room for the pod, make room and `systemctl restart kubelet`",
        blocks_joining: false,
    }
    /// The Node is not Ready, is under pressure, or has `NetworkUnavailable`.
    NodeCondition {
        code: "node-condition",
        summary: "the Node reports a failing condition",
        remedy: "fix what the condition names; `kubectl describe node` has its events",
        blocks_joining: false,
    }
    /// The Node still has the cloud provider's `uninitialized` taint.
    Uninitialized {
        code: "cloud-uninitialized",
        summary: "no cloud controller has initialized the Node, so pods avoid it",
        remedy: "see that the cloud controller manager runs and can find this machine, or set `kubelet.cloudProvider: \"\"`",
        blocks_joining: false,
    }
    /// A check outlasted `--timeout`.
    Unfinished {
        code: "check-unfinished",
        summary: "a check did not end in time",
        remedy: "ask again with a longer --timeout",
        blocks_joining: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/findings.md");
    const REFRESH: &str = "UPDATE_GOLDEN=1 cargo test -p nodeup findings_page";

    #[test]
    fn the_findings_page_is_what_the_table_gives() {
        let mut page = format!(
            "# The doctor's findings\n\n\
             Generated from `nodeup/src/doctor/cause.rs`. To change this page, edit that file and run\n`{REFRESH}`.\n\n\
             `nodeup doctor` prints each finding with its evidence and what to do.\n\
             [Troubleshooting](../troubleshooting.md) says how to run it.\n\n\
             | Code | Meaning |\n|---|---|\n"
        );
        for (cause, meaning) in Cause::MEANINGS {
            page += &format!("| `{}` | {} |\n", cause.description().code, meaning.trim().trim_end_matches('.'));
        }
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(PAGE, &page).unwrap();
        }
        assert!(std::fs::read_to_string(PAGE).unwrap() == page, "docs/reference/findings.md is stale; run `{REFRESH}`");
    }
}
