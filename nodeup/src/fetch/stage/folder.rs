//! The folder for one attempt at one asset. A failure removes its files. Unless the caller will sync them later, a
//! thread syncs them as they are written.

use super::Staging;
use crate::fetch::disk::unwritable;
use nodeup_model::config::Mode;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use tempfile::TempDir;

/// A large file is synced as it grows, so that little is left to wait for at its end.
const SYNC_EVERY_BYTES: usize = 16 << 20;
/// Bounds the open files when the disk is slower than the network.
const UNSYNCED_FILES: usize = 32;

pub struct AssetFolder<'a> {
    path: &'a Path,
    to_sync: Option<SyncSender<File>>,
}

pub struct NewFile<'a> {
    pub file: File,
    unsynced: usize,
    folder: &'a AssetFolder<'a>,
}

impl AssetFolder<'_> {
    /// Runs `work` in a new folder within the staging folder. On success it is kept.
    pub fn with<T>(staging: Staging, work: impl FnOnce(&AssetFolder) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let Staging { folder: parent, syncs, .. } = staging;
        let folder = folder_in(parent)?;
        let work = |to_sync| work(&AssetFolder { path: folder.path(), to_sync });
        let value = if syncs { with_syncer(parent, |to_sync| work(Some(to_sync)))? } else { work(None)? };
        let _ = folder.keep();
        Ok(value)
    }

    pub fn path(&self) -> &Path {
        self.path
    }

    pub fn path_of(&self, number: usize) -> PathBuf {
        self.path.join(number.to_string())
    }

    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn create(&self, number: usize, mode: Mode) -> io::Result<NewFile<'_>> {
        let file = File::create_new(self.path_of(number)).map_err(unwritable(self.path))?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode.bits()))
            .map_err(unwritable(self.path))?;
        Ok(NewFile { file, unsynced: 0, folder: self })
    }
}

/// A new folder, which is removed when it is dropped. It is private, since it holds programs that are not verified yet.
pub fn folder_in(parent: &Path) -> io::Result<TempDir> {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir_in(parent).map_err(unwritable(parent))
}

/// Returns once every file that `work` has sent is synced.
fn with_syncer<T>(folder: &Path, work: impl FnOnce(SyncSender<File>) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let (to_sync, queue) = mpsc::sync_channel::<File>(UNSYNCED_FILES);
    // Not joined after a failure, when the files no longer matter.
    let syncer = std::thread::Builder::new().spawn(move || queue.into_iter().try_for_each(|file| file.sync_all()))?;
    let value = work(to_sync)?;
    syncer.join().unwrap_or_else(|_| Err(io::Error::other("a sync crashed"))).map_err(unwritable(folder))?;
    Ok(value)
}

impl NewFile<'_> {
    pub fn record_growth(&mut self, count: usize) -> io::Result<()> {
        self.unsynced += count;
        if let Some(to_sync) = &self.folder.to_sync
            && self.unsynced >= SYNC_EVERY_BYTES
        {
            self.unsynced = 0;
            let _ = to_sync.try_send(self.file.try_clone()?);
        }
        Ok(())
    }

    pub fn finish(self) {
        if let Some(to_sync) = &self.folder.to_sync {
            // Sending fails only after a sync has failed, which `with_syncer` reports.
            let _ = to_sync.send(self.file);
        }
    }
}
