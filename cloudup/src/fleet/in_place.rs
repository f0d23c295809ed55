//! Brings a Config to running nodes. A privileged pod of the sandbox image runs the host's own `nodeup`, which takes the
//! request from a Secret and hands it to systemd. The node then answers on its Node.

use super::session::{Poll, Session, random_id};
use crate::kubernetes::{Node, Pod, SYSTEM_NAMESPACE, in_namespace};
use crate::pack::gzip;
use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use nodeup_model::config::{AssetName, Config, DEFAULT_SANDBOX_IMAGE, Os};
use nodeup_model::fleet::{self, Agent, Entry, Phase, Request, Update};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

/// On our pods and Secrets.
pub const LABEL: &str = "nodeup/roll";
/// The API server's limit on a Secret, less room for the request.
const MAX_PACKED_CONFIG_BYTES: usize = 1_000_000;
/// The pod needs no pull, so this is only for a node that is very busy.
const TIME_TO_START: Duration = Duration::from_secs(300);

enum Outcome {
    AtWork,
    Done,
    /// In the node's own words.
    Failed(String),
}

pub fn is_at_work(node: &Node) -> bool {
    matches!(outcome_on(node), Outcome::AtWork)
}

fn outcome_on(node: &Node) -> Outcome {
    match node.record::<Update>(fleet::UPDATE).map(|update| update.phase) {
        Some(Phase::Running { boot_id }) if boot_id == node.status.node_info.boot_id => Outcome::AtWork,
        Some(Phase::Running { .. }) => {
            Outcome::Failed("it rebooted in the middle of the change; the next roll applies it again".into())
        }
        Some(Phase::Failed { message }) => Outcome::Failed(message),
        Some(Phase::Done) | None => Outcome::Done,
    }
}

impl Session<'_> {
    /// Returns what went wrong on which nodes. It waits for all of them, since a node carries on by itself.
    pub fn apply_in_place(
        &self,
        nodes: &[&Node],
        config: &Config,
        is_drained: bool,
        watch: Duration,
    ) -> anyhow::Result<Vec<(String, String)>> {
        let request = Request {
            id: random_id()?,
            timeout_seconds: self.settings.timeout.as_secs(),
            watch_seconds: watch.as_secs(),
            is_drained,
            nodeup: config.asset(AssetName::Nodeup).cloned(),
            proxy: config.proxy.clone(),
            aws: config.aws.clone(),
        };
        let name = format!("nodeup-roll-{}", request.id);
        self.create("secrets", &secret(&name, &request, config)?)?;
        let mut pending = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            let pod_name = format!("{name}-{index}");
            self.create("pods", &pod(&pod_name, &name, node, config, &request))?;
            self.progress.say(&format!("{}: applying", node.name()));
            pending.push((node.name(), pod_name));
        }

        let start = Instant::now();
        let mut failures = Vec::new();
        let longest = TIME_TO_START.saturating_add(Duration::from_secs(request.longest_seconds()));
        self.wait(longest, || {
            for (node, pod) in std::mem::take(&mut pending) {
                match self.outcome(node, &pod, &request.id, start.elapsed() > TIME_TO_START)? {
                    Outcome::Done => {}
                    Outcome::Failed(words) => failures.push((node.into(), words)),
                    Outcome::AtWork => pending.push((node, pod)),
                }
            }
            Ok(pending
                .first()
                .map_or(Poll::Done(()), |(node, _)| Poll::Waiting(format!("{node} to take the change, and stay well"))))
        })?;
        self.remove_pods_and_secrets()?;
        Ok(failures)
    }

    fn outcome(&self, name: &str, pod: &str, id: &str, is_late: bool) -> anyhow::Result<Outcome> {
        // An autoscaler may remove a node at any time.
        let Some(node) = self.node(name)? else { return Ok(Outcome::Done) };
        if node.record::<Update>(fleet::UPDATE).is_some_and(|update| update.id == id) {
            return Ok(outcome_on(&node));
        }
        let Some(pod) = self.api()?.get::<Pod>(&in_namespace(SYSTEM_NAMESPACE, "pods"), pod)? else {
            return Ok(Outcome::Failed("the pod that brings the change was deleted".into()));
        };
        Ok(match pod.status.phase.as_str() {
            "Failed" => Outcome::Failed(format!("the pod that brings the change failed: {}", pod.status_messages())),
            "Pending" if is_late => {
                Outcome::Failed(format!("the pod that brings the change does not start: {}", pod.status_messages()))
            }
            "Succeeded" if is_late => Outcome::Failed(
                "it took the change and has said nothing since; see `journalctl -t nodeup` there".into(),
            ),
            _ => Outcome::AtWork,
        })
    }

    /// Waits for an update that an earlier run began. Returns the node's words if it fails while we wait.
    pub fn wait_for_earlier_update(&self, node: &Node) -> anyhow::Result<Option<String>> {
        if !is_at_work(node) {
            return Ok(None);
        }
        let name = node.name();
        let waited = self.try_to_wait(self.settings.timeout.saturating_add(self.settings.watch), || {
            Ok(match self.node(name)?.as_ref().map_or(Outcome::Done, outcome_on) {
                Outcome::AtWork => Poll::Waiting(format!("{name} to finish an earlier roll's change")),
                Outcome::Done => Poll::Done(None),
                Outcome::Failed(words) => Poll::Done(Some(words)),
            })
        })?;
        Ok(waited.unwrap_or_default())
    }

    pub fn remove_pods_and_secrets(&self) -> anyhow::Result<()> {
        ["pods", "secrets"]
            .iter()
            .try_for_each(|kind| Ok(self.api()?.delete_labelled(&in_namespace(SYSTEM_NAMESPACE, kind), LABEL)?))
    }

    fn create(&self, kind: &str, object: &Value) -> anyhow::Result<()> {
        match self.api()?.create::<IgnoredAny>(&in_namespace(SYSTEM_NAMESPACE, kind), object) {
            // The name is random, so an attempt whose answer was lost has made it.
            Err(error) if error.is_conflict() => Ok(()),
            answer => answer.map(drop).with_context(|| format!("cannot create the roll's {kind}")),
        }
    }
}

fn secret(name: &str, request: &Request, config: &Config) -> anyhow::Result<Value> {
    let packed = gzip(&serde_json::to_vec(config)?)?;
    ensure!(
        packed.len() <= MAX_PACKED_CONFIG_BYTES,
        "the Config of {} is {} bytes compressed, and a Secret holds {MAX_PACKED_CONFIG_BYTES}; have a hook download large files",
        config.group,
        packed.len()
    );
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {LABEL: request.id}},
        "immutable": true,
        "data": {
            fleet::REQUEST_KEY: BASE64_STANDARD.encode(serde_json::to_vec(request)?),
            fleet::CONFIG_KEY: BASE64_STANDARD.encode(packed),
        },
    }))
}

/// It has no priority, since a critical pod would make a full kubelet end another.
fn pod(name: &str, secret: &str, node: &Node, config: &Config, request: &Request) -> Value {
    let Entry { program, image } =
        node.record::<Agent>(fleet::AGENT).and_then(|agent| agent.entry).unwrap_or_else(|| Entry {
            program: AssetName::Nodeup.program(Os::Linux).to_string(),
            image: config.containerd.sandbox_image.clone().unwrap_or(DEFAULT_SANDBOX_IMAGE.into()),
        });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {LABEL: request.id}},
        "spec": {
            "nodeName": node.name(),
            "restartPolicy": "Never",
            "hostPID": true,
            "hostNetwork": true,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            // So that it is gone at once, even from a node whose kubelet is down.
            "terminationGracePeriodSeconds": 0,
            "tolerations": [{"operator": "Exists"}],
            "containers": [{
                "name": "nodeup",
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                // The kubelet would take `$(NAME)` for a variable.
                "command": ["/nodeup", "receive", program.replace('$', "$$")],
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {"privileged": true, "runAsUser": 0, "runAsGroup": 0},
                "volumeMounts": [
                    {"name": "nodeup", "mountPath": "/nodeup", "readOnly": true},
                    {"name": "request", "mountPath": fleet::SECRET_FOLDER, "readOnly": true},
                ],
            }],
            "volumes": [
                {"name": "nodeup", "hostPath": {"path": program, "type": "File"}},
                {"name": "request", "secret": {"secretName": secret, "defaultMode": 0o400}},
            ],
        },
    })
}
