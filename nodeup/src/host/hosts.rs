//! The host's table of names.

use nodeup_model::plan::HOST_LINE_MARK;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

pub const FILE: &str = "/etc/hosts";

/// Writes in place, so that the file keeps its owner and its SELinux label. False if the hosts unit must do the work:
/// the file has old lines of ours, which would be tried first, or cannot be written this way.
pub fn try_append(path: &Path, lines: &[String]) -> bool {
    let Ok(mut file) = File::options().read(true).append(true).create(true).open(path) else { return false };
    let mut old = String::new();
    if file.read_to_string(&mut old).is_err() || old.contains(HOST_LINE_MARK) {
        return false;
    }
    let end_of_last_line = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    file.write_all(format!("{end_of_last_line}{}\n", lines.join("\n")).as_bytes()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn lines_are_added_whole_however_the_file_ends() {
        for (old, kept) in [(None, ""), (Some(""), ""), (Some("old"), "old\n"), (Some("old\n"), "old\n")] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("hosts");
            if let Some(old) = old {
                fs::write(&path, old).unwrap();
            }
            assert!(try_append(&path, &["one".into(), "two".into()]));
            assert_eq!(fs::read_to_string(path).unwrap(), format!("{kept}one\ntwo\n"), "{old:?}");
        }
    }

    #[test]
    fn a_file_with_old_lines_of_ours_or_that_cannot_be_written_is_left_to_the_unit() {
        const STALE: &str = "192.0.2.1 api.internal.example.com # nodeup\n";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hosts");
        fs::write(&path, STALE).unwrap();
        assert!(!try_append(&path, &["new".into()]));
        assert_eq!(fs::read_to_string(path).unwrap(), STALE);
        assert!(!try_append(folder.path(), &["new".into()]));
    }
}
