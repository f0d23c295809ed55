//! Takes user data apart. From the outside in, each layer is optional: base64, gzip, MIME and the bootstrap script.

use crate::config::{Config, MAX_CONFIG_BYTES, Os, decode_base64, read_versioned};
use crate::spilled::{self, POINTER_FORMAT, Spilled};
use crate::text;
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use std::borrow::Cow;
use std::io::Read;

/// Delimits the here-document that carries the payload in the bootstrap script.
pub const MARKER: &str = "NODEUP_CONFIG";

/// Every member of a gzip stream starts so (RFC 1952).
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const NO_CONFIG: &str = "it holds no Config: expected the nodeup.json or user-data that `cloudup render` wrote, plain, gzipped or in base64";

#[derive(Debug, PartialEq)]
pub enum Payload {
    Config(Box<Config>),
    Spilled(Box<Spilled>),
}

impl Payload {
    pub fn os(&self) -> Os {
        match self {
            Self::Config(config) => config.os,
            Self::Spilled(spilled) => spilled.os,
        }
    }
}

/// One part of a MIME multipart.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Part {
    pub name: String,
    pub content_type: String,
    pub content: String,
}

/// What user data holds, however it was encoded.
#[derive(Debug, Default)]
pub struct UserData {
    pub is_gzipped: bool,
    pub is_mime: bool,
    /// The bootstrap script, with an empty payload. Empty if there is none.
    pub script: String,
    /// The MIME parts beside the script, in order.
    pub parts: Vec<Part>,
    payload: Option<String>,
}

/// The Config in user data, or in a `nodeup.json`.
pub fn unpack(input: &[u8]) -> anyhow::Result<Payload> {
    UserData::read(input)?.payload()
}

/// The Config in the store's file that `pointer` names.
pub fn unpack_spilled(pointer: &Spilled, stored: &[u8]) -> anyhow::Result<Config> {
    match unpack(&pointer.decrypt(stored)?)? {
        Payload::Config(config) => Ok(*config),
        Payload::Spilled(_) => bail!("the stored Config only points to another"),
    }
}

impl UserData {
    pub fn read(input: &[u8]) -> anyhow::Result<Self> {
        ensure!(
            !input.starts_with(spilled::MAGIC),
            "it is an encrypted Config; give the group's user-data, which has its key"
        );
        let (text, is_gzipped) = decompress(input)?;
        let mut user_data = Self { is_gzipped, ..Self::default() };
        let start = text.trim_start();
        let has_header = |name: &str| start.get(..name.len()).is_some_and(|word| word.eq_ignore_ascii_case(name));
        if start.starts_with('{') {
            user_data.payload = Some(text);
        } else if has_header("Content-Type:") || has_header("MIME-Version:") {
            user_data.is_mime = true;
            for part in mime_parts(start).context("the user data is not valid MIME")? {
                let is_our_script = user_data.payload.is_none() && user_data.take_script(&part.content);
                if !is_our_script {
                    user_data.parts.push(part);
                }
            }
        } else {
            user_data.take_script(&text);
        }
        Ok(user_data)
    }

    pub fn payload(&self) -> anyhow::Result<Payload> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            config_url: Option<IgnoredAny>,
        }
        let (json, _) = decompress(self.payload.as_ref().context(NO_CONFIG)?.as_bytes())?;
        ensure!(json.trim_start().starts_with('{'), NO_CONFIG);
        if serde_json::from_str(&json).is_ok_and(|head: Head| head.config_url.is_some()) {
            read_versioned(json.as_bytes(), "Config", POINTER_FORMAT).map(Payload::Spilled)
        } else {
            Ok(Payload::Config(Config::from_json(json.as_bytes())?.into()))
        }
    }

    /// If `text` is the bootstrap script, keeps the script and its payload, and returns true. A shell script carries
    /// the payload in a here-document, and a PowerShell script in a here-string.
    fn take_script(&mut self, text: &str) -> bool {
        let text = text.replace("\r\n", "\n");
        let delimiters =
            [(format!("<<'{MARKER}'\n"), format!("\n{MARKER}")), (format!("${MARKER} = @'\n"), "\n'@".into())];
        for (start, end) in delimiters {
            if let Some((before, rest)) = text.split_once(&start)
                && let Some((payload, after)) = rest.split_once(&end)
            {
                self.script = format!("{before}{start}{end}{after}");
                self.payload = Some(payload.into());
                return true;
            }
        }
        false
    }
}

/// Takes off base64, which EC2's API adds, and then gzip. Also says whether there was gzip.
fn decompress(input: &[u8]) -> anyhow::Result<(String, bool)> {
    let mut bytes = Cow::Borrowed(input);
    if !input.starts_with(&GZIP_MAGIC) {
        let text = text::decode(input).context(NO_CONFIG)?;
        // JSON, MIME and scripts all have characters that base64 lacks.
        let Some(decoded) = decode_base64(&text) else { return Ok((text, false)) };
        bytes = decoded.into();
    }
    let is_gzipped = bytes.starts_with(&GZIP_MAGIC);
    if is_gzipped {
        bytes = gunzip(&bytes)?.into();
    }
    Ok((text::decode(&bytes).context(NO_CONFIG)?, is_gzipped))
}

pub fn gunzip(packed: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut decoder = flate2::read::GzDecoder::new(packed).take(MAX_CONFIG_BYTES + 1);
    decoder.read_to_end(&mut bytes).context("the gzipped Config is cut short or corrupt")?;
    ensure!(bytes.len() as u64 <= MAX_CONFIG_BYTES, "the Config unpacks to over {} MiB", MAX_CONFIG_BYTES >> 20);
    Ok(bytes)
}

fn mime_parts(text: &str) -> anyhow::Result<Vec<Part>> {
    let message = mailparse::parse_mail(text.as_bytes())?;
    let leaves = message.parts().filter(|part| !part.ctype.mimetype.starts_with("multipart/"));
    let read = |part: &mailparse::ParsedMail| {
        let name = part.get_content_disposition().params.remove("filename").unwrap_or_default();
        Ok(Part { name, content_type: part.ctype.mimetype.clone(), content: part.get_body()? })
    };
    leaves.map(read).collect()
}
