use super::arguments::SpecFiles;
use super::diagnostics::require_valid;
use super::{EXIT_CHECK_FAILED, Output, log, plural, print};
use crate::fit::report::{self, Format};
use crate::fit::{self, Fleet, Input};
use crate::pipeline::{self, GroupBuild, Options};
use crate::report::{Severity, suggest};
use anyhow::{anyhow, bail, ensure};
use nodeup_model::facts::HostFacts;
use pod_rules::ApiServer;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SpecFiles,
    /// Kubernetes objects: a YAML or JSON file, a folder of them at any depth, or `-`
    #[arg(short = 'w', long = "workloads", value_name = "PATH", required = true)]
    workloads: Vec<PathBuf>,
    /// Use what `nodeup facts` printed on a node of the group. With one group, FILE alone will do
    #[arg(long, value_name = "GROUP=FILE")]
    facts: Vec<String>,
    /// Only this workload, with its containers' limits and downward values: NAME, KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long, value_name = "WORKLOAD")]
    show: Vec<String>,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<ExitCode> {
    let paths = arguments.spec.paths.iter().chain(&arguments.workloads).filter(|path| path.as_os_str() == "-").count();
    let facts = arguments.facts.iter().filter(|argument| argument.rsplit('=').next() == Some("-")).count();
    ensure!(paths + facts <= 1, "standard input can be read only once: give `-` once, and put the rest in files");

    let (mut fleet, server) = read_cluster(arguments, output)?;
    let input = Input::read(&arguments.workloads, server)?;
    fleet.start_daemon_sets(&input);
    let chosen = input.choose(&arguments.show)?;

    // The table has the errors in it.
    let problems = input.warnings.iter().chain(chosen.iter().flat_map(|index| &input.entries[*index].problems));
    let lines = problems.filter(|problem| !problem.is_error() || output == Output::Json).map(|problem| {
        format!("{}: {}\n", if problem.is_error() { "error" } else { "warning" }, report::describe(&input, problem))
    });
    log(&lines.collect::<String>());
    let format = match output {
        Output::Json => Format::Json,
        Output::Text if arguments.show.is_empty() => Format::Table,
        Output::Text => Format::Detail,
    };
    let tally = report::write(&fleet, &input, &chosen, format, |chunk| print(chunk).map(drop))?;
    if !input.passed_over.is_empty() {
        let kinds =
            input.passed_over.iter().map(|(kind, count)| format!("{count} {} ({})", kind.name, kind.api_version));
        log(&format!("note: passed over what may make pods of its own: {}\n", Vec::from_iter(kinds).join(", ")));
    }
    if chosen.is_empty() {
        log("warning: the input has no Pod, and nothing that makes pods\n");
    }
    if tally.invalid + tally.unschedulable == 0 {
        return Ok(ExitCode::SUCCESS);
    }
    let total = plural(chosen.len(), "workload");
    log(&format!("{total}: {} invalid, {} with no group to run on\n", tally.invalid, tally.unschedulable));
    Ok(ExitCode::from(EXIT_CHECK_FAILED))
}

/// The groups' Configs are freed here, before the workloads need the memory.
fn read_cluster(arguments: &Arguments, output: Output) -> anyhow::Result<(Fleet, ApiServer)> {
    let compiled = pipeline::compile(&arguments.spec.paths, Options::default())?;
    let build = require_valid(&compiled, Severity::Warning, output)?;
    ensure!(!build.groups.is_empty(), "there is no group to run anything on: give -f the InstanceGroups too");
    let server = fit::api_server(build);
    let measured = read_facts(&arguments.facts, &Vec::from_iter(build.groups.iter().map(GroupBuild::name)))?;
    let mut fleet = Fleet::default();
    build.groups.iter().for_each(|built| fleet.add(built, measured.get(built.name()), &server));
    Ok((fleet, server))
}

fn read_facts<'a>(arguments: &[String], groups: &[&'a str]) -> anyhow::Result<BTreeMap<&'a str, HostFacts>> {
    let mut measured = BTreeMap::new();
    for argument in arguments {
        let (name, path) = match (argument.split_once('=').filter(|_| !Path::new(argument).exists()), groups) {
            (Some(named), _) => named,
            (None, [only]) => (*only, argument.as_str()),
            (None, _) => bail!("say which group these facts are of, as in --facts GROUP={argument}"),
        };
        let name = suggest::one_of(name, groups)
            .map_err(|fix| anyhow!("there is no group `{name}` of the role Node; {fix}"))?;
        let facts = nodeup::facts::read(path.as_ref())?;
        ensure!(measured.insert(name, facts).is_none(), "the group {name} is given facts twice: keep one --facts");
    }
    Ok(measured)
}
