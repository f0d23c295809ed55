//! Gives the baseline's generator the same assets, cluster and mirror that nodeup gets.

use super::sides::{IMAGE_HOST, Network};
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};
use system_tests::lab::{Containerd, Lab};
use system_tests::programs::workspace;
use system_tests::testbed::Testbed;

pub fn user_data(
    lab: &Lab,
    testbed: &Testbed,
    containerd: &Containerd,
    mirror_url: &str,
    network: Network,
) -> Result<Vec<u8>> {
    let folder = lab.scratch("baseline")?;
    ["assets", "run"].iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
    for (name, source) in [
        (format!("containerd-{}.tar.gz", containerd.version), &containerd.tarball),
        ("runc.amd64".into(), &lab.runc().path),
        ("cni-plugins.tgz".into(), &lab.cni().path),
        ("kubelet".into(), &lab.kubelet().path),
    ] {
        symlink(source, folder.join("assets").join(name))?;
    }
    let settings = [
        ("API_URL", testbed.control_plane.url()),
        ("ASSET_URL", testbed.files.mount("baseline", folder.join("assets"))),
        ("MIRROR_URL", mirror_url.into()),
        ("IMAGE_HOST", IMAGE_HOST.into()),
        ("HAS_ADD_ON", (network == Network::AddOn).to_string()),
        ("BOOTSTRAP_TOKEN", testbed.control_plane.bootstrap_token().into()),
        ("CA_BASE64", BASE64_STANDARD.encode(testbed.control_plane.ca_pem())),
    ];
    fs::write(folder.join("run/env"), settings.map(|(name, value)| format!("{name}={value}\n")).concat())?;

    let own = || workspace().join("tests/benches/boot_time/baseline.sh");
    let generator = env::var_os("BOOT_TIME_BASELINE").map_or_else(own, Into::into);
    let output = Command::new(&generator).env("LAB_DIR", &folder).output();
    let output = output.with_context(|| format!("running {}", generator.display()))?;
    ensure!(output.status.success(), "{}: {}", generator.display(), String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
