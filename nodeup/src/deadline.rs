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

    /// `limit`, or the time left if that is less.
    pub fn cap(self, limit: Duration) -> Duration {
        self.left().map_or(limit, |left| left.min(limit))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }

    pub fn has_passed(self) -> bool {
        self.cap(Duration::MAX).is_zero()
    }

    /// Calls `attempt` until it has an answer, or gives `None` at the deadline. Looks often at first.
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
