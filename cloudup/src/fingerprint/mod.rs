//! Makes a Config's fingerprint. What goes into it is a stored format of a kind: were that to change, every node of an
//! unchanged spec would be called stale.

pub mod aspects;

use crate::model::{Cluster, Group, Launch};
use crate::node::{Setup, UNREGISTERED};
use nodeup_model::config::{Config, Fingerprint, Impact, Os, Revision, SecretPlace, Sha256, Taint, Version};
use nodeup_model::user_data::Part;
use ring::pbkdf2;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;

/// Whoever knows the rest of a spec could otherwise test guesses of a password against a fingerprint at little cost.
const ROUNDS_FOR_SECRETS: NonZeroU32 = NonZeroU32::new(100_000).unwrap();

/// What a fingerprint covers besides the Config and the user's parts.
pub struct Surroundings {
    kubelet: Version,
    containerd: Version,
    controller_labels: BTreeMap<String, String>,
    is_kops: bool,
    launch: Map<String, Value>,
}

impl Surroundings {
    pub fn of(cluster: &Cluster, group: &Group, launch: &Launch, setup: &Setup) -> Self {
        Self {
            kubelet: group.kubernetes.version,
            containerd: setup.containerd_version.requested.version,
            controller_labels: setup.controller_labels.clone(),
            is_kops: cluster.is_kops,
            launch: launch.lifelong_settings(group, &setup.controller_labels),
        }
    }
}

/// Groups mostly share their secrets, so each set of those is stretched once.
#[derive(Default)]
pub struct Fingerprinter {
    stretched: HashMap<String, [u8; 32]>,
}

impl Fingerprinter {
    pub fn revision_of(&mut self, config: &Config, parts: &[Part], surroundings: Surroundings) -> Revision {
        let Surroundings { kubelet, containerd, controller_labels, is_kops, launch } = surroundings;
        let mut config = after_joining(config);
        let containers = aspects::of_containers(&config);
        let [a, b, c, ..] = self.digest(&config, containers.clone().into(), None);
        let mut revision = Revision {
            containers: format!("{a:02x}{b:02x}{c:02x}"),
            fingerprint: Fingerprint::default(),
            kubelet,
            containerd,
            controller_labels: if is_kops { controller_labels.clone() } else { BTreeMap::new() },
        };
        config.revision = Some(revision.clone());
        let live = json!({"config": config, "controllerLabels": controller_labels});
        let secret_parts = (!parts.is_empty()).then(|| json!(parts));
        revision.fingerprint = Fingerprint {
            live: self.digest(&config, live, holders_of_secrets(&config)),
            drain: self.digest(&config, aspects::of_drain(&config, containers).into(), None),
            replace: self.digest(&config, aspects::of_replacement(&config, &launch, parts).into(), secret_parts),
        };
        revision
    }

    /// The same whatever the order of the maps' keys.
    fn digest(&mut self, config: &Config, value: Value, secrets: Option<Value>) -> [u8; 6] {
        let stretched = secrets.map(|secrets| self.stretch(&config.cluster, secrets));
        let mut all = json!([config.cluster, config.group, value, stretched]);
        all.sort_all_objects();
        let [a, b, c, d, e, f, ..] = Sha256::of(all.to_string().as_bytes()).to_bytes();
        [a, b, c, d, e, f]
    }

    fn stretch(&mut self, salt: &str, mut secrets: Value) -> [u8; 32] {
        secrets.sort_all_objects();
        *self.stretched.entry(secrets.to_string()).or_insert_with_key(|text| {
            let mut bytes = [0; 32];
            pbkdf2::derive(
                pbkdf2::PBKDF2_HMAC_SHA256,
                ROUNDS_FOR_SECRETS,
                salt.as_bytes(),
                text.as_bytes(),
                &mut bytes,
            );
            bytes
        })
    }
}

/// A Windows node cannot be changed from a pod.
pub fn on_system(impact: Impact, os: Os) -> Impact {
    if os == Os::Windows && impact != Impact::None { Impact::Replace } else { impact }
}

/// Without what only gets a node started: its token, where it downloads from, its wait in a warm pool, and the taint
/// that Karpenter lifts.
pub fn after_joining(config: &Config) -> Config {
    let mut taints = Taint::all_in(config);
    taints.retain(|taint| taint.key != UNREGISTERED);
    let mut config = Config { format_version: 0, revision: None, aws: None, warm_pool: None, ..config.clone() };
    config.kubelet.config.insert("registerWithTaints".into(), json!(taints));
    if let Some(token) = config.join.as_mut().and_then(|join| join.credential.token_mut()) {
        token.clear();
    }
    config.secret_references.retain(|reference| reference.place != SecretPlace::BootstrapToken);
    config.assets.iter_mut().for_each(|asset| asset.urls.clear());
    config.files.sort_by(|a, b| a.path.cmp(&b.path));
    config
}

fn holders_of_secrets(config: &Config) -> Option<Value> {
    Config { join: None, ..config.clone() }.holds_secret().then(|| {
        json!({
            "proxy": config.proxy,
            "kubelet": config.kubelet.holds_secret().then_some(&config.kubelet.config),
            "containerd": config.containerd.secret.then_some(&config.containerd_config),
            "files": Vec::from_iter(config.files.iter().filter(|file| file.secret)),
            "units": Vec::from_iter(config.units.iter().filter(|unit| unit.secret)),
        })
    })
}
