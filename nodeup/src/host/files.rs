//! Atomic file changes, which survive a kill or a power cut: write beside the target, sync, rename.

use super::Root;
use super::os::disk;
use anyhow::Context;
use nodeup_model::config::{Mode, NodePath, Sha256};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Makes a new file, private until it is whole.
pub fn create(path: &Path, mode: Mode, content: &mut impl Read) -> io::Result<()> {
    let mut file = disk::create_new(path, mode)?;
    io::copy(&mut io::BufReader::with_capacity(256 << 10, content), &mut file)?;
    disk::set_mode(&file, mode)?;
    file.sync_all()
}

pub fn write(path: &Path, mode: Mode, content: &[u8]) -> anyhow::Result<()> {
    let mut batch = Batch::default();
    batch.write(path, mode, content).and_then(|()| batch.commit())
}

pub fn duplicate(source: &Path, path: &Path) -> anyhow::Result<()> {
    // Whoever wrote it may not have synced it.
    if !source.is_symlink() {
        sync(source)?;
    }
    let mut batch = Batch::default();
    batch.duplicate(source, path).and_then(|()| batch.commit())
}

pub fn remove(path: &Path) -> anyhow::Result<()> {
    let mut batch = Batch::default();
    batch.remove(path).and_then(|()| batch.commit())
}

pub fn make_private_folder(path: &Path) -> io::Result<()> {
    let changed = parents_of_missing(path);
    disk::make_private_folder(path)?;
    changed.iter().try_for_each(|folder| disk::sync(folder))
}

/// Changes to several files. Every temporary file is written before the first is renamed, so a full disk changes none.
#[derive(Default)]
pub struct Batch {
    prepared: Vec<PathBuf>,
    /// The folders whose entries change.
    to_sync: BTreeSet<PathBuf>,
}

impl Batch {
    pub fn write(&mut self, path: &Path, mode: Mode, mut content: &[u8]) -> anyhow::Result<()> {
        self.prepare(path, |temporary| create(temporary, mode, &mut content))
    }

    pub fn link(&mut self, path: &Path, target: &Path) -> anyhow::Result<()> {
        self.prepare(path, |temporary| disk::symlink(target, temporary))
    }

    /// Copies a file or a symbolic link, as a hard link where that is possible.
    pub fn duplicate(&mut self, source: &Path, path: &Path) -> anyhow::Result<()> {
        self.prepare(path, |temporary| {
            fs::hard_link(source, temporary).or_else(|_| match fs::read_link(source) {
                Ok(target) => disk::symlink(&target, temporary),
                Err(_) => {
                    let mut file = File::open(source)?;
                    let metadata = file.metadata()?;
                    create(temporary, disk::mode_of(&metadata), &mut file)?;
                    disk::copy_owner(&metadata, temporary)
                }
            })
        })
    }

    /// Removes the file at once. `commit` syncs its folder.
    pub fn remove(&mut self, path: &Path) -> anyhow::Result<()> {
        for path in [&temporary_path(path), path] {
            if path.symlink_metadata().is_ok() {
                self.to_sync.extend(path.parent().map(Into::into));
            }
            remove_if_present(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    /// Removes what a removal or a killed run may have left beside `path`. `commit` syncs its folder, in case that
    /// run did not.
    pub fn tidy_beside(&mut self, root: &Root, path: &NodePath) -> anyhow::Result<()> {
        let place = root.locate(path)?;
        self.remove(&temporary_path(&place))?;
        let Some(folder) = place.parent() else { return Ok(()) };
        self.to_sync.insert(folder.into());
        // containerd takes even an empty folder for a registry's settings, and then ignores `_default`.
        let is_empty = || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        if root.is_within(path, root.layout().registry_hosts) && is_empty() {
            self.to_sync.extend(folder.parent().map(Into::into));
            fs::remove_dir(folder).with_context(|| format!("cannot remove the folder of {path}"))?;
        }
        Ok(())
    }

    pub fn commit(mut self) -> anyhow::Result<()> {
        for path in &self.prepared {
            // Renaming a hard link onto another link to the same file leaves both, hence the removal.
            let temporary = temporary_path(path);
            let moved = disk::replace(&temporary, path).and_then(|()| remove_if_present(&temporary));
            moved.with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.to_sync.iter().filter(|folder| folder.is_dir()).try_for_each(|folder| sync(folder))?;
        self.prepared.clear();
        Ok(())
    }

    fn prepare(&mut self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
        self.prepared.push(path.into());
        let temporary = temporary_path(path);
        let folder = path.parent().unwrap_or(path);
        self.to_sync.insert(folder.into());
        self.to_sync.extend(parents_of_missing(folder));
        let made =
            disk::create_folders(folder).and_then(|()| remove_if_present(&temporary)).and_then(|()| make(&temporary));
        made.with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for path in &self.prepared {
            let _ = fs::remove_file(temporary_path(path));
        }
    }
}

pub fn sync(path: &Path) -> anyhow::Result<()> {
    disk::sync(path).with_context(|| format!("cannot sync {}", path.display()))
}

/// A new folder outlasts a power cut only once its parent is synced.
fn parents_of_missing(folder: &Path) -> Vec<PathBuf> {
    folder.ancestors().take_while(|folder| !folder.exists()).filter_map(Path::parent).map(Into::into).collect()
}

/// The same name on every run, so that the next run clears what a killed one left.
fn temporary_path(path: &Path) -> PathBuf {
    let name = Sha256::of(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".nodeup-{:.16}", name.to_string()))
}

fn is_missing(path: &Path) -> bool {
    let kinds = [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory];
    path.symlink_metadata().is_err_and(|error| kinds.contains(&error.kind()))
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    match disk::remove(path) {
        // On a read-only file system, the error for a missing file is not NotFound.
        Err(error) if error.kind() == io::ErrorKind::NotFound || is_missing(path) => Ok(()),
        outcome => outcome,
    }
}
