//! Runs the host's programs.

use super::os;
use crate::deadline::Deadline;
use anyhow::{Context, bail};
use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

const LAST_LINES: usize = 12;
/// How long queries may go on after the deadline, so that a run that timed out can still read why from the journal.
pub const QUERY_GRACE: Duration = Duration::from_secs(30);

pub fn new(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", os::search_path()).env("LC_ALL", "C").stdin(Stdio::null());
    command
}

/// The output of a quick, read-only command. `None` if it fails, or outlasts the deadline by `QUERY_GRACE`.
pub fn query(program: &str, arguments: &[&str], deadline: Deadline) -> Option<String> {
    let output = output(new(program).args(arguments), deadline.extended_by(QUERY_GRACE)).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Captures through pipes, so that it works on a full disk and no token reaches a file. No error quotes an argument.
pub fn output(command: &mut Command, deadline: Deadline) -> anyhow::Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let pipes = [drain(child.stdout.take()), drain(child.stderr.take())];
    let [stdout, stderr] = pipes.map(|pipe| pipe.recv_timeout(deadline.remaining()));
    match (wait(&mut child, deadline), stdout, stderr) {
        (Some(status), Ok(stdout), Ok(stderr)) => Ok(Output { status: status?, stdout, stderr }),
        _ => bail!("{program} was still running when the time ran out"),
    }
}

/// The thread is left behind if some other process holds the pipe open.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        sender.send(bytes)
    });
    receiver
}

/// `None` if the child had to be killed.
fn wait(child: &mut Child, deadline: Deadline) -> Option<io::Result<ExitStatus>> {
    let status = deadline.poll(Duration::from_millis(50), || child.try_wait().transpose());
    if status.is_none() {
        let _ = child.kill();
        let _ = child.wait();
    }
    status
}

/// Runs a command to its end. If it fails, the error quotes the end of its output.
pub fn run(command: &mut Command, deadline: Deadline) -> anyhow::Result<()> {
    let words: Vec<_> =
        std::iter::once(command.get_program()).chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    let line = words.join(" ");
    // The output goes to a file, since a daemon that a package starts would hold a pipe open.
    let mut output = tempfile::tempfile().context("cannot make a temporary file")?;
    command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot run `{line}`"))?;
    let status =
        wait(&mut child, deadline).with_context(|| format!("`{line}` was still running when the time ran out"))??;
    if !status.success() {
        let mut printed = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut printed)?;
        bail!("`{line}` failed ({status}):{}", last_lines(&String::from_utf8_lossy(&printed)));
    }
    Ok(())
}

/// The end of a program's output, indented to stand under a message.
pub fn last_lines(text: &str) -> String {
    indent_last(text.lines().collect()).concat()
}

pub(super) fn indent_last(mut lines: Vec<&str>) -> Vec<String> {
    lines.retain(|line| !line.trim().is_empty());
    let shown = &lines[lines.len().saturating_sub(LAST_LINES)..];
    shown.iter().map(|line| format!("\n    {line:.600}")).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn output_of_any_length_is_captured_and_a_hang_is_ended() {
        let of = |script, limit| output(new("sh").args(["-c", script]), Deadline::after(limit));
        let long = of("head -c 200000 /dev/zero >&2; head -c 300000 /dev/zero", None).unwrap();
        assert_eq!((long.stderr.len(), long.stdout.len()), (200_000, 300_000));
        for script in ["exec sleep 60", "exec sleep 60 >&- 2>&-", "sleep 20 &"] {
            let error = of(script, Some(Duration::from_millis(50))).unwrap_err();
            assert_eq!(error.to_string(), "sh was still running when the time ran out", "{script}");
        }
    }
}
