//! Registries and snapshotters. Source: `ValidateImageConfig` and `CheckLocalImagePullConfigs`.

use super::pulling::{pulls_locally, snapshotter_keys};
use super::{Rules, choose, join};
use crate::Severity::{Error, Warning};
use crate::path::{CRI, IMAGES, PLUGINS};
use crate::{Code, Release, plugin};

pub(super) const REGISTRY: &[&str] = &[PLUGINS, IMAGES, "registry"];
const CONFIG_PATH: &[&str] = &[PLUGINS, IMAGES, "registry", "config_path"];
const SNAPSHOTTER: &str = "io.containerd.snapshotter.v1";

pub(super) fn check(rules: &mut Rules) {
    let settings = rules.settings;
    if let Some(config_path) = settings.text(CONFIG_PATH) {
        beside_config_path(rules);
        folder_list(rules, config_path);
    } else {
        beside_default_config_path(rules);
    }
    for key in snapshotter_keys(settings) {
        snapshotter(rules, &key);
    }
}

/// On Linux, 2.2.0 and 2.2.1 have a `config_path` by default. Their migration also puts it in place of an empty one.
fn beside_default_config_path(rules: &mut Rules) {
    let settings = rules.settings;
    let Some(patch @ ..2) = rules.node.patch.filter(|_| settings.release == Release::new(2, 2)) else { return };
    let is_cleared =
        settings.get(CONFIG_PATH).is_some() && settings.get(&["version"]).and_then(|it| it.as_integer()) == Some(3);
    let mirrors = join(REGISTRY, &["mirrors"]);
    if !rules.node.is_windows && !is_cleared && !settings.keys(&mirrors).is_empty() {
        let message =
            format!("containerd 2.2.{patch} has a `config_path` by default, and `mirrors` beside it stops the CRI");
        let help = "use containerd 2.2.2 or later, or move the mirrors to `containerd.registryMirrors`";
        rules.report(Error, Code::Conflict, &[&mirrors], message, help);
    }
}

fn beside_config_path(rules: &mut Rules) {
    let settings = rules.settings;
    let mirrors = join(REGISTRY, &["mirrors"]);
    for host in settings.keys(&mirrors) {
        let message = "`mirrors` beside `config_path` stops the CRI";
        let help = "move the mirror to `containerd.registryMirrors`, which writes it under `config_path`";
        rules.report(Error, Code::Conflict, &[&join(&mirrors, &[host]), CONFIG_PATH], message, help);
    }
    for host in settings.keys(&join(REGISTRY, &["configs"])) {
        let tls = [PLUGINS, CRI, "registry", "configs", host, "tls"];
        if settings.at(&tls).is_some() {
            let message = "a registry's `tls` beside `config_path` stops the CRI";
            let help = "set `caCert`, `clientCert` or `skipVerify` in `containerd.registries`";
            rules.report(Error, Code::Conflict, &[&tls, CONFIG_PATH], message, help);
        }
    }
}

fn folder_list(rules: &mut Rules, config_path: &str) {
    let release = rules.settings.release;
    // On Windows a colon follows the drive, and a semicolon separates.
    let separator = if config_path.starts_with('/') { ':' } else { ';' };
    // `containerd config default` prints this list, and it does no harm while there is no mirror to miss.
    let is_idle = config_path == "/etc/containerd/certs.d:/etc/docker/certs.d" && !rules.node.has_hosts_files;
    if !is_idle && config_path.contains(separator) && release >= Release::new(2, 1) && !pulls_locally(rules.settings) {
        let message = format!(
            "containerd {release} takes this `config_path` for one folder when it pulls, and so finds no mirror"
        );
        let help = "name one folder, or set `use_local_image_pull = true`";
        rules.report(Warning, Code::ConfigPathList, &[CONFIG_PATH], message, help);
    }
}

fn snapshotter(rules: &mut Rules, key: &[&str]) {
    let settings = rules.settings;
    let release = settings.release;
    let Some(name) = settings.text(key) else { return };

    let built_in = plugin::built_in().iter().filter(|plugin| plugin.is_in(release));
    let built_in = built_in.filter_map(|plugin| plugin.name.strip_prefix(SNAPSHOTTER)?.strip_prefix('.'));
    let proxies = settings
        .keys(&["proxy_plugins"])
        .into_iter()
        .filter(|proxy| matches!(settings.text(&["proxy_plugins", proxy, "type"]), Some("snapshot" | SNAPSHOTTER)));
    let available: Vec<_> = built_in.chain(proxies).collect();

    if !available.contains(&name) {
        let severity = if release > Release::NEWEST { Warning } else { rules.undefined() };
        let message = format!("the snapshotter `{name}` is neither built into containerd {release} nor a proxy plugin");
        let help = choose(name, &available, r#"add it to `proxy_plugins` with `type = "snapshot"`"#);
        rules.report(severity, Code::Snapshotter, &[key], message, help);
    } else if settings.list(&["disabled_plugins"]).contains(&&*format!("{SNAPSHOTTER}.{name}")) {
        let message = format!("the snapshotter `{name}` is in use, but among `disabled_plugins`");
        rules.report(Error, Code::Snapshotter, &[&["disabled_plugins"], key], message, "enable it, or use another");
    }
}
