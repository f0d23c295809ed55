//! The answers, written a workload at a time: all of them at once would not fit in memory.

mod detail;
mod json;
mod table;

use super::answer::Answer;
use super::{Fleet, Input, Problem};
use std::fmt::Write;

const CHUNK_BYTES: usize = 48 << 10;

#[derive(Clone, Copy)]
pub enum Format {
    Table,
    /// The table, and each container's limits and downward values.
    Detail,
    Json,
}

#[derive(Default)]
pub struct Tally {
    pub invalid: usize,
    pub homeless: usize,
}

/// `chosen` are indexes into the input's entries.
pub fn write(
    fleet: &Fleet,
    input: &Input,
    chosen: &[usize],
    format: Format,
    mut print: impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<Tally> {
    let (mut tally, mut out) = (Tally::default(), Vec::new());
    let mut table = table::Table::new(input, chosen);
    match format {
        Format::Json => out.extend(b"{\"workloads\":["),
        _ => table.head(&mut out)?,
    }
    for (position, index) in chosen.iter().enumerate() {
        let answer = Answer::new(fleet, *index, &input.entries[*index]);
        tally.invalid += usize::from(answer.entry.pod.is_none());
        tally.homeless += usize::from(answer.entry.pod.is_some() && !answer.fits_somewhere());
        match format {
            Format::Table => table.rows(&answer, &mut out)?,
            Format::Detail => table.rows(&answer, &mut out).and_then(|()| detail::write(fleet, &answer, &mut out))?,
            Format::Json => {
                out.extend_from_slice(if position == 0 { b"\n" } else { b",\n" });
                json::workload(fleet, input, &answer, &mut out)?;
            }
        }
        if out.len() >= CHUNK_BYTES {
            print(&out)?;
            out.clear();
        }
    }
    match format {
        Format::Json => out.extend(b"\n]}\n"),
        _ => table.footnotes(&mut out)?,
    }
    print(&out).map(|()| tally)
}

/// `FILE:LINE: FIELD: MESSAGE`
pub fn describe(input: &Input, problem: &Problem) -> String {
    let (file, line) = input.place(problem.span);
    let mut text = format!("{file}:{line}: ");
    if !problem.field.is_empty() {
        let _ = write!(text, "{}: ", problem.field);
    }
    printable(&(text + &problem.message)).into_owned()
}

/// Without what would steer a terminal or break a line.
fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain { text.into() } else { text.replace(char::is_control, "\u{fffd}").into() }
}
