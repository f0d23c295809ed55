use crate::{USER, check_table, expand, release, value};
use containerd_toml::{Built, check_override};

fn checked(version: &str, toml: &str) -> Built {
    let text = expand(toml);
    let built = check_override(release(version), USER, &text);
    assert_eq!(built.text, text);
    built
}

#[test]
fn findings() {
    check_table(include_str!("overrides.txt"), checked);
}

#[test]
fn only_what_takes_effect_can_be_read_back() {
    for (version, toml, expected) in [
        ("1.7", "version = 2\n$C.sandbox_image = 'p'", r#""p""#),
        ("2.1", "version = 2\n$C.sandbox_image = 'p'", r#""p""#),
        ("2.1", "version = 3\n$C.sandbox_image = 'p'", "none"),
        ("2.1", "version = ", "none"),
    ] {
        assert_eq!(value(&checked(version, toml), "$I.pinned_images.sandbox"), expected, "{toml}");
    }
}
