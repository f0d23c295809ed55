//! `cloudup fit`.
