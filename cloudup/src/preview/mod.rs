//! A node before it boots, from the same planner that `nodeup` runs.

mod capacity;
pub mod diff;
mod flatten;
pub mod hidden;
pub mod node;
pub mod profile;
pub mod why;
