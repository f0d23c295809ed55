//! Packs a Config into user data, and spills it to the store if that is too large.

use super::mime;
use crate::diagnostic::Diagnostic;
use crate::resolve::Group;
use crate::resolve::assets::{Store, StoredFile};
use crate::resolve::user_parts::{OUR_PART, Part, SHELL_SCRIPT};
use anyhow::ensure;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use nodeup::config::{AssetName, Aws, Config, FORMAT_VERSION, HttpUrl};
use nodeup::template::Template;
use nodeup::user_data::{MARKER, MAX_CONFIG_BYTES, Spilled};
use serde_json::json;
use std::collections::BTreeSet;
use std::io::Write;

/// EC2's, before base64.
pub const LIMIT: usize = 16_384;

static SCRIPT: Template = Template::shell(include_str!("../../../templates/linux/bootstrap.sh.hbs"));

pub struct UserData {
    pub bytes: Vec<u8>,
    pub spilled: Option<StoredFile>,
}

/// The inner error is the user's to mend.
pub fn pack(group: &Group, store: &Store, force_mime: bool) -> anyhow::Result<Result<UserData, Diagnostic>> {
    let json = serde_json::to_vec(&group.config)?;
    ensure!(
        json.len() as u64 <= MAX_CONFIG_BYTES,
        "the Config of {} is over the limit of {} MiB",
        group.config.group,
        MAX_CONFIG_BYTES >> 20
    );
    let packed = gzip(&json)?;
    let bytes = wrap(group, &BASE64_STANDARD.encode(&packed), force_mime)?;
    if bytes.len() <= LIMIT {
        return Ok(Ok(UserData { bytes, spilled: None }));
    }
    let stored = StoredFile::new(format!("config-{}", group.config.group), packed);
    let too_large =
        |message: String, help: String| Ok(Err(Diagnostic::error("user-data-too-large", message, help).at(group.span)));
    let parts_advice = || {
        "set `compressUserData: true`, or move large parts of additionalUserData to fileAssets, which can spill to the store".to_owned()
    };
    let config_url = match store.url_of(&stored.path) {
        Ok(url) => url,
        Err(help) => {
            let own_parts = wrap(group, "", force_mime)?.len();
            return too_large(
                format!(
                    "the user data is {} bytes, over the limit of {LIMIT}, and has no store to spill to",
                    bytes.len()
                ),
                if own_parts > LIMIT { parts_advice() } else { help },
            );
        }
    };
    let aws = group.aws.clone().map(|endpoints| Aws { buckets: store.buckets(), ..endpoints });
    let pointer = Spilled {
        aws: aws.and_then(|aws| Some(Aws { buckets: [aws.object_at(&config_url)?.bucket].into(), ..aws })),
        format_version: FORMAT_VERSION,
        config_url,
        sha256: stored.sha256,
        proxy: group.config.proxy.clone(),
    };
    let bytes = wrap(group, &serde_json::to_string(&pointer)?, force_mime)?;
    if bytes.len() > LIMIT {
        return too_large(
            format!("even without its Config the user data is {} bytes, over the limit of {LIMIT}", bytes.len()),
            parts_advice(),
        );
    }
    Ok(Ok(UserData { bytes, spilled: Some(stored) }))
}

fn wrap(group: &Group, payload: &str, force_mime: bool) -> anyhow::Result<Vec<u8>> {
    let mut text = script(&group.config, payload)?;
    if force_mime || !group.parts.is_empty() {
        let ours = Part { name: OUR_PART.into(), content_type: SHELL_SCRIPT, content: text };
        text = mime::multipart(std::iter::once(&ours).chain(&group.parts));
    }
    if group.compress { gzip(text.as_bytes()) } else { Ok(text.into_bytes()) }
}

/// `payload` is one line, of base64 or JSON, so it cannot end its here-document.
fn script(config: &Config, payload: &str) -> anyhow::Result<String> {
    // Host by host, since wget and curl before 7.86 cannot match a network.
    let hosts = || config.asset(AssetName::Nodeup).into_iter().flat_map(|asset| &asset.urls).map(HttpUrl::host);
    let proxy = config.proxy.as_ref().map(|proxy| {
        let names = proxy.no_proxy.iter().filter(|entry| !entry.contains('/')).cloned();
        let spared: BTreeSet<_> = names.chain(hosts().filter(|host| proxy.spares(host))).collect();
        json!({"url": proxy.url, "spared": Vec::from_iter(spared).join(",")})
    });
    let fetch = config.asset(AssetName::Nodeup);
    let objects: Vec<_> =
        fetch.iter().flat_map(|asset| &asset.urls).filter_map(|url| config.aws.as_ref()?.object_at(url)).collect();
    let aws = config.aws.as_ref().filter(|_| !objects.is_empty());
    let s3 = aws.map(|aws| json!({"metadata": aws.metadata_endpoints(), "endpoint": aws.endpoint}));
    let public = |url: &HttpUrl| aws.map_or(url.clone(), |aws| aws.public_url(url));
    let fetch =
        fetch.map(|asset| json!({"sha256": asset.sha256, "urls": Vec::from_iter(asset.urls.iter().map(public))}));
    SCRIPT.render(
        &json!({"fetch": fetch, "s3": s3, "objects": objects, "proxy": proxy, "marker": MARKER, "payload": payload}),
    )
}

fn gzip(bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
