//! The programs that a node downloads. Nothing is ever listed without a checksum.

pub mod bundled;
mod containerd_version;
mod download;
mod local;
mod program;
mod releases;

pub use containerd_version::ContainerdVersion;
pub use local::{LocalFiles, StoredFile};
pub use releases::newest_kubelet;

use super::{Context, ecr};
use crate::lock::Need;
use crate::model::values::version::Requested;
use crate::report::suggest::one_of;
use crate::report::{Code, Diagnostic};
use crate::spec::{Declaration, FieldType, Flag, List, Map, Named, Text, TextOr, Topic, fields};
use download::Finder;
use nodeup_model::config::{Arch, Asset, AssetName};
use releases::{DEFAULT_CONTAINERD, DEFAULT_RUNC};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const PLATFORMS: [&str; 4] = ["linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"];

type AssetField<'a> = TextOr<'a, Platforms<'a>>;

fields! {
    pub struct Fields: topic(Containerd) {
        /// Programs by name: nodeup, kubelet, containerd, runc, cni, crictl, nerdctl and ecr-credential-provider. Each
        /// is an Asset, as in `runc: preinstalled` or `runc: {linux/amd64: {url: …, sha256: …}}`. `nodeup: bundled` is
        /// the nodeup that was installed with this cloudup, for the group's platform.
        assets: Map<AssetField> = "nodeup.assets"
            default "the public releases; `nodeup` must be on the image's PATH",
            topic(Downloads), linux_if(|below, _, _| below == ["runc"]);
        /// kops' way to move public downloads and images to places of your own.
        mirror: FileMirror = "assets", on(Cluster), topic(Downloads);
        /// The release to install, which also decides the schema of `config.toml`.
        containerd_version: Text = "containerd.version"
            default "`{DEFAULT_CONTAINERD}`; that in a download's file name; 1.7 if preinstalled";
        /// Uses the image's containerd and runc, which are still configured.
        skip_install: Flag = "containerd.skipInstall" default "`false`";
        /// kops' way to name containerd's archive; `nodeup.assets.containerd` does the same.
        containerd_packages: Packages = "containerd.packages"
            default "the public release", linux_if(|_, _, level| level == Level::Cluster);
        /// The runc to install.
        runc: Runc = "containerd.runc", linux_only;
        /// Installs `crictl`.
        crictl: Flag = "containerd.installCriCtl" default "`false`";
        /// Installs `nerdctl`.
        nerdctl: Flag = "containerd.installNerdCtl" default "`false`";
    }

    struct FileMirror {
        /// An https://, http:// or s3:// address that takes the place of the scheme and host in each public download's
        /// URL.
        repository: Text = "fileRepository";
    }

    struct Runc {
        /// runc's release.
        version: Text = "version" default "`{DEFAULT_RUNC}`";
        /// kops' way to name runc's program; `nodeup.assets.runc` does the same.
        packages: Packages = "packages" default "the public release";
    }

    struct Packages {
        /// The download's URL for amd64.
        url_amd64: Text = "urlAmd64" default "the public release's";
        /// The download's SHA-256 checksum for amd64.
        hash_amd64: Text = "hashAmd64" default "the pin in `cloudup.lock`";
        /// The download's URL for arm64.
        url_arm64: Text = "urlArm64" default "the public release's";
        /// The download's SHA-256 checksum for arm64.
        hash_arm64: Text = "hashArm64" default "the pin in `cloudup.lock`";
    }

    struct Platforms {
        by_name: Map<Source>;
    }

    struct Source {
        /// The https://, http:// or s3:// address. Give one of `url`, `urls` and `file`; the public release is then
        /// never tried.
        url: Text = "url" default "the public release's";
        /// Several addresses of the same file.
        urls: List<Text> = "urls";
        /// A local file, relative to the YAML file, which `render` copies into `store/`.
        file: Text = "file";
        /// The file's SHA-256 checksum. Alone, it pins the public release.
        sha256: Text = "sha256" default "that of `file`, or the pin in `cloudup.lock`";
    }
}

impl Named for Platforms<'_> {
    const NAME: &'static str = "Asset";
    const DECLARATION: Declaration = Declaration::NEW.topic(Topic::Assets).described(
        "",
        "`preinstalled` if the image has it; `none` to go without cni, crictl, nerdctl or ecr-credential-provider; \
         `bundled`, for nodeup; or downloads by platform, such as `linux/amd64`.",
    );
}

pub struct Assets {
    pub downloads: Vec<Asset>,
    /// The programs that the image must have.
    pub preinstalled: Vec<AssetName>,
    pub containerd: ContainerdVersion,
    pub has_ecr_provider: bool,
    pub needs: Needs,
}

/// The downloads that a bundle puts in the store, by their paths below it.
pub type Gathered = BTreeMap<String, Asset>;

/// What must exist beside the user data for a group's downloads to work.
#[derive(Default)]
pub struct Needs {
    /// The checksums that the lock file holds, or should.
    pub pins: Vec<Need>,
    /// Pins that are missing or contradicted. They are errors for every command but `lock`, which fixes them.
    pub pin_problems: Vec<Diagnostic>,
    pub files: Vec<Rc<StoredFile>>,
    pub gathered: Gathered,
    /// Those that the group names by `s3://`.
    pub buckets: BTreeSet<String>,
    /// Whether `assets.fileRepository` is one of them.
    pub has_repository_in_s3: bool,
}

/// What the spec says of one asset.
enum Given<'a> {
    Nothing,
    Preinstalled,
    /// The nodeup that came with this cloudup.
    Bundled(Text<'a>),
    Unwanted,
    /// `nodeup.assets.NAME`
    Platforms(Map<'a, Source<'a>>),
    /// kops' `packages`, for the group's architecture.
    Packages {
        url: Text<'a>,
        checksum: Text<'a>,
    },
}

impl Assets {
    pub(super) fn read(context: &Context) -> Self {
        let fields: Fields = context.fields();
        for (key, field) in fields.assets.entries() {
            if let Err(fix) = one_of(key, &AssetName::ALL.map(AssetName::as_str)) {
                field.key_error(Code::UnknownAsset, format!("there is no asset `{key}`"), fix);
            }
        }
        let given_containerd = given(context, &fields, AssetName::Containerd);
        let mut assets = Self {
            downloads: Vec::new(),
            preinstalled: Vec::new(),
            containerd: ContainerdVersion::read(context, &fields.containerd_version, &given_containerd),
            has_ecr_provider: false,
            needs: Needs::default(),
        };
        let repository = download::read_url(context, &fields.mirror.repository.filled(), &mut assets.needs);
        assets.needs.has_repository_in_s3 = !assets.needs.buckets.is_empty();
        for name in AssetName::ALL.into_iter().filter(|name| *name != AssetName::Runc || !context.is_windows()) {
            let (is_default, release) = assets.default_of(context, &fields, name);
            let mut finder = Finder::new(context, name, &release, repository.as_ref(), &mut assets.needs);
            let download = match given(context, &fields, name) {
                Given::Nothing if is_default => finder.published(&release),
                Given::Nothing | Given::Unwanted => continue,
                Given::Preinstalled => {
                    // The CNI plugins are many programs, so a node cannot look for them by this name.
                    if name != AssetName::Cni {
                        assets.preinstalled.push(name);
                    }
                    None
                }
                Given::Bundled(field) => finder.bundled(&field),
                Given::Platforms(platforms) => finder.for_platform(&platforms),
                Given::Packages { url, checksum } => finder.at_urls(url.if_set().cloned().as_slice(), &checksum),
            };
            assets.has_ecr_provider |= name == AssetName::EcrCredentialProvider;
            let Some(download) = download else { continue };
            if name == AssetName::Containerd && finder.is_published_file(&download) {
                context.machine.image.check_glibc(release.version, context.report);
            }
            assets.downloads.push(if context.is_bundle { finder.move_to_store(download) } else { download });
        }
        assets
    }

    /// Whether nodes get an asset of which the spec is silent, and its release.
    fn default_of(&self, context: &Context, fields: &Fields, name: AssetName) -> (bool, Requested) {
        let cluster = context.cluster;
        match name {
            AssetName::Nodeup => (false, Requested::implied(context.group.kubernetes.version, cluster.store.section)),
            AssetName::Kubelet => (true, context.group.kubernetes.clone()),
            AssetName::Containerd => (true, self.containerd.requested.clone()),
            AssetName::Runc => {
                let field = &fields.runc.version;
                let stated = Requested::read(&field.filled(), "a version of runc");
                (true, stated.unwrap_or(Requested::implied(DEFAULT_RUNC, field.span())))
            }
            AssetName::Cni => {
                let version = releases::cni_for(context.group.kubernetes.version);
                (cluster.network.needs_cni_plugins, Requested::implied(version, cluster.network.place.span))
            }
            AssetName::Crictl => (fields.crictl.is_on(), Requested::implied(releases::CRICTL, fields.crictl.span())),
            AssetName::Nerdctl => {
                (fields.nerdctl.is_on(), Requested::implied(releases::NERDCTL, fields.nerdctl.span()))
            }
            AssetName::EcrCredentialProvider => (
                ecr::needs_provider(context),
                Requested::implied(releases::ECR_CREDENTIAL_PROVIDER, cluster.cloud.span),
            ),
        }
    }
}

/// Of `nodeup.assets` and kops' own fields, the later layer's wins.
fn given<'a>(context: &Context, fields: &Fields<'a>, name: AssetName) -> Given<'a> {
    let own = fields.assets.get(name.as_str());
    let packages = match name {
        AssetName::Containerd => Some(&fields.containerd_packages),
        AssetName::Runc => Some(&fields.runc.packages),
        _ => None,
    };
    if packages.is_some() && fields.skip_install.is_on() && fields.skip_install.rank() > own.rank() {
        return Given::Preinstalled;
    }
    if let Some(packages) = packages.filter(|packages| !packages.keys().is_empty()) {
        if packages.rank() > own.rank() {
            let (url, checksum) = match context.machine.arch {
                Arch::Amd64 => (&packages.url_amd64, &packages.hash_amd64),
                Arch::Arm64 => (&packages.url_arm64, &packages.hash_arm64),
            };
            return Given::Packages { url: url.clone(), checksum: checksum.clone() };
        } else if packages.rank() == own.rank() {
            let message = format!("{name} is given both here and under nodeup.assets");
            packages.conflict(own.span(), Code::ConflictingFields, message, "keep one of the two");
        }
    }
    let words: &[_] = match name {
        AssetName::Nodeup => &["bundled", "preinstalled"],
        AssetName::Kubelet | AssetName::Containerd | AssetName::Runc => &["preinstalled"],
        _ => &["preinstalled", "none"],
    };
    let read =
        |typed| one_of(typed, words).map_err(|fix| format!("{fix} (or give `linux/amd64: {{url: …, sha256: …}}`)"));
    let TextOr { text, fields: Platforms { by_name, .. } } = own;
    match text.check(Code::InvalidAsset, "an asset", read) {
        Some("none") => Given::Unwanted,
        Some("bundled") => Given::Bundled(text),
        Some(_) => Given::Preinstalled,
        None if name != AssetName::Nodeup && pins_only_others(&by_name, &context.machine.platform()) => Given::Nothing,
        None if text.get().is_none() && text.is_set() => Given::Platforms(by_name),
        None => Given::Nothing,
    }
}

/// Checksums of other platforms' published releases say nothing of where this one's comes from.
fn pins_only_others<'a>(platforms: &Map<'a, Source<'a>>, platform: &str) -> bool {
    let is_pin = |(key, source): &(&str, Source)| {
        *key != platform && PLATFORMS.contains(key) && source.keys() == [source.sha256.name()]
    };
    let entries = platforms.entries();
    !entries.is_empty() && entries.iter().all(is_pin)
}
