//! From `-w` arguments to pods, or to what is wrong with each workload and where.

mod custom;
mod documents;
mod entry;
mod objects;

pub use entry::Entry;

use crate::manifest::{self, Problem, has_error};
use crate::report::suggest::nearest;
use crate::report::{Code, Severity};
use crate::source::{self, Node, Sources, Span};
use anyhow::Context;
use custom::CustomKind;
use documents::{Document, Part};
use objects::{Category, Object};
use pod_rules::ApiServer;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How many documents are read side by side, before their results are put in order.
const DOCUMENTS_AT_ONCE: usize = 256;

#[derive(Default)]
pub struct Input {
    pub sources: Sources,
    pub entries: Vec<Entry>,
    /// Warnings about documents that are not workloads.
    pub warnings: Vec<Problem>,
    /// The custom kinds that may make pods, with how many objects each has.
    pub passed_over: BTreeMap<CustomKind, usize>,
}

impl Input {
    pub fn read(arguments: &[PathBuf], mut server: ApiServer) -> anyhow::Result<Self> {
        let mut sources = Sources::default();
        let mut input = Self::default();
        for path in arguments.iter().map(|it| source::files_below(it)).collect::<Result<Vec<_>, _>>()?.concat() {
            let name = source::name_of(&path);
            let file = sources.files.len() as u32;
            let bytes = source::read_bytes(&path).with_context(|| format!("cannot read {name}"))?;
            let text = source::decode(&bytes).unwrap_or_else(|error| {
                let span = Span::new(file, 0..0);
                input.entries.push(Entry::broken("", String::new(), vec![Problem::error("", error.to_string(), span)]));
                String::new()
            });
            sources.add(name, PathBuf::new(), &text);
        }
        let parts: Vec<_> =
            (0..).zip(&sources.files).flat_map(|(index, file)| documents::split(index, &file.text)).collect();
        // RuntimeClasses are read first, because one may come after the pods that name it.
        let mut alias_bytes = BTreeMap::new();
        for part in parts.iter().filter(|part| part.text().contains(objects::RUNTIME_CLASS)) {
            let document = part.parse(alias_bytes.entry(part.file).or_default());
            let objects = document.roots.iter().flat_map(objects::in_document);
            for object in objects.filter(|object| matches!(object.category, Category::RuntimeClass)) {
                if let Some(class) = manifest::runtime_class(object.node, &server, &mut Vec::new()) {
                    server.runtime_classes.insert(class.metadata.name.clone(), class);
                }
            }
        }
        input.add_parts(&parts, &server)?;
        Ok(Self { sources, ..input })
    }

    fn add_parts(&mut self, parts: &[Part], server: &ApiServer) -> anyhow::Result<()> {
        let pool = super::thread_pool()?;
        let read = |part: &Part, alias_bytes: &mut usize| {
            let mut found = Self::default();
            found.add_document(part.parse(alias_bytes), server);
            found
        };
        // Aliases are read in order, so that the same document always meets their limit.
        let read_ahead = |part| (!Part::may_have_alias(part)).then(|| read(part, &mut 0));
        let mut alias_bytes = BTreeMap::new();
        for round in parts.chunks(DOCUMENTS_AT_ONCE) {
            let ahead: Vec<_> = pool.install(|| round.par_iter().map(read_ahead).collect());
            for (part, found) in round.iter().zip(ahead) {
                self.append(found.unwrap_or_else(|| read(part, alias_bytes.entry(part.file).or_default())));
            }
        }
        Ok(())
    }

    fn append(&mut self, later: Self) {
        self.entries.extend(later.entries);
        self.warnings.extend(later.warnings);
        for (kind, count) in later.passed_over {
            *self.passed_over.entry(kind).or_default() += count;
        }
    }

    fn add_document(&mut self, document: Document, server: &ApiServer) {
        let mut found: Vec<_> = document.found.iter().collect();
        found.sort_by_key(|diagnostic| diagnostic.span);
        let objects: Vec<_> = document.roots.iter().flat_map(objects::in_document).collect();
        let mut found = found.into_iter().peekable();
        let mut objects = objects.into_iter().peekable();
        // Each object gets the parser's diagnostics that come before the next object.
        while let Some(object) = objects.next() {
            let next = objects.peek().map(|next| next.node.span);
            let own = std::iter::from_fn(|| found.next_if(|diagnostic| next.is_none() || diagnostic.span < next));
            // A YAML tag, such as a Secret's `!!binary`, does no harm in an object that we do not read.
            let is_read = !matches!(object.category, Category::Other);
            let own = own.filter(|diagnostic| is_read || diagnostic.code != Code::YamlTag).map(Problem::from).collect();
            self.add_object(object, own, server);
        }
        let rest: Vec<_> = found.map(Problem::from).collect();
        if has_error(&rest) {
            self.entries.push(Entry::broken(&document.guess("kind"), document.guess("name"), rest));
        }
    }

    fn add_object(&mut self, Object { node, kind, category }: Object, mut problems: Vec<Problem>, server: &ApiServer) {
        let is_workload = matches!(category, Category::Workload(_));
        let mut pod = None;
        match category {
            Category::Workload(kind) => pod = manifest::workload(kind, node, server, &mut problems).map(Box::new),
            Category::RuntimeClass => {
                manifest::runtime_class(node, server, &mut problems);
            }
            Category::Malformed(field, message) => {
                problems.push(Problem::error(field, message, node.entry(field).map_or(node.span, |it| it.key_span)));
            }
            Category::NotKubernetes => {
                let passed_over = Problem::error("", "this has no `kind`, and is passed over".into(), node.span);
                problems = vec![Problem { severity: Severity::Warning, ..passed_over }];
            }
            Category::Other => {
                problems.retain(Problem::is_error);
                if let Some(kind) = CustomKind::if_it_may_make_pods(node) {
                    *self.passed_over.entry(kind).or_default() += 1;
                }
            }
        }
        if !is_workload && !has_error(&problems) {
            self.warnings.extend(problems);
            return;
        }
        let text = |key| node.at(&["metadata", key]).and_then(Node::text).map(String::from);
        let name = text("name").or(text("generateName")).unwrap_or_default();
        let namespace = text("namespace").filter(|namespace| !namespace.is_empty());
        let hooks = node.at(&["metadata", "annotations", "helm.sh/hook"]).and_then(Node::text).unwrap_or_default();
        // Helm 2 had two kinds of test, and charts still name them.
        let is_helm_test = hooks.split(',').all(|hook| ["test", "test-success", "test-failure"].contains(&hook.trim()));
        self.entries.push(Entry { kind: kind.into(), name, namespace, span: node.span, problems, pod, is_helm_test });
    }

    pub fn place(&self, span: Span) -> (&str, usize) {
        (&self.sources.file(span).name, self.sources.line(span))
    }

    /// The indexes of the entries that are named, or of all if none is.
    pub fn choose(&self, names: &[String]) -> anyhow::Result<Vec<usize>> {
        let entries = &self.entries;
        let is_named = |entry: &Entry, name: &String| {
            let spellings = [entry.name.clone(), format!("{}/{}", entry.kind, entry.name), entry.title()];
            spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(name))
        };
        if let Some(name) = names.iter().find(|name| !entries.iter().any(|entry| is_named(entry, name))) {
            let meant = nearest(name, entries.iter().map(|entry| entry.name.as_str()));
            let fix =
                meant.map_or("run without --show to list them".into(), |meant| format!("did you mean `{meant}`?"));
            anyhow::bail!("there is no workload `{name}`; {fix}");
        }
        let is_chosen = |index: &usize| names.is_empty() || names.iter().any(|name| is_named(&entries[*index], name));
        Ok((0..entries.len()).filter(is_chosen).collect())
    }
}
