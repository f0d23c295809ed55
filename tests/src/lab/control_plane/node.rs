//! Waits for Nodes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::ControlPlane;
use crate::lab::poll::poll;

impl ControlPlane {
    /// Returns the Node.
    pub fn wait_node_ready(&self, name: &str, timeout: Duration) -> Result<Value> {
        self.wait_ready_and(name, timeout, |_| true)
    }

    /// `before` is the Node as it was before the reboot. A Node stays Ready for a while when its machine is down, so
    /// this waits for a new boot ID too.
    pub fn wait_node_ready_after_reboot(&self, before: &Value, timeout: Duration) -> Result<Value> {
        let name = before["metadata"]["name"].as_str().context("`before` is not a Node")?;
        self.wait_ready_and(name, timeout, |node| boot_id(node) != boot_id(before))
    }

    /// Returns when the Node became Ready.
    pub fn time_of_ready(&self, name: &str, timeout: Duration) -> Result<Instant> {
        let ready = r#".status.conditions[?(@.type=="Ready")].status"#;
        self.time_of("nodes", &format!("metadata.name={name}"), (ready, "True"), timeout)
    }

    /// Returns when the first pod of the default namespace was seen to run on this Node.
    pub fn time_of_first_pod(&self, node: &str, timeout: Duration) -> Result<Instant> {
        self.time_of("pods", &format!("spec.nodeName={node}"), (".status.phase", "Running"), timeout)
    }

    /// It watches, because polling would be late and take CPU from the guest.
    fn time_of(&self, kind: &str, selector: &str, (path, wanted): (&str, &str), timeout: Duration) -> Result<Instant> {
        let mut watch = self
            .kubectl_command()
            .args(["get", kind, "--watch", &format!("--field-selector={selector}")])
            .arg(format!(r#"--output=jsonpath={{{path}}}{{"\n"}}"#))
            .arg(format!("--request-timeout={}s", timeout.as_secs()))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut values = BufReader::new(watch.stdout.take().context("kubectl has no output")?).lines();
        let has_come = values.any(|value| value.is_ok_and(|value| value == wanted));
        let time = Instant::now();
        let _ = watch.kill();
        watch.wait()?;
        ensure!(has_come, "waited {timeout:?} for {path} of the {kind} with {selector} to be {wanted}");
        Ok(time)
    }

    fn wait_ready_and(&self, name: &str, timeout: Duration, also: impl Fn(&Value) -> bool) -> Result<Value> {
        let mut node = Value::Null;
        poll(&format!("Node {name} to be Ready"), timeout, || {
            node = self.get_json(&["node", name])?;
            let ready = ready_condition(&node).is_some_and(|ready| ready["status"] == "True");
            Ok((ready && also(&node)).then(|| node.clone()))
        })
        .with_context(|| match ready_condition(&node) {
            Some(ready) => format!("Node {name}, in boot {}, last said {ready}", boot_id(&node)),
            None => format!("Node {name} never registered"),
        })
    }
}

fn ready_condition(node: &Value) -> Option<&Value> {
    node["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == "Ready")
}

fn boot_id(node: &Value) -> &Value {
    &node["status"]["nodeInfo"]["bootID"]
}
