//! Starts a pod and removes it. The kubelet stops any pod that it does not know within two seconds, so a pod that
//! has stopped is not yet a fault.

use super::{ATTEMPTS, CLEANUP_TIMEOUT, NAME, shim, unique_name};
use crate::cri::{Cri, Platform, Pod, SandboxId};
use crate::deadline::Deadline;
use anyhow::ensure;
use std::path::Path;
use std::time::{Duration, Instant};

/// Long enough for a sandbox image whose program does not wait to have exited.
const WATCH_SANDBOX: Duration = Duration::from_millis(200);
/// The kubelet can be that quick by chance, but not so often.
const MAX_EXITS: usize = 6;
/// How often the kubelet looks for pods that it does not know.
const KUBELET_PERIOD: Duration = Duration::from_secs(2);

enum Attempt {
    Ran,
    /// The sandbox had stopped at the first look.
    Exited,
    /// The sandbox ran, and was stopped while the container started.
    Interrupted {
        after: Duration,
    },
}

/// With an `image`, the pod gets a container too, since containerd's base spec applies to no sandbox.
pub fn check(cri: &Cri, platform: Platform, image: Option<&str>, deadline: Deadline) -> anyhow::Result<()> {
    let mut errors = 0;
    let mut exits = 0;
    let mut interruptions = 0;
    while interruptions < ATTEMPTS + errors {
        let pod = Pod { name: NAME, uid: unique_name(), platform };
        let result = attempt(cri, &pod, image, deadline);
        clean_up(cri, &pod);
        match result {
            Ok(Attempt::Ran) => break,
            // On so slow a machine the kubelet always comes before the container, and the sandbox must be proof enough.
            Ok(Attempt::Interrupted { after }) if after > KUBELET_PERIOD => break,
            Ok(Attempt::Interrupted { .. }) => interruptions += 1,
            Ok(Attempt::Exited) => exits += 1,
            Err(error) if errors + 1 == ATTEMPTS || deadline.has_passed() => return Err(error),
            Err(_) => errors += 1,
        }
        ensure!(
            exits < MAX_EXITS,
            "a sandbox exits as soon as it starts; the sandbox image's program must keep running"
        );
    }
    Ok(())
}

fn attempt(cri: &Cri, pod: &Pod, image: Option<&str>, deadline: Deadline) -> anyhow::Result<Attempt> {
    let id = cri.run_sandbox(pod, deadline.remaining())?;
    std::thread::sleep(WATCH_SANDBOX);
    if !still_runs(cri, &id, pod.platform, deadline)? {
        return Ok(Attempt::Exited);
    }
    let Some(image) = image else { return Ok(Attempt::Ran) };
    let start = Instant::now();
    match cri.run_container(&id, pod, image, deadline.remaining()) {
        Ok(()) => Ok(Attempt::Ran),
        // A sandbox that the kubelet has already removed has no status.
        Err(error) if deadline.has_passed() || still_runs(cri, &id, pod.platform, deadline).unwrap_or(false) => {
            Err(error)
        }
        Err(_) => Ok(Attempt::Interrupted { after: start.elapsed() }),
    }
}

fn still_runs(cri: &Cri, id: &SandboxId, platform: Platform, deadline: Deadline) -> anyhow::Result<bool> {
    let status = cri.sandbox_status(id, deadline.remaining())?;
    // containerd learns of an exit late. The namespaces that a container joins go at once.
    let has_exited = match (platform, status.pid) {
        (Platform::Linux(_), Some(pid)) => std::fs::read_link(format!("/proc/{pid}/ns/ipc")).is_err(),
        (Platform::Linux(_), None) | (Platform::Windows, _) => false,
    };
    Ok(status.is_ready && !has_exited)
}

/// Also removes what a trial that was killed has left. If this fails, the kubelet removes the pod.
fn clean_up(cri: &Cri, pod: &Pod) {
    let deadline = Deadline::after(Some(CLEANUP_TIMEOUT));
    for sandbox in cri.sandboxes(CLEANUP_TIMEOUT).unwrap_or_default() {
        let is_ours = sandbox.name == NAME && sandbox.uid.starts_with(NAME);
        if is_ours && cri.remove_sandbox(&sandbox.id, deadline.cap(CLEANUP_TIMEOUT)).is_ok() {
            shim::kill(sandbox.id.as_str(), deadline);
        }
    }
    if let Platform::Linux(_) = pod.platform {
        let _ = std::fs::remove_file(Path::new(Pod::LOG_FOLDER).join(pod.log_name()));
    }
}
