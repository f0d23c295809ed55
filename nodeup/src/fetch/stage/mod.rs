//! Fetches assets side by side into a staging folder, hashing and unpacking while the bytes arrive.

mod archive;
mod folder;
mod gunzip;
mod progress;
mod relay;
mod writer;

use super::disk::is_unwritable;
use super::download::{Download, MAX_DOWNLOAD_BYTES, Target};
use super::ranges::RangeStore;
use super::{Client, save};
use crate::log;
use anyhow::{anyhow, bail};
use folder::AssetFolder;
pub use folder::folder_in;
use nodeup_model::config::{Asset, AssetName, Hashing, Install, Mode, NodePath, Os, Sha256};
use progress::Progress;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct Staging<'a> {
    pub folder: &'a Path,
    pub os: Os,
    /// Whether each file of an archive is hashed as it is unpacked. If not, it gets `Sha256::PENDING`. The archive's
    /// own checksum is always verified, and the files' checksums serve only to find drift later.
    pub hashes_members: bool,
    /// If not, the caller must sync the files before it relies on them after a power cut.
    pub syncs: bool,
}

/// An asset that is downloaded and verified, and not yet installed.
pub struct Staged {
    pub name: AssetName,
    pub files: Vec<StagedFile>,
}

#[derive(Clone)]
pub struct StagedFile {
    pub path: NodePath,
    pub mode: Mode,
    pub sha256: Sha256,
    pub staged_at: PathBuf,
}

/// The first failure abandons `client`.
pub fn stage_all(client: &Client, assets: &[&Asset], staging: Staging) -> anyhow::Result<Vec<Staged>> {
    if assets.is_empty() {
        return Ok(Vec::new());
    }
    let names = Vec::from_iter(assets.iter().map(|asset| asset.name.as_str())).join(", ");
    log::timed(&format!("fetched and verified {names}"), || stage_side_by_side(client, assets, staging))
}

fn stage_side_by_side(client: &Client, assets: &[&Asset], staging: Staging) -> anyhow::Result<Vec<Staged>> {
    let progress = &Progress::new(assets.iter().map(|asset| asset.name));
    let results: Vec<_> = std::thread::scope(|scope| {
        let run = |asset| {
            stage(client, asset, staging, progress).map_err(|error| AssetFailure { is_first: client.abandon(), error })
        };
        let threads: Vec<_> = assets.iter().map(|asset| scope.spawn(move || run(asset))).collect();
        let crashed = |_| Err(AssetFailure { is_first: true, error: anyhow!("a download crashed") });
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
    });
    if results.iter().all(Result::is_ok) {
        return Ok(results.into_iter().flatten().collect());
    }
    let causes = results.into_iter().filter_map(Result::err).filter(|failure| failure.is_first);
    let causes: Vec<_> = causes.map(|failure| format!("{:#}", failure.error)).collect();
    if causes.is_empty() {
        bail!("the downloads were stopped by a failure elsewhere");
    }
    bail!("{}", causes.join("\n"))
}

struct AssetFailure {
    /// False if the download only failed because another had.
    is_first: bool,
    error: anyhow::Error,
}

fn stage(client: &Client, asset: &Asset, staging: Staging, progress: &Progress) -> anyhow::Result<Staged> {
    let target = Target {
        what: asset.name.as_str(),
        urls: &asset.urls,
        sha256: Some(asset.sha256),
        limit: MAX_DOWNLOAD_BYTES,
        progress: &|done, total| progress.update(asset.name, done, total),
    };
    let files = client.fetch(&target, |download| {
        AssetFolder::with(staging, |folder| match asset.name.install(staging.os) {
            Install::Program(path) => program(download, &target, path, folder).map(|file| vec![file]),
            Install::Archive { from, into } => archive(download, &target, from, &into, folder, staging.hashes_members),
        })
    })?;
    Ok(Staged { name: asset.name, files })
}

fn program(
    download: &mut Download,
    target: &Target,
    path: NodePath,
    folder: &AssetFolder,
) -> anyhow::Result<StagedFile> {
    let mut new = folder.create(0, Mode::PROGRAM)?;
    let sha256 =
        save::write_to_file(download, &new.file.try_clone()?, folder.path(), |count| new.record_growth(count))?;
    target.verify(sha256)?;
    new.finish();
    Ok(StagedFile { path, mode: Mode::PROGRAM, sha256, staged_at: folder.path_of(0) })
}

fn archive(
    download: &mut Download,
    target: &Target,
    from: &str,
    into: &NodePath,
    folder: &AssetFolder,
    hashes_members: bool,
) -> anyhow::Result<Vec<StagedFile>> {
    download.allow_ranges(RangeStore::TempFile(folder.path().into()));
    let mut packed = Hashing::new(download);
    let files = relay::relay(&mut packed, |packed| archive::unpack(packed, from, into, folder, hashes_members))?;
    if !files.as_ref().is_err_and(is_unwritable) {
        // A wrong checksum explains a broken archive, so it is reported first.
        target.verify(packed.finish_reading()?)?;
    }
    files
}
