//! Packs a Config into user data, and spills it to the store if that is too large.

mod bootstrap;
mod envelope;
mod mime;

pub use envelope::Envelope;

use crate::model::{Cluster, Group};
use crate::node::assets::StoredFile;
use crate::node::{OUR_PART, SHELL_SCRIPT, Setup};
use crate::report::{Code, Report};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use nodeup_model::config::{Aws, Config, HttpUrl, Os, check_size};
use nodeup_model::spilled::{self, Key, POINTER_FORMAT, Spilled};
use nodeup_model::user_data::Part;
use std::io::Write;

/// kops' own part takes about 5,300 bytes, and a second CA during a rotation about 1,300 more.
const KOPS_PART_BYTES: usize = 7_000;
/// What that part grows by to set a proxy up, or to sign its downloads from S3.
const KOPS_FEATURE_BYTES: usize = 1_500;
/// For the boundary and the headers that kops gives a part.
const KOPS_HEADER_BYTES: usize = 170;
const SHRINK_PARTS: &str = "set `compressUserData: true`, or move large parts of additionalUserData to fileAssets, which can spill to the store";

const SHRINK_BESIDE_KOPS: &str =
    "kops' own script takes much of it; move large parts of additionalUserData to fileAssets, which can spill";

pub struct UserData {
    pub bytes: Vec<u8>,
    pub form: Form,
    pub spill: Option<Spill>,
    /// For a group that kops launches.
    pub kops_part: Option<KopsPart>,
}

/// The bootstrap script alone, which kops puts into user data of its own making.
pub struct KopsPart {
    pub script: String,
    /// What that user data may come to. kops never compresses it as a whole.
    pub total_bytes: usize,
}

impl UserData {
    /// As it reaches EC2.
    pub fn size(&self) -> usize {
        self.kops_part.as_ref().map_or(self.bytes.len(), |part| part.total_bytes)
    }
}

/// What is around the bootstrap script.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Form {
    pub is_mime: bool,
    pub is_gzipped: bool,
}

/// A Config that is in the store, encrypted.
pub struct Spill {
    pub file: StoredFile,
    pub url: HttpUrl,
}

pub enum Compressed {
    /// The user data with its Config in it, whatever the cloud's limit.
    Inline { gzipped_config: Vec<u8>, bytes: Vec<u8>, form: Form },
    /// No node would read the Config, for this reason.
    TooLarge(String),
}

/// The part of packing that needs no report, so that another thread can do it.
pub fn compress(config: &Config, parts: &[Part], form: Form) -> anyhow::Result<Compressed> {
    let json = serde_json::to_vec(config)?;
    if let Err(error) = check_size(&json) {
        return Ok(Compressed::TooLarge(error.to_string()));
    }
    let gzipped_config = gzip(&json)?;
    let bytes = wrap(config, parts, &BASE64_STANDARD.encode(&gzipped_config), form)?;
    Ok(Compressed::Inline { gzipped_config, bytes, form })
}

/// `None` if it is too large, which the report then says.
pub fn pack(
    cluster: &Cluster,
    group: &Group,
    setup: &Setup,
    compressed: Compressed,
    is_for_kops: bool,
    report: &Report,
) -> anyhow::Result<Option<UserData>> {
    let (gzipped_config, bytes, form) = match compressed {
        Compressed::Inline { gzipped_config, bytes, form } => (gzipped_config, bytes, form),
        Compressed::TooLarge(reason) => {
            report.error(group.span, Code::UserDataTooLarge, reason, "have a hook download large files");
            return Ok(None);
        }
    };
    let limit = cluster.cloud.value.defaults().user_data_limit;
    let wrapped = |bytes: Vec<u8>, payload: &str| -> anyhow::Result<UserData> {
        let kops_part = is_for_kops.then(|| kops_part(setup, payload)).transpose()?;
        Ok(UserData { bytes, form, spill: None, kops_part })
    };
    let carrying = |payload: &str| wrapped(wrap(&setup.config, &setup.user_parts.parts, payload, form)?, payload);
    let shrink = if is_for_kops { SHRINK_BESIDE_KOPS } else { SHRINK_PARTS };
    let inline = wrapped(bytes, &BASE64_STANDARD.encode(&gzipped_config))?;
    if inline.size() <= limit {
        return Ok(Some(inline));
    }

    let (encrypted, key) = spilled::encrypt(gzipped_config)?;
    let file = StoredFile::new(format!("config-{}", group.name.value), encrypted);
    let spill = match cluster.store.url_of(&file.path, report) {
        Ok(url) => Spill { file, url },
        Err(add_store) => {
            let size = inline.size();
            let message =
                format!("the user data is {size} bytes, over the limit of {limit}, and has no store to spill to");
            let help = if carrying("")?.size() > limit { shrink } else { &add_store };
            report.error(group.span, Code::UserDataTooLarge, message, help);
            return Ok(None);
        }
    };
    let pointing = carrying(&serde_json::to_string(&pointer(cluster, setup, &spill, key))?)?;
    if pointing.size() > limit {
        let message =
            format!("even without its Config the user data is {} bytes, over the limit of {limit}", pointing.size());
        report.error(group.span, Code::UserDataTooLarge, message, shrink);
        return Ok(None);
    }
    Ok(Some(UserData { spill: Some(spill), ..pointing }))
}

fn pointer(cluster: &Cluster, setup: &Setup, spill: &Spill, key: Key) -> Spilled {
    let store_bucket = cluster.store.in_s3().map(|folder| &folder.bucket);
    let signed_for = |endpoints: &Aws| {
        let buckets = setup.needs.buckets.iter().chain(store_bucket).cloned().collect();
        let bucket = Aws { buckets, ..endpoints.clone() }.object_at(&spill.url)?.bucket;
        Some(Aws { buckets: [bucket].into(), ..endpoints.clone() })
    };
    Spilled {
        format_version: POINTER_FORMAT,
        config_url: spill.url.clone(),
        sha256: spill.file.sha256,
        key: Some(key),
        fingerprint: setup.config.revision.as_ref().map(|revision| revision.fingerprint),
        os: setup.config.os,
        proxy: setup.config.proxy.clone(),
        aws: cluster.cloud.value.aws().and_then(signed_for),
    }
}

fn kops_part(setup: &Setup, payload: &str) -> anyhow::Result<KopsPart> {
    let script = script(&setup.config, payload)?;
    let users: usize =
        setup.user_parts.parts.iter().map(|part| KOPS_HEADER_BYTES + part.name.len() + part.content.len()).sum();
    let for_proxy = setup.config.proxy.as_ref().map_or(0, |proxy| KOPS_FEATURE_BYTES + proxy.no_proxy.join(",").len());
    let for_s3 = if setup.needs.has_repository_in_s3 { KOPS_FEATURE_BYTES } else { 0 };
    Ok(KopsPart {
        total_bytes: KOPS_PART_BYTES + for_proxy + for_s3 + KOPS_HEADER_BYTES + script.len() + users,
        script,
    })
}

fn script(config: &Config, payload: &str) -> anyhow::Result<String> {
    match config.os {
        Os::Linux => bootstrap::shell(config, payload),
        Os::Windows => bootstrap::powershell(config, payload),
    }
}

fn wrap(config: &Config, parts: &[Part], payload: &str, form: Form) -> anyhow::Result<Vec<u8>> {
    let mut text = script(config, payload)?;
    if form.is_mime {
        let ours = Part { name: OUR_PART.into(), content_type: SHELL_SCRIPT.into(), content: text };
        text = mime::multipart(std::iter::once(&ours).chain(parts));
    }
    if form.is_gzipped { gzip(text.as_bytes()) } else { Ok(text.into_bytes()) }
}

pub fn gzip(bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
