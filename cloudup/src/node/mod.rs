//! Builds a group's Config. Each section of the spec is read in one file, which adds its part to the node.

pub mod assets;
mod containerd;
mod context;
mod ecr;
mod facts;
mod given;
mod host;
mod kubelet;
mod lint;
mod user_parts;

pub use containerd::RuntimeClass;
pub use context::Context;
pub use host::hugepages;
pub use kubelet::{Taint, UNREGISTERED, setting_of};
pub use user_parts::{OUR_PART, SHELL_SCRIPT, UserParts};

use crate::report::{At, Code, Span};
use crate::spec::Schema;
use assets::{Assets, ContainerdVersion, Needs};
use context::Additions;
use nodeup_model::config::{Aws, Config, NEWEST_FORMAT, NodePath, Requirements, SecretReference};
use nodeup_model::facts::HostFacts;
use pod_rules::Workload;
use std::collections::{BTreeMap, BTreeSet};

pub fn declare(schema: &mut Schema) {
    schema.add::<assets::Fields>();
    schema.add::<ecr::Fields>();
    schema.add::<lint::kops::Fields>();
    schema.add::<user_parts::Fields>();
    containerd::declare(schema);
    host::declare(schema);
    kubelet::declare(schema);
}

/// A group's Config, and what previews and launches need to know beside it.
pub struct Setup {
    pub config: Config,
    /// Predicted, for the group's smallest machine.
    pub facts: HostFacts,
    /// Labels that only a controller may put on the Node.
    pub controller_labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub static_pods: Vec<Workload>,
    pub runtime_classes: Vec<RuntimeClass>,
    /// The names of containerd's runtimes.
    pub handlers: BTreeSet<String>,
    /// Whether something sets the machine's NVIDIA GPUs up for pods.
    pub offers_gpus: bool,
    /// The container images of hooks and static pods.
    pub images: BTreeSet<String>,

    pub containerd_version: ContainerdVersion,
    pub user_parts: UserParts,
    pub origins: Origins,
    pub needs: Needs,
}

/// Where the user asked for what the node gets.
pub struct Origins {
    /// By `kubelet.` or `containerd.`, and the setting's dotted path in that program's file.
    pub settings: Vec<(String, Span)>,
    pub files: Vec<At<NodePath>>,
    pub labels: BTreeMap<String, Span>,
    pub hugepages: Span,
}

/// After an error the result is only good for finding more of them.
pub fn build(context: &Context) -> Setup {
    let cluster = context.cluster;
    let mut additions = Additions::default();
    let assets = Assets::read(context);
    let settings = kubelet::Settings::read(context);
    let file_assets = host::file_assets::read(context);
    let kernel = host::kernel::read(context, &settings, &file_assets, &mut additions);
    let mut containerd = containerd::build(context, &assets, &settings, &kernel.value, &file_assets, &mut additions);
    host::add(context, &containerd, &settings, &file_assets, &mut additions);
    let user_parts = user_parts::read(context);
    lint::kops_agent::check(context, &additions, &user_parts);
    lint::kops::check(context, &settings, &additions);
    lint::machine_types::check(context);
    let mut kubelet = kubelet::build(context, settings, &containerd.settings.socket, &kernel, &mut additions);
    ecr::add(context, assets.has_ecr_provider, &containerd.mirrored, &mut kubelet.config, &mut additions);

    let warm_pool = context.group.scaling.warm_pool.as_ref().filter(|_| cluster.cloud.value.aws().is_some());
    let for_warm_pool = warm_pool.iter().flat_map(|pool| pool.images.iter().chain(&additions.images)).cloned();
    let for_static_pods = host::images_to_pull(context, &additions.static_pods);
    // They are pulled a few at a time, in this order.
    let to_pull = for_static_pods.into_iter().chain(containerd.settings.pre_pull).chain(for_warm_pool);
    containerd.settings.pre_pull = without_repeats(to_pull);
    host::instance_store::add(context, &kubelet.config, containerd.root.as_deref(), &mut additions);
    if additions.needs_cgroup_v2 {
        context.machine.image.check_cgroups(context.report);
    }
    let (join, join_references) =
        cluster.join.for_config(&cluster.kops, context.group.kubernetes.version, context.machine.os).unzip();
    let references = [join_references.unwrap_or_default(), additions.references].concat();
    let containerd_version = assets.containerd.clone();
    let mut config = Config {
        format_version: NEWEST_FORMAT,
        revision: None,
        cluster: context.cluster.name.value.clone(),
        group: context.group.name.value.clone(),
        os: context.machine.os,
        requires: Requirements {
            arch: context.machine.arch,
            cgroup_v2: additions.needs_cgroup_v2,
            programs: assets.preinstalled,
            containerd_at_least: assets.containerd.oldest_preinstalled(),
        },
        assets: assets.downloads,
        containerd_config: containerd.toml,
        containerd: containerd.settings,
        kubelet: kubelet.config,
        join,
        kernel: kernel.value,
        proxy: context.cluster.proxy.clone(),
        aws: None,
        warm_pool: warm_pool.map(|pool| pool.for_config),
        leaves_interfaces: cluster.network.enis.is_some() && !context.is_windows(),
        software: additions.software,
        files: additions.files,
        units: additions.units,
        secret_references: references.iter().map(|reference| reference.value.clone()).collect(),
    };
    config.aws = aws_access(context, &config, &assets.needs.buckets, &references);

    let facts = facts::predict(context, &config, &additions.mount_points);
    let whole = lint::Whole {
        context,
        config: &config,
        facts: &facts,
        containerd: &containerd.reading,
        given: &file_assets,
        claims: &additions.claims,
        mount_points: &additions.mount_points,
        hook_lines: &additions.hook_lines,
        sysctls: &additions.sysctls,
    };
    whole.check();
    Setup {
        config,
        facts,
        controller_labels: kubelet.controller_labels,
        taints: kubelet.taints,
        static_pods: additions.static_pods,
        runtime_classes: additions.runtime_classes,
        handlers: containerd.handlers,
        offers_gpus: containerd.offers_gpus,
        images: additions.images,

        user_parts,
        containerd_version,
        origins: Origins {
            settings: [kubelet.origins, containerd.origins].concat(),
            files: additions.claims,
            labels: kubelet.label_origins,
            hugepages: kernel.span,
        },
        needs: assets.needs,
    }
}

/// What the node must ask of AWS, if anything. It signs its downloads from `buckets`.
fn aws_access(
    context: &Context,
    config: &Config,
    buckets: &BTreeSet<String>,
    references: &[At<SecretReference>],
) -> Option<Aws> {
    let Some(endpoints) = context.cluster.cloud.value.aws() else {
        if let Some(reference) = references.iter().min_by_key(|reference| reference.span) {
            let message = "a node reads SSM by its instance's role, and this cluster is not on AWS";
            let help = "set `cloudProvider: aws`, or use fromEnv or fromFile";
            context.report.error(reference.span, Code::NeedsAws, message, help);
        }
        return None;
    };
    let mut aws = Aws { buckets: buckets.clone(), ..endpoints.clone() };
    // A bundle moves downloads to the store, so a bucket that the spec names may be out of use.
    let urls = config.assets.iter().flat_map(|asset| &asset.urls);
    aws.buckets = urls.filter_map(|url| Some(aws.object_at(url)?.bucket)).collect();
    let is_needed = !references.is_empty() || !aws.buckets.is_empty() || HostFacts::default().need_ec2_for(config);
    is_needed.then_some(aws)
}

fn without_repeats(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}
