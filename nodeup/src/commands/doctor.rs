use super::Output;
use crate::host::Root;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_: &Root, _: &Options, _: Output) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this build has no `doctor`")
}
