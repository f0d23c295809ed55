//! A node before it boots, from the same planner that `nodeup` runs.

pub mod capacity;
pub mod diff;
mod flatten;
pub mod hidden;
pub mod node;
pub mod profile;
mod room;
pub mod why;
