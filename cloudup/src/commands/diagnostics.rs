//! Prints what the pipeline found.

use super::{Output, log_styled, plural, print_json};
use crate::aws::machine_types;
use crate::pipeline::{Build, Compiled};
use crate::report::Severity;
use anyhow::{Context, ensure};
use cloudup_ec2::Account;

/// To standard error, down to the severity `least`.
pub fn log_text(compiled: &Compiled, least: Severity) {
    log_styled(&compiled.report_as_text(least));
}

pub fn print_as_json(compiled: &Compiled) -> anyhow::Result<()> {
    print_json(&compiled.report_as_json()).map(drop)
}

/// For a command whose result is something else. With errors, a script gets them in that result's place.
pub fn require_valid(compiled: &Compiled, least: Severity, output: Output) -> anyhow::Result<&Build> {
    log_text(compiled, least);
    let errors = compiled.report.count(Severity::Error);
    if errors > 0 && output == Output::Json {
        print_as_json(compiled)?;
    }
    ensure!(errors == 0, "the spec has {}", plural(errors, "error"));
    compiled.build().context("there is no spec")
}

/// Compiles again with what EC2 says of these machine types. If that fails, a warning may name the type that was meant.
pub fn with_types_from_ec2(compiled: Compiled, account: &dyn Account, names: &[String]) -> anyhow::Result<Compiled> {
    let found = machine_types::look_up(account, names).inspect_err(|_| log_text(&compiled, Severity::Warning));
    compiled.with_machine_types(found.with_context(|| format!("cannot look up {}", names.join(", ")))?)
}
