//! The built-in kinds that make pods, brought to one shape.

use crate::api::{ControllerSpec, CronJobSpec, LabelSelector, Metadata, Object, PodSpec, StringMap};
use serde::{Deserialize, Deserializer};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Pod,
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    ReplicationController,
    Job,
    CronJob,
}

impl Kind {
    /// Each kind, with its name and its `apiVersion`.
    pub const ALL: [(Kind, &str, &str); 8] = [
        (Self::Pod, "Pod", "v1"),
        (Self::Deployment, "Deployment", "apps/v1"),
        (Self::StatefulSet, "StatefulSet", "apps/v1"),
        (Self::DaemonSet, "DaemonSet", "apps/v1"),
        (Self::ReplicaSet, "ReplicaSet", "apps/v1"),
        (Self::ReplicationController, "ReplicationController", "v1"),
        (Self::Job, "Job", "batch/v1"),
        (Self::CronJob, "CronJob", "batch/v1"),
    ];

    /// The field that holds the pod's `metadata` and `spec`.
    pub(crate) fn template_path(self) -> &'static str {
        match self {
            Self::Pod => "",
            Self::CronJob => "spec.jobTemplate.spec.template",
            _ => "spec.template",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Workload {
    pub kind: Kind,
    pub metadata: Metadata,
    /// A Pod is its own template.
    pub(crate) spec: ControllerSpec,
    pub(crate) schedule: String,
}

impl Workload {
    pub fn read<'de, D: Deserializer<'de>>(kind: Kind, object: D) -> Result<Self, D::Error> {
        let mut schedule = String::new();
        let (metadata, spec) = match kind {
            Kind::Pod => {
                let template = Object::<PodSpec>::deserialize(object)?;
                (template.metadata.clone(), ControllerSpec { template, ..Default::default() })
            }
            Kind::CronJob => {
                let Object::<CronJobSpec> { metadata, spec } = Object::deserialize(object)?;
                schedule = spec.schedule;
                (metadata, spec.job_template.spec)
            }
            Kind::ReplicationController => {
                let Object::<ControllerSpec<StringMap>> { metadata, spec } = Object::deserialize(object)?;
                let ControllerSpec { replicas, selector, template, volume_claim_templates } = spec;
                let match_labels = selector.filter(|it| !it.is_empty()).unwrap_or(template.metadata.labels.clone());
                let selector = Some(LabelSelector { match_labels, ..Default::default() });
                (metadata, ControllerSpec { replicas, selector, template, volume_claim_templates })
            }
            _ => Object::deserialize(object).map(|Object { metadata, spec }| (metadata, spec))?,
        };
        Ok(Self { kind, metadata, spec, schedule })
    }

    /// The images of all its containers, as they were written.
    pub fn images(&self) -> impl Iterator<Item = &str> {
        self.spec.template.spec.listed_containers().map(|(_, _, container)| container.image.as_str())
    }

    /// The images of the containers whose `imagePullPolicy` allows a pull.
    pub fn pulled_images(&self) -> impl Iterator<Item = &str> {
        let containers = self.spec.template.spec.listed_containers().map(|(_, _, container)| container);
        containers.filter(|container| container.image_pull_policy != "Never").map(|container| container.image.as_str())
    }

    /// Whether this Pod was read back from a cluster. Only such a Pod may have ephemeral containers.
    pub(crate) fn is_stored(&self) -> bool {
        self.kind == Kind::Pod && !self.metadata.uid.is_empty()
    }
}
