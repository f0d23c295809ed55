//! Messages go to standard error and, on a live host, to its own logs too.

use crate::host::os::LogSinks;
use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, OnceLock, PoisonError};

const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// What stands below the messages on a terminal, or nothing.
static STATUS_LINE: Mutex<String> = Mutex::new(String::new());
static HOST: OnceLock<LogSinks> = OnceLock::new();

pub fn also_to_host() {
    HOST.get_or_init(LogSinks::open);
}

pub fn info(message: impl AsRef<str>) {
    write(6, message.as_ref());
}

pub fn warning(message: impl AsRef<str>) {
    write(4, &format!("warning: {}", message.as_ref()));
}

pub fn error(message: impl AsRef<str>) {
    write(3, &format!("error: {}", message.as_ref()));
}

pub fn has_status_line() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|kind| kind != "dumb")
}

/// An empty one removes it.
pub fn status_line(text: String) {
    to_stderr("", Some(text));
}

fn write(syslog_priority: u8, message: &str) {
    let line = format!("nodeup: {message}\n");
    to_stderr(&line, None);
    if let Some(sinks) = HOST.get() {
        sinks.write(syslog_priority, message, &line);
    }
}

/// A failure is passed over: there is nowhere left to report it.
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
