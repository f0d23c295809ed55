//! The Kubernetes release of the control plane, and that of a group's kubelet.

use super::values::version::Requested;
use crate::report::{Code, Report};
use crate::spec::{FieldType, Layers, Level, Text, fields};
use kubelet_rules::Minor;
use nodeup_model::config::Version;

/// By Kubernetes' skew policy, a kubelet may be this many minor releases older than the API server.
pub const MAX_MINORS_BEHIND: u32 = 3;

fields! {
    pub struct Fields: topic(TheCluster) {
        /// Required on the Cluster. The release, as in `1.34.3`, or the URL of a release's folder. The kubelet's
        /// settings are checked as that release reads them. A group's may be up to three minor releases older than the
        /// cluster's.
        version: Text = "kubernetesVersion";
    }
}

pub(super) fn of_cluster(layers: Layers, report: &Report) -> Requested {
    let Fields { version, .. } = layers.fields(report);
    version.required("add it to the Cluster, as in `kubernetesVersion: 1.34.3`");
    // After an error, a known version lets the other checks go on without noise.
    read(&version).unwrap_or(Requested::implied(Version::new(1, 34, 0), version.span()))
}

pub fn of_group(layers: Layers, cluster: &Requested, report: &Report) -> Requested {
    let Fields { version, .. } = layers.fields(report);
    let field = Text::bind(version.at_level(Level::Group)).filled();
    let Some(own) = read(&field) else { return cluster.clone() };
    let newest = cluster.version.minor;
    let oldest = newest.saturating_sub(MAX_MINORS_BEHIND);
    if !(oldest..=newest).contains(&own.version.minor) {
        let message =
            format!("a kubelet of {} is outside the skew policy of a {} cluster", own.version, cluster.version);
        let help = format!("use {} to {}; the control plane is upgraded first", Minor(oldest), Minor(newest));
        field.conflict(cluster.span, Code::VersionSkew, message, help);
    }
    own
}

fn read(field: &Text) -> Option<Requested> {
    let requested = Requested::read_or_url(field, "a Kubernetes version")?;
    let version = requested.version;
    if version.major != 1 || Minor(version.minor) < Minor::OLDEST {
        let help = format!("use {} to {}", Minor::OLDEST, Minor::NEWEST);
        field.error(Code::UnsupportedVersion, format!("Kubernetes {version} is not supported"), help);
        return None;
    }
    if Minor(version.minor) > Minor::NEWEST {
        let help = format!("its settings are checked as those of {}", Minor::NEWEST);
        field.warn(Code::NewerVersion, format!("Kubernetes {version} is newer than this release knows"), help);
    }
    Some(requested)
}
