//! The node's side of AWS, against an imitation on loopback.

mod calls;
mod signatures;
mod store;
