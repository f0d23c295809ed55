//! `nodeup --root` against a server on loopback.
#![cfg(target_os = "linux")]

mod applying;
mod doctor;
mod downloads;
mod formats;
mod host;
mod server;
