//! A workload as it was read, and what is wrong with it.

use crate::manifest::Problem;
use crate::source::Span;
use pod_rules::Pod;

/// A workload, or something broken that may have been one.
pub struct Entry {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub span: Span,
    pub problems: Vec<Problem>,
    /// `None` if one of the problems is an error.
    pub pod: Option<Box<Pod>>,
    /// Whether Helm makes it only for `helm test`.
    pub is_helm_test: bool,
}

impl Entry {
    pub(super) fn broken(kind: &str, name: String, problems: Vec<Problem>) -> Self {
        let span = problems.first().map_or(Span::new(0, 0..0), |problem| problem.span);
        Self { kind: kind.into(), name, namespace: None, span, problems, pod: None, is_helm_test: false }
    }

    /// `Deployment/shop/web`, with as much as is known.
    pub fn title(&self) -> String {
        let parts = [&self.kind, self.namespace.as_deref().unwrap_or_default(), &self.name];
        let title = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        if title.is_empty() { "(unreadable)".into() } else { title }
    }
}
