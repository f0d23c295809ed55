use super::Output;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Options, _: Output) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this build has no `lock`")
}
