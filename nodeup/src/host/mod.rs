//! The machine itself: its files, programs, kernel, package manager and systemd.

pub mod command;
pub mod files;
pub mod kernel;
pub mod memory;
pub mod packages;
mod root;
pub mod systemd;

pub use root::Root;
