//! Finds what `tests/lab/provision` built.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::run_dir::{RunDir, WorkDir};

/// A provisioned lab, and the run directory of one test.
pub struct Lab {
    dir: PathBuf,
    manifest: Manifest,
    run: Arc<RunDir>,
    pub(super) guest_cpus: u32,
}

#[derive(Deserialize)]
struct Manifest {
    kubelet: Asset,
    runc: Asset,
    cni: Asset,
    containerd: Vec<Containerd>,
}

/// A file that a node downloads. It has upstream's layout, but not upstream's bytes.
#[derive(Debug, Deserialize)]
pub struct Asset {
    /// Upstream's version, without a leading `v`.
    pub version: String,
    pub path: PathBuf,
}

#[derive(Debug, Deserialize)]
pub struct Containerd {
    /// Upstream's version, without a leading `v`.
    pub version: String,
    pub tarball: PathBuf,
    /// For `containerd config dump`. The daemon belongs in a guest.
    pub binary: PathBuf,
}

impl Lab {
    pub fn find() -> Result<Self> {
        let dir = lab_dir()?;
        let path = dir.join("manifest.json");
        let advice = || format!("no lab in {}: run tests/lab/provision", dir.display());
        let text = fs::read(path).with_context(advice)?;
        let manifest = serde_json::from_slice(&text).with_context(advice)?;
        Ok(Self { dir, manifest, run: Arc::default(), guest_cpus: 1 })
    }

    /// A guest has one CPU unless it needs more. Emulated CPUs wait for each other, which is slow on a busy host.
    pub fn with_cpus(self, guest_cpus: u32) -> Self {
        Self { guest_cpus, ..self }
    }

    /// Call this at the end of a test, to delete the run directory. A test that returns an error or panics never
    /// gets there, so its logs are kept.
    pub fn passed(&self) {
        self.run.discard();
    }

    /// A new, empty folder in the run directory.
    pub fn scratch(&self, name: &str) -> Result<PathBuf> {
        Ok(self.work_dir(name)?.to_path_buf())
    }

    pub fn kubelet(&self) -> &Asset {
        &self.manifest.kubelet
    }

    pub fn runc(&self) -> &Asset {
        &self.manifest.runc
    }

    pub fn cni(&self) -> &Asset {
        &self.manifest.cni
    }

    /// What `uname -r` prints in a guest.
    pub fn kernel_release(&self) -> Result<String> {
        let packages = fs::read_to_string(self.path("guest/clean.packages"))?;
        let mut releases = packages.split_whitespace().filter_map(|name| name.strip_prefix("linux-image-"));
        Ok(releases.find(|release| release.starts_with(char::is_numeric)).context("the guest has no kernel")?.into())
    }

    /// Every build, oldest first.
    pub fn containerd_builds(&self) -> &[Containerd] {
        &self.manifest.containerd
    }

    /// The newest build of a series, such as `1.7` or `2`.
    pub fn containerd(&self, series: &str) -> Result<&Containerd> {
        let prefix = format!("{series}.");
        self.containerd_builds()
            .iter()
            .rfind(|build| build.version == series || build.version.starts_with(&prefix))
            .with_context(|| format!("the lab has no containerd {series}"))
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.dir.join(relative)
    }

    pub(super) fn conda_program(&self, name: &str) -> PathBuf {
        self.path("conda/env/bin").join(name)
    }

    pub(super) fn work_dir(&self, name: &str) -> Result<WorkDir> {
        self.run.work_dir(name)
    }
}

fn lab_dir() -> Result<PathBuf> {
    let var = |name| env::var_os(name).filter(|value| !value.is_empty());
    let dir = var("CLOUDUP_LAB_DIR")
        .map(PathBuf::from)
        .or_else(|| var("XDG_CACHE_HOME").map(|dir| Path::new(&dir).join("cloudup/lab")))
        .or_else(|| var("HOME").map(|dir| Path::new(&dir).join(".cache/cloudup/lab")))
        .context("set CLOUDUP_LAB_DIR or HOME")?;
    Ok(std::path::absolute(dir)?)
}
