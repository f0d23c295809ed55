//! Takes each group from its documents to its user data. No group's result depends on another's settings.

use super::sealing::{self, Sealed, Unsealed};
use super::{GroupBuild, Options, RESERVED_NAMES, SCHEMA, Target, launch, launch_checks, layers};
use crate::fingerprint::Surroundings;
use crate::lock::{Lock, Usage};
use crate::model::scaling::Scaling;
use crate::model::{self, Cluster, Group, Launch, Machine, Manager, RollingUpdate, kubernetes};
use crate::node::assets::LocalFiles;
use crate::node::{self, Context, Setup};
use crate::pack::{self, Form};
use crate::report::suggest::one_of;
use crate::report::{At, Code, Diagnostic, Report};
use crate::source::Sources;
use crate::spec::{Documents, Level, Spec};
use nodeup_model::config::Os;

/// A group that lacks only its fingerprint and its user data.
struct Draft<'a> {
    documents: &'a Documents,
    group: Group,
    setup: Setup,
    launch: Launch,
    is_launched: bool,
    form: Form,
}

struct Builder<'a> {
    sources: &'a Sources,
    spec: &'a Spec,
    cluster: &'a Cluster,
    lock: &'a Lock,
    options: &'a Options,
    local_files: LocalFiles,
}

/// Leaves out a group whose user data is too large.
pub fn build_all(
    sources: &Sources,
    spec: &Spec,
    cluster: &Cluster,
    lock: &Lock,
    options: &Options,
    report: &Report,
) -> anyhow::Result<(Vec<GroupBuild>, Usage)> {
    let builder = Builder { sources, spec, cluster, lock, options, local_files: LocalFiles::default() };
    let mut usage = Usage::default();
    if spec.groups.is_empty() {
        let help = "add the groups' file: `kops get instancegroups -o yaml` prints it";
        report.warn(spec.cluster.span, Code::NoGroups, "there is no InstanceGroup of the role Node", help);
        // The cluster's own settings are still worth checking.
        let manager = Manager::read(layers(sources, Some(&spec.cluster), None), report);
        let (group, setup, _) = builder.read(None, manager, false, report);
        usage.add_group(&setup.needs.pins, &group.machine, &cluster.cloud.value);
    }

    let read_manager = |documents: &Documents| {
        report.for_group(&documents.name, |report| Manager::read(layers(sources, None, Some(documents)), report))
    };
    let managers: Vec<_> = spec.groups.iter().map(read_manager).collect();
    let has_karpenter = managers.iter().any(|manager| manager.value == Manager::Karpenter);
    let chosen = spec.groups.iter().zip(managers).filter(|(documents, _)| is_chosen(documents, &options.groups));
    let drafts = chosen.map(|(documents, manager)| builder.draft(documents, manager, has_karpenter, report));
    let mut groups = Vec::new();
    for (draft, sealed) in sealing::seal_all(drafts, |draft| draft.unsealed(cluster))? {
        usage.add_group(&draft.setup.needs.pins, &draft.group.machine, &cluster.cloud.value);
        groups.extend(builder.finish(draft, sealed, report)?);
    }
    Ok((groups, usage))
}

/// The names of the groups that are not among `chosen`. Reports a chosen one that the spec lacks.
pub fn left_out(spec: &Spec, chosen: &[String], report: &Report) -> Vec<String> {
    let names: Vec<_> = spec.groups.iter().map(|documents| documents.name.as_str()).collect();
    for name in chosen {
        if let Err(fix) = one_of(name, &names) {
            report.add(Diagnostic::error(
                Code::UnknownGroup,
                format!("there is no group `{name}` of the role Node"),
                fix,
            ));
        }
    }
    spec.groups
        .iter()
        .filter(|documents| !is_chosen(documents, chosen))
        .map(|documents| documents.name.clone())
        .collect()
}

fn is_chosen(documents: &Documents, chosen: &[String]) -> bool {
    chosen.is_empty() || chosen.contains(&documents.name)
}

impl Draft<'_> {
    fn unsealed(&self, cluster: &Cluster) -> Unsealed {
        Unsealed {
            config: self.setup.config.clone(),
            parts: self.setup.user_parts.parts.clone(),
            surroundings: Surroundings::of(cluster, &self.group, &self.launch, &self.setup),
            form: self.form,
        }
    }
}

impl Builder<'_> {
    fn draft<'d>(
        &self,
        documents: &'d Documents,
        manager: At<Manager>,
        has_karpenter: bool,
        report: &Report,
    ) -> Draft<'d> {
        if RESERVED_NAMES.contains(&documents.name.to_ascii_lowercase().as_str()) {
            let message = format!("`render` uses the name `{}` itself", documents.name);
            report.error(documents.span, Code::InvalidName, message, "rename the group");
        }
        let is_launched = launch::is_launched(self.options.target, documents, &manager, has_karpenter, report);
        let (group, setup, launch) =
            report.for_group(&documents.name, |report| self.read(Some(documents), manager, is_launched, report));
        let form = self.form(&setup, is_launched);
        if form.is_mime && !setup.user_parts.is_mime.value {
            let message = "only --mime makes this user data MIME, so a run without the flag changes it";
            let help = "set `mimeUserData: true` in the group";
            report.for_group(&documents.name, |report| {
                report.note(setup.user_parts.is_mime.span, Code::LaunchDefault, message, help)
            });
        }
        Draft { documents, group, setup, launch, is_launched, form }
    }

    /// `None` if the user data is too large.
    fn finish(&self, draft: Draft, sealed: Sealed, report: &Report) -> anyhow::Result<Option<GroupBuild>> {
        let Draft { documents, group, mut setup, launch, is_launched, .. } = draft;
        setup.config.revision = Some(sealed.revision);
        let is_for_kops = is_launched && self.options.target == Target::Kops;
        // A part that came back from kops is compared with what kops would get now.
        let packs_for_kops = is_for_kops || (setup.user_parts.ours.is_some() && !is_launched);
        let user_data = pack::pack(self.cluster, &group, &setup, sealed.compressed, packs_for_kops, report)?;
        let kops_group =
            is_for_kops.then(|| layers(self.sources, Some(&self.spec.cluster), Some(documents)).kops_group()).flatten();
        Ok(user_data.map(|user_data| GroupBuild { group, setup, launch, user_data, kops_group, is_launched }))
    }

    /// Without `documents`, it reads a group that has only the cluster's settings.
    fn read(
        &self,
        documents: Option<&Documents>,
        manager: At<Manager>,
        is_launched: bool,
        report: &Report,
    ) -> (Group, Setup, Launch) {
        let cluster = self.cluster;
        let mut layers = layers(self.sources, Some(&self.spec.cluster), documents);
        let os = model::read_os(layers, report);
        let for_windows;
        if let (Os::Windows, Some(documents)) = (os.value, documents) {
            for_windows = (
                self.spec.cluster.for_windows(Level::Cluster, &SCHEMA, report),
                documents.for_windows(Level::Group, &SCHEMA, report),
            );
            layers.cluster = Some(&for_windows.0);
            layers.group = Some(&for_windows.1);
        }

        // How much a mistake in a launch matters depends on the cloud, so those are gathered apart.
        let launch_report = Report::default();
        let machine = Machine::read(layers, &os, &cluster.cloud.value, &self.lock.instance_types, report);
        let scaling = Scaling::read(layers, &manager, machine.places.mixed_policy, &launch_report);
        let own = documents.unwrap_or(&self.spec.cluster);
        let group = Group {
            name: At { value: own.name.clone(), span: own.span },
            span: own.spec_span(),
            manager,
            machine,
            scaling,
            kubernetes: kubernetes::of_group(layers, &cluster.kubernetes, report),
            rolling_update: RollingUpdate::read(layers, report),
        };
        let setup = node::build(&Context {
            cluster,
            group: &group,
            machine: &group.machine,
            layers,
            report,
            lock: self.lock,
            local_files: &self.local_files,
            is_bundle: self.options.bundle,
            is_for_karpenter: self.is_for_karpenter(is_launched),
        });
        if self.options.target != Target::Lock {
            setup.needs.pin_problems.iter().for_each(|problem| report.add(problem.clone()));
        }
        let launch = Launch::read(layers, cluster, &group, &setup.controller_labels, &launch_report);
        // kops has its own defaults and checks for what it launches.
        let launched_by = Some(self.options.target).filter(|target| is_launched && *target != Target::Kops);
        launch_checks::note_unused(&group, &launch, self.options.target, is_launched, report);
        launch_checks::judge(cluster, &group, launched_by, launch_report, report);
        (group, setup, launch)
    }

    fn is_for_karpenter(&self, is_launched: bool) -> bool {
        is_launched && self.options.target == Target::Karpenter
    }

    fn form(&self, setup: &Setup, is_launched: bool) -> Form {
        Form {
            is_mime: setup.config.os == Os::Linux && (self.options.force_mime || setup.user_parts.is_mime.value),
            // Karpenter takes user data only as text.
            is_gzipped: setup.user_parts.compress.value && !self.is_for_karpenter(is_launched),
        }
    }
}
