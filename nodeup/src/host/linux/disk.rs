use nodeup_model::config::Mode;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown};
use std::path::Path;

pub use std::fs::{create_dir_all as create_folders, remove_file as remove, rename as replace};
pub use std::os::unix::fs::symlink;

/// Whether `mode_of` gives what was set.
pub const KEEPS_MODES: bool = true;

/// Private until `set_mode`.
pub fn create_new(path: &Path, _: Mode) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// Allocates the blocks for `size` bytes at once, which makes the writes cheaper. `file` must be empty, and stays so.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn reserve(file: &File, size: u64) {
    #[cfg(target_os = "linux")]
    if rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, size).is_err() {
        // ext4 keeps the blocks that it found, which would leave the disk full for others. A write will say what is wrong.
        let _ = file.set_len(0);
    }
}

pub fn set_mode(file: &File, mode: Mode) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode.bits()))
}

pub fn mode_of(metadata: &Metadata) -> Mode {
    Mode::from_bits(metadata.permissions().mode())
}

pub fn copy_owner(metadata: &Metadata, path: &Path) -> io::Result<()> {
    chown(path, Some(metadata.uid()), Some(metadata.gid()))
}

pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// A file or a folder.
pub fn sync(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        // A file system that cannot be written, such as squashfs, has no sync.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn reserving_takes_blocks_and_adds_no_bytes() {
        use std::os::unix::fs::MetadataExt;
        // Unlike some file systems on disk, tmpfs can always reserve.
        let file = tempfile::tempfile_in("/dev/shm").unwrap();
        super::reserve(&file, 1 << 20);
        let metadata = file.metadata().unwrap();
        assert_eq!((metadata.len(), metadata.blocks() * 512 >= 1 << 20), (0, true));
    }

    #[test]
    fn a_file_system_without_sync_is_no_failure() {
        super::sync("/proc/version".as_ref()).unwrap();
        super::sync("/proc/missing".as_ref()).unwrap_err();
    }
}
