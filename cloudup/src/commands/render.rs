use super::arguments::{Groups, SpecFiles};
use super::diagnostics::require_valid;
use super::{Output, log};
use crate::export::folder::{self, OutputFile};
use crate::export::{self, STORE};
use crate::model::Address;
use crate::pipeline::{self, Build, Compiled, GroupBuild, Options, Target};
use crate::report::Severity;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SpecFiles,
    #[command(flatten)]
    groups: Groups,
    /// The folder to write to. Files of your own in it stay
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Write a MIME multipart for every group. Prefer `mimeUserData: true` in the spec
    #[arg(long)]
    mime: bool,
    /// Also write what launches the groups, for this tool
    #[arg(long, value_enum)]
    target: Option<Tool>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Tool {
    /// cloudup.tf: each group's launch template and Auto Scaling group, and the store's objects
    Terraform,
    /// karpenter.yaml: an EC2NodeClass and a NodePool for each group
    Karpenter,
    /// kops.yaml: kops' own InstanceGroups, booting our user data, for `kops replace -f`
    Kops,
}

pub fn run(arguments: &Arguments, output: Output) -> anyhow::Result<ExitCode> {
    let compiled = arguments.compile(false)?;
    let (build, files) = arguments.files(&compiled, output)?;
    arguments.write(&compiled, build, &files)?;
    output.print(&sizes_json(build), sizes_text(build))
}

impl Arguments {
    fn pipeline_target(&self) -> Target {
        match self.target {
            None => Target::UserData,
            Some(Tool::Terraform) => Target::LaunchTemplates,
            Some(Tool::Karpenter) => Target::Karpenter,
            Some(Tool::Kops) => Target::Kops,
        }
    }

    pub fn compile(&self, bundle: bool) -> anyhow::Result<Compiled> {
        let options = Options {
            target: self.pipeline_target(),
            force_mime: self.mime,
            groups: self.groups.names.clone(),
            bundle,
            ..Options::default()
        };
        pipeline::compile(&self.spec.paths, options)
    }

    /// All but a bundle's downloads. Prints the diagnostics, and fails if one is an error.
    pub fn files<'a>(&self, compiled: &'a Compiled, output: Output) -> anyhow::Result<(&'a Build, Vec<OutputFile>)> {
        let files = compiled.build().map(|build| export::files(build, self.pipeline_target(), &compiled.report));
        Ok((require_valid(compiled, Severity::Note, output)?, files.transpose()?.unwrap_or_default()))
    }

    pub fn write(&self, compiled: &Compiled, build: &Build, files: &[OutputFile]) -> anyhow::Result<()> {
        folder::write(&self.out, files, &compiled.spec_files(), !build.other_groups.is_empty())?;
        let store = &build.cluster.store;
        let terraform_uploads = self.target == Some(Tool::Terraform) && store.in_s3().is_some();
        if build.uses_store() && !terraform_uploads {
            let address = store.address.as_ref().map_or("the store".into(), Address::to_string);
            log(&format!("Upload the files in {} to {address} before a node boots.\n", self.out.join(STORE).display()));
        }
        Ok(())
    }
}

pub fn sizes_json(build: &Build) -> Value {
    let limit = build.cluster.cloud.value.defaults().user_data_limit;
    let size = |built: &GroupBuild| {
        let user_data = &built.user_data;
        json!({"name": built.name(), "userDataBytes": user_data.size(), "spilled": user_data.spill.is_some()})
    };
    let mut sizes = json!({"groups": Vec::from_iter(build.groups.iter().map(size)), "limit": limit});
    let policy = export::kops::policy(build);
    if !policy.is_empty() {
        sizes["nodePolicy"] = policy.into();
    }
    sizes
}

pub fn sizes_text(build: &Build) -> String {
    let limit = build.cluster.cloud.value.defaults().user_data_limit;
    let width = build.groups.iter().map(|built| built.name().len()).max().unwrap_or(0);
    let line = |built: &GroupBuild| {
        let size = built.user_data.size();
        let beside = if built.user_data.kops_part.is_some() { ", with room for kops' part" } else { "" };
        let spilled = if built.user_data.spill.is_some() { ", Config in store/" } else { "" };
        format!("{:width$}  {size:>5} of {limit} bytes ({}%){beside}{spilled}\n", built.name(), size * 100 / limit)
    };
    let mut text: String = build.groups.iter().map(line).collect();
    let policy = export::kops::policy(build);
    if !policy.is_empty() {
        text += &format!(
            "\nThe nodes' role needs this in kops' Cluster:\n  additionalPolicies:\n    node: |\n      {}\n",
            json!(policy)
        );
    }
    text
}
