//! Messages go to standard error and, on a live host, to the journal and the console too.

#[cfg(target_os = "linux")]
mod host;

#[cfg(target_os = "linux")]
pub use host::also_to_host;

use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, PoisonError};

const ERASE_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be erased.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// What stands below the messages on a terminal, or nothing.
static STATUS_LINE: Mutex<String> = Mutex::new(String::new());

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
    #[cfg(target_os = "linux")]
    host::write(syslog_priority, message, &line);
    #[cfg(not(target_os = "linux"))]
    let _ = syslog_priority;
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
