//! Applies on a live node. The bad Configs are edited by hand, since `cloudup` would not render them.

use crate::checklist::{Checklist, has, same};
use crate::node::Node;
use anyhow::ensure;
use serde_json::{Value, json};
use system_tests::site::Rendered;

/// The node is on `rendered` before and after, and runs a pod of `sleep 86400`.
pub fn check(list: &mut Checklist, node: &Node, rendered: &Rendered) {
    let edited = |edit: &dyn Fn(&mut Value)| {
        let mut config: Value = serde_json::from_slice(&std::fs::read(rendered.out.join("nodes/nodeup.json"))?)?;
        edit(&mut config);
        anyhow::Ok(config.to_string().into_bytes())
    };
    let is_as_rendered =
        || same(node.apply_well(&rendered.user_data()?)?, json!({"changed": [], "restarted": [], "installed": []}));
    let rolls_back = |edit: &dyn Fn(&mut Value), words: &[&str]| {
        node.sparing_pods(|| {
            let output = node.apply(&edited(edit)?, "")?;
            same(output.status, 1)?;
            words
                .iter()
                .chain(&["was rolled back, and the node is well"])
                .try_for_each(|word| has(&output.stderr, word))?;
            is_as_rendered()
        })
    };

    list.check("a containerd whose CRI does not load is rolled back", || {
        let break_cri = |config: &mut Value| {
            // Without `required_plugins` the daemon runs on, and systemd is content.
            let toml = config["containerdConfig"]
                .as_str()
                .unwrap_or_default()
                .replace("required_plugins", "# required_plugins");
            config["containerdConfig"] = format!(
                "{toml}\n[plugins.\"io.containerd.cri.v1.runtime\".containerd]\ndefault_runtime_name = \"absent\"\n"
            )
            .into();
        };
        rolls_back(&break_cri, &["containerd.service runs, but its CRI", "no corresponding runtime"])
    });
    list.check("a kubelet that exits after it starts is rolled back", || {
        rolls_back(
            &|config| config["kubelet"]["config"]["kubeReserved"]["memory"] = "64Gi".into(),
            &["kubelet.service started, and then exited", "invalid Node Allocatable"],
        )
    });
    list.check("a download that is not a kubelet is rolled back, with no other download", || {
        let requests = node.site.files.requests().len();
        let runc = json!({"name": "kubelet", "urls": [node.site.files.url("runc")], "sha256": node.site.files.sha256("runc")?});
        let swap = |config: &mut Value| {
            let assets = config["assets"].as_array_mut().into_iter().flatten();
            assets.filter(|asset| asset["name"] == "kubelet").for_each(|asset| *asset = runc.clone());
        };
        rolls_back(&swap, &["kubelet.service started, and then exited"])?;
        ensure!(node.site.files.requests()[requests..].iter().all(|request| request.path == "/runc"), "it fetched more");
        Ok(())
    });
    list.check("`rollback` undoes a good change, and pods outlive both restarts of containerd", || {
        node.sparing_pods(|| {
            let comment = |config: &mut Value| {
                config["containerdConfig"] =
                    format!("{}# new\n", config["containerdConfig"].as_str().unwrap_or_default()).into();
            };
            let applied = node.apply_well(&edited(&comment)?)?;
            same(&applied["restarted"], &json!(["containerd.service"]))?;
            same(serde_json::from_str::<Value>(&node.guest.sh("nodeup rollback --output json")?)?, applied)?;
            let requests = node.site.files.requests().len();
            is_as_rendered()?;
            same(node.site.files.requests().len(), requests)
        })
    });
}
