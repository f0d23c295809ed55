//! Checks each document's field names and types. It marks a wrong value as rejected, so that readers can trust the rest.

use super::schema::{ANY_KEY, ITEM, Type};
use super::{Documents, Effect, Field, Level, Schema};
use crate::report::suggest::nearest;
use crate::report::{Code, Diagnostic, Report, Severity, Span, secrets};
use crate::source::{Entry, Kind, Node};

/// For a text that is parsed again, as TOML or as a unit, which takes many times its size.
const MAX_TEXT_BYTES: usize = 1 << 20;

pub struct Checker<'a> {
    pub schema: &'a Schema,
    pub report: &'a Report,
    pub level: Level,
    /// False for a group that is not rendered, whose mistakes are only warnings.
    pub is_rendered: bool,
}

/// The key that a value stands under.
#[derive(Clone, Copy)]
struct Key<'a> {
    name: &'a str,
    span: Span,
    /// The declaration's advice for a value that is not text.
    form: Option<&'static str>,
    /// Whether it is, or is inside, a field that is declared secret.
    is_secret: bool,
}

impl Checker<'_> {
    pub fn check(&self, documents: &mut Documents) {
        for spec in &mut documents.specs {
            let key = Key { name: "spec", span: spec.key_span, form: None, is_secret: false };
            self.value(&mut spec.value, self.schema.root(self.level), key);
        }
    }

    fn add(&self, is_error: bool, code: Code, message: String, help: impl Into<String>, span: Span) {
        let severity = if is_error && self.is_rendered { Severity::Error } else { Severity::Warning };
        self.report.add(Diagnostic::new(severity, code, message, help).at(span));
    }

    fn value(&self, node: &mut Node, field: &Field, key: Key) {
        let name = key.name;
        if matches!(node.kind, Kind::Null | Kind::Rejected) {
            return;
        }
        if let Effect::Unhandled(advice) = field.effect
            && self.is_rendered
        {
            let message = format!("`{name}` has no effect: kops acts on it, and nodeup does not");
            return self.report.warn(key.span, Code::UnhandledField, message, advice);
        }
        if field.effect == Effect::Node && !key.is_secret && node.text().is_some_and(|text| text.len() > MAX_TEXT_BYTES)
        {
            let message = format!("`{name}` is past the limit of {} MiB", MAX_TEXT_BYTES >> 20);
            self.add(true, Code::YamlLimit, message, "only a fileAsset's content may be longer", key.span);
            node.kind = Kind::Rejected;
            return;
        }
        // Go's templates print this for a value that they were not given. A file's text may well quote it.
        if !key.is_secret
            && node.text().is_some_and(|text| text.contains("<no value>") && !text.contains('\n'))
            && field.effect == Effect::Node
        {
            let message = format!("`{name}` holds `<no value>`, which a template prints for a value that it lacks");
            self.add(
                true,
                Code::UnfilledTemplate,
                message,
                "give the template that value, and run it again",
                node.span,
            );
            node.kind = Kind::Rejected;
            return;
        }
        let (wanted, help) = match (&field.kind, &mut node.kind, field.children.get(ITEM)) {
            (Type::Any, ..) | (Type::Map, Kind::Map(_), _) | (Type::Text | Type::TextOr(_), Kind::Scalar(_), _) => {
                return;
            }
            (Type::Boolean, Kind::Scalar(scalar), _) if scalar.as_bool().is_some() => return,
            (Type::Integer, Kind::Scalar(scalar), _) if scalar.as_integer().is_some() => return,
            (Type::Nested, Kind::List(items), Some(item)) => {
                return items.iter_mut().for_each(|node| self.item(node, item, key));
            }
            (Type::Nested, Kind::Map(entries), None) => return self.entries(entries, field, key),
            (Type::TextOr(named), Kind::Map(entries), _) => return self.entries(entries, &named.fields, key),
            (Type::Boolean, ..) => ("true or false", "write `true` or `false`"),
            (Type::Integer, ..) => ("a whole number", "write decimal digits, with no leading zero, fraction or unit"),
            (Type::Text | Type::TextOr(_), ..) => {
                ("a single value", key.form.unwrap_or("write it as one text, in quotes if it holds `: `, `{` or `[`"))
            }
            (Type::Nested, _, Some(_)) => ("a list", "begin each item with `- `, or put the items in `[ ]`"),
            (Type::Nested | Type::Map, ..) => ("a map", "write `key: value` lines, indented below it and without `- `"),
        };
        let keys: Vec<_> = field.children.keys().copied().filter(|key| ![ANY_KEY, ITEM].contains(key)).collect();
        let help = if (1..10).contains(&keys.len()) {
            format!("{help}; its fields are {}", keys.join(", "))
        } else {
            help.into()
        };
        let found = match node.text() {
            Some(text) if !key.is_secret && !secrets::is_secret_name(name) => format!("`{}`", secrets::quotable(text)),
            _ => node.describe().into(),
        };
        let span = if node.text().is_some_and(|text| !text.contains('\n')) { node.span } else { key.span };
        self.add(is_needed(field), Code::WrongType, format!("`{name}` takes {wanted}, not {found}"), help, span);
        node.kind = Kind::Rejected;
    }

    fn item(&self, node: &mut Node, field: &Field, list: Key) {
        if matches!(node.kind, Kind::Null) {
            let message = format!("`{}` has an empty item", list.name);
            self.add(is_needed(field), Code::WrongType, message, "fill it in, or remove the `-`", node.span);
            node.kind = Kind::Rejected;
            return;
        }
        self.value(node, field, Key { name: &format!("{}[]", list.name), span: node.span, ..list });
    }

    fn entries(&self, entries: &mut Vec<Entry>, field: &Field, parent: Key) {
        let mut misspelt = Vec::new();
        for entry in entries.iter_mut() {
            if let Some(child) = field.child(&entry.key) {
                let form = child.declaration.and_then(|declaration| declaration.form);
                let is_secret = parent.is_secret || child.is_secret();
                self.value(&mut entry.value, child, Key { name: &entry.key, span: entry.key_span, form, is_secret });
            } else if let Some(meant) = self.unknown(entry, field, parent.name) {
                misspelt.push((meant, entry.key_span));
            }
        }
        // A misspelt field is not also reported as missing.
        for (meant, span) in misspelt {
            if !entries.iter().any(|entry| entry.key == meant) {
                let value = Node { span, kind: Kind::Rejected, has_anchor: false };
                entries.push(Entry { key: meant.into(), key_span: span, value });
            }
        }
    }

    /// Reports a key that `field` lacks. Gives the field that was meant, if that shapes the node.
    fn unknown(&self, entry: &Entry, field: &Field, parent: &str) -> Option<&'static str> {
        let key = entry.key.as_str();
        if secrets::is_secret_name(parent) && matches!(entry.value.kind, Kind::Null) {
            let message = format!("`{parent}` has a key without a value");
            let help = "quote a secret that holds `,`, `{` or `: `, and put a space after a field's `:`";
            self.add(field.is_strict, Code::UnknownField, message, help, entry.key_span);
            return None;
        }
        let names = || field.children.keys().copied();
        let has_synonym = |name: &&str| field.children[name].declaration.is_some_and(|own| own.synonyms.contains(&key));
        let meant = names().find(has_synonym).or_else(|| nearest(key, names().filter(|name| *name != ANY_KEY)));
        let resembles_ours = meant.is_some_and(|meant| field.children[meant].effect == Effect::Node);
        // In an add-on's section, a name such as `image` or `enabled` says nothing.
        let home = if field.is_strict || parent == "spec" { self.home_of(key, field, parent) } else { None };
        let help = match (meant, &home) {
            (Some(meant), _) if resembles_ours || home.is_none() => format!("did you mean `{meant}`?"),
            (_, Some(home)) => format!("it belongs {home}"),
            _ if field.is_strict && field.children.len() < 16 => {
                format!("the fields here are {}", names().collect::<Vec<_>>().join(", "))
            }
            _ if field.is_strict => "remove it; `cloudup schema` lists the fields".into(),
            _ => "it is passed over; remove it, unless a newer kops has it".into(),
        };
        let message = format!("`{parent}` has no field `{}`", secrets::quotable(key));
        let is_error = field.is_strict || resembles_ours || home.is_some();
        self.add(is_error, Code::UnknownField, message, help, entry.key_span);
        meant.filter(|_| resembles_ours)
    }

    /// Where a field of this name does exist.
    fn home_of(&self, key: &str, field: &Field, parent: &str) -> Option<String> {
        if parent == "kubelet" && kubelet_rules::shape(&[key]).is_some() {
            return Some(format!("at `spec.kubelet.config.{key}`"));
        }
        let first = |root: &Field| root.homes_of(key).into_iter().next();
        let (other, other_kind) = match self.level {
            Level::Cluster => (Level::Group, "an InstanceGroup"),
            Level::Group => (Level::Cluster, "the Cluster"),
        };
        first(field)
            .map(|home| format!("at `{parent}.{home}`"))
            .or_else(|| first(self.schema.root(self.level)).map(|home| format!("at `spec.{home}`")))
            .or_else(|| first(self.schema.root(other)).map(|home| format!("on {other_kind}, at `spec.{home}`")))
    }
}

/// Whether a node or its launch would be wrong without this field, or without one inside it.
fn is_needed(field: &Field) -> bool {
    matches!(field.effect, Effect::Node | Effect::Launch) || field.children.values().any(is_needed)
}
