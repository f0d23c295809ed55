//! Messages go to standard error and, on a live host, to its own logs too.

use crate::output::printable;
use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

const ERASE_LINE: &str = "\r\x1b[K";
/// The status line must not wrap, since only its last row could then be erased.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// The progress line that a terminal shows below the messages. Empty if there is none.
static STATUS_LINE: Mutex<String> = Mutex::new(String::new());
static SINK: OnceLock<Box<dyn Sink>> = OnceLock::new();

/// The values are syslog's priorities.
#[derive(Clone, Copy)]
pub enum Level {
    Error = 3,
    Warning = 4,
    Info = 6,
}

/// A second place for messages, such as the journal.
pub trait Sink: Send + Sync {
    /// `line` is `message` as standard error gets it.
    fn write(&self, level: Level, message: &str, line: &str);
}

/// Sends every later message to `sink` too.
pub fn also_to(sink: impl Sink + 'static) {
    SINK.get_or_init(|| Box::new(sink));
}

pub fn info(message: impl AsRef<str>) {
    write(Level::Info, message.as_ref());
}

pub fn warning(message: impl AsRef<str>) {
    write(Level::Warning, &format!("warning: {}", message.as_ref()));
}

pub fn error(message: impl AsRef<str>) {
    write(Level::Error, &format!("error: {}", message.as_ref()));
}

/// Runs `work`, and logs `done` with the time taken if it succeeds.
pub fn timed<T>(done: &str, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let start = Instant::now();
    let value = work()?;
    info(format!("{done} ({:.2} s)", start.elapsed().as_secs_f32()));
    Ok(value)
}

pub fn has_status_line() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|kind| kind != "dumb")
}

/// Replaces the status line. An empty text removes it.
pub fn status_line(text: String) {
    to_stderr("", Some(printable(&text)));
}

fn write(level: Level, message: &str) {
    let message = &printable(message);
    let line = format!("nodeup: {message}\n");
    to_stderr(&line, None);
    if let Some(sink) = SINK.get() {
        sink.write(level, message, &line);
    }
}

/// A failure is ignored, since there is nowhere left to report it.
fn to_stderr(line: &str, new_status: Option<String>) {
    let mut status = STATUS_LINE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut text = format!("{}{line}", if status.is_empty() { "" } else { ERASE_LINE });
    if let Some(new_status) = new_status {
        *status = new_status;
    }
    if !status.is_empty() {
        text.extend([NO_WRAP, &status, WRAP]);
    }
    let _ = stderr().write_all(text.as_bytes());
}
