//! Installs software with apt or dnf. A recipe's repository is configured only while it is needed, so that
//! an unattended upgrade never swaps a driver under running pods.

mod installed;

pub use installed::is_missing;

use crate::deadline::Deadline;
use crate::fetch::Client;
use crate::host::{command, files};
use crate::log;
use anyhow::Context;
use nodeup_model::config::{FABRIC_MANAGER, Family, Mode, PackageName, Proxy, Recipe, Repository};
use nodeup_model::plan::Installation;
use std::path::Path;
use std::time::Duration;

const APT_LIST: &str = "/etc/apt/sources.list.d/nodeup.list";
const APT_COMPONENT_LIST: &str = "/etc/apt/sources.list.d/nodeup-component.list";
const APT_COMPONENT_SOURCES: &str = "/etc/apt/sources.list.d/nodeup-component.sources";
const DNF_REPO: &str = "/etc/yum.repos.d/nodeup.repo";
/// apt tells the two forms of key apart by their file names.
const APT_ARMORED_KEY: &str = "/etc/apt/keyrings/nodeup.asc";
const APT_BINARY_KEY: &str = "/etc/apt/keyrings/nodeup.gpg";
const MAX_KEY_BYTES: u64 = 1 << 20;
/// At boot the distribution's own jobs often hold apt's list lock, which has no timeout option.
const LIST_LOCK_TIMEOUT: Duration = Duration::from_secs(120);

fn uses_apt(family: Family) -> bool {
    matches!(family, Family::Debian | Family::Ubuntu)
}

/// NVIDIA renamed its packages with the driver 580. Ubuntu's own keep the branch in their names.
fn fabric_manager(family: Family, driver: &str) -> String {
    let branch: u32 = driver.split('.').next().and_then(|branch| branch.parse().ok()).unwrap_or_default();
    match (family, branch) {
        (Family::Ubuntu, _) | (Family::Debian, ..580) => format!("nvidia-fabricmanager-{branch}={driver}-*"),
        (Family::Debian, _) => format!("nvidia-fabricmanager={driver}-*"),
        (Family::Amazon | Family::Rhel, ..580) => format!("nvidia-fabric-manager-{driver}"),
        (Family::Amazon | Family::Rhel, _) => format!("nvidia-fabricmanager-{driver}"),
    }
}

/// Names the image's own mirrors again, in whichever of apt's two formats it has them, with that component alone.
fn add_component(recipe: &Recipe) -> anyhow::Result<()> {
    let Some(component) = &recipe.component else { return Ok(()) };
    for (own, ours) in [
        ("/etc/apt/sources.list", APT_COMPONENT_LIST),
        ("/etc/apt/sources.list.d/debian.sources", APT_COMPONENT_SOURCES),
    ] {
        let text = std::fs::read_to_string(own).unwrap_or_default();
        if let Some(content) = with_component(&text, component.as_str()) {
            files::write(Path::new(ours), Mode::PRIVATE, content.as_bytes())?;
        }
    }
    Ok(())
}

/// `None` if the sources have that component already, or have no `main`.
fn with_component(sources: &str, component: &str) -> Option<String> {
    let lines = || sources.lines().filter(|line| !line.trim_start().starts_with('#'));
    let has = |word: &str| lines().any(|line| line.split_whitespace().any(|each| each == word));
    let swap = |line: &str| match line.split_once(" main") {
        Some((start, rest)) if rest.is_empty() || rest.starts_with(' ') => format!("{start} {component}\n"),
        _ => format!("{line}\n"),
    };
    (has("main") && !has(component)).then(|| lines().map(swap).collect())
}

pub struct Installer<'a> {
    pub client: &'a Client,
    pub proxy: Option<&'a Proxy>,
    pub deadline: Deadline,
}

impl Installer<'_> {
    pub fn install(&self, installation: &Installation) -> anyhow::Result<()> {
        let name = &installation.name;
        let (family, recipe) = installation
            .recipe
            .as_ref()
            .with_context(|| format!("nodeup cannot install {name} on this distribution; use an image that has it"))?;
        log::info(format!("installing {name}"));
        let recipe = &Recipe { install: self.with_fabric_manager(*family, &recipe.install)?, ..recipe.clone() };
        let outcome = add_component(recipe)
            .and_then(|()| self.add_repository(recipe))
            .and_then(|()| if uses_apt(*family) { self.apt(recipe) } else { self.dnf(recipe) });
        let cleared = [APT_LIST, APT_COMPONENT_LIST, APT_COMPONENT_SOURCES, DNF_REPO, APT_ARMORED_KEY, APT_BINARY_KEY]
            .iter()
            .try_for_each(|path| files::remove(Path::new(path)));
        outcome.and(cleared).with_context(|| {
            format!("cannot install {name} (a machine that reaches no package repository needs an image that has it)")
        })
    }

    /// Fabric Manager refuses to start with any driver but that of its own version.
    fn with_fabric_manager(&self, family: Family, packages: &[PackageName]) -> anyhow::Result<Vec<PackageName>> {
        let resolve = |package: &PackageName| {
            if package.as_str() != FABRIC_MANAGER {
                return Ok(package.clone());
            }
            let driver = command::query("modinfo", &["-F", "version", "nvidia"], self.deadline);
            let driver =
                driver.context("Fabric Manager must match NVIDIA's driver, and this kernel has no such module")?;
            Ok(fabric_manager(family, driver.trim()).parse()?)
        };
        packages.iter().map(resolve).collect()
    }

    fn add_repository(&self, recipe: &Recipe) -> anyhow::Result<()> {
        match &recipe.repository {
            Some(Repository::Apt { url, suite, key }) => {
                let key = self.client.read("the repository's key", key, MAX_KEY_BYTES)?;
                let is_armored = key.trim_ascii_start().starts_with(b"-----");
                let key_path = if is_armored { APT_ARMORED_KEY } else { APT_BINARY_KEY };
                files::write(Path::new(key_path), Mode::PUBLIC, &key)?;
                let line = format!("deb [signed-by={key_path}] {url} {suite}\n");
                files::write(Path::new(APT_LIST), Mode::for_secret(url.may_hold_secret()), line.as_bytes())
            }
            Some(Repository::Dnf(url)) => files::write(
                Path::new(DNF_REPO),
                Mode::PUBLIC,
                &self.client.read("the repository's definition", url, MAX_KEY_BYTES)?,
            ),
            None => Ok(()),
        }
    }

    fn apt(&self, recipe: &Recipe) -> anyhow::Result<()> {
        let options = ["-qy", "-oAcquire::Retries=5", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold"];
        let update = || self.run("apt-get", &options, &["update"], &[]);
        let is_locked = |outcome: &anyhow::Result<()>| {
            outcome.as_ref().is_err_and(|error| error.to_string().contains("Could not get lock"))
        };
        let updated = self
            .deadline
            .within(LIST_LOCK_TIMEOUT)
            .poll(Duration::from_secs(3), || Some(update()).filter(|outcome| !is_locked(outcome)));
        updated.unwrap_or_else(update)?;
        let install = || self.run("apt-get", &options, &["install", "--no-install-recommends"], &recipe.install);
        match install() {
            Err(error) if error.to_string().contains("dpkg was interrupted") => {
                self.run("dpkg", &["--force-confold"], &["--configure", "--pending"], &[]).and_then(|()| install())
            }
            outcome => outcome,
        }
    }

    fn dnf(&self, recipe: &Recipe) -> anyhow::Result<()> {
        // These two steps may fail: not every release has them, and the image may have its own repositories.
        for (action, name) in [(&["install"][..], &recipe.first), (&["module", "enable"], &recipe.module)] {
            if let Some(name) = name
                && let Err(error) = self.run("dnf", &["-y"], action, std::slice::from_ref(name))
            {
                log::warning(format!("going on without {name}: {error:#}"));
            }
        }
        self.run("dnf", &["-y", "--setopt=install_weak_deps=False"], &["install"], &recipe.install)
    }

    fn run(&self, program: &str, options: &[&str], action: &[&str], packages: &[PackageName]) -> anyhow::Result<()> {
        let mut manager = command::new(program);
        manager.args(options).args(action).args(packages.iter().map(PackageName::as_str));
        manager.env("DEBIAN_FRONTEND", "noninteractive").envs(self.proxy.map(Proxy::environment).unwrap_or_default());
        command::run(&mut manager, self.deadline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fabric_manager_has_the_drivers_version() {
        assert_eq!(fabric_manager(Family::Ubuntu, "580.65.06"), "nvidia-fabricmanager-580=580.65.06-*");
        assert_eq!(fabric_manager(Family::Debian, "580.65.06"), "nvidia-fabricmanager=580.65.06-*");
        assert_eq!(fabric_manager(Family::Rhel, "570.133.20"), "nvidia-fabric-manager-570.133.20");
    }

    #[test]
    fn a_component_is_added_from_the_images_own_mirrors() {
        let added = |sources| with_component(sources, "contrib");
        assert_eq!(added("# contrib\ndeb http://a b main non-free\n").unwrap(), "deb http://a b contrib\n");
        assert_eq!(added("URIs: http://a\nComponents: main\n").unwrap(), "URIs: http://a\nComponents: contrib\n");
        assert_eq!([added("deb http://a b main contrib"), added("")], [None, None]);
    }
}
