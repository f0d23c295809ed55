//! YAML, and so JSON, into trees. The only user of the YAML parser.

use super::{Entry, Kind, Node, Scalar, Span};
use crate::report::{Code, Diagnostic, Severity, secrets};
use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use std::collections::HashMap;
use std::ops::Range;

pub const MAX_DEPTH: usize = 64;
/// Up to here, a search of a map's keys is faster than hashing them.
const FEW_KEYS: usize = 16;

/// The text of any plain scalar that has this tag. No other can begin with `!`.
pub const BINARY: &str = "!!binary";
/// Some checks compare each item of a spec's list with each other.
const MAX_CHILDREN: usize = 10_000;
/// What aliases may add to one file, in bytes of memory.
const MAX_ALIAS_BYTES: usize = 64 << 20;

/// What text picks up on a web page or in a chat, and YAML does not take for a space.
const INVISIBLE: [char; 4] = ['\u{a0}', '\u{200b}', '\u{202f}', '\u{3000}'];
const RETYPE: &str = "retype the spaces here and on the line before: one is a no-break or other special space";

/// The documents up to the first syntax error. What is wrong goes to `found`.
pub fn parse(file: u32, text: &str, found: &mut Vec<Diagnostic>) -> Vec<Node> {
    Reader::new(file, text, 0..text.len(), Dialect::Spec, found).documents()
}

/// The same for a `part` of a file of Kubernetes objects. `alias_bytes` counts against the limit for the whole file.
pub fn parse_manifest(
    file: u32,
    text: &str,
    part: Range<usize>,
    alias_bytes: &mut usize,
    found: &mut Vec<Diagnostic>,
) -> Vec<Node> {
    let mut reader = Reader { alias_bytes: *alias_bytes, ..Reader::new(file, text, part, Dialect::Manifest, found) };
    let documents = reader.documents();
    *alias_bytes = reader.alias_bytes;
    documents
}

/// The same for a cloud-config.
pub fn parse_cloud_config(text: &str, found: &mut Vec<Diagnostic>) -> Vec<Node> {
    Reader::new(0, text, 0..text.len(), Dialect::CloudConfig, found).documents()
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Spec,
    /// As kubectl reads: the later of two equal keys wins.
    Manifest,
    /// As PyYAML's safe loader reads: the later key wins, and YAML 1.1's tags are known.
    CloudConfig,
}

impl Dialect {
    /// Each takes about 100 bytes of memory. A spec of 5,000 groups has under half of this.
    fn most_nodes(self) -> usize {
        match self {
            Self::Spec | Self::CloudConfig => 500_000,
            Self::Manifest => 3_000_000,
        }
    }
}

type Outcome<T> = Result<T, Box<Diagnostic>>;

struct Reader<'a, 'f> {
    file: u32,
    /// The file, up to the end of the part that is read.
    text: &'a str,
    start: usize,
    dialect: Dialect,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    alias_bytes: usize,
    nodes: usize,
    found: &'f mut Vec<Diagnostic>,
}

impl<'a, 'f> Reader<'a, 'f> {
    fn new(file: u32, text: &'a str, part: Range<usize>, dialect: Dialect, found: &'f mut Vec<Diagnostic>) -> Self {
        let Range { start, end } = part;
        let options = granit_parser::options! { emit_comments: false };
        let parser = Parser::new_from_str_with_options(&text[start..end], options);
        Self {
            file,
            text: &text[..end],
            start,
            dialect,
            parser,
            anchors: HashMap::new(),
            alias_bytes: 0,
            nodes: 0,
            found,
        }
    }

    fn documents(&mut self) -> Vec<Node> {
        let mut documents = Vec::new();
        if let Err(error) = self.read_into(&mut documents) {
            self.found.push(*error);
        }
        documents
    }

    fn read_into(&mut self, documents: &mut Vec<Node>) -> Outcome<()> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (event, span) if event.is_node() => documents.push(self.node(event, span, 0)?),
                _ => {}
            }
        }
    }

    /// Reports a mistake that does not stop the parser.
    fn error(&mut self, span: Span, code: Code, message: &str, help: &str) {
        self.found.push(Diagnostic::error(code, message, help).at(span));
    }

    fn next(&mut self) -> Outcome<(Event<'a>, Span)> {
        match self.parser.next() {
            Some(Ok((event, span))) => {
                let Range { start, end } = span.byte_range().unwrap_or(0..0);
                Ok((event, Span::new(self.file, self.start + start..self.start + end)))
            }
            Some(Err(error)) => {
                let part = &self.text[self.start..];
                let by_count = || part.char_indices().nth(error.marker().index()).map_or(part.len(), |(at, _)| at);
                let at = self.start + error.marker().byte_offset().unwrap_or_else(by_count);
                Err(self.syntax_error(at, &error.info()))
            }
            None => Err(self.syntax_error(self.text.len(), "the file ends too early")),
        }
    }

    fn syntax_error(&self, at: usize, cause: &str) -> Box<Diagnostic> {
        let at = at.min(self.text.trim_end().len());
        let span = Span::new(self.file, at..at);
        let line_start = self.text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        if cause.contains("recursion limit") {
            return too_deep(span);
        }
        let previous = self.text[..line_start].lines().next_back().unwrap_or_default();
        let help = if line.contains(INVISIBLE) || previous.contains(INVISIBLE) {
            RETYPE
        } else if line.starts_with("```") {
            "remove the Markdown fence"
        } else if line.trim_start_matches(' ').starts_with('\t') {
            "indent with spaces: YAML allows no tabs there"
        } else if line.contains("{{") {
            match self.dialect {
                Dialect::CloudConfig => "quote it, or make `## template: jinja` the first line",
                Dialect::Spec => "fill in the template first, as `kops toolbox template` does",
                Dialect::Manifest => "fill in the template first, as `helm template` does",
            }
        } else {
            "check the indentation here and on the line before, \
            and quote a text that holds `: ` or begins with `*`, `&` or `@`"
        };
        Diagnostic::error(Code::YamlSyntax, format!("this is not YAML: {cause}"), help).at(span).into()
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Outcome<Node> {
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.nodes += 1;
        let most = self.dialect.most_nodes();
        if self.nodes > most {
            return Err(past_limit(format!("the file is past the limit of {most} keys and values"), span));
        }
        let is_tagged = event.tag().is_some_and(|tag| !is_understood(tag, self.dialect));
        if is_tagged {
            // Not quoted, since it may be a password that begins with `!`.
            let message = "YAML takes a word that begins with `!` for a tag, and this one means nothing here";
            self.error(span, Code::YamlTag, message, "remove it, or quote a text that begins with `!`");
        }
        let anchor = event.anchor_id();
        let is_text = event.tag().is_some_and(|tag| is_standard(tag, "str"));
        let is_binary = event.tag().is_some_and(|tag| is_standard(tag, "binary"));
        let earlier_anchors = self.anchors.len();
        let kind = match event {
            Event::Alias { anchor_id, .. } => return self.copy(anchor_id, span, depth),
            Event::Scalar { .. } if is_binary => Kind::Scalar(Scalar { text: BINARY.into(), plain: true }),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                if value == "=" && !is_text && self.dialect == Dialect::CloudConfig =>
            {
                self.error(span, Code::YamlTag, "YAML 1.1 takes a bare `=` for a tag", "put it in quotes");
                Kind::Rejected
            }
            Event::Scalar { value, style, .. } => {
                match (matches!(style, ScalarStyle::Plain { .. }) && !is_text, value.as_ref()) {
                    (true, "" | "~" | "null" | "Null" | "NULL") => Kind::Null,
                    (plain, _) => Kind::Scalar(Scalar { text: value.into_owned(), plain }),
                }
            }
            Event::SequenceStart { .. } => Kind::List(self.children(depth)?),
            Event::MappingStart { .. } => self.map(depth)?,
            _ => return Err(self.syntax_error(span.start as usize, "a value was expected")),
        };
        let has_anchor = anchor.is_some() || self.anchors.len() > earlier_anchors;
        let node = Node { span, kind: if is_tagged { Kind::Rejected } else { kind }, has_anchor };
        if let Some(anchor) = anchor {
            self.charge(&node, span, 0)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Outcome<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => return Ok(children),
                (_, span) if children.len() >= MAX_CHILDREN && self.dialect == Dialect::Spec => {
                    return Err(past_limit(
                        format!("this list or map is past the limit of {MAX_CHILDREN} keys and values"),
                        span,
                    ));
                }
                (event, span) => children.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Outcome<Kind> {
        let mut children = self.children(depth)?.into_iter();
        let mut entries: Vec<Entry> = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut seen = HashMap::new();
        // The index of the entry that has this key, or that it is about to get. Only the later keys are hashed.
        let mut place_of =
            |key: &str, entries: &[Entry]| match entries.iter().take(FEW_KEYS).position(|entry| entry.key == key) {
                Some(place) => place,
                None if entries.len() < FEW_KEYS => entries.len(),
                None => *seen.entry(key.to_owned()).or_insert(entries.len()),
            };
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let key_span = key.span;
            match key.kind {
                Kind::Scalar(Scalar { text, plain: true }) if text == "<<" => {
                    merged.extend(self.merged_entries(value, key_span))
                }
                Kind::Scalar(Scalar { text, plain: true }) if text.contains(INVISIBLE) => {
                    self.error(key_span, Code::YamlKey, "this key holds an invisible character", RETYPE)
                }
                Kind::Scalar(Scalar { text: key, .. }) => match place_of(&key, &entries) {
                    place if place == entries.len() => entries.push(Entry { key, key_span, value }),
                    place => {
                        let help = "keep one of the two, or put `---` before a new document";
                        let message = format!("`{}` is given twice", secrets::quotable(&key));
                        // At the top, a whole object would be lost.
                        let later_wins =
                            self.dialect == Dialect::CloudConfig || (self.dialect == Dialect::Manifest && depth > 0);
                        let severity = if later_wins { Severity::Warning } else { Severity::Error };
                        let twice = Diagnostic::new(severity, Code::DuplicateKey, message, help);
                        self.found.push(twice.at(key_span).also(entries[place].key_span));
                        if later_wins {
                            entries[place] = Entry { key, key_span, value };
                        }
                    }
                },
                _ => {
                    let help = "quote it, or fill in the template first if this is `{{ … }}`";
                    self.error(key_span, Code::YamlKey, "a key must be plain text", help);
                }
            }
        }
        for entry in merged {
            if place_of(&entry.key, &entries) == entries.len() {
                entries.push(entry);
            }
        }
        Ok(Kind::Map(entries))
    }

    fn merged_entries(&mut self, value: Node, key_span: Span) -> Vec<Entry> {
        match value.kind {
            Kind::Map(entries) => entries,
            Kind::List(maps) => maps.into_iter().flat_map(|map| self.merged_entries(map, key_span)).collect(),
            _ => {
                let help = "give it an alias of a map, as in `<<: *defaults`";
                self.error(key_span, Code::YamlMerge, "`<<` merges only maps", help);
                Vec::new()
            }
        }
    }

    fn copy(&mut self, anchor: usize, span: Span, depth: usize) -> Outcome<Node> {
        let node = self.anchors.get(&anchor).cloned();
        let node = node.ok_or_else(|| self.syntax_error(span.start as usize, "this alias is inside what it names"))?;
        self.charge(&node, span, depth).map(|()| node)
    }

    /// Counts a copy of `node` against the limits.
    fn charge(&mut self, node: &Node, span: Span, depth: usize) -> Outcome<()> {
        self.alias_bytes += size_of::<Entry>()
            + node.text().map_or(0, str::len)
            + node.entries().iter().map(|entry| entry.key.len()).sum::<usize>();
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        if self.alias_bytes > MAX_ALIAS_BYTES {
            let message = format!("aliases expand this file past the limit of {} MiB", MAX_ALIAS_BYTES >> 20);
            let help = "put what the groups share on the Cluster instead";
            return Err(Diagnostic::error(Code::YamlLimit, message, help).at(span).into());
        }
        let mut children = node.items().iter().chain(node.entries().iter().map(|entry| &entry.value));
        children.try_for_each(|child| self.charge(child, span, depth + 1))
    }
}

fn past_limit(message: String, span: Span) -> Box<Diagnostic> {
    Diagnostic::error(Code::YamlLimit, message, "check that this is the right file, or split it").at(span).into()
}

fn too_deep(span: Span) -> Box<Diagnostic> {
    let message = format!("nesting is past the limit of {MAX_DEPTH} levels");
    Diagnostic::error(Code::YamlLimit, message, "check for brackets that are never closed").at(span).into()
}

fn is_understood(tag: &Tag, dialect: Dialect) -> bool {
    let of_yaml_1_1 = ["binary", "omap", "pairs", "set", "timestamp"];
    matches!(tag.core_suffix(), Some("str" | "int" | "float" | "bool" | "null" | "map" | "seq"))
        || (dialect == Dialect::CloudConfig && of_yaml_1_1.iter().any(|name| is_standard(tag, name)))
}

/// Whether it is `!!NAME`.
fn is_standard(tag: &Tag, name: &str) -> bool {
    tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|suffix| suffix == name)
}
