//! Boots real guests on what `cloudup render` wrote. Each boot serves many checks.
#![cfg(target_os = "linux")]

mod checklist;
mod day_two;
mod doctor;
mod durability;
mod eks;
mod fresh;
mod kops;
mod lived_in;
mod node;
mod resources;
mod roll;
mod stock;

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn a_bare_image_becomes_the_node_of_its_spec() -> anyhow::Result<()> {
    fresh::run()
}

#[test]
#[ignore = "needs the lab: tests/lab/provision"]
fn an_image_with_resolved_swap_and_containerd_becomes_a_node() -> anyhow::Result<()> {
    lived_in::run()
}
