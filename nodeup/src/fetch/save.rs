//! One download into one file.

use super::Client;
use super::disk::{SharedFile, unwritable};
use super::download::{BUFFER_BYTES, Download, MAX_DOWNLOAD_BYTES, Wanted};
use super::ranges::Room;
use crate::config::{Hashing, HttpUrl, Sha256};
use anyhow::Context;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

impl Client {
    /// Leaves `to` whole or as it was. `progress` is told the bytes so far, and the total if the server gave it.
    pub fn save(
        &self,
        what: &str,
        urls: &[HttpUrl],
        expected: Option<Sha256>,
        to: &Path,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> anyhow::Result<Sha256> {
        let wanted = Wanted { what, urls, sha256: expected, limit: MAX_DOWNLOAD_BYTES, progress };
        let folder = to.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        self.fetch(&wanted, |download| {
            // Opened by hand for the usual permissions: a temporary file's are private.
            let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
            let file = tempfile::Builder::new().make_in(folder, create).map_err(unwritable(folder))?;
            let found = pour(download, file.as_file(), folder, |_| Ok(()))?;
            wanted.verify(found)?;
            file.as_file().sync_all().map_err(unwritable(folder))?;
            file.persist(to).map_err(io::Error::from).with_context(|| format!("cannot write {}", to.display()))?;
            Ok(found)
        })
    }
}

/// Fills `file`, which is open for reading too. `grew` is told of each addition.
pub fn pour(
    download: &mut Download,
    file: &File,
    folder: &Path,
    mut grew: impl FnMut(usize) -> io::Result<()>,
) -> io::Result<Sha256> {
    download.use_room(Room::Destination(Arc::new(SharedFile::new(file, folder)?)));
    let (mut download, mut buffer) = (Hashing::new(download), vec![0; BUFFER_BYTES]);
    while let count @ 1.. = download.read(&mut buffer)? {
        grew(count)?;
    }
    Ok(download.finish())
}
