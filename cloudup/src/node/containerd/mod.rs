//! A group's containerd: config.toml, the registry hosts, and the runtimes with what they need.

mod document;
mod endpoint;
mod gvisor;
mod hosts_file;
mod linux_only;
mod nvidia;
mod outcome;
mod registries;
mod runhcs;
mod runtime_spec;
mod runtimes;
mod sandbox;

pub use outcome::Reading;
pub use registries::MirroredHost;
pub use runtime_spec::PATH as RUNTIME_SPEC;
pub use runtimes::RuntimeClass;
pub use sandbox::remap;

use super::assets::{Assets, ContainerdVersion};
use super::given::GivenFile;
use super::kubelet::Settings;
use super::{Additions, Context};
use crate::model::values::{image, version::Requested};
use crate::report::{Code, Span};
use crate::spec::{Any, Flag, List, Map, Schema, Text, fields};
use containerd_toml::Release;
use document::{Document, Finished, Host, images_path, runtime_path};
use nodeup_model::config::{AssetName, Containerd, Kernel, Version};
use outcome::Outcome;
use registries::Registries;
use std::collections::BTreeSet;
use toml_edit::Array;

/// containerd makes kubenet's CNI configuration of this, once it knows the Node's range.
pub const CNI_TEMPLATE: &str = "/etc/containerd/config-cni.template";
const SOCKET_PATH: [&str; 3] = ["plugins", "io.containerd.server.v1.grpc", "address"];

fields! {
    struct Fields: topic(Containerd) {
        /// The container runtime: its release, its `config.toml`, registries and runtimes.
        section: Basics = "containerd";
    }

    struct Basics {
        /// The path of containerd's socket, which the kubelet follows.
        address: Text = "address" default "`/run/containerd/containerd.sock`", linux_only;
        /// The folder for images and other lasting data.
        root: Text = "root" default "`/var/lib/containerd` on Linux", linux_if(linux_only::path);
        /// The folder for what lasts only until a reboot.
        state: Text = "state" default "`/run/containerd` on Linux", linux_if(linux_only::path);
        /// How much containerd logs, such as `info` or `debug`.
        log_level: Text = "logLevel" default "containerd's";
        /// Labels containers for SELinux.
        selinux: Flag = "selinuxEnabled" default "containerd's", linux_only;
        /// The Node Resource Interface, by which plugins adjust containers.
        nri: Nri = "nri", linux_only;
        /// Images to pull in the background, which nothing waits for.
        pre_pull: List<Text> = "prePull", linux_only;
        /// TOML that is merged over ours by key, the cluster's and then the group's, and checked for the release.
        toml: Text = "config", linux_if(linux_only::toml), form("write TOML, indented below `config: |`");
        /// Single settings by their dotted TOML paths, merged after `config`.
        by_key: Map<Any> = "configAdditions", linux_if(linux_only::addition);
        /// A whole `config.toml` in place of ours. It is checked, and fields that it leaves without effect get a
        /// warning.
        replacement: Text = "configOverride", linux_if(linux_only::inherited);
    }

    struct Nri {
        /// Turns NRI on or off.
        enabled: Flag = "enabled" default "containerd's";
        /// How long a plugin may take to register, as in `5s`.
        registration_timeout: Text = "pluginRegistrationTimeout" default "containerd's";
        /// How long a plugin may take to answer, as in `2s`.
        request_timeout: Text = "pluginRequestTimeout" default "containerd's";
    }
}

pub fn declare(schema: &mut Schema) {
    schema.add::<Fields>();
    schema.add::<gvisor::Fields>();
    schema.add::<nvidia::Fields>();
    schema.add::<registries::Fields>();
    schema.add::<runtime_spec::Fields>();
    schema.add::<runtimes::Fields>();
    schema.add::<sandbox::Fields>();
}

pub struct Runtime {
    /// config.toml
    pub toml: String,
    pub settings: Containerd,
    /// The names of its runtimes.
    pub handlers: BTreeSet<String>,
    pub offers_gpus: bool,
    pub reading: Reading,
    pub mirrored: Vec<MirroredHost>,
    /// Where the spec turns SELinux support on.
    pub selinux: Option<Span>,
    /// The folder of its images and containers, if not the default.
    pub root: Option<String>,
    /// The settings that the user chose, each as `containerd.` and its dotted path.
    pub origins: Vec<(String, Span)>,
}

pub fn build<'a>(
    context: &Context<'a>,
    assets: &Assets,
    kubelet: &Settings,
    kernel: &Kernel,
    given: &[GivenFile<'a>],
    additions: &mut Additions,
) -> Runtime {
    let Fields { section, .. } = context.fields();
    let release = release(context, &assets.containerd);
    let uses_systemd = kubelet.text("cgroupDriver") == Some("systemd");
    let mut document = Document::new(release);
    let sandbox = sandbox::add(context, &mut document);
    add_basics(context, &section, kernel, &mut document);
    let follows_nodeadm = context.cluster.join.defaults().follows_nodeadm && !context.is_windows();
    // Dynamic resource allocation needs it, and containerd 2 has it on by itself.
    let is_early_release = release == Release { major: 1, minor: 7 };
    if follows_nodeadm && is_early_release && context.group.minor().0 >= 32 {
        document.set(&runtime_path(&["enable_cdi"]), true);
    }
    let offers_gpus = runtimes::add(context, uses_systemd, &mut document, additions);
    let registries = registries::add(context, &assets.containerd, &mut document, additions);

    // A mirror on the node itself serves its peers from those layers.
    let serves_peers =
        registries.mirrored.iter().flat_map(|host| &host.mirrors).any(|mirror| mirror.value.is_loopback());
    if follows_nodeadm && !serves_peers {
        document.set(&images_path(&["discard_unpacked_layers"]), true);
    }
    let host = Host { context, version: &assets.containerd, given, has_hosts_files: registries.has_hosts_files };
    let finished = if section.replacement.word().is_some() {
        let finished = Finished::of_override(release, &section.replacement, &host);
        warn_of_shadowed(context, &section.replacement, document.fields_used, &finished, &registries);
        finished
    } else {
        document.merge_users_toml(&section.toml, &section.by_key);
        let finished = document.finish(&host);
        additions.references.extend(registries.references_in(&finished.built.text));
        finished
    };
    let outcome = Outcome { context, section: &section, finished: &finished, version: &assets.containerd };
    let installs_cni = assets.downloads.iter().any(|asset| asset.name == AssetName::Cni);
    outcome.check(uses_systemd, &registries, installs_cni);
    let handlers = outcome.handlers();
    additions.needs_cgroup_v2 |= outcome.has_writable_cgroups(&handlers);
    let text_at = |path: &[&str]| finished.text(path).map(String::from);
    Runtime {
        settings: Containerd {
            socket: outcome.socket(),
            secret: finished.built.has_secrets(),
            // nodeup pulls images only on Linux.
            sandbox_image: sandbox::in_finished(context, &finished, assets.has_ecr_provider, sandbox)
                .filter(|_| !context.is_windows()),
            pre_pull: section.pre_pull.items().iter().filter_map(image::read).collect(),
        },
        handlers,
        offers_gpus,
        reading: outcome.reading(release),
        mirrored: registries.mirrored,
        selinux: section.selinux.is_on().then(|| section.selinux.span()),
        root: text_at(&["root"]),
        origins: finished.origins(),
        toml: finished.built.text,
    }
}

fn release(context: &Context, containerd: &ContainerdVersion) -> Release {
    let Requested { version, span, .. } = containerd.requested;
    let report = context.report;
    let release = Release { major: version.major, minor: version.minor };
    if release < Release::OLDEST {
        let help = format!("use {} to {}", Release::OLDEST, Release::NEWEST);
        report.error(span, Code::UnsupportedVersion, format!("containerd {version} is not supported"), help);
    } else if release > Release::NEWEST {
        let help = format!("its config is written and checked as that of {}", Release::NEWEST);
        report.note(span, Code::NewerVersion, format!("containerd {version} is newer than this release knows"), help);
    } else if (Version::new(2, 3, 0)..Version::new(2, 3, 4)).contains(&version) {
        let message = format!("kops advises against containerd {version}");
        report.warn(span, Code::CONTAINERD_VERSION, message, "use 2.3.4 or later");
    } else if version.major == 1 && context.group.kubernetes.version.minor >= 36 {
        let message = format!("containerd {release} does not list Kubernetes {} as supported", context.group.minor());
        report.warn(span, Code::CONTAINERD_VERSION, message, "use containerd 2.2 or later");
    }
    // From these releases on, containerd honours the label by which nodeup pins the sandbox image.
    let pins_sandbox =
        version >= Version::new(1, 7, 3) || (Version::new(1, 6, 22)..Version::new(1, 7, 0)).contains(&version);
    if containerd.is_stated && !pins_sandbox {
        let message = format!("containerd {version} cannot keep the sandbox image from garbage collection");
        report.warn(span, Code::CONTAINERD_VERSION, message, "use 1.6.22, 1.7.3 or later");
    }
    release.max(Release::OLDEST)
}

fn add_basics<'a>(context: &Context, section: &Basics<'a>, kernel: &Kernel, document: &mut Document<'a>) {
    let Basics { address, root, state, log_level, selinux, nri, toml, by_key, .. } = section;
    document.uses(&[address, root, state, log_level, selinux, nri, toml, by_key]);
    document.set(&images_path(&["registry", "config_path"]), context.layout().registry_hosts);
    // Upstream's default, which Debian's builds change.
    document.set(&runtime_path(&["cni", "bin_dirs"]), Array::from_iter([context.layout().cni_plugins]));
    if context.cluster.network.is_kubenet && !context.is_windows() {
        document.set(&runtime_path(&["cni", "conf_template"]), CNI_TEMPLATE);
    }
    // By default containerd drops a container's hugepage limits, and only its pod's are enforced.
    if !kernel.hugepages.is_empty() {
        document.set(&runtime_path(&["disable_hugetlb_controller"]), false);
    }
    // Otherwise containerd runs on, and looks healthy, when its CRI fails to load.
    document.set(&["required_plugins"], Array::from_iter(["io.containerd.grpc.v1.cri"]));
    for (key, field) in [("root", root), ("state", state)] {
        if let Some(path) = context.path(field) {
            document.set(&[key], path.as_str());
        }
    }
    if let Some(socket) = context.path(address) {
        document.set_for(address, &SOCKET_PATH, socket.as_str());
        document.set(&["plugins", "io.containerd.server.v1.ttrpc", "address"], format!("{socket}.ttrpc"));
    }
    let nri_path = |key| vec!["plugins", "io.containerd.nri.v1.nri", key];
    let texts = [
        (log_level, vec!["debug", "level"]),
        (&nri.registration_timeout, nri_path("plugin_registration_timeout")),
        (&nri.request_timeout, nri_path("plugin_request_timeout")),
    ];
    for (field, path) in texts {
        if let Some(text) = field.word() {
            document.set_for(field, &path, text);
        }
    }
    if let Some(enabled) = selinux.get() {
        document.set(&runtime_path(&["enable_selinux"]), enabled);
    }
    match nri.enabled.get() {
        Some(true) => document.set_for(&nri.enabled, &nri_path("disable"), false),
        Some(false) => document.set(&nri_path("disable"), true),
        None => {}
    }
}

/// `fields` are the names of those whose only effect is on the config.toml that we would have written.
fn warn_of_shadowed(
    context: &Context,
    replacement: &Text,
    fields: BTreeSet<&str>,
    finished: &Finished,
    registries: &Registries,
) {
    let mut shadowed: Vec<String> = fields.into_iter().map(String::from).collect();
    if registries.is_given && !outcome::reads_hosts(context, finished) {
        let folder = context.layout().registry_hosts;
        shadowed.push(format!("the registry mirrors and their TLS settings (its config_path is not {folder})"));
    }
    if !registries.logins.is_empty() {
        shadowed.push("the registries' credentials".into());
    }
    if !shadowed.is_empty() {
        let message = format!("configOverride replaces the whole config, and so shadows {}", shadowed.join(", "));
        let help = "write those settings into it, or use containerd.config, which is merged";
        context.report.warn(replacement.key_span(), Code::ContainerdShadowed, message, help);
    }
}
