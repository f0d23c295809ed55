//! The docs list the codes that the source has, and no others.

use crate::project::{assert_none, files_in};
use std::collections::BTreeSet;
use system_tests::programs::workspace;

const SOURCES: [&str; 3] = ["cloudup/src", "cloudup/containerd-toml/src", "cloudup/kubelet-rules/src"];
const ONE_WORD_CODES: [&str; 2] = ["internal", "skipped"];

fn looks_like_code(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    (text.contains('-') && text.split('-').all(is_word)) || ONE_WORD_CODES.contains(&text)
}

fn texts_in(folder: &str) -> Vec<String> {
    files_in(&workspace().join(folder)).into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

#[test]
fn the_page_and_the_source_agree() {
    let sources: Vec<_> = SOURCES.into_iter().flat_map(texts_in).collect();
    // Texts in the source that only look like codes.
    let lookalikes = texts_in("tests/cli/not-codes").concat();
    let texts = sources.iter().flat_map(|source| source.split("#[cfg(test)]").next().unwrap().split('"'));
    let in_source: BTreeSet<_> =
        texts.filter(|text| looks_like_code(text) && !lookalikes.lines().any(|line| line == *text)).collect();

    let pages = texts_in("docs");
    let rows = pages.iter().filter_map(|page| page.split_once("\n## Codes")).flat_map(|(_, tables)| tables.lines());
    let on_page: BTreeSet<_> = rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();

    let missing = in_source
        .difference(&on_page)
        .map(|code| format!("add {code} under `## Codes` in docs/, or to tests/cli/not-codes/"));
    assert_none(missing.chain(on_page.difference(&in_source).map(|code| format!("the source no longer has {code}"))));
}
