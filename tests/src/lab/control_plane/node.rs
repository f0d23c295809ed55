//! Waits for Nodes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::ControlPlane;
use crate::lab::poll::poll;

impl ControlPlane {
    /// Returns the Node.
    pub fn wait_node_ready(&self, name: &str, timeout: Duration) -> Result<Value> {
        self.wait_ready_and(name, timeout, |_| true)
    }

    /// Waits until the Node is Ready under another boot ID than in `before`, an earlier state
    /// of it. Ready alone proves nothing here: it lingers while the machine is down.
    pub fn wait_node_ready_after_reboot(&self, before: &Value, timeout: Duration) -> Result<Value> {
        let name = before["metadata"]["name"].as_str().context("`before` is not a Node")?;
        self.wait_ready_and(name, timeout, |node| boot_id(node) != boot_id(before))
    }

    /// Watches instead of polling, which would be late by its period and take CPU from a guest.
    pub fn moment_of_ready(&self, name: &str, timeout: Duration) -> Result<Instant> {
        let mut watch = self
            .kubectl_command()
            .args(["get", "nodes", "--watch", &format!("--field-selector=metadata.name={name}")])
            .arg(r#"--output=jsonpath={.status.conditions[?(@.type=="Ready")].status}{"\n"}"#)
            .arg(format!("--request-timeout={}s", timeout.as_secs()))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut states = BufReader::new(watch.stdout.take().context("kubectl has no output")?).lines();
        let moment = states.any(|state| state.is_ok_and(|state| state == "True")).then(Instant::now);
        let _ = watch.kill();
        watch.wait()?;
        moment.with_context(|| format!("waited {timeout:?} for Node {name} to be Ready"))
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
