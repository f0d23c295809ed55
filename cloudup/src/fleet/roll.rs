//! Carries a plan out: in each group one node first, and then batches. The first failure stops it.

use super::plan::{GroupPlan, Plan, Route};
use super::replace::{REPLACING, Replacer};
use super::session::{Session, Settings, is_left_over};
use super::survey::{Member, Survey, fingerprint_of};
use super::{drain, in_place, marks};
use crate::kubernetes::{Api, Node};
use crate::pipeline::Build;
use anyhow::{bail, ensure};
use cloudup_ec2::Account;
use nodeup_model::config::Impact;
use nodeup_model::fleet::{self, Marks};
use serde_json::json;
use std::time::Duration;

/// Long enough for a restarted kubelet to report on its pods.
const WATCH_OF_THE_REST: Duration = Duration::from_secs(10);

/// `show` gets the plan before anything in it is done.
pub fn run(
    api: &Api,
    account: Option<&dyn Account>,
    build: &Build,
    settings: &Settings,
    show: impl FnOnce(&Plan) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let session = Session::begin(api, account, settings)?;
    let result = session.wait_for_earlier_roll().and_then(|()| {
        let survey = Survey::new(build, session.api()?.nodes()?, account);
        let plan = Plan::new(session.api()?, account, &survey, settings)?;
        session.progress.aside(|| show(&plan))?;
        ensure!(plan.refusals.is_empty(), "nothing was changed:\n  {}", plan.refusals.join("\n  "));
        session.carry_out(&plan, &survey)
    });
    let tidied = session.tidy_up();
    result.and(tidied)
}

impl Session<'_> {
    fn wait_for_earlier_roll(&self) -> anyhow::Result<()> {
        self.remove_pods_and_secrets()?;
        for node in self.api()?.nodes()? {
            if let Some(words) = self.wait_for_earlier_update(&node)? {
                bail!("{}: {words}", node.name());
            }
            // An update that outlasted the wait counts as dead. If it still runs, the next pod waits for it.
            if in_place::is_at_work(&node) {
                self.annotate(node.name(), json!({fleet::UPDATE: null}))?;
            }
        }
        Ok(())
    }

    fn carry_out(&self, plan: &Plan, survey: &Survey) -> anyhow::Result<()> {
        let steps = Vec::from_iter(
            plan.groups.iter().flat_map(|group| &group.steps).filter(|step| step.route != Route::Manual),
        );
        self.progress.expect(steps.len());
        for node in survey.nodes().filter(|node| is_left_over(node)) {
            let route = steps.iter().find(|step| step.member.node.name() == node.name()).map(|step| step.route);
            if !matches!(route, Some(Route::Drain | Route::Replace)) {
                self.release(node)?;
            }
        }
        // The spec may have gone back since a replacement was begun.
        let members = survey.groups.iter().flat_map(|group| &group.members);
        for member in
            members.filter(|member| member.impact < Impact::Replace && member.node.annotation(REPLACING).is_some())
        {
            self.progress.say(&format!(
                "{}: need not be replaced any more; its group may have a machine too many",
                member.node.name()
            ));
            self.annotate(member.node.name(), json!({REPLACING: null}))?;
        }
        for group in &plan.groups {
            let on =
                |route| Vec::from_iter(group.steps.iter().filter(|step| step.route == route).map(|step| step.member));
            for route in [Route::Live, Route::Drain] {
                let mut members = on(route).into_iter();
                // One that has gone, or that lacks only its labels, proves nothing.
                for member in members.by_ref() {
                    if self.update(group, &[member], route, self.settings.watch)? {
                        break;
                    }
                }
                let size = group.group.built.group.rolling_update.unavailable(group.group.members.len()).max(1);
                for batch in members.as_slice().chunks(size) {
                    self.update(group, batch, route, self.settings.watch.min(WATCH_OF_THE_REST))?;
                }
            }
            Replacer { session: self, cluster: &survey.build.cluster, group: group.group }
                .replace(&on(Route::Replace))?;
        }
        Ok(())
    }

    /// Returns whether a node took the Config, and is still there.
    fn update(&self, plan: &GroupPlan, batch: &[&Member], route: Route, watch: Duration) -> anyhow::Result<bool> {
        let built = plan.group.built;
        let mut nodes = Vec::new();
        for member in batch {
            match self.node(member.node.name())? {
                Some(node) if node.is_ready() => nodes.push(node),
                _ => self
                    .progress
                    .node_done(&format!("{}: passed over, since it is gone or not Ready", member.node.name())),
            }
        }
        let is_drained = route == Route::Drain;
        let evicted = is_drained.then(|| self.drain(&Vec::from_iter(nodes.iter().map(Node::name)))).transpose()?;
        // The others lack only their labels or taints.
        let behind = Vec::from_iter(nodes.iter().filter(|node| fingerprint_of(node) != Some(built.fingerprint())));
        let failures = if behind.is_empty() {
            Vec::new()
        } else {
            self.apply_in_place(&behind, &built.setup.config, is_drained, watch)?
        };

        let wanted = Marks::of(&built.setup.config);
        for name in
            nodes.iter().map(|node| node.name()).filter(|name| !failures.iter().any(|(failed, _)| failed == name))
        {
            marks::set(self.api()?, name, &wanted)?;
            self.uncordon(name)?;
            self.annotate(name, json!({fleet::UPDATE: null}))?;
            self.progress.node_done(&format!("{name}: done"));
        }
        let words = Vec::from_iter(failures.iter().map(|(name, words)| format!("{name}: {words}")));
        ensure!(words.is_empty(), "{}", words.join("\n"));
        if let Some(evicted) = evicted {
            self.wait_for_workloads(&evicted)?;
        }
        Ok(behind.first().map(|node| self.node(node.name())).transpose()?.flatten().is_some())
    }

    /// After a success or a failure. A replacement that is half done keeps its record, for the next run.
    fn tidy_up(&self) -> anyhow::Result<()> {
        self.remove_pods_and_secrets()?;
        for node in self.api()?.nodes()? {
            if is_left_over(&node) {
                self.release(&node)?;
            }
        }
        Ok(())
    }

    /// A node that is still at work, or that could not roll back, must get no pods.
    fn release(&self, node: &Node) -> anyhow::Result<()> {
        let name = node.name();
        let is_at_work = in_place::is_at_work(node);
        if !is_at_work {
            self.annotate(name, json!({fleet::UPDATE: null}))?;
        }
        let is_half_changed = fingerprint_of(node).is_some_and(|fingerprint| fingerprint.is_half_applied());
        if !is_at_work && !is_half_changed {
            return self.uncordon(name);
        }
        if drain::is_cordoned_by_roll(node) {
            self.progress.say(&format!("{name}: stays cordoned until a roll has finished its change"));
        }
        Ok(())
    }
}
