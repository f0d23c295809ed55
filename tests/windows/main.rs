//! Windows nodes, as far as PowerShell and Wine can stand in for one. `run` runs these.

mod api_server;
mod node;
mod powershell;
#[allow(dead_code, reason = "its faults are for the tests of downloads")]
#[path = "../agent/server/mod.rs"]
mod server;
mod under_wine;
