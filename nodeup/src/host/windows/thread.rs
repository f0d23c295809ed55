//! The calling thread and the CPUs.

use std::time::Duration;

/// Windows does not say how long a thread has waited for a CPU.
pub fn time_awake() -> Duration {
    Duration::ZERO
}

/// Only a Linux node's first boot works in the background.
pub fn keep_to_one_cpu() {}

/// As above.
pub fn be_nicer(_increment: i32) {}
