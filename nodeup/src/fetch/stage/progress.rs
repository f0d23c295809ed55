//! One line on a terminal that says how far each download is.

use crate::log;
use nodeup_model::config::AssetName;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

struct Count {
    name: AssetName,
    done: u64,
    total: Option<u64>,
}

struct Line {
    counts: Vec<Count>,
    last_redraw: Option<Instant>,
}

/// There is one terminal, and several sets of downloads may run at once.
static LINE: Mutex<Line> = Mutex::new(Line { counts: Vec::new(), last_redraw: None });

/// Its assets are on the line until it is dropped. It has none where there is no terminal.
pub struct Progress(Vec<AssetName>);

impl Progress {
    pub fn new(names: impl Iterator<Item = AssetName>) -> Self {
        let names = Vec::from_iter(names.filter(|_| log::has_status_line()));
        line().counts.extend(names.iter().map(|&name| Count { name, done: 0, total: None }));
        Self(names)
    }

    pub fn update(&self, name: AssetName, done: u64, total: Option<u64>) {
        if !self.0.contains(&name) {
            return;
        }
        let mut line = line();
        if let Some(count) = line.counts.iter_mut().find(|count| count.name == name) {
            *count = Count { name, done, total };
        }
        if line.last_redraw.is_none_or(|time| time.elapsed() >= REDRAW_INTERVAL) || total == Some(done) {
            line.last_redraw = Some(Instant::now());
            log::status_line(describe(&line.counts));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            line().counts.retain(|count| !self.0.contains(&count.name));
            log::status_line(String::new());
        }
    }
}

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn describe(counts: &[Count]) -> String {
    let megabytes = counts.iter().map(|count| count.done).sum::<u64>() / 1_000_000;
    let part = |Count { name, done, total }: &Count| match total.and_then(|total| (done * 100).checked_div(total)) {
        Some(percent) => format!("  {name} {percent}%"),
        None => format!("  {name} {} MB", done / 1_000_000),
    };
    format!("fetched {megabytes} MB:{}", counts.iter().map(part).collect::<String>())
}
