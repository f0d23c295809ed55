//! Decides whether ranges would help, by how much of its time the reader waits for its one connection.

use crate::fetch::http::{FileVersion, Response};
use crate::host::os::thread::time_awake;
use nodeup_model::config::HttpUrl;
use std::time::{Duration, Instant};

/// Samples grow from the first to the longest, so that a hiccup on a busy machine does not pass for a slow link.
const FIRST_SAMPLE: Duration = Duration::from_millis(15);
const LONGEST_SAMPLE: Duration = Duration::from_secs(1);
/// The first sample alone proves nothing, since a new connection begins slowly even on a fast link.
const STARVED_SAMPLES: u32 = 2;
const STARVED_PERCENT: u32 = 33;
/// If the download would end sooner than this anyway, new connections would come too late to help.
const MIN_TIME_LEFT: Duration = Duration::from_millis(150);
const SMALLEST_PIECE: u64 = 2 << 20;
const LARGEST_PIECE: u64 = 16 << 20;

/// The file from `start` on, in equal pieces.
#[derive(Clone)]
pub struct Split {
    pub url: HttpUrl,
    pub version: FileVersion,
    pub pinned: bool,
    pub start: u64,
    pub size: u64,
    pub piece_bytes: u64,
}

pub struct Throughput {
    url: HttpUrl,
    version: FileVersion,
    pinned: bool,
    size: u64,
    latency: Duration,
    sample: Duration,
    sample_began: Instant,
    sample_first_byte: u64,
    /// `time_awake` as the sample began.
    awake: Duration,
    waited: Duration,
    starved_in_a_row: u32,
}

impl Throughput {
    /// `None` if the server offers no ranges, or if nothing could show that they all come from the same file.
    pub fn start(response: &Response, position: u64, pinned: bool) -> Option<Self> {
        let Response { url, version, latency, offers_ranges, .. } = response;
        if !offers_ranges || !version.matches(version, pinned) {
            return None;
        }
        let size = version.size?;
        Some(Self {
            url: url.clone(),
            version: version.clone(),
            pinned,
            size,
            latency: *latency,
            sample: FIRST_SAMPLE,
            sample_began: Instant::now(),
            sample_first_byte: position,
            awake: time_awake(),
            waited: Duration::ZERO,
            starved_in_a_row: 0,
        })
    }

    /// Records a read that took `waited` and ended at `position`. Returns a split if ranges should start now.
    pub fn record_read(&mut self, waited: Duration, position: u64) -> Option<Split> {
        self.waited += waited;
        let elapsed = self.sample_began.elapsed();
        if elapsed < self.sample {
            return None;
        }
        let awake = time_awake();
        let is_starved = is_starved(elapsed, self.waited, awake.saturating_sub(self.awake));
        let rate = (position - self.sample_first_byte) as f64 / elapsed.as_secs_f64();
        self.awake = awake;
        self.waited = Duration::ZERO;
        self.sample = LONGEST_SAMPLE.min(self.sample * 9 / 8);
        self.sample_began = Instant::now();
        self.sample_first_byte = position;
        self.starved_in_a_row = if is_starved { self.starved_in_a_row.saturating_add(1) } else { 0 };
        if self.starved_in_a_row < STARVED_SAMPLES {
            return None;
        }
        let piece_bytes = piece_bytes(self.size, position, rate, self.latency)?;
        Some(Split {
            url: self.url.clone(),
            version: self.version.clone(),
            pinned: self.pinned,
            start: position + piece_bytes,
            size: self.size,
            piece_bytes,
        })
    }
}

/// A read also takes long on a machine that is short of CPU, where more connections would only add work. So time that the
/// reader was awake is not held against the link.
fn is_starved(elapsed: Duration, in_reads: Duration, awake: Duration) -> bool {
    in_reads.min(elapsed.saturating_sub(awake)) > elapsed * STARVED_PERCENT / 100
}

/// Large enough that a worker spends most of its time on bytes, not on waiting for answers. `rate` is bytes a second.
fn piece_bytes(size: u64, position: u64, rate: f64, latency: Duration) -> Option<u64> {
    let bytes_in = |time: Duration| (rate * time.as_secs_f64()) as u64;
    let piece = (size / 10).clamp(SMALLEST_PIECE, LARGEST_PIECE).max(bytes_in(latency * 2));
    let left = size.saturating_sub(position);
    (left >= piece.saturating_mul(3) && left >= bytes_in(MIN_TIME_LEFT)).then_some(piece)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reader_that_sleeps_in_its_reads_is_starved() {
        for (case, in_reads, awake, starved) in [
            ("a slow link", 80, 20, true),
            ("a slow link, where the time awake is unknown", 80, 0, true),
            ("a busy CPU", 80, 95, false),
            ("a slow disk", 10, 20, false),
        ] {
            let [elapsed, in_reads, awake] = [100, in_reads, awake].map(Duration::from_millis);
            assert_eq!(is_starved(elapsed, in_reads, awake), starved, "{case}");
        }
    }

    #[test]
    fn one_starved_sample_does_not_start_ranges() {
        const SAMPLE: Duration = Duration::from_secs(10);
        let mut throughput = Throughput {
            url: "http://127.0.0.1/file".parse().unwrap(),
            version: FileVersion { size: None, validator: None },
            pinned: true,
            size: 64 << 20,
            latency: Duration::ZERO,
            sample: FIRST_SAMPLE,
            sample_began: Instant::now(),
            sample_first_byte: 0,
            awake: time_awake(),
            waited: Duration::ZERO,
            starved_in_a_row: 0,
        };
        let splits = [SAMPLE, Duration::ZERO, SAMPLE, SAMPLE].map(|waited| {
            throughput.sample_began -= SAMPLE;
            throughput.record_read(waited, throughput.sample_first_byte + 1000).is_some()
        });
        assert_eq!(splits, [false, false, false, true]);
    }

    #[test]
    fn a_file_is_split_only_where_that_gains_time() {
        for (mebibytes, rate, latency_ms, piece) in [
            (40, 40, 30, Some(4)),
            (1024, 40, 30, Some(16)),
            (12, 1, 30, Some(2)),
            (5, 1, 30, None),
            (64, 1000, 1, None),
            (64, 10, 500, Some(10)),
            (64, 40, 1000, None),
        ] {
            let found = piece_bytes(mebibytes << 20, 0, f64::from(rate << 20), Duration::from_millis(latency_ms));
            assert_eq!(found, piece.map(|piece: u64| piece << 20), "{mebibytes} MiB at {rate} MiB/s");
        }
    }
}
