//! `spec → model → node → pack`, behind one function.

mod boot;
mod group;
mod kops;
mod launch;
mod launch_checks;
mod sealing;

pub use crate::spec::Provenance;
pub use launch::Launching;

use crate::lock::{self, Lock, Usage};
use crate::model::{self, Cluster, Group, Launch};
use crate::node::assets::{Gathered, StoredFile};
use crate::node::{self, RuntimeClass, Setup};
use crate::pack::UserData;
use crate::print;
use crate::report::{Code, Diagnostic, Report, Severity, Span};
use crate::source::{self, Sources};
use crate::spec::{Documents, Layers, Schema, Spec};
use anyhow::Context;
use nodeup_model::config::Fingerprint;
use nodeup_model::instance_types::InstanceTypes;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

/// No group can have these names, since its folder stands beside them in a rendered folder.
pub const RESERVED_NAMES: [&str; 5] = ["store", "runtimeclasses.yaml", "cloudup.tf", "karpenter.yaml", "kops.yaml"];

pub(crate) static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    Schema::new(|schema| {
        model::declare(schema);
        node::declare(schema);
    })
});

/// What the result is for. That decides what a spec must have.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum Target {
    /// No `join` is needed.
    #[default]
    Preview,
    /// A missing or contradicted pin is no error, since it is about to be fixed.
    Lock,
    UserData,
    LaunchTemplates,
    Karpenter,
    /// kops' own instance groups, with our script as a part.
    Kops,
}

#[derive(Default, Clone)]
pub struct Options {
    pub target: Target,
    /// Makes the user data a MIME multipart even without parts of the user's.
    pub force_mime: bool,
    /// Nodes get every download from the store.
    pub bundle: bool,
    /// The names of the groups to build; all, if empty.
    pub groups: Vec<String>,
    /// Added to those of the lock file.
    pub machine_types: InstanceTypes,
    /// The codes of the warnings to leave out.
    pub allowed: Vec<String>,
    /// Made-up values take the place of secrets that are not at hand, so the result must reach no node.
    pub without_secrets: bool,
}

pub struct Compiled {
    pub sources: Sources,
    pub report: Report,
    options: Options,
    /// `None` if the files hold no spec that can be checked.
    result: Option<(Spec, Build)>,
}

/// While the report has errors, it is only good for finding more of them.
pub struct Build {
    pub cluster: Cluster,
    pub groups: Vec<GroupBuild>,
    /// The names of those that `Options::groups` leaves out.
    pub other_groups: Vec<String>,
    pub lock: Lock,
    pub lock_path: PathBuf,
    pub usage: Usage,
}

pub struct GroupBuild {
    pub group: Group,
    pub setup: Setup,
    pub launch: Launch,
    pub user_data: UserData,
    /// For `Target::Kops`, the InstanceGroup as kops should have it, but for our part.
    pub kops_group: Option<serde_json::Value>,
    /// Whether the target launches this group's machines.
    is_launched: bool,
}

/// Reads files, folders and `-`. All that the user can fix is in the result's report.
pub fn compile(paths: &[PathBuf], options: Options) -> anyhow::Result<Compiled> {
    match Sources::read(paths) {
        Ok(mut sources) => {
            sources.has_stand_ins = options.without_secrets;
            compile_sources(sources, options)
        }
        Err(error) => {
            let report = Report::default();
            let help = "give -f a readable YAML or JSON file, a folder of them, or `-`";
            report.add(Diagnostic::error(Code::UnreadableFile, format!("{error:#}"), help));
            Ok(Compiled { sources: Sources::default(), report, options, result: None })
        }
    }
}

/// Whether a folder has files that may be a spec. One that cannot be read may be.
pub fn holds_spec(folder: &Path) -> anyhow::Result<bool> {
    let files = source::documents_in(folder, 1)?;
    Ok(Sources::read(&files).map_or(true, |sources| Spec::may_be_in(&sources, &SCHEMA)))
}

fn compile_sources(sources: Sources, options: Options) -> anyhow::Result<Compiled> {
    let report = Report::default();
    let result = match Spec::load(&sources, &SCHEMA, &report) {
        Some(spec) => {
            let build = build(&sources, &spec, &options, &report)?;
            Some((spec, build))
        }
        None => None,
    };
    report.allow(&options.allowed);
    Ok(Compiled { sources, report, options, result })
}

fn build(sources: &Sources, spec: &Spec, options: &Options, report: &Report) -> anyhow::Result<Build> {
    let lock_path = sources.file(spec.cluster.span).folder.join(lock::FILE_NAME);
    let mut lock = read_lock(&lock_path, report);
    lock.instance_types.extend(options.machine_types.clone());
    let cluster = Cluster::read(layers(sources, Some(&spec.cluster), None), &spec.cluster, report);
    let other_groups = group::left_out(spec, &options.groups, report);
    let (groups, usage) = group::build_all(sources, spec, &cluster, &lock, options, report)?;
    // After an error, a pin may only seem unused.
    if !report.has_errors() && options.target != Target::Lock && other_groups.is_empty() {
        for entry in lock.unused_entries(&usage) {
            let message = format!("cloudup.lock has {entry}, which this spec does not use");
            let help = "`cloudup lock --prune` removes it; leave it if another spec in this folder uses it";
            report.add(Diagnostic::note(Code::StaleLock, message, help));
        }
    }
    let build = Build { cluster, groups, other_groups, lock, lock_path, usage };
    kops::check(&build, options.target, report);
    match options.target {
        Target::Preview | Target::Lock => {}
        Target::UserData | Target::Karpenter | Target::Kops => boot::check(&build, !spec.groups.is_empty(), report),
        Target::LaunchTemplates => {
            boot::check(&build, !spec.groups.is_empty(), report);
            launch_checks::check_templates(&build, report);
        }
    }
    Ok(build)
}

fn read_lock(path: &Path, report: &Report) -> Lock {
    Lock::read(path).unwrap_or_else(|error| {
        let message = format!("cannot use {}: {error:#}", path.display());
        let help = "restore it from version control, or remove it and run `cloudup lock`";
        report.add(Diagnostic::error(Code::InvalidLock, message, help));
        Lock::default()
    })
}

fn layers<'a>(sources: &'a Sources, cluster: Option<&'a Documents>, group: Option<&'a Documents>) -> Layers<'a> {
    Layers { sources, schema: &SCHEMA, cluster, group }
}

impl Compiled {
    pub fn build(&self) -> Option<&Build> {
        self.result.as_ref().map(|(_, build)| build)
    }

    /// The canonical paths of the files that hold the spec. A folder's other files, such as an earlier render's, are
    /// not among them.
    pub fn spec_files(&self) -> Vec<PathBuf> {
        let documents = self.result.iter().flat_map(|(spec, _)| spec.groups.iter().chain([&spec.cluster]));
        let names: BTreeSet<_> =
            documents.flat_map(Documents::spans).map(|span| &self.sources.file(span).name).collect();
        names.into_iter().filter_map(|name| Path::new(name).canonicalize().ok()).collect()
    }

    /// The report down to the severity `least`, in colour.
    pub fn report_as_text(&self, least: Severity) -> String {
        let mut reported = self.report.sorted();
        reported.retain(|each| each.diagnostic.severity <= least);
        print::to_text(&reported, &self.sources, &SCHEMA)
    }

    pub fn report_as_json(&self) -> serde_json::Value {
        print::to_json(&self.report.sorted(), &self.sources, &SCHEMA)
    }

    /// A span's line, without its secrets.
    pub fn excerpt(&self, span: Span) -> String {
        print::excerpt(&self.sources, &SCHEMA, span)
    }

    /// With those that have errors.
    pub fn group_count(&self) -> usize {
        self.result.as_ref().map_or(0, |(spec, _)| spec.groups.len())
    }

    pub fn provenance(&self, group: &str) -> anyhow::Result<Provenance<'_>> {
        let (spec, _) = self.result.as_ref().context("there is no spec")?;
        let documents = spec.groups.iter().find(|documents| documents.name == group);
        Ok(Provenance(layers(&self.sources, Some(&spec.cluster), documents)))
    }

    /// Compiles the same files again, since a machine type's architecture decides much else.
    pub fn with_machine_types(self, machine_types: InstanceTypes) -> anyhow::Result<Self> {
        compile_sources(self.sources, Options { machine_types, ..self.options })
    }
}

impl Build {
    /// The local files that go to the store, each once. Spilled Configs are not among them.
    pub fn local_files(&self) -> Vec<&StoredFile> {
        let files = self.groups.iter().flat_map(|built| &built.setup.needs.files).map(Rc::as_ref);
        files.map(|file| (&file.path, file)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Those that any group offers, each once.
    pub fn runtime_classes(&self) -> Vec<&RuntimeClass> {
        let classes = self.groups.iter().flat_map(|built| &built.setup.runtime_classes);
        classes.map(|class| (&class.name, class)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// What a bundle must download.
    pub fn gathered(&self) -> Gathered {
        let mut gathered: Gathered = self.groups.iter().flat_map(|built| built.setup.needs.gathered.clone()).collect();
        for file in self.local_files() {
            gathered.remove(&file.path);
        }
        gathered
    }

    /// Whether nodes need any file from the store.
    pub fn uses_store(&self) -> bool {
        self.groups.iter().any(|GroupBuild { setup, user_data, .. }| {
            user_data.spill.is_some() || !setup.needs.files.is_empty() || !setup.needs.gathered.is_empty()
        })
    }
}

impl GroupBuild {
    pub fn fingerprint(&self) -> Fingerprint {
        self.setup.config.revision.as_ref().map(|revision| revision.fingerprint).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        &self.group.name.value
    }
}
