//! Has containerd pull a new image from this process, and removes it. An image that the node has would prove
//! nothing: it is unpacked already, and containerd 2 unpacks by another way for a pull than for a sandbox.

use super::image::Image;
use super::registry::{self, Registry};
use super::{ATTEMPTS, CLEANUP_TIMEOUT, NAME, unique_name};
use crate::cri::Cri;
use crate::deadline::Deadline;
use anyhow::Context;
use std::fs;
use std::path::PathBuf;

/// `config_paths` are containerd's lists of the folders that hold each registry's `hosts.toml`.
pub fn check(cri: &Cri, config_paths: &[String], deadline: Deadline) -> anyhow::Result<()> {
    let folders: Vec<_> = config_paths.iter().flat_map(std::env::split_paths).collect();
    let mut result = attempt(cri, &folders, deadline);
    for _ in 1..ATTEMPTS {
        result = result.or_else(|first_error| attempt(cri, &folders, deadline).map_err(|_| first_error));
    }
    clean_up(cri, &folders);
    result
}

fn attempt(cri: &Cri, folders: &[PathBuf], deadline: Deadline) -> anyhow::Result<()> {
    let registry = Registry::listen(Image::containing(&unique_name())?).context("cannot listen on loopback")?;
    let port = registry.port()?;
    // `_default` would send the pull to the mirrors for every registry. An empty folder of its own comes first.
    for folder in folders.iter().filter(|folder| folder.join("_default").exists()) {
        let _ = fs::create_dir(folder.join(format!("{}_{port}_", registry::ADDRESS)));
    }
    let name = format!("{}:{port}/{NAME}:latest", registry::ADDRESS);
    match registry.serve_while(|| cri.pull(&name, deadline.remaining())) {
        // A node that takes only signed images is meant to refuse this one.
        Err(error) if format!("{error:#}").contains("blocked pull of") => Ok(()),
        pulled => pulled,
    }
}

/// Also removes what a trial that was killed has left.
fn clean_up(cri: &Cri, folders: &[PathBuf]) {
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    for entry in entries {
        if entry.file_name().to_string_lossy().starts_with(&format!("{}_", registry::ADDRESS)) {
            let _ = fs::remove_dir(entry.path());
        }
    }
    let deadline = Deadline::after(Some(CLEANUP_TIMEOUT));
    for name in cri.image_names(CLEANUP_TIMEOUT).unwrap_or_default() {
        if name.starts_with(&format!("{}:", registry::ADDRESS)) && name.ends_with(&format!("/{NAME}:latest")) {
            let _ = cri.remove_image(&name, deadline.cap(CLEANUP_TIMEOUT));
        }
    }
}
