const UNREAD: [(&str, &str); 15] = [
    ("Object", "apiVersion kind status"),
    ("RuntimeClass", "apiVersion kind"),
    (
        "Metadata",
        "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generation managedFields \
         ownerReferences resourceVersion selfLink",
    ),
    (
        "ControllerSpec",
        "activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode completions managedBy manualSelector \
         maxFailedIndexes minReadySeconds ordinals parallelism paused persistentVolumeClaimRetentionPolicy \
         podFailurePolicy podManagementPolicy podReplacementPolicy progressDeadlineSeconds revisionHistoryLimit \
         serviceName strategy successPolicy suspend ttlSecondsAfterFinished updateStrategy",
    ),
    (
        "CronJobSpec",
        "concurrencyPolicy failedJobsHistoryLimit startingDeadlineSeconds successfulJobsHistoryLimit suspend timeZone",
    ),
    ("ClaimTemplate", "apiVersion kind spec status"),
    (
        "PodSpec",
        "automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases hostname hostnameOverride \
         imagePullSecrets preemptionPolicy readinessGates schedulingGroup serviceAccount serviceAccountName \
         setHostnameAsFQDN subdomain terminationGracePeriodSeconds workloadRef",
    ),
    (
        "Container",
        "envFrom resizePolicy restartPolicyRules stdin stdinOnce targetContainerName terminationMessagePath \
         terminationMessagePolicy tty volumeDevices workingDir",
    ),
    ("VolumeMount", "mountPropagation readOnly recursiveReadOnly subPath subPathExpr"),
    (
        "Volume",
        "awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi emptyDir fc flexVolume flocker \
         gcePersistentDisk gitRepo glusterfs hostPath image iscsi nfs photonPersistentDisk portworxVolume quobyte rbd \
         scaleIO secret storageos vsphereVolume",
    ),
    ("Projected", "defaultMode"),
    ("Projection", "clusterTrustBundle podCertificate serviceAccountToken"),
    ("DownwardApi", "defaultMode"),
    ("KeyProjection", "optional"),
    ("Spread", "labelSelector matchLabelKeys maxSkew minDomains nodeAffinityPolicy nodeTaintsPolicy"),
];

/// The fields that Kubernetes has and the struct of this name leaves out. Any other is a mistake, or newer.
pub fn unread_fields(object: &str) -> impl Iterator<Item = &'static str> + Clone + use<> {
    UNREAD.iter().find(|(name, _)| *name == object).map_or("", |(_, fields)| fields).split_ascii_whitespace()
}
