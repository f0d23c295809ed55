//! What becomes of each launch template. Making the plan only reads; each step of it can be the last of a run.

use super::changes::{self, Change};
use super::launch::{Launch, owner_tags};
use super::lookup::Lookup;
use super::store::Store;
use super::user_data::Meaning;
use crate::resolve::assets::StoredFile;
use anyhow::ensure;
use cloudup_ec2::{Account, Tags, Template, TemplateData};
use serde::Serialize;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    NewVersion,
    /// The latest version is the spec's, as after a run that broke off.
    SetDefault,
    None,
}

#[derive(Serialize)]
pub struct Step<'a> {
    pub name: &'a str,
    group: &'a str,
    pub action: Action,
    id: Option<String>,
    /// The default version afterwards. Not known before it is made.
    version: Option<i64>,
    changes: Vec<Change>,
    notes: Vec<String>,
    /// The spilled Config that the default version will point at, unless that is an older file of the same content.
    #[serde(skip)]
    pub spilled: Option<&'a StoredFile>,
    #[serde(skip)]
    data: TemplateData,
    #[serde(skip)]
    existing: Option<Template>,
    /// The template's own, with those that others have put on it.
    #[serde(skip)]
    tags: Tags,
}

pub struct Plan<'a> {
    pub steps: Vec<Step<'a>>,
    /// This cluster's templates that have no group in the spec.
    pub orphans: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(account: &dyn Account, launches: &'a [Launch], store: Option<&Store>) -> anyhow::Result<Self> {
        let templates = account.templates()?;
        let existing = |launch: &Launch| templates.iter().find(|template| template.name == launch.name);
        let has = |template: &Template, (key, value): &(String, String)| template.tags.get(key) == Some(value);
        let foreign = launches.iter().filter_map(|launch| {
            let (template, tags) = (existing(launch)?, owner_tags(launch.config()));
            let wanted = tags.each_ref().map(|(key, value)| format!("{key}={value}")).join(" and ");
            (!tags.iter().all(|tag| has(template, tag)))
                .then(|| format!("\n  {} ({}) lacks the tags {wanted}", template.name, template.id))
        });
        let foreign: String = foreign.collect();
        ensure!(
            foreign.is_empty(),
            "cloudup changes only launch templates that it owns, so nothing was written:{foreign}\n  help: rename the group, or add the tags to hand the template over; kops gives its own templates these names"
        );

        let mut lookup = Lookup::new(account);
        let mut steps = Vec::new();
        for launch in launches {
            let data = launch.group.report.for_group(launch.group_name(), || lookup.complete(launch))?;
            let mut step = Step::create(launch, data);
            if let Some(template) = existing(launch) {
                step.compare(account, template, launch, store)?;
            }
            steps.push(step);
        }
        let cluster = launches.first().map(|launch| owner_tags(launch.config())[0].clone());
        let ours = templates.iter().filter(|template| cluster.iter().any(|tag| has(template, tag)));
        let orphans = ours.filter(|template| !launches.iter().any(|launch| launch.name == template.name));
        Ok(Self { steps, orphans: orphans.map(|template| template.name.clone()).collect() })
    }
}

impl<'a> Step<'a> {
    fn create(launch: &'a Launch, data: TemplateData) -> Self {
        Self {
            name: &launch.name,
            group: launch.group_name(),
            action: Action::Create,
            id: None,
            version: None,
            changes: Vec::from_iter(changes::of_settings(None, &data)),
            notes: Vec::new(),
            spilled: launch.rendered.user_data.spilled.as_ref(),
            tags: data.tags.clone().into_iter().chain(owner_tags(launch.config())).collect(),
            existing: None,
            data,
        }
    }

    fn compare(
        &mut self,
        account: &dyn Account,
        template: &Template,
        launch: &Launch,
        store: Option<&Store>,
    ) -> anyhow::Result<()> {
        let wanted = Meaning::of_rendered(launch.rendered);
        let read = |number| {
            let data = account.version(template, number)?;
            let meaning = Meaning::of_published(&data.user_data, launch.rendered, store)?;
            let mut changes = Vec::from_iter(changes::of_settings(Some(&data), &self.data));
            changes.extend(changes::of_user_data(&meaning, &wanted)?);
            anyhow::Ok((changes, meaning.spill, data.tags))
        };
        let Template { default_version: default, latest_version: latest, .. } = *template;
        let (changes, spill, earlier_tags) = read(default)?;
        let later = (latest != default).then(|| read(latest)).transpose()?;
        let (action, kept) = match later {
            Some((others, ..)) if changes.is_empty() && !others.is_empty() => {
                self.notes.push(format!("version {latest} is later and differs; launch from $Default, not $Latest"));
                (Action::None, Some((default, spill)))
            }
            _ if changes.is_empty() => (Action::None, Some((default, spill))),
            Some((others, spill, _)) if others.is_empty() => (Action::SetDefault, Some((latest, spill))),
            _ => (Action::NewVersion, None),
        };
        if let Some((version, spill)) = kept {
            self.version = Some(version);
            self.spilled = self.spilled.filter(|file| spill.is_some_and(|(_, sum)| sum == file.sha256));
        }
        let mut tags = template.tags.clone();
        tags.retain(|key, _| !earlier_tags.contains_key(key));
        tags.append(&mut self.tags);
        (self.action, self.changes) = (action, changes);
        (self.tags, self.id, self.existing) = (tags, Some(template.id.clone()), Some(template.clone()));
        Ok(())
    }

    /// Gives EC2's warnings.
    pub fn take(&mut self, account: &dyn Account) -> anyhow::Result<Vec<String>> {
        let Some(template) = &self.existing else {
            let made = account.create_template(self.name, &self.tags, &self.data)?;
            (self.id, self.version) = (Some(made.template_id), Some(made.version));
            return Ok(made.warnings);
        };
        // First, while the default version still tells which tags were ours.
        let mut set = self.tags.clone();
        set.retain(|key, value| template.tags.get(key) != Some(value));
        let remove: Vec<_> = template.tags.keys().filter(|key| !self.tags.contains_key(*key)).cloned().collect();
        account.retag(template, &set, &remove)?;
        let mut warnings = Vec::new();
        if self.action == Action::NewVersion {
            let made = account.create_version(template, &self.data)?;
            (self.version, warnings) = (Some(made.version), made.warnings);
        }
        if let Some(version) = self.version.filter(|version| *version != template.default_version) {
            account.set_default(template, version)?;
        }
        Ok(warnings)
    }

    pub fn outcome(&self) -> String {
        let (id, version) = (self.id.as_deref().unwrap_or_default(), self.version.unwrap_or_default());
        format!("{} ({id}): version {version} is the default", self.name)
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.unwrap_or_default();
        let action = match self.action {
            Action::Create => "create".into(),
            Action::NewVersion => "add a version, and make it the default".into(),
            Action::SetDefault => format!("make version {version} the default"),
            Action::None => format!("unchanged, at version {version}"),
        };
        writeln!(f, "{}: {action}", self.name)?;
        for Change { subject, details } in &self.changes {
            writeln!(f, "  {subject}")?;
            details.iter().try_for_each(|detail| writeln!(f, "    {detail}"))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
    }
}
