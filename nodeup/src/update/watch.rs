//! Whether a node stays well after a change: it is Ready, and so is each pod that was before.

use crate::deadline::Deadline;
use crate::host::Root;
use crate::kube::OwnNode;
use crate::kube::json::{items, text};
use nodeup_model::fleet::Request;
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(2);

pub struct Watch<'a> {
    root: &'a Root,
    /// The pods that were Ready, by uid, with how often their containers have restarted.
    restarts: BTreeMap<String, u64>,
}

impl<'a> Watch<'a> {
    pub fn begin(root: &'a Root) -> anyhow::Result<Self> {
        Ok(Self::of(root, &OwnNode::connect(root, Deadline::after(None))?.pods()?))
    }

    fn of(root: &'a Root, pods: &Value) -> Self {
        // A Job's pod may end, or fail, for reasons of its own.
        let watched = items(pods).filter(|pod| is_ready(pod) && pod["spec"]["restartPolicy"] == "Always");
        Self { root, restarts: watched.map(|pod| (uid(pod).into(), restarts(pod))).collect() }
    }

    /// A restart of the kubelet can leave pods not Ready for a moment, so a fault only starts the period again.
    pub fn wait_until_healthy_for(mut self, period: Duration) -> Result<(), String> {
        let last_start = Deadline::after(Some(Duration::from_secs(Request::RECOVERY_SECONDS)));
        let mut well_since = Instant::now();
        let mut connection = None;
        loop {
            match self
                .look(&mut connection)
                .unwrap_or_else(|error| Some(format!("the API server is out of reach: {error:#}")))
            {
                None if well_since.elapsed() >= period => return Ok(()),
                None => {}
                Some(fault) if last_start.has_passed() => return Err(fault),
                Some(_) => well_since = Instant::now(),
            }
            std::thread::sleep(INTERVAL);
        }
    }

    /// A connection that has failed is dropped, since its token may have ended.
    fn look(&mut self, connection: &mut Option<OwnNode>) -> anyhow::Result<Option<String>> {
        let node = connection.take().map_or_else(|| OwnNode::connect(self.root, Deadline::after(None)), Ok)?;
        let fault = self.fault(&node.get()?, &node.pods()?);
        *connection = Some(node);
        Ok(fault)
    }

    fn fault(&mut self, node: &Value, pods: &Value) -> Option<String> {
        let mut fault = (!is_ready(node)).then(|| format!("the Node is not Ready: {}", ready_message(node)));
        for pod in items(pods).filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()) {
            let Some(seen) = self.restarts.get_mut(uid(pod)) else { continue };
            let name = format!("{}/{}", text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
            if std::mem::replace(seen, restarts(pod)) != restarts(pod) {
                fault.get_or_insert(format!("the pod {name} keeps restarting"));
            } else if !is_ready(pod) {
                let reason = pod["status"]["message"].as_str().unwrap_or(ready_message(pod));
                fault.get_or_insert(format!("the pod {name} is no longer Ready: {reason}"));
            }
        }
        fault
    }
}

fn ready_condition(object: &Value) -> &Value {
    items(&object["status"]["conditions"]).find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

fn is_ready(object: &Value) -> bool {
    ready_condition(object)["status"] == "True"
}

fn ready_message(object: &Value) -> &str {
    text(&ready_condition(object)["message"])
}

fn uid(pod: &Value) -> &str {
    text(&pod["metadata"]["uid"])
}

fn restarts(pod: &Value) -> u64 {
    items(&pod["status"]["containerStatuses"]).filter_map(|status| status["restartCount"].as_u64()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn pod(ready: &str, restarts: u64, policy: &str) -> Value {
        json!({
            "metadata": {"uid": "1", "namespace": "shop", "name": "web"},
            "spec": {"restartPolicy": policy},
            "status": {"conditions": [{"type": "Ready", "status": ready}], "containerStatuses": [{"restartCount": restarts}]},
        })
    }

    #[test]
    fn only_what_was_well_before_is_held_against_a_change() {
        let root = Root::new(None).unwrap();
        let well = pod("True", 3, "Always");
        let mut leaving = pod("False", 3, "Always");
        leaving["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        for (before, after, wanted) in [
            (&well, json!([well]), None),
            (&well, json!([]), None),
            (&well, json!([leaving]), None),
            (&well, json!([pod("False", 3, "Always")]), Some("the pod shop/web is no longer Ready: ")),
            (&well, json!([pod("True", 4, "Always")]), Some("the pod shop/web keeps restarting")),
            (&pod("False", 3, "Always"), json!([pod("False", 9, "Always")]), None),
            (&pod("True", 0, "Never"), json!([pod("False", 0, "Never")]), None),
        ] {
            assert_eq!(Watch::of(&root, &json!([before])).fault(&well, &after).as_deref(), wanted, "{after}");
        }
        let fault = Watch::of(&root, &json!([])).fault(&pod("Unknown", 0, ""), &json!([]));
        assert_eq!(fault.as_deref(), Some("the Node is not Ready: "));
    }
}
