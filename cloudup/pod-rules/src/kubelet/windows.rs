use super::Kubelet;
use crate::api::Container;
use crate::resources::{CPU, MEMORY, narrow};

/// The CRI's `WindowsContainerResources`, as far as the kubelet fills it in. 0 is no limit.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct WindowsResources {
    /// Hundredths of a percent of the whole machine. None where its size is not known.
    pub cpu_maximum: Option<i64>,
    pub memory_limit_in_bytes: i64,
}

pub fn resources(kubelet: &Kubelet, container: &Container) -> WindowsResources {
    let limits = &container.resources.limits;
    let cpu_maximum = match limits.nonzero(CPU) {
        Some(limit) => kubelet.cpus.map(|cpus| narrow(10 * limit.milli_value() / i128::from(cpus)).clamp(1, 10_000)),
        None => Some(0),
    };
    WindowsResources { cpu_maximum, memory_limit_in_bytes: narrow(limits.or_zero(MEMORY).value()) }
}
