//! Files on Windows, where a mode decides only whether ordinary users may read the file.

use super::access::{Access, Users};
use nodeup_model::config::Mode;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use std::os::windows::fs::symlink_file as symlink;

pub const KEEPS_MODES: bool = false;
const OTHERS_READ: u32 = 0o004;
const SET_ASIDE: &str = ".nodeup-old-";
const STATE_FOLDER: &str = r"ProgramData\nodeup";

pub fn create_new(path: &Path, mode: Mode) -> io::Result<File> {
    Access::new(if mode.bits() & OTHERS_READ == 0 { Users::Nothing } else { Users::Read })?.create_file(path)
}

/// `create_new` has already set the access list.
pub fn set_mode(_: &File, _: Mode) -> io::Result<()> {
    Ok(())
}

/// The mode cannot be read back, so every copy is made private.
pub fn mode_of(_: &Metadata) -> Mode {
    Mode::PRIVATE
}

/// Does nothing, since Administrators own every file that `create_new` makes.
pub fn copy_owner(_: &Metadata, _: &Path) -> io::Result<()> {
    Ok(())
}

/// Only Linux is known to gain by it.
pub fn reserve(_: &File, _: u64) {}

pub fn create_folders(path: &Path) -> io::Result<()> {
    let is_state = path.ancestors().any(|folder| folder.ends_with(STATE_FOLDER));
    create_with_parents(path, if is_state { Users::Nothing } else { Users::Read })
}

/// Also resets an existing folder, which any user could have created.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    create_with_parents(path, Users::Nothing)?;
    Access::new(Users::Nothing)?.impose_on(path)
}

pub(super) fn create_with_parents(path: &Path, users: Users) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_folders)?;
    Access::new(users)?.create_folder(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Takes two renames if `path` is a running program. If nodeup is killed between them, the next apply repairs it.
pub fn replace(new: &Path, path: &Path) -> io::Result<()> {
    sweep_beside(path);
    fs::rename(new, path).or_else(|error| {
        let aside = set_aside(path).ok_or(error)?;
        fs::rename(new, path).inspect_err(|_| drop(fs::rename(aside, path)))
    })
}

pub fn remove(path: &Path) -> io::Result<()> {
    sweep_beside(path);
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => set_aside(path).map(drop).ok_or(error),
        outcome => outcome,
    }
}

/// A running program can be neither replaced nor removed, but it can be renamed.
fn set_aside(path: &Path) -> Option<PathBuf> {
    let mut names = (0..u32::MAX).map(|number| path.with_file_name(format!("{SET_ASIDE}{number}")));
    let aside = names.find(|name| !name.exists()).filter(|_| path.is_file())?;
    fs::rename(path, &aside).ok().map(|()| aside)
}

/// Removes the programs that were set aside. One that still runs is left for a later sweep.
fn sweep_beside(path: &Path) {
    for entry in path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(SET_ASIDE) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Left to NTFS, which journals renames in their order.
pub fn sync(_: &Path) -> io::Result<()> {
    Ok(())
}
