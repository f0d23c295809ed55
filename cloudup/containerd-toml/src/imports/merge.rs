//! One imported file's settings over those read so far. Source: `mergeConfig`, and the CRI plugins' migrations.

use crate::Severity::Warning;
use crate::finding::Report;
use crate::kind::is_zero;
use crate::path::{IMAGES, PLUGINS, RUNTIME, borrowed, dotted};
use crate::settings::Settings;
use crate::{Code, Origin};
use toml_edit::Value;

/// An import replaces each entry of these tables whole, in every release.
const OF_WHOLE_ENTRIES: [&str; 2] = ["proxy_plugins", "stream_processors"];
const MAX_NAMED: usize = 6;

/// `is_migrated_late` is for a file of version 2 over one of version 3, in containerd 2.0 to 2.2.
pub fn merge(merged: &mut Settings, import: &Settings, is_migrated_late: bool, report: &mut Report) {
    let is_before_2 = merged.release.major < 2;
    for table in OF_WHOLE_ENTRIES.into_iter().chain(is_before_2.then_some(PLUGINS)) {
        for name in import.keys(&[table]) {
            replace(merged, import, &[table, name], report);
        }
    }
    let mut ignored = Vec::new();
    if is_migrated_late {
        replace(merged, import, &[PLUGINS, IMAGES, "registry"], report);
        ignored = not_migrated(merged, import, report);
    }
    for path in import.leaves(&[]) {
        let path = borrowed(&path);
        let value = import.at(&path).and_then(|item| item.as_value());
        let value = match (&path[..], value) {
            _ if ignored.iter().any(|table| path.starts_with(table)) => continue,
            (["version"], _) => continue,
            ([PLUGINS, ..], value) => value.cloned(),
            // Outside the plugins' tables, a zero never wins and a list adds up.
            (_, Some(value)) if is_zero(value) => continue,
            ([_], Some(Value::Array(items))) => {
                Some(merged.list(&path).into_iter().chain(items.iter().filter_map(Value::as_str)).collect())
            }
            (_, value) => value.cloned(),
        };
        merged.put(&path, value, import.origin(&path));
    }
}

/// Drops a table that `import` has too, and says what is lost with it.
fn replace(merged: &mut Settings, import: &Settings, table: &[&str], report: &mut Report) {
    let Some(origin) = import.origin(table).filter(|_| merged.at(table).is_some()) else { return };
    let lost = merged.leaves(table).into_iter().filter(|path| import.at(&borrowed(path)).is_none());
    let mut names: Vec<_> = lost.filter_map(|mut path| Some(dotted(&[path.pop()?]))).collect();
    if !names.is_empty() {
        let more = if names.len() > MAX_NAMED { " and more" } else { "" };
        names.truncate(MAX_NAMED);
        let message = format!(
            "in containerd {} this import replaces all of `{}`, and so drops `{}`{more}",
            merged.release,
            dotted(table),
            names.join("`, `"),
        );
        let help = "move these settings to containerd.config, which is merged by key; or repeat those here";
        report.push(Warning, Code::ReplacedTable, origin, message, help);
    }
    merged.remove(table);
}

/// The runtime plugin's migration takes a key or table only if the merged files lack it in its new place.
fn not_migrated<'a>(merged: &Settings, import: &'a Settings, report: &mut Report) -> Vec<Vec<&'a str>> {
    let mut ignored = Vec::new();
    for table in [&[PLUGINS, RUNTIME][..], &[PLUGINS, RUNTIME, "containerd"], &[PLUGINS, RUNTIME, "cni"]] {
        for name in import.keys(table).into_iter().filter(|name| !["containerd", "cni", "bin_dirs"].contains(name)) {
            let path = [table, &[name]].concat();
            if let Some(origin) = import.origin(&path).filter(|_| merged.at(&path).is_some()) {
                let message = format!(
                    "containerd {} ignores a version 2 import's `{name}`, since config.toml has its own",
                    merged.release
                );
                let help = "write this file for `version = 3`, or move its settings to containerd.config";
                report.push(Warning, Code::IgnoredKey, origin, message, help);
                ignored.push(path);
            }
        }
    }
    ignored
}

/// For a root of version 2 whose last import, at `origin`, is of version 3.
pub fn drop_unmigrated(root: &mut Settings, origin: Origin, report: &mut Report) {
    let plugins = [[PLUGINS, IMAGES], [PLUGINS, RUNTIME]];
    if plugins.iter().any(|plugin| root.at(plugin).is_some()) {
        let message = format!(
            "after this `version`, containerd {} no longer migrates config.toml, and so ignores its CRI settings",
            root.release
        );
        report.push(Warning, Code::ReplacedTable, origin, message, "write both files for one `version`");
        plugins.iter().for_each(|plugin| root.remove(plugin));
    }
}
