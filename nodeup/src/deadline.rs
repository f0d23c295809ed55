use std::time::{Duration, Instant};

/// When a wait must end, if ever.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(limit: Option<Duration>) -> Self {
        Self(limit.and_then(|limit| Instant::now().checked_add(limit)))
    }

    /// This deadline, or `limit` from now if that is sooner.
    pub fn within(self, limit: Duration) -> Self {
        Self::after(Some(self.cap(limit)))
    }

    /// This deadline, moved later by `extra`.
    pub fn extended_by(self, extra: Duration) -> Self {
        Self(self.0.and_then(|end| end.checked_add(extra)))
    }

    /// The moment at which this share of the time left will have passed.
    pub fn share(self, fraction: f64) -> Self {
        Self::after(self.left().map(|left| left.mul_f64(fraction)))
    }

    /// `limit`, or the time left if that is less.
    pub fn cap(self, limit: Duration) -> Duration {
        self.left().map_or(limit, |left| left.min(limit))
    }

    /// `Duration::MAX` if there is no deadline.
    pub fn remaining(self) -> Duration {
        self.cap(Duration::MAX)
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// Calls `attempt` until it returns a value, with pauses that double. Returns `None` at the deadline.
    pub fn poll<T>(self, longest_pause: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let mut pause = Duration::from_millis(2);
        loop {
            if let Some(answer) = attempt() {
                return Some(answer);
            }
            if self.has_passed() {
                return None;
            }
            std::thread::sleep(self.cap(pause));
            pause = longest_pause.min(pause * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_or_an_extension_moves_only_a_deadline_that_exists() {
        let minutes_left = |deadline: Deadline| deadline.left().map(|left| (left.as_secs_f64() / 60.0).round());
        let hour = Duration::from_secs(3600);
        for (limit, half, extended) in [(Some(hour), Some(30.0), Some(120.0)), (None, None, None)] {
            assert_eq!(minutes_left(Deadline::after(limit).share(0.5)), half);
            assert_eq!(minutes_left(Deadline::after(limit).extended_by(hour)), extended);
        }
    }
}
