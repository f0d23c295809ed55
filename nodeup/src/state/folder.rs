use super::{History, KernelChanges};
use crate::deadline::Deadline;
use crate::host::kernel::RunningKernel;
use crate::host::{Root, UnitFailure, files, os};
use crate::log;
use anyhow::{Context, ensure};
use nodeup_model::config::{Mode, NodePath, UnitName};
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

/// Why an apply failed. The last one is kept for `doctor`.
pub struct ApplyError {
    pub text: String,
    /// Whether it failed while it waited for containerd or the kubelet.
    pub waited_for_service: bool,
}

impl From<anyhow::Error> for ApplyError {
    fn from(error: anyhow::Error) -> Self {
        let is_service = |failure: &UnitFailure| [UnitName::containerd(), UnitName::kubelet()].contains(&failure.unit);
        Self { text: format!("{error:#}"), waited_for_service: error.downcast_ref().is_some_and(is_service) }
    }
}

/// nodeup's folder on the node.
pub struct StateFolder {
    pub(super) root: Root,
    pub(super) place: PathBuf,
}

impl StateFolder {
    pub fn of(root: &Root) -> anyhow::Result<Self> {
        Ok(Self { root: root.clone(), place: root.follow(&NodePath::fixed(root.layout().state))? })
    }

    pub fn load_history(&self) -> anyhow::Result<History> {
        Ok(self.load()?.unwrap_or_else(History::empty))
    }

    pub fn load_kernel_changes(&self, running: &RunningKernel) -> anyhow::Result<KernelChanges> {
        let stored: Option<KernelChanges> = self.load()?;
        Ok(stored.map_or_else(|| KernelChanges::none(running), |changes| changes.carried_to(running)))
    }

    pub fn last_error(&self) -> Option<ApplyError> {
        [false, true].into_iter().find_map(|waited_for_service| {
            let text = fs::read_to_string(self.error_file(waited_for_service)).ok()?;
            Some(ApplyError { text, waited_for_service })
        })
    }

    pub fn save_last_error(&self, error: &ApplyError) -> anyhow::Result<()> {
        self.clear_last_error()?;
        files::write(&self.error_file(error.waited_for_service), Mode::PRIVATE, error.text.as_bytes())
    }

    pub fn clear_last_error(&self) -> anyhow::Result<()> {
        files::remove(&self.error_file(false))?;
        files::remove(&self.error_file(true))
    }

    fn error_file(&self, waited_for_service: bool) -> PathBuf {
        self.place.join(if waited_for_service { "last-service-error" } else { "last-error" })
    }

    fn lock_file(&self) -> PathBuf {
        self.place.join("lock")
    }

    /// Whether a run is under way, in this process or another.
    pub fn is_locked(&self) -> bool {
        File::open(self.lock_file()).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Waits for any other run to end, and repairs what it left. The lock lasts as long as the file that is returned.
    pub fn lock(&self, deadline: Deadline) -> anyhow::Result<File> {
        let open = || {
            files::make_private_folder(&self.place)?;
            File::create(self.lock_file())
        };
        let file = open().with_context(|| {
            format!("cannot write to {}; run as {}, or use --root", self.place.display(), os::SUPERUSER)
        })?;
        let mut announced = false;
        let locked = deadline.poll(Duration::from_millis(100), || match file.try_lock() {
            Ok(()) => Some(Ok(())),
            Err(TryLockError::Error(error)) => Some(Err(error)),
            Err(TryLockError::WouldBlock) => {
                if !announced {
                    announced = true;
                    log::info("waiting for another nodeup to finish");
                }
                None
            }
        });
        ensure!(locked.transpose()?.is_some(), "another nodeup was still running when the time ran out");
        self.recover()?;
        Ok(file)
    }

    /// An empty folder for downloads, which is removed when it is dropped.
    pub fn staging(&self) -> anyhow::Result<tempfile::TempDir> {
        self.scratch("staging")
    }

    pub fn scratch(&self, name: &str) -> anyhow::Result<tempfile::TempDir> {
        let _ = fs::remove_dir_all(self.place.join(name));
        let made = tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(&self.place);
        made.with_context(|| format!("cannot write to {}", self.place.display()))
    }

    /// Where the programs that an apply replaced are kept for a rollback.
    pub fn kept(&self) -> PathBuf {
        self.place.join("kept")
    }

    /// Where the last Config that came from the store is cached.
    pub fn spilled_config(&self) -> PathBuf {
        self.place.join("spilled-config")
    }
}
