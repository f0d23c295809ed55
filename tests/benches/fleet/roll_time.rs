use anyhow::Result;
use serde_json::json;
use std::time::{Duration, Instant};
use system_tests::lab::{self, ContainerImage, Guest, GuestImage, Lab, Registry, RegistryOptions};
use system_tests::measuring::median;
use system_tests::testbed::Testbed;

const ROUNDS: usize = 2;
const TIMEOUT: Duration = Duration::from_secs(900);
const HOST: &str = "registry.lab.invalid";

/// Each side ends when the workload runs on a node that has the change.
pub fn run() -> Result<()> {
    let lab = Lab::find()?.with_cpus(2);
    let testbed = Testbed::start(&lab, lab.containerd("2")?)?;
    let cluster = &testbed.control_plane;
    let registry = Registry::start(&lab, RegistryOptions::default())?;
    registry.push("pause", "lab", ContainerImage::Pause)?;
    let mirror = json!({"mirrors": [{"url": registry.url()}]});
    let image = format!("{HOST}/pause:lab");
    let mut spec = json!({"containerd": {"sandboxImage": image, "registries": {HOST: mirror}}});
    let forwards = [&testbed.endpoints()[..], &[registry.endpoint()]].concat();
    let boot = |spec: &_, name: &str| -> Result<Guest> {
        let guest = Guest::boot(&lab, GuestImage::Clean, name, &testbed.render(spec)?.user_data()?, &forwards)?;
        cluster.time_of_ready(name, TIMEOUT)?;
        lab::run(cluster.kubectl_command().args(["rollout", "status", "deployment/web", "--request-timeout=900s"]))?;
        Ok(guest)
    };
    cluster.kubectl(&["create", "deployment", "web", "--image", &image])?;
    let mut guest = boot(&spec, "node-0")?;

    let mut live = Vec::new();
    let mut replaced = Vec::new();
    for round in 0..ROUNDS {
        guest.wait_cloud_init(TIMEOUT)?;
        spec["containerd"]["registries"][format!("mirror-{round}.lab.invalid")] = mirror.clone();
        let mut roll = testbed.render(&spec)?.command(&["roll", "--yes", "--watch", "0s"]);
        let start = Instant::now();
        lab::run(roll.env("KUBECONFIG", cluster.kubeconfig()))?;
        live.push(start.elapsed().as_secs_f64());

        let name = format!("node-{round}");
        let start = Instant::now();
        cluster.kubectl(&["drain", &name])?;
        cluster.kubectl(&["delete", "node", &name])?;
        let drained = start.elapsed();
        // Ending the old machine is not timed.
        drop(guest);
        let start = Instant::now();
        guest = boot(&spec, &format!("node-{}", round + 1))?;
        replaced.push((drained + start.elapsed()).as_secs_f64());
    }
    println!("a live roll: {live:.1?} s\na drain and a fresh boot: {replaced:.1?} s");
    println!("ratio of the medians: {:.2}", median(live) / median(replaced));
    lab.passed();
    Ok(())
}
