//! Downloads. Nothing here touches a file outside the staging folder.

mod archive;
mod client;
mod download;
mod retry;
mod save;
mod stage;

pub use client::Client;
pub use stage::{Staged, StagedFile, stage_all};
