//! The real kubelet, in a guest, judges every example, and the samples and feature gates of `kubelet-rules`.
//!
//! ```text
//! cargo test -p system-tests --test real_kubelet -- --ignored --nocapture
//! ```
//!
//! `JUDGE_ONLY='taint|examples/'` runs only the cases with one of those fragments in their name.
#![cfg(target_os = "linux")]

mod case;
mod examples;
mod gates;
mod node;
mod samples;

use anyhow::{Result, ensure};
use case::{Case, Observed};
use gates::Gates;
use node::Node;
use serde_json::json;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, fs};
use system_tests::lab::{Guest, GuestImage, Lab, poll};
use system_tests::testbed::Testbed;

const JOIN_TIMEOUT: Duration = Duration::from_secs(600);
/// Few enough to end within the guest's limit on one command, even if each stalls.
const BATCH: usize = 8;

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn the_kubelet_does_what_the_rules_say() -> Result<()> {
    let start = Instant::now();
    let lab = Lab::find()?.with_cpus(2);
    let mut cases = examples::cases()?;
    let testbed = Testbed::start(&lab, lab.containerd("2")?)?;
    let user_data = testbed.render(&json!({}))?.user_data()?;
    let guest = Guest::boot(&lab, GuestImage::Clean, node::NAME, &user_data, &testbed.endpoints())?;
    guest.wait_cloud_init(JOIN_TIMEOUT)?;
    poll("the Node", JOIN_TIMEOUT, || {
        Ok(testbed.control_plane.get_json(&["node", node::NAME])?.as_object().map(drop))
    })?;
    let node = Node::take_over(&guest)?;

    let gates = Gates::read(&lab.kubelet().version)?;
    let mut disagreements = gates.differences(&node.help()?)?;
    println!("differences from the gates in `kubelet --help`: {disagreements:#?}");

    let mut skipped = 0;
    for sample in samples::all()?.into_iter().chain(gates.samples()) {
        let case = samples::case(&sample, &node)?;
        match samples::obstacle(&sample, &lab.kubelet().version) {
            None => cases.push(case),
            Some(reason) if is_wanted(&case) => {
                println!("skipped   {}: {reason}", case.name);
                skipped += 1;
            }
            Some(_) => {}
        }
    }
    cases.retain(is_wanted);
    ensure!(!cases.is_empty(), "JUDGE_ONLY leaves nothing to judge");
    cases.sort_by_key(|case| case.claim);

    let mut counts = BTreeMap::new();
    for case in &cases {
        *counts.entry(case.claim).or_insert(0) += 1;
    }
    disagreements.extend(judge(&lab, &node, cases)?);
    let wrong = disagreements.len();
    let seconds = start.elapsed().as_secs();
    println!("judged {counts:?} in {seconds} s: {wrong} disagree, {skipped} skipped");
    ensure!(disagreements.is_empty(), "the kubelet disagrees on {disagreements:#?}");
    lab.passed();
    Ok(())
}

fn is_wanted(case: &Case) -> bool {
    env::var("JUDGE_ONLY").unwrap_or_default().split('|').any(|fragment| case.name.contains(fragment))
}

/// Returns the names of the cases on which the kubelet disagrees.
fn judge(lab: &Lab, node: &Node, cases: Vec<Case>) -> Result<Vec<String>> {
    let logs = lab.scratch("disagreements")?;
    let cases: Vec<_> = cases.into_iter().enumerate().collect();
    let mut disagreements = Vec::new();
    // A case with files runs alone, so that no other case overwrites them.
    let runs = cases.chunk_by(|(_, a), (_, b)| a.files.is_empty() && b.files.is_empty());
    for batch in runs.flat_map(|run| run.chunks(BATCH)) {
        for ((id, case), line) in batch.iter().zip(node.run(batch)?) {
            let observed = Observed::parse(&line, *id)?;
            let name = &case.name;
            let claim = case.claim;
            if case.agrees_with(&observed) {
                println!("agrees    {name}: {claim:?}");
                continue;
            }
            let log = logs.join(format!("{id}.log"));
            fs::write(&log, node.log(*id)?)?;
            let Observed { outcome, status, .. } = observed;
            println!("DISAGREES {name}: {claim:?}, saying {:?}, but it {outcome} (status {status})", case.says);
            println!("          {}", log.display());
            disagreements.push(name.clone());
        }
    }
    Ok(disagreements)
}
