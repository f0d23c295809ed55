//! Pulls images ahead of the pods that need them. `nodeup-images.service` runs this.

use crate::cri::Cri;
use crate::deadline::Deadline;
use crate::host::{Root, command};
use crate::kube::LocalKubelet;
use crate::kube::credential_provider::{Login, login_for};
use crate::log;
use anyhow::Context;
use nodeup_model::config::NodePath;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const PINNED_LABEL: &str = "io.cri-containerd.pinned=pinned";
/// A long `prePull` must leave some of the network and the disk to the pods that are waiting.
const PULLS_AT_ONCE: usize = 4;
/// For containerd to become ready, and for it to label an image.
const CONTAINERD_TIMEOUT: Duration = Duration::from_secs(60);
/// Generous, since containerd itself ends a pull that makes no progress.
const PULL_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

/// Pulls the images that are missing, side by side, and pins the sandbox image. A failure is logged, and the other
/// images are still pulled. Returns the number of failures.
pub fn pull_missing(root: &Root, socket: &NodePath, sandbox_image: Option<&String>, others: &[String]) -> usize {
    let cri = Cri(socket);
    Deadline::after(Some(CONTAINERD_TIMEOUT)).poll(Duration::from_millis(200), || cri.check_runtime_ready().ok());
    let images: Vec<_> = sandbox_image.into_iter().chain(others).collect();
    let taken = AtomicUsize::new(0);
    let failures = AtomicUsize::new(0);
    let pull_in_turn = || {
        while let Some(&image) = images.get(taken.fetch_add(1, Relaxed)) {
            if let Err(error) = ensure_present(root, &cri, image, sandbox_image == Some(image)) {
                log::error(format!("{image}: {error:#}"));
                failures.fetch_add(1, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..images.len().min(PULLS_AT_ONCE) {
            scope.spawn(pull_in_turn);
        }
    });
    failures.into_inner()
}

/// With the login that the kubelet would use. Without one the pull may still work, as from a public registry.
pub fn pull(root: &Root, cri: &Cri, image: &str, timeout: Duration) -> anyhow::Result<()> {
    let kubelet = LocalKubelet::read(root, None).ok().filter(|_| root.is_live());
    match kubelet.map_or(Ok(None), |kubelet| login_for(&kubelet, image)) {
        Ok(Some(Login { username, password })) => cri.pull_as(image, &username, &password, timeout),
        Ok(None) => cri.pull(image, timeout),
        Err(no_login) => cri
            .pull(image, timeout)
            .with_context(|| format!("the credential provider has no login for it: {no_login:#}")),
    }
}

fn ensure_present(root: &Root, cri: &Cri, image: &str, must_be_pinned: bool) -> anyhow::Result<()> {
    if cri.image(image)?.is_none() {
        pull(root, cri, image, PULL_TIMEOUT)?;
        log::info(format!("pulled {image}"));
    }
    // containerd pins the sandbox image only if it pulled it itself, and not if the machine image came with it.
    if must_be_pinned && !cri.image(image)?.is_some_and(|image| image.pinned) {
        let arguments = ["--address", cri.0.as_str(), "--namespace", "k8s.io", "images", "label", image, PINNED_LABEL];
        let deadline = Deadline::after(Some(CONTAINERD_TIMEOUT));
        command::run(command::new("ctr").args(arguments), deadline).context("cannot pin it")?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::cri::mock::{Message, MockCri, enum_field, field};

    #[test]
    fn each_missing_image_is_pulled_once_whatever_becomes_of_the_others() {
        let name_in = |request: Message| request.messages(1).next().unwrap().text(1);
        let runtime = MockCri::start(move |method, request| match method {
            "Status" => Ok(field(1, &field(1, &[field(1, b"RuntimeReady"), enum_field(2, 1)].concat()))),
            "ImageStatus" if name_in(request) == "present" => Ok(field(1, b"")),
            "PullImage" if name_in(request).starts_with("absent") => Err("not found"),
            _ => Ok(Vec::new()),
        });
        let missing = ["a", "absent-1", "absent-2", "b", "c", "d", "e"].map(String::from);
        let folder = tempfile::tempdir().unwrap();
        let root = Root::new(Some(folder.path().into())).unwrap();

        assert_eq!(pull_missing(&root, &runtime.socket, None, &[&["present".into()], &missing[..]].concat()), 2);
        let mut pulled = Vec::from_iter(runtime.requests("PullImage").iter().map(|request| name_in(Message(request))));
        pulled.sort();
        assert_eq!(pulled, missing);
    }
}
