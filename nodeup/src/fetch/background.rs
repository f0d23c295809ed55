//! Downloads that go on beside more urgent work.

use super::{Client, Staged, Staging, folder_in, stage_all};
use crate::host::os;
use anyhow::Context;
use nodeup_model::config::{Asset, Os};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use tempfile::TempDir;

/// Such a thread gets a quarter of a CPU that another of nodeup's threads wants.
const NICENESS: i32 = 5;

/// The work that a download leaves the CPUs to.
#[derive(Clone, Copy)]
pub enum YieldsTo {
    OtherDownloads,
    Services,
}

/// Fetches a Linux node's assets on a thread of its own. It neither syncs their files nor hashes an archive's members.
/// Dropping it stops the downloads, and removes what they have staged.
pub struct Background {
    client: Arc<Client>,
    thread: Option<JoinHandle<anyhow::Result<Vec<Staged>>>>,
    folder: Option<TempDir>,
}

/// Verified, and not yet installed.
#[derive(Default)]
pub struct Fetched {
    pub staged: Vec<Staged>,
    /// The staged files go with it.
    pub folder: Option<TempDir>,
}

impl Background {
    pub fn start(client: Arc<Client>, assets: Vec<Asset>, parent: &Path, yields_to: YieldsTo) -> anyhow::Result<Self> {
        let folder = folder_in(parent)?;
        let place = folder.path().to_owned();
        let own_client = client.clone();
        let thread = std::thread::Builder::new().spawn(move || {
            match yields_to {
                YieldsTo::OtherDownloads => os::thread::be_nicer(NICENESS),
                YieldsTo::Services => os::thread::keep_to_one_cpu(),
            }
            let staging = Staging { folder: &place, os: Os::Linux, hashes_members: false, syncs: false };
            stage_all(&own_client, &Vec::from_iter(&assets), staging)
        })?;
        Ok(Self { client, thread: Some(thread), folder: Some(folder) })
    }

    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the downloads.
    pub fn finish(mut self) -> anyhow::Result<Fetched> {
        let staged = self.thread.take().and_then(|thread| thread.join().ok()).context("a download crashed")??;
        Ok(Fetched { staged, folder: self.folder.take() })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.client.abandon();
            // Its error can only be that it was stopped, or one that came too late to matter.
            let _ = thread.join();
        }
    }
}
