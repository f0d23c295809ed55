//! Unpacks a release archive as it arrives. No name in it is ever used to open a file.

use super::StagedFile;
use super::folder::AssetFolder;
use super::gunzip::Gunzip;
use super::writer::Writer;
use crate::fetch::download::format_size;
use anyhow::{Context, bail, ensure};
use nodeup_model::config::{Mode, NodePath};
use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::path::{Component, Path};
use tar::EntryType;

const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const MAX_ENTRIES: usize = 2_000;
/// The tar crate holds an entry's long names and attributes in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;
/// tar fills its last record with zeros, and a record is 10 KiB by default.
const MAX_PADDING_BYTES: u64 = 16 << 20;
const BROKEN: &str = "it is not a whole .tar.gz archive";

struct Member {
    path: NodePath,
    mode: Mode,
    number: usize,
}

pub fn unpack(
    packed: impl BufRead,
    from: &str,
    into: &NodePath,
    folder: &AssetFolder,
    hashes_members: bool,
) -> anyhow::Result<Vec<StagedFile>> {
    let mut unpacked = Gunzip::new(packed)?;
    let (members, checksums) =
        Writer::run(folder, hashes_members, |writer| write_members(&mut unpacked, from, into, writer))?;
    check_crc(unpacked)?;
    ensure!(!members.is_empty(), "it has no file in {from}/");
    let staged = |Member { path, mode, number }| StagedFile {
        path,
        mode,
        sha256: checksums[number],
        staged_at: folder.path_of(number),
    };
    Ok(members.into_iter().map(staged).collect())
}

fn write_members(unpacked: impl Read, from: &str, into: &NodePath, mut writer: Writer) -> anyhow::Result<Vec<Member>> {
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Limited { reader: unpacked, allowance: &allowance });
    let mut members: Vec<Member> = Vec::new();
    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry.context(BROKEN)?;
        let name = entry.path()?.into_owned();
        let kind = entry.header().entry_type();
        let size = entry.size();
        ensure!(index < MAX_ENTRIES, "it is over the limit of {MAX_ENTRIES} entries");
        ensure!(
            entry.raw_file_position().saturating_add(size) <= MAX_UNPACKED_BYTES,
            "it unpacks to over the limit of {}",
            format_size(MAX_UNPACKED_BYTES)
        );
        allowance.set(size + MAX_HEADER_BYTES);
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let Some(path) = destination(&name, from, into)? else { continue };
        let member = match (kind, entry.link_name()?) {
            (EntryType::Regular, _) => {
                let mode = if entry.header().mode()? & 0o111 == 0 { Mode::PUBLIC } else { Mode::PROGRAM };
                Member { path, mode, number: writer.add(mode, &mut entry, size).context(BROKEN)? }
            }
            // A link becomes a copy of its target, so it cannot point anywhere else.
            (EntryType::Link | EntryType::Symlink, Some(target)) => {
                let target =
                    if kind == EntryType::Symlink { name.with_file_name(target.as_ref()) } else { target.into_owned() };
                let target = destination(&target, from, into)?;
                let Some(linked) = members.iter().find(|member| Some(&member.path) == target.as_ref()) else {
                    bail!("its entry {} links to no earlier file of the archive", name.display())
                };
                Member { path, ..*linked }
            }
            _ => bail!("its entry {} is neither a file, a folder nor a link", name.display()),
        };
        members.retain(|earlier| earlier.path != member.path);
        members.push(member);
    }
    Ok(members)
}

/// The CRC comes after the tar archive's end. The download's SHA-256 covers only the packed bytes, so nothing else
/// would show that they were inflated wrongly.
fn check_crc(unpacked: Gunzip<impl BufRead>) -> anyhow::Result<()> {
    let Some(rest) = unpacked.into_member() else { return Ok(()) };
    let padding = io::copy(&mut rest.take(MAX_PADDING_BYTES + 1), &mut io::sink()).context(BROKEN)?;
    ensure!(padding <= MAX_PADDING_BYTES, "its padding is over the limit of {}", format_size(MAX_PADDING_BYTES));
    Ok(())
}

/// Fails if more than `allowance` bytes are read. Each entry resets that to its size plus the next header's limit.
struct Limited<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let too_long = || io::Error::other(format!("a header is over the limit of {}", format_size(MAX_HEADER_BYTES)));
        self.allowance.set(self.allowance.get().checked_sub(count as u64).ok_or_else(too_long)?);
        Ok(count)
    }
}

/// Where an entry goes, or `None` if it is not in the archive's folder `from`.
fn destination(name: &Path, from: &str, into: &NodePath) -> anyhow::Result<Option<NodePath>> {
    let mut parts = Vec::new();
    for component in name.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::CurDir => {}
            _ => bail!("its entry {} would land outside {into}", name.display()),
        }
    }
    let name = parts.join("/");
    // The `cri-containerd` bundles hold a whole file system.
    let name = name.strip_prefix("usr/local/").unwrap_or(&name);
    let relative =
        if from.is_empty() { Some(name) } else { name.strip_prefix(from).and_then(|rest| rest.strip_prefix('/')) };
    Ok(relative.filter(|relative| !relative.is_empty()).map(|relative| into.join(relative)).transpose()?)
}
