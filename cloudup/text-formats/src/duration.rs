//! Durations as Go writes them: `90s`, `1h30m`, `1.5ms`.

use crate::Invalid;
use std::fmt;
use std::str::FromStr;

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct GoDuration(i64);

impl GoDuration {
    pub const ZERO: GoDuration = GoDuration(0);

    pub const fn from_nanos(nanos: i64) -> Self {
        GoDuration(nanos)
    }

    pub const fn nanos(&self) -> i64 {
        self.0
    }
}

impl FromStr for GoDuration {
    type Err = Invalid;

    /// Accepts what Go's `time.ParseDuration` does.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fix = match parse_nanos(text, go_unit).map(i64::try_from) {
            Some(Ok(nanos)) => return Ok(GoDuration(nanos)),
            Some(Err(_)) => "the longest is 2562047h".into(),
            None => advice(text),
        };
        Err(Invalid { cause: format!("`{text}` is not a duration"), fix })
    }
}

/// A short form that parses back to the same value: `1h30m`, `168h`, `100ms`, `0s`.
impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return f.write_str("0s");
        }
        if self.0 < 0 {
            f.write_str("-")?;
        }
        let mut left = self.0.unsigned_abs();
        let units = [("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1_000_000), ("us", 1000), ("ns", 1)];
        for (name, size) in units {
            if left >= size {
                write!(f, "{}{name}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}

/// What to write in place of a text that Go refuses.
fn advice(text: &str) -> String {
    let plain: String = text.split_whitespace().collect::<String>().to_lowercase();
    if let Some(Ok(nanos)) = parse_nanos(&plain, everyday_unit).map(i64::try_from) {
        format!("write {}", GoDuration(nanos))
    } else if parse_nanos(&format!("{plain}s"), go_unit).is_some() {
        format!("it lacks a unit, as in {plain}s or {plain}m")
    } else {
        "write a number and a unit (h, m, s, ms, us or ns), such as 90s or 1h30m".into()
    }
}

fn go_unit(name: &str) -> Option<u64> {
    Some(match name {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    })
}

fn everyday_unit(name: &str) -> Option<u64> {
    go_unit(name).or(match name.strip_suffix('s').unwrap_or(name) {
        "sec" | "second" => Some(SECOND),
        "min" | "minute" => Some(MINUTE),
        "hr" | "hour" => Some(HOUR),
        "d" | "day" => Some(24 * HOUR),
        "w" | "week" => Some(7 * 24 * HOUR),
        _ => None,
    })
}

/// Adds up number-and-unit pairs after an optional sign. The sum is wider than `i64`, so that the caller sees overflow.
fn parse_nanos(text: &str, unit_size: fn(&str) -> Option<u64>) -> Option<i128> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut sum = 0i128;
    loop {
        let (whole, after) = split(rest, |c| !c.is_ascii_digit());
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), |s| split(s, |c| !c.is_ascii_digit()));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (unit, after) = split(after, |c| c == '.' || c.is_ascii_digit());
        let size = unit_size(unit)?;
        // Go takes the fraction through a float, and drops the digits that overflow.
        let fraction = &fraction[..fraction.len().min(19)];
        let part = number(fraction) as f64 * (size as f64 / 10u64.pow(fraction.len() as u32) as f64);
        sum = sum.saturating_add(number(whole).saturating_mul(size.into())).saturating_add(part as i128);
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -sum } else { sum });
        }
    }
}

fn split(text: &str, at: fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(at).unwrap_or(text.len()))
}

fn number(digits: &str) -> i128 {
    digits.bytes().fold(0i128, |n, b| n.saturating_mul(10).saturating_add((b - b'0').into()))
}
