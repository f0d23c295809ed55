//! What each of kops' kubelet fields is in today's kubelet. Its type is the one that kops gives it.

use crate::spec::{Any, Declaration, Field, FieldType, Level, Map, Section, View};
use Form::{CommaList, Pairs, Same};
use std::ops::Deref;

/// How a field's value is written.
#[derive(Clone, Copy)]
pub enum Form {
    /// As the KubeletConfiguration has it.
    Same,
    /// `a,b`
    CommaList,
    /// `signal<value,…` or `signal=value,…`, with this sign. Layers merge by signal.
    Pairs(char),
}

pub struct KopsField {
    declaration: Declaration,
    /// The dotted path in the KubeletConfiguration.
    pub setting: &'static str,
    pub form: Form,
    /// Only where ours is not the kubelet's.
    default: Option<&'static str>,
}

static FIELDS: &[KopsField] = &[
    same("allowedUnsafeSysctls"),
    renamed("anonymousAuth", "authentication.anonymous.enabled").by_default("`false`"),
    renamed("authenticationTokenWebhook", "authentication.webhook.enabled"),
    renamed("authenticationTokenWebhookCacheTtl", "authentication.webhook.cacheTTL"),
    renamed("authorizationMode", "authorization.mode"),
    same("cgroupDriver").by_default("`systemd` on Linux").remark("containerd's runc runtimes follow it."),
    same("cgroupRoot"),
    renamed("clientCaFile", "authentication.x509.clientCAFile")
        .by_default("`/etc/kubernetes/pki/ca.crt`, which holds `join.caCert`"),
    same("clusterDNS")
        .written_as(CommaList)
        .by_default("from `kubeDNS`, else the tenth address of the service range")
        .advice("write the addresses as one text, with commas between"),
    same("clusterDomain").by_default("`clusterDNSDomain`"),
    same("containerLogMaxFiles"),
    same("containerLogMaxSize"),
    same("cpuCFSQuota"),
    same("cpuCFSQuotaPeriod"),
    same("cpuManagerPolicy"),
    renamed("crashLoopBackOffMaxContainerRestartPeriod", "crashLoopBackOff.maxContainerRestartPeriod"),
    same("enableDebuggingHandlers"),
    same("enforceNodeAllocatable").written_as(CommaList).by_default("`pods` (the kubelet's); none on Windows"),
    same("eventBurst"),
    renamed("eventQPS", "eventRecordQPS"),
    same("eventRecordQPS"),
    same("evictionHard")
        .written_as(Pairs('<'))
        .by_default(
            "`memory.available<100Mi`, 10% of disks and 5% of inodes; \
             on Windows 500Mi, 10% of nodefs and 15% of imagefs",
        )
        .remark(
            "Written as in `memory.available<200Mi,nodefs.available<10%`, \
             and merged by signal over the default; `\"\"` clears it.",
        )
        .advice("write it as in memory.available<100Mi,nodefs.available<10%, or move the map to kubelet.config"),
    same("evictionMaxPodGracePeriod"),
    same("evictionMinimumReclaim")
        .written_as(Pairs('='))
        .remark("Written as in `memory.available=100Mi,nodefs.available=1Gi`, and merged by signal."),
    same("evictionPressureTransitionPeriod"),
    same("evictionSoft")
        .written_as(Pairs('<'))
        .remark("Written as in `memory.available<500Mi,nodefs.available<15%`, and merged by signal.")
        .advice("write it as in memory.available<500Mi,nodefs.available<15%, or move the map to kubelet.config"),
    same("evictionSoftGracePeriod")
        .written_as(Pairs('='))
        .remark("Written as in `memory.available=1m,nodefs.available=2m`, and merged by signal."),
    renamed("experimentalAllowedUnsafeSysctls", "allowedUnsafeSysctls"),
    same("failSwapOn"),
    same("featureGates"),
    same("hairpinMode"),
    same("imageGCHighThresholdPercent"),
    same("imageGCLowThresholdPercent"),
    same("imageMaximumGCAge"),
    same("imageMinimumGCAge"),
    same("kernelMemcgNotification"),
    same("kubeAPIQPS"),
    same("kubeReserved").by_default("none, or by `reserve: auto`"),
    same("kubeReservedCgroup"),
    same("kubeletCgroups"),
    renamed("logFormat", "logging.format"),
    renamed("logLevel", "logging.verbosity").by_default("`2`"),
    same("maxParallelImagePulls"),
    same("maxPods").by_default("`110`, or by the machine's addresses where pods take theirs from its interfaces"),
    renamed("memorySwapBehavior", "memorySwap.swapBehavior"),
    same("nodeLeaseDurationSeconds"),
    same("nodeStatusUpdateFrequency"),
    same("podCIDR"),
    renamed("podManifestPath", "staticPodPath")
        .by_default("`/etc/kubernetes/manifests`, on drive C: on Windows")
        .remark("`staticPods` are written there."),
    same("podPidsLimit"),
    same("protectKernelDefaults").by_default("`true` on Linux"),
    same("readOnlyPort"),
    same("registerNode"),
    same("registryBurst"),
    same("registryPullQPS"),
    same("resolvConf")
        .by_default(
            "systemd-resolved's list of upstream servers if the host has one, \
             else `/etc/resolv.conf`; `\"\"` on Windows",
        )
        .remark("`\"\"` is kept, and gives pods none of the host's name servers."),
    same("rotateCertificates").by_default("`true`, except on EKS and on Linux nodes that join through kops-controller"),
    same("runtimeRequestTimeout"),
    same("seccompDefault"),
    same("serializeImagePulls"),
    same("shutdownGracePeriod").by_default("`30s`; none with amazonvpc or on Windows"),
    same("shutdownGracePeriodCriticalPods").by_default("`10s`, where `shutdownGracePeriod` has its default of 30s"),
    same("streamingConnectionIdleTimeout"),
    same("systemCgroups"),
    same("systemReserved"),
    same("systemReservedCgroup"),
    same("tlsCertFile"),
    same("tlsCipherSuites"),
    same("tlsMinVersion"),
    same("tlsPrivateKeyFile"),
    same("topologyManagerPolicy"),
    renamed("volumePluginDirectory", "volumePluginDir"),
    same("volumeStatsAggPeriod"),
];

const fn same(name: &'static str) -> KopsField {
    renamed(name, name)
}

const fn renamed(name: &'static str, setting: &'static str) -> KopsField {
    KopsField { declaration: Declaration::NEW.described(name, ""), setting, form: Same, default: None }
}

impl KopsField {
    const fn written_as(self, form: Form) -> Self {
        Self { form, ..self }
    }

    const fn by_default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The reference adds this to what the kubelet's own tables say.
    const fn remark(self, remark: &'static str) -> Self {
        Self { declaration: self.declaration.described(self.declaration.key, remark), ..self }
    }

    /// For a user who writes it as a map or a list.
    const fn advice(self, advice: &'static str) -> Self {
        Self { declaration: self.declaration.form(advice), ..self }
    }
}

fn find(name: &str) -> Option<&'static KopsField> {
    FIELDS.iter().find(|field| field.declaration.key == name)
}

/// The KubeletConfiguration's dotted path for one of kops' fields.
pub fn setting_of(name: &str) -> Option<&'static str> {
    Some(find(name)?.setting)
}

/// Declares and reads all the fields of the table.
pub struct KopsFields<'a>(Map<'a, Any<'a>>);

impl<'a> KopsFields<'a> {
    pub fn given(&self) -> Vec<(&'static KopsField, Any<'a>)> {
        self.0.entries().into_iter().filter_map(|(name, field)| Some((find(name)?, field))).collect()
    }
}

impl<'a> FieldType<'a> for KopsFields<'a> {
    fn bind(view: View<'a>) -> Self {
        Self(Map::bind(view))
    }

    fn declare(section: &mut Field, level: Level) {
        for field in FIELDS {
            section.declare::<Section>(&field.declaration, field.default.map(String::from), level);
        }
    }
}

impl<'a> Deref for KopsFields<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.0
    }
}
