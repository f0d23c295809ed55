//! What the doctor can find. The codes are stable.

use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    NothingApplied,
    ApplyFailed,
    Unreadable,
    ContainerdDown,
    KubeletDown,
    KubeletStuck,
    NoCredential,
    Unresolved,
    Refused,
    TimedOut,
    Unreachable,
    ProxyFailed,
    ClockSkew,
    WrongCa,
    WrongName,
    ServerCertificateOutOfDate,
    ServerFault,
    TokenRefused,
    TokenForbidden,
    NotRequested,
    NotApproved,
    NotIssued,
    CredentialRefused,
    NotRegistered,
    NoCniConfig,
    NoCniPlugin,
    SandboxImage,
    CgroupMismatch,
    NodeCondition,
    Uninitialized,
    Unfinished,
}

impl Cause {
    /// The code, what is wrong, and what to do.
    #[rustfmt::skip]
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::NothingApplied => ["nothing-applied", "nodeup has not set up this host",
                "see whether the user data ran (`cloud-init status --long`, /var/log/cloud-init-output.log), or run `nodeup apply`"],
            Self::ApplyFailed => ["apply-failed", "the last apply failed",
                "mend what the error names, and apply again"],
            Self::Unreadable => ["file-unreadable", "a file that the kubelet needs cannot be used",
                "run as root; if the file is missing or damaged, apply again to restore it"],
            Self::ContainerdDown => ["containerd-not-running", "containerd does not work",
                "mend what its last words name, then `systemctl restart containerd`; `nodeup verify` lists edited files"],
            Self::KubeletDown => ["kubelet-not-running", "the kubelet is not running",
                "mend what its last words name, then `systemctl restart kubelet`; `nodeup verify` lists edited files"],
            Self::KubeletStuck => ["kubelet-not-started", "the kubelet has not finished starting",
                "ask again in a moment; if it stays so, mend what its last words name"],
            Self::NoCredential => ["no-credential", "the kubelet has nothing to prove who it is with",
                "render the user data with an API server, a CA and a credential; if a command gives the credential, mend what it says"],
            Self::Unresolved => ["api-server-unresolved", "the API server's name does not resolve",
                "check the name, its DNS record, and this host's /etc/resolv.conf"],
            Self::Refused => ["api-server-refused", "the API server's address refuses connections",
                "check the address and port, and that the API server or its load balancer is up"],
            Self::TimedOut => ["api-server-timed-out", "the API server does not answer",
                "check the firewalls, security groups and routes between this host and the API server"],
            Self::Unreachable => ["api-server-unreachable", "the API server cannot be reached",
                "check this host's routes, and that the address is that of an API server speaking TLS"],
            Self::ProxyFailed => ["proxy-failed", "the kubelet's proxy does not lead to the API server",
                "mend the proxy, or add the API server to the addresses that bypass it"],
            Self::ClockSkew => ["clock-skew", "this host's clock is wrong, so certificates and tokens look out of date",
                "set the clock and keep it set (`timedatectl`, chrony), then `systemctl restart kubelet`"],
            Self::WrongCa => ["wrong-ca", "the API server's certificate is not from the CA that this node trusts",
                "render the user data with this cluster's CA, or correct the address if it is another cluster's"],
            Self::WrongName => ["wrong-server-name", "the API server's certificate is not valid for the name in use",
                "use one of the certificate's names as the address, or add this name to the certificate"],
            Self::ServerCertificateOutOfDate => ["server-certificate-out-of-date", "the API server's certificate is out of date",
                "renew the API server's certificate"],
            Self::ServerFault => ["api-server-error", "the API server gives no proper answer",
                "check the control plane's health, and that the address is that of an API server"],
            Self::TokenRefused => ["token-refused", "the API server refuses the bootstrap token",
                "it is mistyped, expired or deleted: create it (`kubeadm token create`), or render the user data with a valid one"],
            Self::TokenForbidden => ["token-forbidden", "the bootstrap token may not ask for a certificate",
                "bind the token's group to the ClusterRole system:node-bootstrapper"],
            Self::NotRequested => ["certificate-not-requested", "the token is good, but the kubelet has no certificate yet",
                "it pauses between tries; `systemctl restart kubelet` makes it ask now"],
            Self::NotApproved => ["certificate-not-approved", "the kubelet's certificate request is not approved",
                "`kubectl certificate approve` it, or bind the token's group to the ClusterRole system:certificates.k8s.io:certificatesigningrequests:nodeclient"],
            Self::NotIssued => ["certificate-not-issued", "the kubelet's certificate request is approved, but not signed",
                "check that kube-controller-manager runs, and has the cluster's signing key"],
            Self::CredentialRefused => ["credential-refused", "the API server refuses the kubelet's own credential",
                "for a certificate, remove it and restart the kubelet, which asks for a new one; for a command's token, give that identity access to the cluster as a node"],
            Self::NotRegistered => ["node-not-registered", "the cluster has no Node for this host",
                "mend what `journalctl -u kubelet` says of registering; if the Node was deleted, `systemctl restart kubelet`"],
            Self::NoCniConfig => ["no-cni-config", "no pod network is configured",
                "install a CNI add-on, or see why its pod does not run on this node"],
            Self::NoCniPlugin => ["no-cni-plugin", "the pod network names a CNI plugin that is not installed",
                "install the plugin there, or correct containerd's CNI folder"],
            Self::SandboxImage => ["sandbox-image-not-pullable", "the sandbox image cannot be pulled, so no pod can start",
                "check the image's name, the way to its registry, and containerd's mirrors and credentials"],
            Self::CgroupMismatch => ["cgroup-mismatch", "the kubelet and containerd use different cgroup drivers",
                "make the kubelet's cgroupDriver and containerd's SystemdCgroup agree, restart both, and recreate the pods"],
            Self::NodeCondition => ["node-condition", "the Node reports a failing condition",
                "mend what the condition names; `kubectl describe node` has its events"],
            Self::Uninitialized => ["cloud-uninitialized", "no cloud controller has initialized the Node, so pods avoid it",
                "see that the cloud controller manager runs and can find this machine, or set `kubelet.cloudProvider: \"\"`"],
            Self::Unfinished => ["check-unfinished", "a check did not end in time",
                "ask again with a longer --timeout"],
        }
    }

    pub fn because(self, evidence: impl fmt::Display) -> Finding {
        // Servers and logs wrote parts of it, and it goes to a terminal.
        let evidence = evidence.to_string().trim().replace(|c: char| c.is_control() && c != '\n', " ");
        Finding { cause: self, evidence }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub cause: Cause,
    pub evidence: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [code, summary, remedy] = self.cause.words();
        write!(f, "[{code}] {summary}\n  evidence: {}\n  to do: {remedy}", self.evidence)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [code, summary, remedy] = self.cause.words();
        let mut finding = serializer.serialize_struct("Finding", 4)?;
        for (name, text) in [("code", code), ("summary", summary), ("evidence", &self.evidence), ("remedy", remedy)] {
            finding.serialize_field(name, text)?;
        }
        finding.end()
    }
}
