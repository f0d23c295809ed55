//! Downloads. Nothing here touches a file outside the folder that it is given.

mod client;
mod disk;
mod download;
mod fault;
mod http;
mod ranges;
mod save;
mod sources;
mod stage;

pub use client::Client;
pub use stage::{Staged, StagedFile, Staging, stage_all};
