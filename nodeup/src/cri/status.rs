//! The runtime's account of itself.

use super::protobuf::Message;
use anyhow::bail;
use serde_json::Value;
use std::fmt;

pub struct Status {
    /// Why RuntimeReady is not true.
    runtime_complaint: Option<String>,
    /// Why NetworkReady is not true.
    pub network_complaint: Option<String>,
    /// These three are containerd's own additions to a verbose reply.
    pub config: Value,
    pub cni: Value,
    pub cni_load_error: Option<String>,
}

impl Status {
    pub(super) fn read(reply: Message) -> Self {
        let complaint = |kind: &str| {
            let mut conditions = reply.messages(1).flat_map(|status| status.messages(1));
            match conditions.find(|condition| condition.text(1) == kind) {
                Some(condition) => (!condition.flag(2)).then(|| condition.text(4)),
                None => Some(format!("it reports no {kind} condition")),
            }
        };
        let info = |key: &str| reply.messages(2).find(|entry| entry.text(1) == key).map(|entry| entry.text(2));
        let json = |key| info(key).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        Self {
            runtime_complaint: complaint("RuntimeReady"),
            network_complaint: complaint("NetworkReady"),
            config: json("config"),
            cni: json("cniconfig"),
            cni_load_error: info("lastCNILoadStatus").filter(|status| status != "OK"),
        }
    }

    pub fn check_ready(&self) -> anyhow::Result<()> {
        match &self.runtime_complaint {
            Some(complaint) => bail!("its runtime is not ready: {complaint}"),
            None => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CgroupDriver {
    Systemd,
    Cgroupfs,
}

impl CgroupDriver {
    pub fn systemd_if(is_systemd: bool) -> Self {
        if is_systemd { Self::Systemd } else { Self::Cgroupfs }
    }
}

impl fmt::Display for CgroupDriver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Systemd { "systemd" } else { "cgroupfs" })
    }
}
