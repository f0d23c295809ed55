//! The machine itself: its files, programs, kernel, package manager and services.

pub mod command;
pub mod files;
pub mod packages;
mod root;

/// All that differs by system. Both export the same items. Other Unix systems build Linux's, for `cloudup`'s sake.
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
pub mod os;

pub use os::services;
pub use root::Root;
