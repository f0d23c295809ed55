//! A file's documents, each parsed alone so that a syntax error spoils no other.

use crate::report::Diagnostic;
use crate::source::{Node, yaml};
use serde::de::IgnoredAny;
use std::ops::Range;

/// Finding that a JSON object is never closed means reading to the end of the file. After this many broken objects we
/// stop trying, and split the rest by lines.
const MAX_BROKEN_OBJECTS: usize = 64;

pub struct Document<'a> {
    pub text: &'a str,
    /// There is one root, unless the text is empty or broken.
    pub roots: Vec<Node>,
    pub found: Vec<Diagnostic>,
}

/// A document that is yet to be parsed.
pub struct Part<'a> {
    pub file: u32,
    file_text: &'a str,
    range: Range<usize>,
}

pub fn split(file: u32, file_text: &str) -> impl Iterator<Item = Part<'_>> {
    let ranges = json_stream(file_text).unwrap_or_else(|| yaml_stream(file_text));
    ranges.into_iter().map(move |range| Part { file, file_text, range })
}

impl<'a> Part<'a> {
    pub fn text(&self) -> &'a str {
        &self.file_text[self.range.clone()]
    }

    /// An alias needs an anchor in its own document.
    pub fn may_have_alias(&self) -> bool {
        self.text().contains('&') && self.text().contains('*')
    }

    /// `alias_bytes` counts what aliases have copied in the file so far, which is limited.
    pub fn parse(&self, alias_bytes: &mut usize) -> Document<'a> {
        let mut found = Vec::new();
        let roots = yaml::parse_manifest(self.file, self.file_text, self.range.clone(), alias_bytes, &mut found);
        Document { text: self.text(), roots, found }
    }
}

impl Document<'_> {
    /// Guesses a field of a document that does not parse, from the first line that has the form `key: value`.
    pub fn guess(&self, key: &str) -> String {
        let value = self.text.lines().find_map(|line| line.trim_start().strip_prefix(key)?.strip_prefix(':'));
        let word = value.unwrap_or_default().trim().trim_matches(['"', '\'']);
        let is_name = word.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        if is_name { word.into() } else { String::new() }
    }
}

/// Splits JSON objects that follow one another, as `jq` prints them. `None` if the text is YAML.
fn json_stream(text: &str) -> Option<Vec<Range<usize>>> {
    text.trim_start().strip_prefix('{')?;
    if text.contains("\n---") {
        return None;
    }
    let mut parts = Vec::new();
    let mut start = 0;
    let mut broken = 0;
    loop {
        let rest = text[start..].trim_start();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = if rest.is_empty() {
            return Some(parts);
        } else if broken < MAX_BROKEN_OBJECTS && matches!(values.next(), Some(Ok(_))) {
            values.byte_offset()
        } else {
            // A broken object ends at the next line that begins with a brace.
            broken += 1;
            rest.find("\n{").unwrap_or(rest.len())
        };
        let end = text.len() - rest.len() + length;
        parts.push(start..end);
        start = end;
    }
}

/// Splits YAML at its `---` lines.
fn yaml_stream(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut at = 0;
    let mut has_content = false;
    for line in text.split_inclusive('\n') {
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        // A directive belongs to the document after it.
        if is_marker && has_content {
            parts.push(start..at);
            start = at;
        }
        has_content = has_content || !(line.starts_with(['%', '#']) || line.trim().is_empty());
        at += line.len();
    }
    parts.push(start..at);
    parts
}
