//! The checksums of the installed programs, remembered for one boot. Hashing them is most of an apply's work.

use super::{Entry, Found};
use crate::host::{Root, files};
use nodeup_model::config::{AssetName, Mode, NodePath, Os};
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

const CACHE: &str = "/run/nodeup/digests.json";

/// By path: the file's stamp when it was hashed, and what was found.
type Known = BTreeMap<NodePath, (String, Entry)>;

pub struct Digests<'a> {
    root: &'a Root,
    before: Known,
    now: Mutex<Known>,
}

impl<'a> Digests<'a> {
    pub fn load(root: &'a Root) -> Self {
        let json = if has_cache(root) { fs::read(CACHE).unwrap_or_default() } else { Vec::new() };
        let before: Known = serde_json::from_slice(&json).unwrap_or_default();
        Self { root, now: Mutex::new(before.clone()), before }
    }

    /// For when a file was found to differ without a write, as on a failing disk.
    pub fn forget(root: &Root) {
        if has_cache(root) {
            let _ = fs::remove_file(CACHE);
        }
    }

    pub fn found_at(&self, path: &NodePath) -> anyhow::Result<Found> {
        let metadata = self.root.locate(path)?.symlink_metadata().ok();
        let stamp = metadata.as_ref().and_then(stamp);
        let found = match self.before.get(path).filter(|(known, _)| Some(known) == stamp.as_ref()) {
            Some((_, entry)) => Found::Entry(entry.clone()),
            None => Found::at(self.root, path)?,
        };
        if let (Some(stamp), Found::Entry(entry)) =
            (stamp.filter(|_| metadata.as_ref().is_some_and(is_settled)), &found)
        {
            self.insert(path, stamp, entry.clone());
        }
        Ok(found)
    }

    /// For a file that this run has just put in place, and that was hashed as it arrived.
    pub fn remember(&self, path: &NodePath, entry: &Entry) {
        if let Some(stamp) = self.stamp_at(path) {
            self.insert(path, stamp, entry.clone());
        }
    }

    /// Hashes the installed nodeup ahead of the comparison, if that is the program that runs.
    pub fn remember_running_nodeup(root: &Root) {
        let digests = Digests::load(root);
        if let Ok(path) = root.real_path(&AssetName::Nodeup.program(root.os())) {
            digests.remember_if_running(&path, Path::new("/proc/self/exe"));
        }
        digests.save();
    }

    /// Such a file need not have settled, since Linux lets nobody write to it.
    fn remember_if_running(&self, path: &NodePath, running: &Path) {
        if let Some(stamp) = fs::metadata(running).ok().as_ref().and_then(stamp)
            && self.stamp_at(path).as_ref() == Some(&stamp)
            && let Ok(Found::Entry(entry)) = self.found_at(path)
        {
            self.insert(path, stamp, entry);
        }
    }

    fn stamp_at(&self, path: &NodePath) -> Option<String> {
        stamp(&self.root.locate(path).ok()?.symlink_metadata().ok()?)
    }

    fn insert(&self, path: &NodePath, stamp: String, entry: Entry) {
        self.now.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), (stamp, entry));
    }

    /// If this fails, the next run hashes again.
    pub fn save(self) {
        let now = self.now.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let (true, Ok(json)) = (has_cache(self.root) && now != self.before, serde_json::to_vec(&now)) {
            let _ = files::write(Path::new(CACHE), Mode::PRIVATE, &json);
        }
    }
}

fn has_cache(root: &Root) -> bool {
    root.is_live() && root.os() == Os::Linux
}

/// Any change to a file moves its ctime, which no program can set.
#[cfg(unix)]
fn stamp(metadata: &Metadata) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    Some(format!(
        "{}:{}:{}:{}.{}",
        metadata.dev(),
        metadata.ino(),
        metadata.size(),
        metadata.ctime(),
        metadata.ctime_nsec()
    ))
}

/// Whoever has just changed a file may do so again within the same tick of the clock.
#[cfg(unix)]
fn is_settled(metadata: &Metadata) -> bool {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    u64::try_from(std::os::unix::fs::MetadataExt::ctime(metadata)).is_ok_and(|changed| changed + 2 <= now)
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<String> {
    None
}

#[cfg(not(unix))]
fn is_settled(_: &Metadata) -> bool {
    false
}

#[cfg(unix)]
#[test]
fn a_checksum_is_reused_only_while_the_file_is_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::new(Some(folder.path().into())).unwrap();
    let (path, place) = (NodePath::fixed("/program"), folder.path().join("program"));
    fs::write(&place, "old").unwrap();
    assert!(!is_settled(&place.metadata().unwrap()));
    std::thread::sleep(std::time::Duration::from_secs(2));

    let metadata = place.metadata().unwrap();
    let remembered = Entry::Link("remembered".into());
    let before = Known::from([(path.clone(), (stamp(&metadata).unwrap(), remembered.clone()))]);
    let digests = Digests { root: &root, before, now: Mutex::default() };
    assert_eq!(digests.found_at(&path).unwrap(), Found::Entry(remembered));

    fs::write(&place, "new").unwrap();
    fs::File::open(&place).unwrap().set_modified(metadata.modified().unwrap()).unwrap();
    assert_eq!(digests.found_at(&path).unwrap(), Found::at(&root, &path).unwrap());
}

#[cfg(unix)]
#[test]
fn a_new_file_is_remembered_only_if_it_is_the_running_program() {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::new(Some(folder.path().into())).unwrap();
    let path = NodePath::fixed("/program");
    for name in ["program", "copy"] {
        fs::write(folder.path().join(name), "same").unwrap();
    }
    let remembered = |running: &str| {
        let digests = Digests::load(&root);
        digests.remember_if_running(&path, &folder.path().join(running));
        digests.now.into_inner().unwrap().remove(&path).map(|(_, entry)| Found::Entry(entry))
    };
    assert!(remembered("program") == Some(Found::at(&root, &path).unwrap()));
    assert!(remembered("copy").is_none());
}
