//! Replaces what an earlier render left in a folder, and nothing else. All is written aside before anything moves.

use anyhow::{Context, ensure};
use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

/// Lists the files that the last render wrote, so that the next can remove those that it no longer has.
pub const MANIFEST: &str = ".cloudup-files";

pub struct OutputFile {
    /// Relative, with `/` between its parts.
    pub path: String,
    pub content: Content,
    pub secret: bool,
}

pub enum Content {
    Bytes(Vec<u8>),
    CopyOf(PathBuf),
}

impl OutputFile {
    pub fn new(path: impl Into<String>, bytes: impl Into<Vec<u8>>, secret: bool) -> Self {
        Self { path: path.into(), content: Content::Bytes(bytes.into()), secret }
    }
}

pub fn write(folder: &Path, mut files: Vec<OutputFile>) -> anyhow::Result<()> {
    let written: BTreeSet<String> = files.iter().map(|file| file.path.clone()).collect();
    let earlier = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    let listing: String = written.iter().map(|path| format!("{path}\n")).collect();
    files.push(OutputFile::new(MANIFEST, listing, false));

    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let staging = tempfile::Builder::new()
        .prefix(".cloudup-")
        .tempdir_in(folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    for file in &files {
        check_room(folder, &file.path)?;
        create(&staging.path().join(&file.path), file)
            .with_context(|| format!("cannot write {}", folder.join(&file.path).display()))?;
    }
    move_into(staging.path(), folder).with_context(|| format!("cannot move the files into {}", folder.display()))?;

    let is_inside =
        |path: &&str| !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    for stale in earlier.lines().filter(is_inside).filter(|path| !written.contains(*path)).map(|path| folder.join(path))
    {
        match fs::remove_file(&stale) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("cannot remove {}", stale.display()));
            }
            // Fails, rightly, while the folder holds anything else.
            _ => drop(stale.parent().map(fs::remove_dir)),
        }
    }
    Ok(())
}

fn check_room(folder: &Path, path: &str) -> anyhow::Result<()> {
    let target = folder.join(path);
    ensure!(!target.is_dir(), "{} is a folder; move it away", target.display());
    let parent = target.parent().unwrap_or(folder);
    if parent != folder && parent.exists() {
        ensure!(parent.is_dir(), "{} is not a folder; move it away", parent.display());
        ensure!(!parent.metadata()?.permissions().readonly(), "{} is read-only", parent.display());
    }
    Ok(())
}

fn create(path: &Path, file: &OutputFile) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, nodeup::config::Mode::for_secret(file.secret).bits());
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut made = options.write(true).create_new(true).open(path)?;
    match &file.content {
        Content::Bytes(bytes) => made.write_all(bytes),
        Content::CopyOf(source) => io::copy(&mut fs::File::open(source)?, &mut made).map(drop),
    }
}

fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)?.collect::<Result<Vec<_>, _>>()? {
        let target = to.join(entry.file_name());
        if target.is_dir() { move_into(&entry.path(), &target) } else { fs::rename(entry.path(), target) }?;
    }
    Ok(())
}
