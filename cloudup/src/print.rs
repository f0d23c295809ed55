//! A report as text or JSON, with the lines that it points at and without their secrets.

use crate::report::{Reported, Severity, secrets};
use crate::source::{Kind, Node, Sources, Span, yaml};
use crate::spec::schema::ITEM;
use crate::spec::{Field, Schema};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use nodeup::output::{printable, steers_terminal};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const GROUPS_NAMED: usize = 8;
/// People read no more than this; JSON has them all.
const MAX_SHOWN: usize = 200;
/// How much of a very long line, as minified JSON has, is kept after the place at fault.
const CONTEXT_BYTES: usize = 400;

/// As rustc prints, in colour. The stream that it is written to strips that where it is not wanted.
pub fn to_text(reported: &[Reported], sources: &Sources, schema: &Schema) -> String {
    let outline = Outline::of(sources, schema, reported);
    let mut shown: Vec<_> = reported.iter().enumerate().collect();
    shown.sort_by_key(|(_, each)| each.diagnostic.severity);
    shown.truncate(MAX_SHOWN);
    shown.sort_by_key(|(index, _)| *index);
    let mut text = String::new();
    for (_, Reported { diagnostic, groups }) in shown {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group =
            Group::with_title(level.primary_title(sentence(&diagnostic.message)).id(diagnostic.code.text()));
        for (span, kind) in [(diagnostic.span, AnnotationKind::Primary), (diagnostic.other, AnnotationKind::Context)] {
            let Some(span) = span else { continue };
            let position = sources.position(span);
            let (line, marked) = outline.excerpt(span);
            let annotation = kind.span(marked).label((kind == AnnotationKind::Context).then_some("the other is here"));
            let snippet = Snippet::source(line).line_start(position.line).path(printable(position.file));
            group = group.element(snippet.annotation(annotation));
        }
        group = group.element(Level::HELP.message(sentence(&diagnostic.help)));
        if !groups.is_empty() {
            let mut names = groups[..groups.len().min(GROUPS_NAMED)].join(", ");
            if groups.len() > GROUPS_NAMED {
                names += &format!(" and {} more", groups.len() - GROUPS_NAMED);
            }
            group = group.element(Level::NOTE.with_name("groups").message(printable(&names)));
        }
        text += &Renderer::styled().render(&[group]);
        text += "\n\n";
    }
    if reported.len() > MAX_SHOWN {
        text += &format!("… and {} more; `validate --output json` lists them all\n", reported.len() - MAX_SHOWN);
    }
    text
}

pub fn to_json(reported: &[Reported], sources: &Sources, schema: &Schema) -> Value {
    let outline = Outline::of(sources, schema, reported);
    let describe = |Reported { diagnostic, groups }: &Reported| {
        let position = diagnostic.span.map(|span| sources.position(span));
        json!({
            "severity": diagnostic.severity,
            "code": diagnostic.code.text(),
            "message": secrets::hide_in_urls(&diagnostic.message),
            "file": position.as_ref().map(|position| position.file),
            "line": position.as_ref().map(|position| position.line),
            "column": position.as_ref().map(|position| position.column),
            "path": diagnostic.span.and_then(|span| outline.path(span)),
            "help": secrets::hide_in_urls(&diagnostic.help),
            "groups": groups,
        })
    };
    json!({ "diagnostics": reported.iter().map(describe).collect::<Vec<_>>() })
}

fn sentence(text: &str) -> String {
    printable(&secrets::hide_in_urls(text))
}

/// A span's line, without its secrets.
pub fn excerpt(sources: &Sources, schema: &Schema, span: Span) -> String {
    Outline::of_files(sources, schema, [span.file].into()).excerpt(span).0
}

/// Which field each place in the files belongs to, and which places hold secrets.
struct Outline<'a> {
    sources: &'a Sources,
    schema: &'a Schema,
    paths: BTreeMap<(u32, u32), String>,
    secrets: Vec<Span>,
    /// The files that did not parse cleanly, so that their secrets must be guessed.
    broken: Vec<u32>,
}

impl<'a> Outline<'a> {
    fn of(sources: &'a Sources, schema: &'a Schema, reported: &[Reported]) -> Self {
        let spans = reported.iter().flat_map(|each| [each.diagnostic.span, each.diagnostic.other]).flatten();
        Self::of_files(sources, schema, spans.map(|span| span.file).collect())
    }

    fn of_files(sources: &'a Sources, schema: &'a Schema, files: BTreeSet<u32>) -> Self {
        let mut outline = Self { sources, schema, paths: BTreeMap::new(), secrets: Vec::new(), broken: Vec::new() };
        for file in files {
            let mut faults = Vec::new();
            for document in yaml::parse(file, &sources.files[file as usize].text, &mut faults) {
                outline.add(&document, "", None, false);
            }
            if !faults.is_empty() {
                outline.broken.push(file);
            }
        }
        outline
    }

    /// `field` is the spec's field that `node` is the value of.
    fn add(&mut self, node: &Node, path: &str, field: Option<&Field>, is_secret: bool) {
        if is_secret && matches!(node.kind, Kind::Scalar(_)) {
            self.secrets.push(node.span);
        }
        for (index, item) in node.items().iter().enumerate() {
            let path = format!("{path}[{index}]");
            self.paths.entry((item.span.file, item.span.start)).or_insert_with(|| path.clone());
            self.add(item, &path, field.and_then(|list| list.children.get(ITEM)), is_secret);
        }
        // As a pod's `env` has its variables.
        let is_variable = node.entry("name").is_some();
        for entry in node.entries() {
            let is_reference = secrets::REFERENCES.contains(&entry.key.as_str());
            // An unquoted `{abc}` or `a,b` turns a secret into a key without a value.
            if is_secret && matches!(entry.value.kind, Kind::Null) && !is_reference {
                self.secrets.push(entry.key_span);
                continue;
            }
            let key = secrets::mask(&entry.key, []);
            let child = match field {
                Some(field) => field.child(&entry.key),
                None => self.schema.field(&entry.key).filter(|_| path.ends_with("spec")),
            };
            let path = if path.is_empty() { key } else { format!("{path}.{key}") };
            self.paths.insert((entry.key_span.file, entry.key_span.start), path.clone());
            let is_secret_key = secrets::is_secret_name(&entry.key) || (is_variable && entry.key == "value");
            let is_secret = is_secret || is_secret_key || child.is_some_and(Field::is_secret);
            self.add(&entry.value, &path, child, is_secret && !is_reference);
        }
    }

    fn path(&self, span: Span) -> Option<&str> {
        self.paths.range((span.file, 0)..=(span.file, span.start)).next_back().map(|(_, path)| path.as_str())
    }

    /// Only the line at fault is shown, since its neighbours could hold anything.
    fn excerpt(&self, span: Span) -> (String, Range<usize>) {
        let position = self.sources.position(span);
        let within = |span: Span| {
            span.range().start.saturating_sub(position.line_start)..span.range().end.saturating_sub(position.line_start)
        };
        let known = self.secrets.iter().filter(|secret| secret.file == span.file).map(|secret| within(*secret));
        let before = &self.sources.file(span).text[..position.line_start];
        let guessed = self.broken.contains(&span.file).then(|| secrets::below_secret_name(before, position.line_text));
        // More than is shown, since the `@` that marks a URL's password comes after it.
        let mut searched = (within(span).start + 10 * CONTEXT_BYTES).min(position.line_text.len());
        while !position.line_text.is_char_boundary(searched) {
            searched -= 1;
        }
        let line = secrets::mask(&position.line_text[..searched], known.chain(guessed.flatten()));
        let line: String =
            line.chars().map(|c| if steers_terminal(c) { "?".repeat(c.len_utf8()) } else { c.into() }).collect();
        let boundary = |at: usize| (0..=at.min(line.len())).rev().find(|at| line.is_char_boundary(*at)).unwrap_or(0);
        let (start, end) = (boundary(within(span).start), boundary(within(span).end));
        let kept = boundary(start + CONTEXT_BYTES);
        (line[..kept].into(), start..end.min(kept).max(start))
    }
}
