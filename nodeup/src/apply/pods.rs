//! A change to a working node must leave it able to run pods. Every change is tried, since runc, a sysctl or a
//! user's file can stop pods with no restart of containerd or the kubelet.

use super::executor::Goal;
use crate::cri::Cri;
use crate::deadline::Deadline;
use crate::doctor::{self, Ability, Failures, Finding};
use crate::host::{Root, command, services};
use crate::log::{self, timed};
use crate::state::History;
use anyhow::{Context, bail};
use nodeup_model::config::{AssetName, NodePath, UnitName};
use nodeup_model::plan::Plan;
use std::path::Path;
use std::time::Duration;

/// A node whose containerd hangs must not wait long for the change that fixes it.
const TIMEOUT_BEFORE: Duration = Duration::from_secs(90);
const SHARE_BEFORE: f64 = 0.25;
/// Long enough to pull a new sandbox image.
const TIMEOUT_AFTER: Duration = Duration::from_secs(300);

const STOP_TIMEOUT: Duration = Duration::from_secs(60);

pub enum PodCheck {
    /// There is nothing to roll back to.
    Skip,
    /// What the node could not do before the change is not held against the change.
    Require { except: Vec<Ability> },
}

impl PodCheck {
    pub fn before(root: &Root, goal: Goal, history: &History, deadline: Deadline) -> Self {
        let (Goal::Apply { may_roll_back: true, .. }, Some(current)) = (goal, &history.current) else {
            return Self::Skip;
        };
        // A fault may be the interrupted apply's own, and must not excuse it when it is run again.
        if history.in_progress {
            return Self::Require { except: vec![Ability::PodNetwork] };
        }
        let failures = try_pods(root, &current.plan, deadline.share(SHARE_BEFORE).within(TIMEOUT_BEFORE));
        Self::Require { except: failures.into_keys().collect() }
    }

    pub fn after(&self, root: &Root, plan: &Plan, deadline: Deadline) -> anyhow::Result<()> {
        let Self::Require { except } = self else { return Ok(()) };
        timed("tried a pod", || judge(try_pods(root, plan, deadline.within(TIMEOUT_AFTER)), except))
    }
}

/// What keeps every pod from running now, if anything.
pub fn obstacle(root: &Root, plan: &Plan, deadline: Deadline) -> Option<Finding> {
    first_obstacle(try_pods(root, plan, deadline.within(TIMEOUT_AFTER)))
}

/// A first boot has no trial, and nothing else calls runc before the node is given pods.
pub fn check_runc(root: &Root, plan: &Plan, deadline: Deadline) -> anyhow::Result<()> {
    if !plan.assets.iter().any(|asset| asset.name == AssetName::Runc) {
        return Ok(());
    }
    require_runs(&root.follow(&AssetName::Runc.program(plan.os))?, deadline)
}

/// Containers outlive both the kubelet and containerd.
pub fn stop_all(root: &Root, history: &History, deadline: Deadline) -> anyhow::Result<()> {
    services::stop(&UnitName::kubelet(), deadline)?;
    let deadline = deadline.within(STOP_TIMEOUT);
    let socket = history.current.as_ref().and_then(|record| record.plan.probes.cri_socket.as_ref());
    // Killing a sandbox's task would leave its shim, its mounts and its network.
    if let Some(cri) = socket.map(Cri) {
        for sandbox in cri.sandboxes(deadline.cap(STOP_TIMEOUT)).unwrap_or_default() {
            let _ = cri.remove_sandbox(&sandbox.id, deadline.share(0.5).cap(STOP_TIMEOUT));
        }
    }
    let socket = socket.map_or(root.layout().containerd_socket, NodePath::as_str);
    let tasks = |arguments: &[&str]| {
        command::query("ctr", &[&["--address", socket, "--namespace", "k8s.io", "tasks"], arguments].concat(), deadline)
    };
    let have_stopped = deadline.poll(Duration::from_secs(1), || {
        let Some(running) = tasks(&["list", "--quiet"]) else { return Some(false) };
        for id in running.split_whitespace() {
            tasks(&["kill", "--all", "--signal", "9", id]);
        }
        running.trim().is_empty().then_some(true)
    });
    if have_stopped != Some(true) {
        log::warning("containerd has not stopped the pods; any that still run end at the next reboot");
    }
    Ok(())
}

fn require_runs(runc: &Path, deadline: Deadline) -> anyhow::Result<()> {
    command::run(command::new(&runc.to_string_lossy()).arg("--version"), deadline)
        .context("runc does not run on this image, so no pod could. Use a static build of it, or add its libraries")
}

fn try_pods(root: &Root, plan: &Plan, deadline: Deadline) -> Failures {
    plan.probes.cri_socket.as_ref().map(|socket| doctor::try_pods(root, socket, deadline)).unwrap_or_default()
}

fn judge(failures: Failures, excused: &[Ability]) -> anyhow::Result<()> {
    if let Some((_, finding)) = failures.iter().find(|(ability, _)| !excused.contains(ability)) {
        bail!("after the change, the node cannot run new pods: {finding}");
    }
    if let Some(finding) = first_obstacle(failures) {
        log::warning(format!("as before the change, the node cannot run new pods: {finding}"));
    }
    Ok(())
}

/// The pod network is its add-on's to bring, and the add-on's own pod runs without it.
fn first_obstacle(mut failures: Failures) -> Option<Finding> {
    failures.remove(&Ability::PodNetwork);
    failures.into_values().next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::Cause;
    use Ability::*;

    #[test]
    #[cfg(unix)]
    fn a_runc_that_cannot_run_is_named() {
        let check = |program| require_runs(Path::new(program), Deadline::after(None));
        check("true").unwrap();
        let error = format!("{:#}", check("false").unwrap_err());
        assert!(error.contains("no pod could") && error.contains("`false --version` failed"), "{error}");
    }

    #[test]
    fn a_change_fails_only_for_what_the_node_could_do_before() {
        let cases: [(&[Ability], &[Ability], bool); 7] = [
            (&[], &[], true),
            (&[], &[UnpackImage], false),
            (&[], &[PodNetwork], false),
            (&[PodNetwork], &[PodNetwork], true),
            (&[PodNetwork, UnpackImage], &[StartPod], false),
            (&[UnpackImage, StartPod], &[StartPod], true),
            (&[StartPod], &[], true),
        ];
        for (before, after, passes) in cases {
            let failures = after.iter().map(|ability| (*ability, Cause::PodStart.because(""))).collect();
            assert_eq!(judge(failures, before).is_ok(), passes, "{before:?} {after:?}");
        }
    }
}
