//! The pipeline that every command on a spec shares: read, check, resolve, pack.

use super::{Output, plural, print_json, tell};
use crate::diagnostic::{self, Diagnostic, Report, Severity};
use crate::render::{RESERVED_NAMES, Rendered, user_data};
use crate::resolve::Cluster;
use crate::resolve::assets::StoredFile;
use crate::source::Sources;
use crate::spec::Spec;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(clap::Args)]
pub struct SpecFiles {
    /// A YAML or JSON file, a folder of them, or `-`. Later ones are layered over earlier ones
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

pub struct Loaded {
    pub sources: Sources,
    pub report: Report,
    pub spec: Option<Spec>,
    pub groups: Vec<Rendered>,
    pub stored: Vec<Rc<StoredFile>>,
}

impl Loaded {
    pub fn new(paths: &[PathBuf], force_mime: bool) -> anyhow::Result<Self> {
        let report = Report::default();
        let sources = Sources::read(paths).map_err(|error| {
            report.add(Diagnostic::error(
                "unreadable-file",
                format!("{error:#}"),
                "give -f a readable YAML or JSON file, a folder of them, or `-`",
            ))
        });
        let spec = sources.as_ref().ok().and_then(|sources| Spec::load(sources, &report));
        let sources = sources.unwrap_or_default();
        let (mut groups, mut stored) = (Vec::new(), Vec::new());
        if let Some(spec) = &spec {
            let lock = crate::lock::Lock::default();
            let cluster = Cluster::resolve(&sources, &report, &spec.cluster, &lock);
            if spec.groups.is_empty() {
                report.add(
                    Diagnostic::warning(
                        "no-groups",
                        "there is no InstanceGroup of the role Node",
                        "add the groups' file: `kops get instancegroups -o yaml` prints it",
                    )
                    .at(spec.cluster.span),
                );
                // The cluster's own settings are still worth checking.
                cluster.group(&spec.cluster, None);
            }
            for object in &spec.groups {
                if RESERVED_NAMES.contains(&object.name.to_ascii_lowercase().as_str()) {
                    report.add(
                        Diagnostic::error(
                            "invalid-name",
                            format!("`render` uses the name `{}` itself", object.name),
                            "rename the group",
                        )
                        .at(object.span),
                    );
                }
                let group = report.for_group(&object.name, || cluster.group(&spec.cluster, Some(object)));
                match user_data::pack(&group, &cluster.store, force_mime)? {
                    Ok(user_data) => groups.push(Rendered { group, user_data }),
                    Err(diagnostic) => report.add(diagnostic),
                }
            }
            stored = cluster.store.files();
        }
        Ok(Self { sources, report, spec, groups, stored })
    }

    pub fn has_errors(&self) -> bool {
        self.report.count(Severity::Error) > 0
    }

    /// Prints the diagnostics down to `least`, to standard error.
    pub fn tell(&self, least: Severity) {
        let mut findings = self.report.findings();
        findings.retain(|finding| finding.diagnostic.severity <= least);
        tell(&diagnostic::to_text(&findings, &self.sources));
    }

    pub fn print_diagnostics(&self) -> anyhow::Result<()> {
        print_json(&diagnostic::to_json(&self.report.findings(), &self.sources)).map(drop)
    }

    /// For a command whose result is something else. With errors, a script gets them in that result's place.
    pub fn require_valid(&self, least: Severity, output: Output) -> anyhow::Result<()> {
        self.tell(least);
        if self.has_errors() && output == Output::Json {
            self.print_diagnostics()?;
        }
        anyhow::ensure!(!self.has_errors(), "the spec has {}", plural(self.report.count(Severity::Error), "error"));
        Ok(())
    }
}
