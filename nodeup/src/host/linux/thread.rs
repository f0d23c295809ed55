//! The calling thread and the CPUs.

use std::time::Duration;

/// How long it has run, or waited for a CPU. Zero if the kernel does not say.
pub fn time_awake() -> Duration {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    Duration::from_nanos(statistics.split(' ').take(2).flat_map(str::parse::<u64>).sum())
}

/// Adds to the nice value of this thread, and of those that it starts.
pub fn be_nicer(increment: i32) {
    // A failure costs only time.
    let _ = rustix::process::nice(increment);
}

/// Leaves the other CPUs to more urgent work. Threads that it starts are bound too. A nice value would not do, since
/// that counts only within one unit's cgroup.
pub fn keep_to_one_cpu() {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
        let mut only = CpuSet::new();
        only.set(sched_getcpu());
        // A failure costs only time.
        let _ = sched_setaffinity(None, &only);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::thread;

    #[test]
    fn work_counts_as_time_awake_if_the_kernel_keeps_statistics() {
        let before = time_awake();
        // A switch of threads brings the statistics up to date.
        thread::spawn(|| thread::sleep(Duration::from_millis(10))).join().unwrap();
        assert_eq!(time_awake() > before, std::path::Path::new("/proc/thread-self/schedstat").exists());
    }

    #[test]
    fn only_the_calling_thread_and_those_that_it_starts_become_nicer() {
        let niceness = || rustix::process::getpriority_process(None).unwrap();
        let before = niceness();
        let nicer = thread::spawn(move || {
            be_nicer(1);
            thread::spawn(niceness).join().unwrap()
        });
        assert_eq!((nicer.join().unwrap(), niceness()), ((before + 1).min(19), before));
    }

    #[test]
    fn only_the_bound_thread_and_those_that_it_starts_lose_cpus() {
        let cpus = || rustix::thread::sched_getaffinity(None).unwrap().count();
        let before = cpus();
        let bound = thread::spawn(move || {
            keep_to_one_cpu();
            thread::spawn(cpus).join().unwrap()
        });
        assert_eq!(bound.join().unwrap(), 1);
        assert_eq!(cpus(), before);
    }
}
