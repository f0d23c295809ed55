//! `cloudup.lock`: what was looked up once, so that `render` stays offline.

use crate::resolve::instance_types::InstanceType;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Lock {
    /// Those that the built-in table lacks.
    pub instance_types: BTreeMap<String, InstanceType>,
}
