//! One fault has many symptoms. Only the findings that no other finding explains are reported.

use super::Cause::*;
use super::{Detail, Finding};

pub fn root_causes(findings: Vec<Finding>) -> Vec<Finding> {
    let is_symptom = |finding: &Finding| findings.iter().any(|other| other != finding && explains(other, finding));
    let mut causes: Vec<_> = findings.iter().filter(|finding| !is_symptom(finding)).cloned().collect();
    causes.sort_by_key(|finding| finding.cause);
    causes.dedup();
    causes
}

fn explains(finding: &Finding, symptom: &Finding) -> bool {
    // Match only the kubelet's and containerd's messages. For a fact that nodeup knows itself, add a `Detail`.
    let quotes = |words: &str| symptom.evidence.contains(words);
    let cause = finding.cause;
    let is_down = matches!(cause, ContainerdDown | KubeletDown | KubeletStuck);
    let blocks_joining = cause.description().blocks_joining;
    let blocks_pods = matches!(cause, ImageUnpack | SandboxImage | PodStart);
    match symptom.cause {
        NothingApplied => cause == ApplyFailed,
        // If the apply gave up waiting for a service, the check of that service says why.
        ApplyFailed => {
            symptom.detail == Some(Detail::WaitedForService) && (is_down || blocks_joining || cause == NotRegistered)
        }
        // The apply failed before it started the service.
        ContainerdDown | KubeletDown if cause == ApplyFailed => {
            finding.detail != Some(Detail::WaitedForService) && symptom.detail != Some(Detail::HasLog)
        }
        // A kubelet that cannot reach the API server eventually exits, when it fails to create its CSINode.
        KubeletDown => cause == ContainerdDown || (blocks_joining && (quotes("CSINode") || quotes("CA file"))),
        KubeletStuck => cause == ContainerdDown || blocks_joining,
        NotRequested | NotRegistered => is_down,
        CredentialRefused => cause == CertificateExpired,
        // The apply could not get the credential, and its error says why.
        NoCredential => cause == ApplyFailed && finding.detail != Some(Detail::WaitedForService),
        // The add-on's pod writes the config, and needs a node that has joined and can start pods.
        NoCniConfig => is_down || blocks_joining || blocks_pods || matches!(cause, NotRequested | NotRegistered),
        // A wrong clock makes the registry's certificate look invalid too.
        SandboxImage => cause == ImageUnpack || (cause == ClockSkew && quotes("x509")),
        PodStart => (cause == CgroupMismatch && quotes("cgroup")) || (cause == ImageUnpack && quotes("unpack")),
        NodeCondition if quotes("NetworkPluginNotReady") => is_down || cause == NoCniConfig,
        NodeCondition => is_down && symptom.detail == Some(Detail::ReadyCondition),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::Cause;
    use super::Detail::*;
    use super::*;

    #[test]
    fn only_root_causes_are_left() {
        let plain = |cause: Cause| cause.because("");
        let with = |cause, detail| plain(cause).with_detail_if(true, detail);
        let waited = || with(ApplyFailed, WaitedForService);
        let crashed = |cause| with(cause, HasLog);
        let cases: [(Vec<Finding>, &[Cause]); 16] = [
            (vec![plain(NothingApplied), plain(ApplyFailed)], &[ApplyFailed]),
            (vec![plain(ApplyFailed), plain(ContainerdDown), plain(KubeletDown)], &[ApplyFailed]),
            (vec![plain(ApplyFailed), crashed(KubeletDown)], &[ApplyFailed, KubeletDown]),
            (vec![waited(), plain(TokenRefused), plain(NoCniConfig)], &[TokenRefused]),
            (vec![waited(), plain(KubeletDown), plain(NotRequested)], &[KubeletDown]),
            (
                vec![crashed(KubeletDown), crashed(ContainerdDown), with(NodeCondition, ReadyCondition)],
                &[ContainerdDown],
            ),
            (vec![KubeletDown.because("Failed to initialize CSINode"), plain(WrongCa)], &[WrongCa]),
            (vec![plain(WrongCa), crashed(KubeletDown)], &[KubeletDown, WrongCa]),
            (vec![NodeCondition.because("NetworkPluginNotReady"), plain(NoCniConfig)], &[NoCniConfig]),
            (vec![plain(NodeCondition), crashed(KubeletDown)], &[KubeletDown, NodeCondition]),
            (vec![plain(SandboxImage), plain(NoCniConfig), plain(ClockSkew)], &[ClockSkew, SandboxImage]),
            (vec![SandboxImage.because("x509: expired"), plain(ClockSkew)], &[ClockSkew]),
            (vec![plain(SandboxImage), plain(ImageUnpack), plain(NoCniConfig)], &[ImageUnpack]),
            (vec![PodStart.because("expected cgroupsPath"), plain(CgroupMismatch)], &[CgroupMismatch]),
            (vec![PodStart.because("error unpacking image"), plain(ImageUnpack)], &[ImageUnpack]),
            (vec![PodStart.because("no runc"), plain(ImageUnpack), plain(NoCniConfig)], &[ImageUnpack, PodStart]),
        ];
        for (found, expected) in cases {
            let left: Vec<_> = root_causes(found.clone()).iter().map(|finding| finding.cause).collect();
            assert_eq!(left, expected, "{found:?}");
        }
    }
}
