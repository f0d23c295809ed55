//! The host's table of names.

use anyhow::Context;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub const FILE: &str = "/etc/hosts";

/// Writes in place, so that the file keeps its owner and its SELinux label.
pub fn append(path: &Path, lines: &[String]) -> anyhow::Result<()> {
    let append = || -> io::Result<()> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut old = Vec::new();
        file.read_to_end(&mut old)?;
        let end_of_last_line = if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" };
        file.write_all(format!("{end_of_last_line}{}\n", lines.join("\n")).as_bytes())
    };
    append().with_context(|| format!("cannot write {}", path.display()))
}

#[test]
fn lines_are_added_whole_however_the_file_ends() {
    for (old, kept) in [(None, ""), (Some(""), ""), (Some("old"), "old\n"), (Some("old\n"), "old\n")] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hosts");
        old.inspect(|old| std::fs::write(&path, old).unwrap());
        append(&path, &["one".into(), "two".into()]).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), format!("{kept}one\ntwo\n"), "{old:?}");
    }
}
