//! Says why a node is not Ready, from what the node really has. It never reads a Config.

mod cause;
mod cgroups;
mod clock;
mod cni;
mod connection;
mod finding;
mod joining;
mod node;
mod root_causes;
mod runtime;
mod services;
mod static_pods;
#[cfg(test)]
mod tests;
mod trial;

pub use cause::Cause;
pub use finding::Finding;
pub use trial::{Ability, Failures, sandbox_image, try_pods};

use crate::deadline::Deadline;
use crate::host::Root;
use crate::host::services::UnitStatus;
use crate::join;
use crate::kube::LocalKubelet;
use crate::state::StateFolder;
use finding::Detail;
use nodeup_model::config::{UnitName, paths};
use root_causes::root_causes;
use std::io::ErrorKind;
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// The longest that an examination takes, whatever its deadline.
const MAX_TIMEOUT: Duration = Duration::from_secs(600);
/// Requests get this share of the time, so that one that times out can still be reported as such.
const REQUESTS_SHARE: f64 = 0.8;

struct Check {
    subject: &'static str,
    examine: fn(&LocalKubelet, Deadline) -> Vec<Finding>,
}

const KUBELET: Check = Check { subject: "the kubelet", examine: services::examine_kubelet };
const RUNTIME: Check = Check { subject: "containerd", examine: runtime::examine };
const CLUSTER: Check = Check { subject: "the API server", examine: joining::examine };

/// What a check's thread sends back.
enum CheckResult {
    Checked {
        subject: &'static str,
        findings: Vec<Finding>,
    },
    /// No check can run, because the kubelet's settings cannot be read.
    NoKubelet(Finding),
}

/// The root causes, the deepest first. Empty if the node is healthy.
pub fn examine(root: &Root, deadline: Deadline) -> Vec<Finding> {
    let mut findings = Vec::from_iter(last_apply_error(root));
    findings.extend(certificate_ends(root));
    findings.extend(run_checks(root, &[KUBELET, RUNTIME, CLUSTER], deadline));
    // A first apply that is waiting for the join may have the plugins still to install.
    findings.retain(|finding| {
        finding.cause != Cause::NoCniPlugin || !StateFolder::of(root).is_ok_and(|folder| folder.is_locked())
    });
    root_causes(findings)
}

/// What keeps a running kubelet out of the cluster. The steps that every join passes through are left out.
pub fn obstacles_to_joining(root: &Root, deadline: Deadline) -> Vec<Finding> {
    let mut findings = root_causes(run_checks(root, &[CLUSTER], deadline));
    findings.retain(|finding| finding.cause.description().blocks_joining);
    findings
}

/// One finding for those that have expired, and one for those that soon will.
fn certificate_ends(root: &Root) -> Vec<Finding> {
    let mut certificates = join::kops::certificates(root).unwrap_or_default();
    let mut findings = Vec::new();
    for (cause, period) in
        [(Cause::CertificateExpired, Duration::ZERO), (Cause::CertificateExpiring, join::WARNING_PERIOD)]
    {
        let due = certificates.extract_if(.., |(_, certificate)| certificate.ends_within(period));
        let ends: Vec<_> = due.map(|(name, certificate)| format!("{name} at {}", certificate.not_after)).collect();
        if !ends.is_empty() {
            findings.push(cause.because(ends.join(", ")));
        }
    }
    findings
}

fn last_apply_error(root: &Root) -> Option<Finding> {
    let error = StateFolder::of(root).ok()?.last_error()?;
    Some(Cause::ApplyFailed.because(error.text).with_detail_if(error.waited_for_service, Detail::WaitedForService))
}

/// Runs the checks in parallel. One that has not ended by the deadline becomes a finding itself.
fn run_checks(root: &Root, checks: &'static [Check], deadline: Deadline) -> Vec<Finding> {
    let deadline = deadline.within(MAX_TIMEOUT);
    let results = spawn_checks(root.clone(), checks, deadline.share(REQUESTS_SHARE));
    let mut pending: Vec<_> = checks.iter().map(|check| check.subject).collect();
    let mut all_findings = Vec::new();
    while !pending.is_empty() {
        match results.recv_timeout(deadline.cap(MAX_TIMEOUT)) {
            Ok(CheckResult::Checked { subject, findings }) => {
                pending.retain(|other| *other != subject);
                all_findings.extend(findings);
            }
            Ok(CheckResult::NoKubelet(finding)) => return vec![finding],
            Err(_) => break,
        }
    }
    all_findings.extend(pending.iter().map(|subject| Cause::Unfinished.because(format!("the check of {subject}"))));
    all_findings
}

/// The threads are never joined, since systemctl or the resolver may hang past the deadline.
fn spawn_checks(root: Root, checks: &'static [Check], deadline: Deadline) -> mpsc::Receiver<CheckResult> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let pid = root.is_live().then(|| UnitStatus::query(&UnitName::kubelet(), deadline).main_pid);
        let kubelet = match LocalKubelet::read(&root, pid) {
            Ok(kubelet) => Arc::new(kubelet),
            Err(error) => {
                let _ = sender.send(CheckResult::NoKubelet(explain_missing_kubelet(&root, &error)));
                return;
            }
        };
        for Check { subject, examine } in checks {
            let kubelet = kubelet.clone();
            let sender = sender.clone();
            std::thread::spawn(move || {
                let mut findings = examine(&kubelet, deadline);
                hide_secrets(&mut findings, &kubelet);
                sender.send(CheckResult::Checked { subject, findings })
            });
        }
    });
    receiver
}

fn hide_secrets<'a>(findings: impl IntoIterator<Item = &'a mut Finding>, kubelet: &LocalKubelet) {
    let secrets = kubelet.secrets();
    for finding in findings {
        for secret in &secrets {
            finding.evidence = finding.evidence.replace(secret, "<hidden>");
        }
    }
}

fn explain_missing_kubelet(root: &Root, error: &anyhow::Error) -> Finding {
    let is_absent = error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::NotFound);
    let lacks_unit = is_absent && !root.exists(&format!("{}/{}", paths::UNITS, UnitName::kubelet()));
    let cause = if lacks_unit { Cause::NothingApplied } else { Cause::Unreadable };
    cause.because(format!("{error:#}"))
}
