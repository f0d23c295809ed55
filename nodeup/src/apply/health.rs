//! Waits until a service really works. `systemctl start` succeeds for a containerd without its CRI, and for a
//! kubelet that is about to exit.

use crate::cri::Cri;
use crate::deadline::Deadline;
use crate::host::services::{self, UnitStatus};
use crate::host::{Root, os};
use crate::kube::{Api, Auth, LocalKubelet};
use crate::{doctor, log};
use anyhow::{Context, bail, ensure};
use nodeup_model::config::{Os, Stage, UnitName};
use nodeup_model::plan::Probes;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};
use ureq::Agent;

/// Short, since containerd has loaded its plugins by the time that systemd calls it started.
const CONTAINERD_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for an API server that is itself restarting, or a certificate that is slow to be approved.
const KUBELET_TIMEOUT: Duration = Duration::from_secs(300);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The process is watched only after this, so that a quick start costs no `systemctl` call. It must be far below
/// the units' `RestartSec`, or a crash could go unseen.
const WATCH_PROCESS_AFTER: Duration = Duration::from_secs(1);
/// A join that takes longer than this is probably stuck.
const DIAGNOSE_AFTER: Duration = Duration::from_secs(20);
/// How far back an error quotes the log of a unit that this run did not restart.
const RECENT_LOG: Duration = Duration::from_secs(600);

/// Only a kubelet that was restarted must also have its Node, so that an apply with nothing to do needs no network.
/// `meanwhile` is called before each probe, and its failure ends the wait.
pub fn wait(
    root: &Root,
    probes: &Probes,
    stage: Stage,
    unit: &UnitName,
    restarted_at: Option<SystemTime>,
    deadline: Deadline,
    meanwhile: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let log_since = restarted_at.unwrap_or(SystemTime::now() - RECENT_LOG);
    match stage {
        Stage::Containerd => {
            poll(unit, log_since, deadline.within(CONTAINERD_TIMEOUT), meanwhile, || check_containerd(probes))
        }
        Stage::Kubelet => {
            let _diagnosis = (root.os() == Os::Linux).then(|| diagnose_in_background(root.clone()));
            let mut connection = None;
            poll(unit, log_since, deadline.within(KUBELET_TIMEOUT), meanwhile, || {
                check_kubelet(probes)?;
                if restarted_at.is_some() { check_node(root, probes, &mut connection) } else { Ok(()) }
            })
        }
        Stage::OnDemand | Stage::BeforeContainerd | Stage::BeforeKubelet | Stage::Last => Ok(()),
    }
}

/// Repeats `probe` until it succeeds, the unit's process exits, or the deadline passes.
fn poll(
    unit: &UnitName,
    log_since: SystemTime,
    deadline: Deadline,
    mut meanwhile: impl FnMut() -> anyhow::Result<()>,
    mut probe: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let failure = |what: &str| Err(services::failure(unit, log_since, what, deadline).into());
    let start = Instant::now();
    let mut main_pid = None;
    let mut last_error = String::new();
    let result = deadline.poll(Duration::from_millis(100), || {
        if let Err(error) = meanwhile() {
            return Some(Err(error));
        }
        let probe_start = Instant::now();
        let Err(error) = probe() else { return Some(Ok(())) };
        last_error = format!("{error:#}");
        // A costly probe gets at most a fifth of a core, since the service needs the rest to start.
        std::thread::sleep(deadline.cap((probe_start.elapsed() * 4).min(Duration::from_millis(500))));
        if start.elapsed() < WATCH_PROCESS_AFTER && !deadline.has_passed() {
            return None;
        }
        let main_pid = *main_pid.get_or_insert_with(|| UnitStatus::query(unit, deadline).main_pid);
        if services::still_runs(unit, main_pid, deadline) { None } else { Some(failure("started, and then exited")) }
    });
    result.unwrap_or_else(|| failure(&format!("runs, but {last_error}")))
}

/// Logs once why a join is stuck, so that a user need not wait for the timeout. Dropping the sender stops it.
fn diagnose_in_background(root: Root) -> Sender<()> {
    let (sender, receiver) = mpsc::channel();
    let is_still_waiting_after = move |pause| receiver.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
    std::thread::spawn(move || {
        while is_still_waiting_after(DIAGNOSE_AFTER) {
            let findings = doctor::obstacles_to_joining(&root, Deadline::after(Some(DIAGNOSE_AFTER)));
            if !findings.is_empty() && is_still_waiting_after(Duration::ZERO) {
                for finding in findings {
                    log::warning(format!("still waiting to join: {finding}"));
                }
                return;
            }
        }
    });
    sender
}

fn check_containerd(probes: &Probes) -> anyhow::Result<()> {
    let Some(socket) = &probes.cri_socket else { return Ok(()) };
    Cri(socket).check_runtime_ready().context("its CRI does not answer")
}

/// Uses no network beyond the host.
fn check_kubelet(probes: &Probes) -> anyhow::Result<()> {
    os::check_container_manager().context("its container manager has not started")?;
    if let Some(url) = &probes.kubelet_health {
        let agent: Agent = Agent::config_builder().proxy(None).timeout_global(Some(REQUEST_TIMEOUT)).build().into();
        agent.get(url).call().with_context(|| format!("{url} does not answer well"))?;
    }
    Ok(())
}

/// Asks the API server for this machine's Node, with the kubelet's credential. While only the Node is missing,
/// `connection` is kept, so that each attempt costs no TLS handshake and no new token.
fn check_node(root: &Root, probes: &Probes, connection: &mut Option<Api>) -> anyhow::Result<()> {
    let Some(url) = &probes.node else { return Ok(()) };
    let deadline = Deadline::after(Some(REQUEST_TIMEOUT));
    let api = match connection.take() {
        Some(api) => api,
        None => Api::new(&LocalKubelet::read(root, None)?, deadline).context("it has not joined")?,
    };
    if let Auth::BootstrapToken(_) = api.auth {
        bail!("it has not joined: check the API server's address, its CA and the bootstrap token");
    }
    let status = api.get_url(url, deadline).with_context(|| format!("its Node is not at {url}"))?.status;
    if status == 404 {
        *connection = Some(api);
    }
    ensure!(status == 200, "its Node is not at {url}: http status: {status}");
    Ok(())
}
