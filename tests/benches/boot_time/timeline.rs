//! One boot's events, in seconds since its user data started, by the guest's clock.

use anyhow::{Context, Result};
use std::time::{Duration, Instant};
use system_tests::lab::Guest;

/// Each phase, and the words in the journal that end it. The last ends with Ready.
pub const PHASES: [(&str, Option<&str>); 7] = [
    ("fetch, verify, unpack and configure", Some("Starting containerd.service")),
    ("containerd starts", Some("Started containerd.service")),
    ("until the kubelet is launched", Some("Started kubelet.service")),
    ("the kubelet loads", Some("\"Kubelet version\"")),
    ("the kubelet sets itself up", Some("\"Started kubelet\"")),
    ("until its Node is registered", Some("\"Successfully registered node\"")),
    ("until the Node is Ready", None),
];
/// cloud-init logs the moment at which it runs a script, so neither side's user data needs a mark.
const START: &str = r#"date +%s.%N -d "$(grep -m1 "Running command \['/var/lib/cloud/instance/scripts/" /var/log/cloud-init.log | cut -c-23)""#;
const OWN_PHASES: &str = r#"read -r up _ </proc/uptime; now=$EPOCHREALTIME; test ! -e /var/log/phases.log ||
    awk -v now=$now -v up=$up '{printf "%.3f phase: %s\n", now - up + $3, $2}' /var/log/phases.log"#;

pub struct Timeline {
    events: Vec<(f64, String)>,
    /// How long each of `PHASES` took.
    pub phases: Vec<f64>,
    pub ready: f64,
    pub first_pod: f64,
}

impl Timeline {
    /// `ready` and `first_pod` are when the API server told the host.
    pub fn read(guest: &Guest, ready: Instant, first_pod: Instant) -> Result<Self> {
        let (here, there) = compare_clocks(guest)?;
        let start: f64 = guest.sh(START)?.parse().context("cloud-init did not log the script's start")?;
        let log = guest.sh(&format!("journalctl --boot --output short-unix --no-hostname; {OWN_PHASES}"))?;
        let event = |line: &str| {
            let (time, words) = line.split_once(' ')?;
            Some((time.parse::<f64>().ok()? - start, words.to_string()))
        };
        let mut events: Vec<_> = log.lines().filter_map(event).filter(|(time, _)| *time >= 0.0).collect();
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [ready, first_pod] = [ready, first_pod].map(|time| there - (here - time).as_secs_f64() - start);
        Ok(Self { phases: phases(&events, ready)?, events, ready, first_pod })
    }

    /// All phases but the last.
    pub fn registered(&self) -> f64 {
        self.phases.iter().rev().skip(1).sum()
    }

    /// The progress lines that nodeup or the script logged.
    pub fn progress_log(&self) -> String {
        self.lines(|line| line.starts_with("nodeup[") || line.starts_with("phase:"))
    }

    pub fn journal(&self) -> String {
        self.lines(|_| true)
    }

    fn lines(&self, wanted: impl Fn(&str) -> bool) -> String {
        self.events.iter().filter(|(_, line)| wanted(line)).map(|(time, line)| format!("{time:8.2} {line}\n")).collect()
    }
}

/// A phase that overlaps the one before counts only from that one's end.
fn phases(events: &[(f64, String)], ready: f64) -> Result<Vec<f64>> {
    let find = |words: &str| {
        let event = events.iter().find(|(_, line)| line.contains(words));
        event.map(|(time, _)| *time).with_context(|| format!("the journal lacks {words}"))
    };
    let mut last = 0.0;
    let length = |(_, words): &(&str, Option<&str>)| {
        let end = words.map_or(Ok(ready), find)?.min(ready).max(last);
        Ok(end - std::mem::replace(&mut last, end))
    };
    PHASES.iter().map(length).collect()
}

/// One moment on both clocks. The serial line carries it in milliseconds, which the guest agent would not.
fn compare_clocks(guest: &Guest) -> Result<(Instant, f64)> {
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let start = Instant::now();
            while start.elapsed() < Duration::from_secs(60) {
                let console = guest.console();
                if let Some((time, _)) = console.split_once("clock<").and_then(|(_, rest)| rest.split_once('>')) {
                    return Some((Instant::now(), time.parse().ok()?));
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            None
        });
        guest.sh(r#"exec >/dev/console; echo "clock<$EPOCHREALTIME>""#)?;
        watcher.join().ok().flatten().context("the guest's time did not reach its console")
    })
}
