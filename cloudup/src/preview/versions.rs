//! A change of a program's version, in words.

use crate::model::kubernetes::MAX_MINORS_BEHIND;
use containerd_toml::{Builder, Release, SourceId};
use nodeup_model::config::{Config, Version};

/// What is unusual about it, if anything.
pub fn caution(program: &str, old: Version, new: Version) -> Option<String> {
    let what = if new < old {
        "is a downgrade"
    } else if new.major == old.major && new.minor > old.minor + 1 {
        "skips a minor version"
    } else {
        return None;
    };
    Some(format!("{program} {old} to {new} {what}"))
}

/// The control plane is upgraded before the nodes, so the old kubelets meet an API server of at least the new version.
pub fn skew(old: Version, new: Version) -> Option<String> {
    (new.minor > old.minor + MAX_MINORS_BEHIND)
        .then(|| format!("the running kubelets of {old} are outside the skew policy of a {new} cluster; go in steps"))
}

/// `old`, with containerd's settings where the release of `new` reads them. A key that has only moved is no change.
pub fn in_schema_of(old: &Config, new: &Config) -> Config {
    let release = |config: &Config| {
        let version = config.revision.as_ref()?.containerd;
        Some(Release { major: version.major, minor: version.minor })
    };
    let mut moved = old.clone();
    if let Some((_, to)) = release(old).zip(release(new)).filter(|(from, to)| from != to) {
        let mut builder = Builder::new(to);
        builder.merge_toml(SourceId(0), &old.containerd_config);
        moved.containerd_config = builder.finish().text;
    }
    moved
}
