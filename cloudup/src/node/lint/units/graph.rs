//! The order in which a boot starts the units. systemd breaks a cycle by dropping a start, often the kubelet's.
//! Source: "Automatic Dependencies" in the manual of each type of unit.

use super::loaded::{Line, Unit, Units, canonical};
use crate::node::lint::Whole;
use crate::report::{Code, Diagnostic, Severity};
use std::collections::{BTreeMap, BTreeSet};

const PULLS: [&str; 4] = ["Wants", "Requires", "BindsTo", "Upholds"];
const NETWORK_FILE_SYSTEMS: [&str; 8] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "lustre", "sshfs"];
const MAX_REPORTED: usize = 4;
const MAX_NAMED: usize = 12;

/// The line that asks for an order, and the word in it. `None` if systemd implies it.
type Cause<'a> = Option<(&'a str, &'a Line<'a>)>;

#[derive(Default)]
struct Graph<'a> {
    /// For each unit, those that it waits for.
    after: BTreeMap<&'a str, BTreeMap<&'a str, Cause<'a>>>,
    /// For each unit, those that start with it.
    pulls: BTreeMap<&'a str, Vec<&'a str>>,
}

/// `only` names the systems that have the cycles, if the node may run another. Returns whether there was one.
pub fn report_cycles(node: &Whole, units: &Units, only: Option<&str>) -> bool {
    let mut graph = Graph::new(units);
    let started = graph.started(units);
    let mut has_cycle = false;
    for _ in 0..MAX_REPORTED {
        let Some(mut cycle) = graph.cycle(&started) else { break };
        has_cycle = true;
        let written = |index: usize| {
            let (word, line) = (*graph.after.get(cycle[index])?.get(cycle[(index + 1) % cycle.len()])?)?;
            Some((index, node.span_of(line, word)?))
        };
        let mut written = (0..cycle.len()).filter_map(written).collect::<Vec<_>>();
        written.sort_by_key(|(_, span)| *span);
        let named = || cycle.iter().enumerate().find_map(|(index, unit)| Some((index, node.span_of_unit(unit)?)));
        let (first, span) = written.first().copied().or_else(named).unwrap_or((0, node.context.group.span));
        cycle.rotate_left(first);
        graph.after.entry(cycle[0]).or_default().remove(cycle[1]);

        let rest = if cycle.len() > MAX_NAMED { ", and so on back to " } else { ", which waits for " };
        let chain = cycle[1..cycle.len().min(MAX_NAMED)].join(", which waits for ");
        let place = only.map(|systems| format!("{systems}, ")).unwrap_or_default();
        let message = format!("{place}{0} waits for {chain}{rest}{0}", cycle[0]);
        let help = "systemd would drop one of them from the boot. Remove one order; a service also waits for \
            basic.target unless it has DefaultDependencies=no, and a target for the units that it wants";
        let severity = if only.is_some() { Severity::Warning } else { Severity::Error };
        let diagnostic = Diagnostic::new(severity, Code::UnitCycle, message, help).at(span);
        let other = written.iter().map(|(_, span)| *span).find(|other| *other != span);
        node.context.report.add(Diagnostic { other, ..diagnostic });
    }
    has_cycle
}

impl<'a> Graph<'a> {
    fn new(units: &'a Units<'a>) -> Self {
        let mut graph = Self::default();
        let mounts: Vec<_> =
            units.0.iter().filter_map(|(name, unit)| Some((*name, unit.value("Mount", "Where")?))).collect();
        for (name, unit) in &units.0 {
            for (word, line) in unit.words("After") {
                graph.order(name, canonical(word), Some((word, line)));
            }
            for (word, line) in unit.words("Before") {
                graph.order(canonical(word), name, Some((word, line)));
            }
            let pulled = PULLS.into_iter().flat_map(|key| unit.words(key)).map(|(word, _)| canonical(word));
            graph.pulls.entry(name).or_default().extend(pulled);
            let paths = unit.words("RequiresMountsFor").map(|(path, _)| path);
            for path in paths.chain(unit.value("Mount", "Where")).chain(unit.value("Service", "WorkingDirectory")) {
                for (mount, _) in mounts.iter().filter(|(_, folder)| std::path::Path::new(path).starts_with(folder)) {
                    graph.require(name, mount);
                }
            }
            graph.add_implied(name, unit, units);
        }
        for (name, target) in units.0.iter().filter(|(name, _)| name.ends_with(".target")) {
            for other in graph.pulls.get(name).cloned().unwrap_or_default() {
                let is_later = graph.after.get(other).is_some_and(|earlier| earlier.contains_key(name));
                if target.has_default_dependencies()
                    && units.0.get(other).is_some_and(Unit::has_default_dependencies)
                    && !is_later
                {
                    graph.order(name, other, None);
                }
            }
        }
        graph
    }

    fn add_implied(&mut self, name: &'a str, unit: &'a Unit<'a>, units: &'a Units<'a>) {
        let (stem, kind) = name.rsplit_once('.').unwrap_or_default();
        let trigger = match kind {
            "timer" => Some((unit.value("Timer", "Unit"), "timers.target")),
            "path" => Some((unit.value("Path", "Unit"), "paths.target")),
            "socket" => Some((unit.value("Socket", "Service"), "sockets.target")),
            _ => None,
        };
        if let Some((named, _)) = trigger {
            let namesake = units.0.get_key_value(format!("{stem}.service").as_str()).map(|(name, _)| *name);
            named.or(namesake).into_iter().for_each(|service| self.order(service, name, None));
        }
        if !unit.has_default_dependencies() {
            return;
        }
        if let Some((_, target)) = trigger {
            self.require(name, "sysinit.target");
            self.order(target, name, None);
        }
        match kind {
            "service" => {
                self.require(name, "sysinit.target");
                self.order(name, "basic.target", None);
            }
            "timer" if unit.value("Timer", "OnCalendar").is_some() => self.order(name, "time-sync.target", None),
            "swap" => self.order("swap.target", name, None),
            "mount" => {
                let has_option =
                    |option| unit.value("Mount", "Options").is_some_and(|all| all.split(',').any(|it| it == option));
                let is_remote = has_option("_netdev")
                    || unit.value("Mount", "Type").is_some_and(|it| NETWORK_FILE_SYSTEMS.contains(&it));
                if is_remote {
                    self.require(name, "network-online.target");
                }
                self.order(name, if is_remote { "remote-fs-pre.target" } else { "local-fs-pre.target" }, None);
                if !has_option("nofail") {
                    self.order(if is_remote { "remote-fs.target" } else { "local-fs.target" }, name, None);
                }
            }
            _ => {}
        }
    }

    /// systemd drops a unit's order against itself.
    fn order(&mut self, later: &'a str, earlier: &'a str, cause: Cause<'a>) {
        if later != earlier {
            let known = self.after.entry(later).or_default().entry(earlier).or_default();
            *known = known.or(cause);
        }
    }

    fn require(&mut self, unit: &'a str, needed: &'a str) {
        self.order(unit, needed, None);
        self.pulls.entry(unit).or_default().push(needed);
    }

    /// An order counts only between two units that the boot starts.
    fn started(&self, units: &Units) -> BTreeSet<&'a str> {
        let mut started = BTreeSet::new();
        let mut pending = vec!["graphical.target"];
        while let Some(name) = pending.pop() {
            if units.0.contains_key(name) && started.insert(name) {
                pending.extend(self.pulls.get(name).into_iter().flatten());
            }
        }
        started
    }

    /// Units of which each waits for the next, and the last for the first.
    fn cycle(&self, started: &BTreeSet<&'a str>) -> Option<Vec<&'a str>> {
        let earlier = |unit: &str| self.after.get(unit).into_iter().flat_map(BTreeMap::keys).copied();
        // A search in depth, without recursion, since a spec may chain thousands of hooks.
        let mut unseen = started.clone();
        let mut finished = BTreeSet::new();
        while let Some(root) = unseen.pop_first() {
            let mut path = vec![(root, earlier(root))];
            while let Some((unit, rest)) = path.last_mut() {
                match rest.find(|next| started.contains(next) && !finished.contains(next)) {
                    None => {
                        finished.insert(*unit);
                        path.pop();
                    }
                    Some(next) if unseen.remove(next) => path.push((next, earlier(next))),
                    Some(next) => {
                        return Some(path.into_iter().map(|(unit, _)| unit).skip_while(|unit| *unit != next).collect());
                    }
                }
            }
        }
        None
    }
}
