mod baseline;
mod sides;
mod timeline;

use anyhow::{Context, Result, bail, ensure};
use sides::{Cluster, Network, Side};
use std::path::Path;
use std::time::Duration;
use std::{env, fs};
use system_tests::lab::{ControlPlane, Guest, GuestImage, Lab};
use timeline::{PHASES, Timeline};

const BOOT_TIMEOUT: Duration = Duration::from_secs(900);

pub fn run() -> Result<()> {
    let rounds: usize = env::var("BOOT_TIME_ROUNDS").map_or(Ok(3), |text| text.parse()).context("BOOT_TIME_ROUNDS")?;
    ensure!(rounds > 0, "BOOT_TIME_ROUNDS must be 1 or more");
    let cpus = env::var("BOOT_TIME_CPUS").map_or(Ok(2), |text| text.parse()).context("BOOT_TIME_CPUS")?;
    let lab = Lab::find()?.with_cpus(cpus);
    let network = match env::var("BOOT_TIME_NETWORK").as_deref() {
        Ok("given") | Err(_) => Network::Given,
        Ok("add-on") => Network::AddOn,
        Ok(other) => bail!("BOOT_TIME_NETWORK must be given or add-on, not {other}"),
    };
    let cluster = Cluster::start(&lab, network)?;
    let only = env::var("BOOT_TIME_SIDES").ok();
    let is_chosen = |side: &&Side| only.as_ref().is_none_or(|only| only.split(',').any(|name| name == side.name));
    let mut sides: Vec<_> = cluster.sides.iter().filter(is_chosen).map(|side| (side, Vec::new())).collect();
    ensure!(!sides.is_empty(), "BOOT_TIME_SIDES must name some of shell, token and kops, with commas between");
    let journals = Path::new(env!("CARGO_TARGET_TMPDIR")).join("boot_time");
    fs::create_dir_all(&journals)?;

    let count = sides.len();
    for round in 0..rounds {
        // The sides take turns, and so does their order, so that other load on the machine affects all equally.
        for turn in round..round + count {
            let (side, timelines) = &mut sides[turn % count];
            let timeline = boot(&lab, &cluster.testbed.control_plane, side)?;
            let name = format!("{}-{}", side.name, round + 1);
            println!("{name}: Ready after {:.1} s, a pod after {:.1} s", timeline.ready, timeline.first_pod);
            println!("{}", timeline.progress_log());
            fs::write(journals.join(format!("{name}.log")), timeline.journal())?;
            timelines.push(timeline);
        }
    }
    report(&sides);
    println!("{rounds} boots each; journals are in {}", journals.display());
    lab.passed();
    Ok(())
}

fn boot(lab: &Lab, control_plane: &ControlPlane, side: &Side) -> Result<Timeline> {
    let guest = Guest::boot(lab, GuestImage::Clean, side.name, &side.user_data, &side.forwards)?;
    // Nothing is asked of the guest until then, since that would take its CPU.
    let (ready, first_pod) = std::thread::scope(|scope| {
        let first_pod = scope.spawn(|| control_plane.time_of_first_pod(side.node, BOOT_TIMEOUT));
        let ready = control_plane.time_of_ready(side.node, BOOT_TIMEOUT)?;
        anyhow::Ok((ready, first_pod.join().ok().context("the pods' watcher crashed")??))
    })?;
    guest.wait_cloud_init(BOOT_TIMEOUT)?;
    let timeline = Timeline::read(&guest, ready, first_pod)?;
    drop(guest);
    control_plane.kubectl(&["delete", "node", side.node])?;
    control_plane.kubectl(&["delete", "pods", "--all", "--all-namespaces", "--force"])?;
    Ok(timeline)
}

/// Each ratio is to the first side.
fn report(sides: &[(&Side, Vec<Timeline>)]) {
    let medians = |seconds: &dyn Fn(&Timeline) -> f64| -> Vec<f64> {
        sides.iter().map(|(_, timelines)| median(timelines.iter().map(seconds).collect())).collect()
    };
    let row = |name: &str, cells: &[f64], digits: usize| {
        println!("{name:<44}{}", String::from_iter(cells.iter().map(|cell| format!("{cell:>8.digits$}"))));
    };
    println!(
        "{:<44}{}",
        "Median seconds",
        String::from_iter(sides.iter().map(|(side, _)| format!("{:>8}", side.name)))
    );
    for (index, (name, _)) in PHASES.iter().enumerate() {
        row(name, &medians(&|timeline| timeline.phases[index]), 1);
    }
    for (name, totals) in [
        ("user data to a registered Node", medians(&|timeline| timeline.registered())),
        ("user data to Ready", medians(&|timeline| timeline.ready)),
        ("user data to a DaemonSet's pod running", medians(&|timeline| timeline.first_pod)),
    ] {
        row(name, &totals, 1);
        row("  ratio", &Vec::from_iter(totals.iter().map(|total| total / totals[0])), 2);
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}
