//! Tries what a new pod needs. containerd and the kubelet both call themselves ready on a node that cannot run one.

mod image;
mod pod;
mod registry;
mod shim;
#[cfg(all(test, unix))]
mod tests;
mod unpack;

use super::cgroups::KubeletDriver;
use super::{Cause, Finding, cni, hide_secrets, runtime};
use crate::cri::{CgroupDriver, Cri, Platform, RuntimeStatus};
use crate::deadline::Deadline;
use crate::host::Root;
use crate::host::services::UnitStatus;
use crate::images;
use crate::kube::LocalKubelet;
use anyhow::Context;
use nodeup_model::config::{NodePath, Os, UnitName};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

/// The name of the trial's pod and image.
const NAME: &str = "nodeup-trial";
/// The kubelet, or another trial that is cleaning up, can spoil an attempt on a healthy node.
const ATTEMPTS: usize = 2;
/// Cleaning up may outlast the deadline by this much.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ability {
    UnpackImage,
    StartPod,
    /// Only read from containerd's status. Most add-ons refuse a pod that the API server does not know.
    PodNetwork,
}

/// What the node cannot do, and why.
pub type Failures = BTreeMap<Ability, Finding>;

/// The trial alone, without the doctor's other checks.
pub fn try_pods(root: &Root, socket: &NodePath, deadline: Deadline) -> Failures {
    let run = || {
        let pid = UnitStatus::query(&UnitName::kubelet(), deadline).main_pid;
        let kubelet =
            LocalKubelet::read(root, Some(pid)).map_err(|error| Cause::Unreadable.because(format!("{error:#}")))?;
        let cri = Cri(socket);
        let status = runtime::ready_status(&cri, deadline)
            .map_err(|error| Cause::ContainerdDown.because(format!("{error:#}")))?;
        let driver = KubeletDriver::find(&kubelet, &cri, deadline).in_use();
        let mut failures = Trial { kubelet: &kubelet, cri: &cri, status: &status, driver, deadline }.run();
        hide_secrets(failures.values_mut(), &kubelet);
        Ok(failures)
    };
    run().unwrap_or_else(|finding: Finding| {
        [Ability::UnpackImage, Ability::StartPod, Ability::PodNetwork].map(|ability| (ability, finding.clone())).into()
    })
}

pub struct Trial<'a> {
    pub kubelet: &'a LocalKubelet,
    pub cri: &'a Cri<'a>,
    pub status: &'a RuntimeStatus,
    pub driver: CgroupDriver,
    pub deadline: Deadline,
}

impl Trial<'_> {
    pub fn run(&self) -> Failures {
        let mut unpack_failure = None;
        let start_failure = std::thread::scope(|scope| {
            scope.spawn(|| unpack_failure = self.unpack_image());
            self.start_pod()
        });
        // Asked again, since containerd takes a moment to load a network that has just been written.
        let status = runtime::ready_status(self.cri, self.deadline);
        let network_failure = cni::examine(&self.kubelet.root, status.as_ref().unwrap_or(self.status));
        let results = [
            (Ability::UnpackImage, unpack_failure),
            (Ability::StartPod, start_failure),
            (Ability::PodNetwork, network_failure),
        ];
        results.into_iter().filter_map(|(ability, failure)| Some((ability, failure?))).collect()
    }

    fn unpack_image(&self) -> Option<Finding> {
        let root = &self.kubelet.root;
        // A Windows layer needs a base layer of Microsoft's.
        if !root.is_live() || root.os() == Os::Windows {
            return None;
        }
        let host_folders = containerd_settings(root, "config_path");
        let error = unpack::check(self.cri, &host_folders, self.deadline).err()?;
        Some(self.explain(Cause::ImageUnpack, &error))
    }

    fn start_pod(&self) -> Option<Finding> {
        let image = sandbox_image_in(&self.kubelet.root, self.status);
        // The first pod would pull it anyway.
        if let Some(image) = &image
            && !matches!(self.cri.image(image), Ok(Some(_)))
            && let Err(error) = images::pull(&self.kubelet.root, self.cri, image, self.deadline.remaining())
        {
            return Some(Cause::SandboxImage.because(format!("{image}: {}", error.root_cause())));
        }
        if !self.kubelet.root.is_live() {
            return None;
        }
        let started = match self.kubelet.root.os() {
            Os::Linux => self
                .check_resolv_conf()
                .and_then(|()| pod::check(self.cri, Platform::Linux(self.driver), image.as_deref(), self.deadline)),
            Os::Windows => pod::check(self.cri, Platform::Windows, None, self.deadline),
        };
        Some(self.explain(Cause::PodStart, &started.err()?))
    }

    /// The kubelet reads this file for each pod, before it calls containerd.
    fn check_resolv_conf(&self) -> anyhow::Result<()> {
        let Some(path) = self.kubelet.setting("resolv-conf", "resolvConf") else { return Ok(()) };
        self.kubelet.root.read_text(path).map(drop).context("the kubelet's resolvConf")
    }

    fn explain(&self, cause: Cause, error: &anyhow::Error) -> Finding {
        let cause = if self.deadline.has_passed() { Cause::Unfinished } else { cause };
        cause.because(format!("{error:#}"))
    }
}

/// The image that containerd starts each pod from.
pub fn sandbox_image(root: &Root, socket: &NodePath, deadline: Deadline) -> Option<String> {
    let of_containerd = || sandbox_image_in(root, &runtime::ready_status(&Cri(socket), deadline).ok()?);
    let is_pause = |image: &String| image.contains("/pause");
    // containerd 2 does not tell its default, which it has pulled for the first pod.
    of_containerd().or_else(|| Cri(socket).image_names(deadline.cap(CLEANUP_TIMEOUT)).ok()?.into_iter().find(is_pause))
}

fn sandbox_image_in(root: &Root, status: &RuntimeStatus) -> Option<String> {
    let reported = status.config["sandboxImage"].as_str().filter(|name| !name.is_empty()).map(String::from);
    reported.or_else(|| ["sandbox", "sandbox_image"].iter().find_map(|key| containerd_settings(root, key).pop()))
}

/// containerd 2 leaves its image settings out of its status.
fn containerd_settings(root: &Root, key: &str) -> Vec<String> {
    strings_of(&root.read_text(root.layout().containerd_config).unwrap_or_default(), key)
}

/// The strings that `key` has in any of the TOML's tables.
fn strings_of(toml: &str, key: &str) -> Vec<String> {
    let lines = toml.lines().filter(|line| !line.trim_start().starts_with('#'));
    let pairs = lines.flat_map(|line| line.split(['{', ','])).filter_map(|pair| pair.split_once('='));
    let values =
        pairs.filter(|(name, _)| name.rsplit('.').next().is_some_and(|last| last.trim().trim_matches('"') == key));
    values.filter_map(|(_, value)| value.split(['"', '\'']).nth(1)).map(Into::into).collect()
}

/// Differs from that of every other attempt.
fn unique_name() -> String {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    format!("{NAME}-{}-{}", std::process::id(), now.as_nanos())
}
