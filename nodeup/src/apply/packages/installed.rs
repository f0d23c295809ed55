//! Asks dpkg or rpm what is installed.

use super::uses_apt;
use crate::deadline::Deadline;
use crate::host::{Root, command};
use nodeup_model::config::{Family, PackageName};
use nodeup_model::plan::Installation;

/// The ways in which dnf lets a package be named.
const RPM_SPELLINGS: &str = concat!(
    r"--queryformat=%{NAME}\n%{NAME}.%{ARCH}\n%{NAME}-%{VERSION}\n%{NAME}-%{VERSION}-%{RELEASE}\n",
    r"%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n%{NAME}-%{EPOCHNUM}:%{VERSION}-%{RELEASE}.%{ARCH}\n",
);

/// Whether installing it would do anything. Asks no server.
pub fn is_missing(root: &Root, installation: &Installation, deadline: Deadline) -> bool {
    match (&installation.unless_program, &installation.recipe) {
        (Some(program), _) => !root.has_program(program),
        (None, Some((family, recipe))) => !recipe.install.iter().all(|name| is_installed(*family, name, deadline)),
        (None, None) => true,
    }
}

fn is_installed(family: Family, package: &PackageName, deadline: Deadline) -> bool {
    let package = package.as_str();
    if has_wildcard_name(family, package) {
        // Only the repository knows every package that the pattern matches.
        false
    } else if uses_apt(family) {
        let (name, version) = package.split_once('=').unwrap_or((package, "*"));
        let listed =
            command::query("dpkg-query", &["--show", "--showformat=${db:Status-Status} ${Version}\\n", name], deadline);
        lists(listed, &format!("installed {version}"))
    } else if package.contains('*') {
        lists(command::query("rpm", &["--query", "--all", RPM_SPELLINGS], deadline), package)
    } else {
        [&["--query", package][..], &["--query", "--whatprovides", package]]
            .iter()
            .any(|query| command::query("rpm", query, deadline).is_some())
    }
}

/// apt's version follows a `=`, and dnf's a `-`.
fn has_wildcard_name(family: Family, package: &str) -> bool {
    let Some((start, _)) = package.split_once('*') else { return false };
    if uses_apt(family) {
        !start.contains('=')
    } else {
        !start.split('-').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_digit()))
    }
}

fn lists(lines: Option<String>, pattern: &str) -> bool {
    lines.is_some_and(|lines| lines.lines().any(|line| matches(pattern, line)))
}

/// A `*` matches any text, as it does for apt and dnf.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_in_the_name_is_told_from_one_in_the_version() {
        for (family, package, is_in_name) in [
            (Family::Debian, "linux-headers-6*", true),
            (Family::Debian, "nfs-common=1:2.6*", false),
            (Family::Rhel, "kernel-modules*", true),
            (Family::Rhel, "kernel*-devel-5.14", true),
            (Family::Rhel, "nfs-utils-2.5*", false),
            (Family::Rhel, "nfs-utils", false),
        ] {
            assert_eq!(has_wildcard_name(family, package), is_in_name, "{package}");
        }
    }

    #[test]
    fn a_wildcard_is_met_by_any_installed_version_that_it_covers() {
        let listed = "config-files 3.0-1\ninstalled 1:2.6.2-4+deb12u1\ninstalled 1:2.7-1\n";
        for (version, is_met) in [
            ("*", true),
            ("1:2.7-1", true),
            ("1:2.6*", true),
            ("*2.6*deb12*", true),
            ("1:2.*-1", true),
            ("1:2.6", false),
            ("1:2.5*", false),
            ("3.0*", false),
            ("1:2.7-1*1", false),
        ] {
            assert_eq!(lists(Some(listed.into()), &format!("installed {version}")), is_met, "{version}");
        }
    }
}
