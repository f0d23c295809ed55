//! How one of a node's files changes: by setting where its format is known, and else by line.

use super::change::settings_details;
use super::hidden::{self, HIDDEN, Secrets};
use crate::flatten::{self, Settings};
use crate::report::secrets;
use nodeup_model::config::File;
use similar::{Algorithm, ChangeTag};

/// Matching lines takes time with the square of their number, and nobody reads this many.
const MAX_LINES_MATCHED: usize = 5_000;

pub fn details(path: &str, old: Option<&File>, new: Option<&File>, secrets: Secrets) -> Vec<String> {
    let mut details = Vec::new();
    if let Some((old, new)) = old.zip(new).filter(|(old, new)| old.mode != new.mode) {
        details.push(format!("mode: {} -> {}", old.mode, new.mode));
    }
    if old.map(|file| &file.content) != new.map(|file| &file.content) {
        details.extend(content_details(path, [old, new], secrets));
    }
    details
}

fn content_details(path: &str, files: [Option<&File>; 2], secrets: Secrets) -> Vec<String> {
    // A file that is private on one side would give itself away by its other.
    if secrets == Secrets::Hide && files.into_iter().flatten().any(hidden::is_private) {
        return vec![format!("content: {HIDDEN}")];
    }
    let texts = |secrets: Secrets| files.map(|file| file.map_or(Some(String::new()), |file| secrets.content(file)));
    let [Some(old), Some(new)] = texts(Secrets::Reveal) else { return vec!["content: not text".into()] };
    let settings = |text: &String| if text.is_empty() { Some(Settings::new()) } else { flatten::file(path, text) };
    match [&old, &new].map(settings) {
        [Some(old), Some(new)] if old == new => vec!["only comments or layout".into()],
        [Some(old), Some(new)] => {
            let shown = texts(secrets).map(|text| text.as_ref().and_then(settings).unwrap_or_default());
            settings_details([&old, &new], shown.each_ref())
        }
        _ => line_details([&old, &new], secrets),
    }
}

/// Compares the real lines, so that a change to a secret is seen too.
fn line_details(texts: [&str; 2], secrets: Secrets) -> Vec<String> {
    let [old, new] = texts.map(lines);
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let [removed, added] = [&old, &new].map(|lines| start..lines.len() - end);
    if removed.len() + added.len() > MAX_LINES_MATCHED {
        return vec![format!("content: from line {}, {} lines become {}", start + 1, removed.len(), added.len())];
    }
    let shown = texts.map(|text| if secrets == Secrets::Hide { secrets::hide(text) } else { text.into() });
    let [old_shown, new_shown] = shown.each_ref().map(|text| lines(text));
    let mut details = Vec::new();
    for operation in similar::capture_diff(Algorithm::Myers, &old, removed, &new, added) {
        let changes = operation.iter_changes(&old_shown, &new_shown).filter(|change| change.tag() != ChangeTag::Equal);
        details.extend(changes.map(|change| format!("{} {}", change.tag(), change.value().trim())));
    }
    details
}

/// A command's last line gains or loses its `\` whenever a flag follows it, so that is left out.
fn lines(text: &str) -> Vec<&str> {
    text.lines().map(|line| line.trim_end_matches(" \\")).collect()
}
