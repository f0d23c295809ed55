//! Runs the host's programs.

use super::os;
use crate::deadline::Deadline;
use anyhow::{Context, bail};
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

const LAST_LINES: usize = 12;

pub fn new(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", os::search_path()).env("LC_ALL", "C").stdin(Stdio::null());
    command
}

/// What a quick, read-only command prints, if it succeeds.
pub fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let output = new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a command to its end. If it fails, the error has its last words.
pub fn run(command: &mut Command, deadline: Deadline) -> anyhow::Result<()> {
    let words: Vec<_> =
        std::iter::once(command.get_program()).chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ");
    // A file, since a daemon that a package starts would hold a pipe open.
    let mut output = tempfile::tempfile().context("cannot make a temporary file")?;
    command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot run `{line}`"))?;
    let Some(status) = deadline.poll(Duration::from_millis(50), || child.try_wait().transpose()) else {
        let _ = child.kill();
        let _ = child.wait();
        bail!("`{line}` was still running when the time ran out");
    };
    let status = status?;
    if !status.success() {
        let mut said = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut said)?;
        bail!("`{line}` failed ({status}):{}", last_lines(&String::from_utf8_lossy(&said)));
    }
    Ok(())
}

/// The end of a program's output, indented to stand under a message.
pub fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = &lines[lines.len().saturating_sub(LAST_LINES)..];
    shown.iter().map(|line| format!("\n    {}", line.chars().take(600).collect::<String>())).collect()
}

/// The last lines of a service's log: its errors, if it marks any.
pub fn last_words(log: &str) -> String {
    let errors: Vec<&str> = log.lines().filter(|line| is_error(line)).collect();
    if errors.is_empty() { last_lines(log) } else { last_lines(&errors.join("\n")) }
}

/// As klog, logrus and Go's runtime mark them.
fn is_error(line: &str) -> bool {
    let klog = line.starts_with(['E', 'F']) && line.get(1..5).is_some_and(|date| date.parse::<u16>().is_ok());
    klog || ["panic:", "containerd:"].iter().any(|mark| line.starts_with(mark))
        || ["level=error", "level=fatal", "failed to load"].iter().any(|mark| line.contains(mark))
}
