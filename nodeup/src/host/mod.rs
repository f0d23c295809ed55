//! The machine itself: its files, programs, kernel and services.

pub mod command;
pub mod files;
pub mod hosts;
pub mod kernel;
mod root;
mod unit_failure;

/// Everything that differs between Linux and Windows. Both modules export the same items. Other Unix systems compile
/// the Linux module, so that `cloudup` builds there.
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
pub mod os;

pub use os::services;
pub use root::Root;
pub use unit_failure::UnitFailure;
