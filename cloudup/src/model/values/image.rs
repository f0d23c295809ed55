//! Container images' names.

use crate::report::Code;
use crate::spec::Text;
use nodeup_model::config::{Sha256, made_of};

/// Reads a name and spells it in full, as containerd stores it: `busybox` is `docker.io/library/busybox:latest`.
pub fn read(field: &Text) -> Option<String> {
    field.check(Code::InvalidImage, "an image's name", full_name)
}

pub fn host(full_name: &str) -> &str {
    full_name.split('/').next().unwrap_or_default()
}

pub fn full_name(text: &str) -> Result<String, &'static str> {
    if text.contains("://") {
        return Err("write it without a scheme, as in registry.example.com/agent:1.2");
    }
    let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
    let (host, rest) = match name.split_once('/') {
        Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => (host, rest),
        _ => ("docker.io", name),
    };
    let (repository, tag) = rest.split_once(':').map_or((rest, None), |(repository, tag)| (repository, Some(tag)));
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let is_part = |part: &str| {
        made_of(part, "._-")
            && !part.contains(char::is_uppercase)
            && part.starts_with(is_alphanumeric)
            && part.ends_with(is_alphanumeric)
    };
    if !made_of(host, ".-:[]") || host.starts_with('-') || !repository.split('/').all(is_part) {
        return Err("a repository's name has lower-case letters, digits, `.`, `_`, `-` and `/`");
    }
    if tag.is_some_and(|tag| !made_of(tag, "._-") || tag.len() > 128 || tag.starts_with(['.', '-'])) {
        return Err("a tag has up to 128 letters, digits, `.`, `_` and `-`");
    }
    let library = if host == "docker.io" && !repository.contains('/') { "library/" } else { "" };
    match digest {
        // containerd drops the tag of a name that has a digest.
        Some(digest) if digest.starts_with("sha256:") && digest.parse::<Sha256>().is_ok() => {
            Ok(format!("{host}/{library}{repository}@{digest}"))
        }
        Some(_) => Err("a digest is `@sha256:` and 64 hexadecimal digits"),
        None => Ok(format!("{host}/{library}{repository}:{}", tag.unwrap_or("latest"))),
    }
}

/// Whether a host is one of Amazon's container registries.
pub fn is_ecr(host: &str) -> bool {
    host.contains(".dkr.ecr") || host.contains(".dkr-ecr")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_in_full() {
        for (typed, full) in [
            ("busybox", "docker.io/library/busybox:latest"),
            ("a/b:1", "docker.io/a/b:1"),
            ("[::1]:5000/b", "[::1]:5000/b:latest"),
            ("localhost/b:V1", "localhost/b:V1"),
        ] {
            assert_eq!(full_name(typed).unwrap(), full);
        }
        for bad in ["", "A/b", "a b", "https://r.example/a", "r.example/a:", "a@sha256:00", "--rm"] {
            assert!(full_name(bad).is_err(), "{bad}");
        }
    }
}
