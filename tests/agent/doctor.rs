//! `nodeup doctor --root`.
