//! The time and memory of one run of `cloudup`.

use anyhow::{Context, ensure};
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};
use system_tests::programs::workspace;
use tempfile::TempDir;

/// A folder to work in, and the complete example's Cluster, which reads a file there.
pub fn folder_and_cluster() -> anyhow::Result<(TempDir, String)> {
    // In memory where possible, so that the disk is not what is timed.
    let work = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    fs::copy(workspace().join("examples/ca.pem"), work.path().join("ca.pem"))?;
    let example = fs::read_to_string(workspace().join("examples/complete.yaml"))?;
    Ok((work, example.split("\n---\n").next().context("the example is empty")?.into()))
}

/// Until the last of its output has been read from a pipe.
pub fn milliseconds(command: &mut Command) -> anyhow::Result<f64> {
    let (mut errors, mut said) = (tempfile::tempfile()?, String::new());
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
    let output = child.stdout.take().context("there is no pipe")?;
    io::copy(&mut io::BufReader::with_capacity(1 << 16, output), &mut io::sink())?;
    let (status, elapsed) = (child.wait()?, start.elapsed());
    errors.rewind().and_then(|()| errors.read_to_string(&mut said))?;
    ensure!(status.success(), "{said}");
    Ok(elapsed.as_secs_f64() * 1000.0)
}

/// Polled in a run of its own, so as not to slow the timed one. NaN where there is no /proc.
pub fn peak_mebibytes(command: &mut Command) -> anyhow::Result<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = f64::NAN;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak = field.and_then(|kibibytes| kibibytes.parse::<f64>().ok()).map_or(peak, |kibibytes| kibibytes / 1024.0);
        thread::sleep(Duration::from_micros(200));
    }
    Ok(peak)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
