//! Files that downloads are written to, with errors that name the folder and report a full disk.

use crate::host::os;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Several threads may read and write it, each at its own place.
pub struct SharedFile {
    file: Mutex<File>,
    folder: PathBuf,
}

impl SharedFile {
    pub fn new(file: &File, folder: &Path) -> io::Result<Self> {
        Ok(Self { file: Mutex::new(file.try_clone()?), folder: folder.into() })
    }

    pub fn reserve(&self, size: u64) {
        os::disk::reserve(&self.lock(), size);
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.at(offset).and_then(|mut file| file.write_all(bytes)).map_err(unwritable(&self.folder))
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.at(offset)?.read_exact(buffer)
    }

    fn at(&self, offset: u64) -> io::Result<MutexGuard<'_, File>> {
        let mut file = self.lock();
        file.seek(SeekFrom::Start(offset))?;
        Ok(file)
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A failure of the local disk, which trying another URL would not fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unwritable(String);

pub fn unwritable(folder: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        let message = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                format!("the disk is full at {}; make room, or use a larger volume", folder.display())
            }
            _ => format!("cannot write in {}: {error}", folder.display()),
        };
        io::Error::other(Unwritable(message))
    }
}

pub fn is_unwritable(error: &anyhow::Error) -> bool {
    error.downcast_ref().and_then(io::Error::get_ref).is_some_and(|inner| inner.is::<Unwritable>())
}
