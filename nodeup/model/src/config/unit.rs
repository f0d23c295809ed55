use super::is_default;
use super::text::{Invalid, checked_string, made_of};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// nodeup's own units are `nodeup-JOB`, with these jobs. Each volume also has a `format-` one.
const HELPERS: [&str; 14] = [
    "ebs-names",
    "firewall",
    "hosts",
    "hugepages",
    "images",
    "instance-store",
    "interfaces",
    "logrotate",
    "masquerade",
    "networkd",
    "nodeadm-marker",
    "ntp",
    "nvidia",
    "nvidia-cdi",
];

checked_string! {
    /// A systemd unit's name, with its suffix.
    UnitName
}

impl UnitName {
    pub const SUFFIXES: [&str; 11] =
        ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope"];

    /// Unchecked, for a literal in the source.
    pub fn fixed(name: &'static str) -> Self {
        Self(name.into())
    }

    pub fn containerd() -> Self {
        Self::fixed("containerd.service")
    }

    pub fn kubelet() -> Self {
        Self::fixed("kubelet.service")
    }

    pub fn hosts() -> Self {
        Self::fixed("nodeup-hosts.service")
    }

    pub fn images() -> Self {
        Self::fixed("nodeup-images.service")
    }

    /// It needs chrony, which may be installed after the join.
    pub fn time_server() -> Self {
        Self::fixed("nodeup-ntp.service")
    }

    pub fn multi_user() -> Self {
        Self::fixed("multi-user.target")
    }

    /// Whether it is a helper of nodeup's, and so no hook. A hook's name may begin with `nodeup-` too.
    pub fn is_helper(&self) -> bool {
        let job = self.0.strip_prefix("nodeup-").and_then(|rest| rest.rsplit_once('.')).map(|(job, _)| job);
        job.is_some_and(|job| HELPERS.contains(&job) || job.starts_with("format-"))
    }

    /// A template such as `a@.service` cannot be started itself.
    pub fn is_template(&self) -> bool {
        self.0.contains("@.")
    }
}

impl FromStr for UnitName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (stem, suffix) = text.rsplit_once('.').unwrap_or((text, ""));
        if !made_of(stem, ":-_.\\@") || stem.starts_with(['.', '@']) || text.len() > 255 {
            Err(Invalid("a unit's name has up to 255 letters, digits and `:-_.\\@`".into()))
        } else if !Self::SUFFIXES.contains(&suffix) {
            Err(Invalid(format!("add the unit's type, as in {text}.service")))
        } else {
            Ok(Self(text.into()))
        }
    }
}

/// When an apply starts a unit. Each stage waits for those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Started only by another unit, such as its timer.
    OnDemand,
    BeforeContainerd,
    Containerd,
    BeforeKubelet,
    Kubelet,
    /// Started and not waited for.
    #[default]
    Last,
}

/// A systemd unit, and when it starts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Unit {
    pub name: UnitName,
    pub content: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: Stage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wanted_by: Vec<UnitName>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_by: Vec<UnitName>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
}

impl Unit {
    /// A unit that is not enabled, so that only an apply starts it.
    pub fn new(name: UnitName, stage: Stage, content: String) -> Self {
        Self { name, content, stage, wanted_by: Vec::new(), required_by: Vec::new(), secret: false }
    }

    /// A unit that also starts at every boot.
    pub fn enabled(name: UnitName, stage: Stage, content: String) -> Self {
        Self { wanted_by: vec![UnitName::multi_user()], ..Self::new(name, stage, content) }
    }
}
