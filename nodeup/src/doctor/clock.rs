//! This host's clock against the API server's `Date` header.

use std::fmt;
use std::time::{Duration, SystemTime};

/// The cluster's signer dates certificates back by this much, to allow for clocks.
const TOLERATED: Duration = Duration::from_secs(300);
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub struct Skew {
    size: Duration,
    is_ahead: bool,
}

impl Skew {
    pub fn from(theirs: SystemTime) -> Self {
        let ahead = SystemTime::now().duration_since(theirs);
        Self { is_ahead: ahead.is_ok(), size: ahead.unwrap_or_else(|behind| behind.duration()) }
    }

    pub fn is_harmful(&self) -> bool {
        self.size > TOLERATED
    }
}

impl fmt::Display for Skew {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let seconds = self.size.as_secs_f64();
        let units = [(86400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
        let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 1.9 * length).unwrap_or((1.0, "seconds"));
        let side = if self.is_ahead { "ahead of" } else { "behind" };
        write!(f, "this clock is {} {unit} {side} the API server's", (seconds / length).round() as u64)
    }
}

/// `Sun, 06 Nov 1994 08:49:37 GMT`, the one form that servers may send (RFC 9110).
pub fn parse(date: &str) -> Option<SystemTime> {
    let [_, day, month, year, time, "GMT"] = date.split(' ').collect::<Vec<_>>()[..] else { return None };
    let month = MONTHS.iter().position(|name| *name == month)? + 1;
    humantime::parse_rfc3339(&format!("{year}-{month:02}-{day}T{time}Z")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_date_is_read() {
        let expected = SystemTime::UNIX_EPOCH + Duration::from_secs(784_111_777);
        assert_eq!(parse("Sun, 06 Nov 1994 08:49:37 GMT"), Some(expected));
        for date in ["", "Sun, 06 Nov 1994", "Sun, 36 Nov 1994 08:49:37 GMT", "Sun, 06 Növ 1994 08:49:37 GMT"] {
            assert_eq!(parse(date), None, "{date}");
        }
    }
}
