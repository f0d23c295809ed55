//! One download into one file, for `cloudup lock` and `cloudup bundle`.

use super::Client;
use crate::config::{Hashing, HttpUrl, Sha256};
use anyhow::{Context, ensure};
use std::io::{Read, Write};
use std::path::Path;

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
        let cannot_write = || format!("cannot write {}", to.display());
        let folder = to.parent().unwrap_or(Path::new("."));
        let (file, found) = self.fetch(what, urls, |download| {
            let mut file = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
            let (mut download, mut buffer, mut done) = (Hashing::new(download), vec![0; 128 << 10], 0);
            while let count @ 1.. = download.read(&mut buffer)? {
                file.write_all(&buffer[..count]).with_context(cannot_write)?;
                done += count as u64;
                progress(done, None);
            }
            let found = download.finish();
            let pinned = expected.unwrap_or(found);
            ensure!(found == pinned, "its sha256 checksum is {found}, not the pinned {pinned}");
            Ok((file, found))
        })?;
        file.as_file().sync_all().with_context(cannot_write)?;
        file.persist(to).with_context(cannot_write)?;
        Ok(found)
    }
}
