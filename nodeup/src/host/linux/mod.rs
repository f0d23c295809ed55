pub mod disk;
mod facts;
mod memory;
pub mod services;
mod system_log;
pub mod thread;

pub use facts::{machine_id, measure_machine};
pub use memory::{is_reserved, pages_in};
pub use system_log::SystemLog;

use crate::deadline::Deadline;
use nodeup_model::config::paths::{DEVICE_PLUGIN_SOCKET, PROGRAM_FOLDERS};
use nodeup_model::config::{Hugepages, Os};
use nodeup_model::plan::Plan;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

pub const SYSTEM: Os = Os::Linux;
pub const SUPERUSER: &str = "root";
/// What the log says after `prepare_node`.
pub const PREPARED_MESSAGE: &str = "set the kernel up";

pub fn prepare_process() {
    // New folders must get the same mode whatever the caller's umask is.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    resolve_names_without_plugins();
}

/// `original` has the size that each pool of hugepages had before nodeup first changed it.
pub fn prepare_node(plan: &Plan, original: &[Hugepages], _: Deadline) -> anyhow::Result<()> {
    let kept = plan.kernel.pools();
    memory::release(original.iter().filter(|found| !kept.iter().any(|pool| pool.is_same_pool(found))))?;
    memory::reserve(&plan.kernel.hugepages)
}

/// Undoes `prepare_node`.
pub fn release_node(original: &[Hugepages], _: Deadline) -> anyhow::Result<()> {
    memory::release(original.iter())
}

pub fn reserve_hugepages(pools: &[Hugepages]) -> anyhow::Result<()> {
    memory::reserve(pools)
}

pub fn is_superuser() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn search_path() -> String {
    PROGRAM_FOLDERS.join(":")
}

/// A read that outlasts `timeout` fails with `WouldBlock`.
pub fn connect(socket: &str, timeout: Duration) -> io::Result<impl Read + Write + use<>> {
    let stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(timeout)).map(|()| stream)
}

/// The kubelet opens this socket as the last step of starting its container manager. Bad reservations and policies
/// stop it before that, although its health endpoint already answers.
pub fn check_container_manager() -> io::Result<()> {
    UnixStream::connect(DEVICE_PLUGIN_SOCKET).map(drop)
}

/// A static glibc would load the host's NSS plugins, which belong to another glibc and can crash it.
#[allow(unsafe_code)]
pub fn resolve_names_without_plugins() {
    #[cfg(target_env = "gnu")]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: both strings end in NUL and are static, and no other thread exists yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
