use crate::{check_table, merged};
use containerd_toml::Code;

#[test]
fn single_keys() {
    check_table(include_str!("keys.txt"), merged);
}

#[test]
fn combinations() {
    check_table(include_str!("combinations.txt"), merged);
}

/// The compiler cannot tell that a public enum's variant is unused.
#[test]
fn each_code_has_a_row() {
    let tables = [include_str!("keys.txt"), include_str!("combinations.txt"), include_str!("overrides.txt")].concat();
    let findings = tables.lines().flat_map(|row| row.split(" | ").skip(2));
    let found: Vec<_> = findings.filter_map(|finding| finding.split(' ').nth(1)).collect();
    // These need more than one TOML text, so `merging` and `imports` test them.
    let apart = [Code::BadPath, Code::ReplacedTable, Code::HostsFile].map(Code::text);
    for code in Code::topics().flat_map(|topic| topic.codes).filter(|code| !apart.contains(&code.text)) {
        assert!(found.contains(&code.text.strip_prefix("containerd-").unwrap()), "{} has no row", code.text);
    }
}
