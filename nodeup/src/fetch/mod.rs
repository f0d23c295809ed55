//! Downloads. Nothing here touches a file outside the folder that it is given.

mod background;
mod client;
mod disk;
mod download;
mod error;
mod http;
mod ranges;
mod save;
mod signer;
mod sources;
mod stage;

pub use background::{Background, Fetched, YieldsTo};
pub use client::Client;
pub use error::FetchError;
pub use http::Headers;
pub use signer::{DownloadSigner, SendGet};
pub use stage::{Staged, StagedFile, Staging, folder_in, stage_all};
