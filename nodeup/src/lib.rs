//! The node's side: the Config format, the pure planner and the executor.
//!
//! Internal: the `nodeup` and `cloudup` commands are the public interface, and anything here may change.

pub mod config;
pub mod facts;
pub mod plan;
pub mod template;
pub mod user_data;

// Previews run on any system; only Linux is ever applied to.
#[cfg(target_os = "linux")]
mod apply;
#[cfg(target_os = "linux")]
pub mod aws;
#[cfg(target_os = "linux")]
pub mod commands;
#[cfg(target_os = "linux")]
mod cri;
#[cfg(target_os = "linux")]
pub mod deadline;
#[cfg(target_os = "linux")]
mod doctor;
#[cfg(target_os = "linux")]
pub mod fetch;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod log;
