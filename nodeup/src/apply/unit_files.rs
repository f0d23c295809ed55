//! What a Plan's unit files allow a first boot to put off.

use super::changes::Changes;
use crate::host::{Root, services};
use crate::state::StateFolder;
use nodeup_model::config::{NodePath, Stage, UnitName, paths};
use nodeup_model::plan::Plan;

/// systemd reads a unit that is new to it on demand, so its reload can wait until the kubelet has started.
pub fn has_only_new_units(root: &Root, folder: &StateFolder, changes: &Changes) -> bool {
    let units = &changes.plan.units;
    let is_new = |path: &NodePath| {
        let in_units = path.as_str().strip_prefix(paths::UNITS).unwrap_or_default();
        let entry = in_units.split('/').nth(1).unwrap_or_default();
        let is_for_our_units =
            entry.contains(".target.") || units.iter().any(|(_, unit)| entry.starts_with(unit.as_str()));
        is_for_our_units && !folder.original_of(path).exists()
    };
    !units.iter().any(|(_, unit)| services::needs_reload_to_start(unit))
        && changes.wanted.keys().filter(|path| root.is_within(path, paths::UNITS)).all(is_new)
}

/// Whether a command of the user's may run before the kubelet: that of an early hook, of a hook that a service pulls in,
/// or of any unit or drop-in that is given as a file.
pub fn runs_users_commands_early(plan: &Plan) -> bool {
    let is_pulled_in = |unit: &UnitName| {
        let ends = ["wants", "requires"].map(|relation| format!(".service.{relation}/{unit}"));
        plan.links.keys().any(|path| ends.iter().any(|end| path.as_str().ends_with(end)))
    };
    let is_harmless = |name: &str| match plan.units.iter().find(|(_, unit)| unit.as_str() == name) {
        Some((Stage::Containerd | Stage::Kubelet, _)) => true,
        Some((_, unit)) if unit.is_helper() || name.ends_with(".mount") || name.ends_with(".slice") => true,
        Some((stage, unit)) => *stage == Stage::Last && !is_pulled_in(unit),
        // Our own drop-ins say so in their names.
        None => name.ends_with(".conf") && name.contains("nodeup"),
    };
    let mut in_units = plan.files.iter().filter(|file| file.path.is_within(paths::UNITS));
    !in_units.all(|file| file.path.as_str().rsplit('/').next().is_some_and(is_harmless))
}

#[cfg(test)]
mod tests {
    use super::*;
    use nodeup_model::config::File;

    /// A Plan with the kubelet, and one more file among the units.
    fn plan_with(name: &'static str, stage: Option<Stage>) -> Plan {
        let file = |name: &str| File::new(NodePath::fixed(paths::UNITS).join(name).unwrap(), "");
        let mut units = vec![(Stage::Kubelet, UnitName::kubelet())];
        units.extend(stage.map(|stage| (stage, UnitName::fixed(name))));
        Plan { files: vec![file("kubelet.service"), file(name)], units, ..Plan::default() }
    }

    #[test]
    fn only_a_command_of_the_users_that_runs_before_the_kubelet_fixes_the_order() {
        for (name, stage, runs_early) in [
            ("nodeup-hosts.service", Some(Stage::BeforeKubelet), false),
            ("mnt-data.mount", Some(Stage::BeforeContainerd), false),
            ("kubelet.service.d/00-nodeup-kops.conf", None, false),
            ("hook.service", Some(Stage::Last), false),
            ("hook.service", Some(Stage::BeforeKubelet), true),
            ("nodeup-site.service", Some(Stage::BeforeKubelet), true),
            ("kubelet.service.d/10-site.conf", None, true),
            ("site.service", None, true),
            ("site.target", Some(Stage::BeforeKubelet), true),
        ] {
            assert_eq!(runs_users_commands_early(&plan_with(name, stage)), runs_early, "{name} in {stage:?}");
        }
        let mut plan = plan_with("hook.service", Some(Stage::Last));
        let link = NodePath::fixed("/etc/systemd/system/kubelet.service.wants/hook.service");
        plan.links.insert(link, "../hook.service".into());
        assert!(runs_users_commands_early(&plan));
    }
}
