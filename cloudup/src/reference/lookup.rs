//! Finds a field by its path, as the reference, a spec or a diagnostic's `path` writes it.

use super::{Article, LEVELS, Origin};
use crate::report::suggest::nearest;
use crate::spec::Level;

const MAX_SUGGESTIONS: usize = 4;

pub enum Found<'a> {
    /// All that a `spec` may hold.
    Spec(Vec<&'a Article>),
    /// Two where the Cluster's and a group's differ.
    Fields(Vec<&'a Article>),
    Nothing {
        near: Vec<&'a str>,
    },
}

pub fn find<'a>(articles: &'a [Article], typed: &str) -> Found<'a> {
    let steps: Vec<_> = typed.split('.').map(|step| step.split('[').next().unwrap_or(step)).collect();
    let kind = LEVELS.map(Level::kind).into_iter().find(|kind| steps.starts_with(&[kind]));
    let steps = &steps[usize::from(kind.is_some())..];
    let steps = steps.strip_prefix(&["spec"]).unwrap_or(steps);
    let may_stand = |article: &&Article| kind.is_none_or(|kind| article.on.is_empty() || article.on.contains(&kind));
    if steps.is_empty() {
        return Found::Spec(articles.iter().filter(|article| !article.on.is_empty()).filter(may_stand).collect());
    }
    let found: Vec<_> = follow(articles, steps, Spelling::Exact).into_iter().filter(may_stand).collect();
    if !found.is_empty() {
        return Found::Fields(found);
    }
    let mut meant: Vec<_> = follow(articles, steps, Spelling::Near).iter().map(|near| near.path.as_str()).collect();
    if meant.is_empty() {
        meant = namesakes(articles, steps[steps.len() - 1]);
    }
    meant.dedup();
    meant.truncate(MAX_SUGGESTIONS);
    Found::Nothing { near: meant }
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Exact,
    Near,
}

fn follow<'a>(articles: &'a [Article], steps: &[&str], spelling: Spelling) -> Vec<&'a Article> {
    let Some((step, rest)) = steps.split_first() else { return Vec::new() };
    let name = if spelling == Spelling::Exact { Some(*step) } else { nearest_name(articles, step) };
    let below = |article: &'a Article| match past_own_keys(article, rest) {
        [] => vec![article],
        rest => follow(&article.fields, rest, spelling),
    };
    articles.iter().filter(|article| Some(article.name()) == name).flat_map(below).collect()
}

/// A key such as `docker.io` is several steps, so it is taken to end at what looks like a field.
fn past_own_keys<'a>(article: &Article, steps: &'a [&'a str]) -> &'a [&'a str] {
    if !article.has_own_keys {
        return steps;
    }
    let exact = steps.iter().position(|step| article.fields.iter().any(|field| field.name() == *step));
    let near = || steps.iter().skip(1).position(|step| nearest_name(&article.fields, step).is_some()).map(|at| at + 1);
    &steps[exact.or_else(near).unwrap_or(steps.len())..]
}

fn nearest_name<'a>(articles: &'a [Article], typed: &str) -> Option<&'a str> {
    nearest(typed, articles.iter().map(Article::name))
}

/// Described fields of about this name, the shallowest first.
fn namesakes<'a>(articles: &'a [Article], typed: &str) -> Vec<&'a str> {
    let mut all: Vec<_> = articles.iter().flat_map(Article::walk).collect();
    all.retain(|article| article.description.is_some() || article.origin == Origin::Kubelet);
    let name = nearest(typed, all.iter().map(|article| article.name()));
    let mut paths: Vec<_> = all.iter().filter(|one| Some(one.name()) == name).map(|one| one.path.as_str()).collect();
    paths.sort_by_key(|path| (path.matches('.').count(), *path));
    paths
}
