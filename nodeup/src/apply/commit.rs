//! Puts fetched and verified changes in place, in an order that a later run can pick up at any point.

use super::changes::{Changes, NewContent};
use crate::deadline::Deadline;
use crate::host::{Root, command, files, services};
use crate::log;
use crate::state::{Intent, State, StateFolder};
use nodeup_model::config::{NodePath, UnitName};
use std::path::Path;

/// Returns the state that is now on disk, in which the restarts are still pending.
pub fn commit(root: &Root, folder: &StateFolder, changes: &Changes, deadline: Deadline) -> anyhow::Result<State> {
    let Changes { plan, before, wanted, writes, .. } = changes;
    let mut after = State::of(plan, wanted.clone());
    after.pending = changes.pending();
    if after == **before && writes.is_empty() {
        return Ok(after);
    }

    keep_others_files(root, folder, changes)?;
    folder.save(&Intent(after.clone()))?;
    if let Err(error) = change_files(root, folder, changes, &after, deadline) {
        // Now is the best time to see which files were written. If this fails too, the next run looks.
        let _ = folder.recover();
        return Err(error);
    }
    folder.save(&after)?;
    folder.remove::<Intent>()?;
    let mut batch = files::Batch::default();
    for (path, _) in changes.removals().filter(|(path, _)| !is_folder(root, path)) {
        batch.remove(&folder.original_of(path))?;
    }
    batch.commit()?;
    Ok(after)
}

/// Keeps all that is about to be replaced or removed, and that nodeup did not write.
fn keep_others_files(root: &Root, folder: &StateFolder, changes: &Changes) -> anyhow::Result<()> {
    for path in changes.wanted.keys() {
        let is_replaced = changes.writes.contains_key(path);
        match changes.before.owned.get(path) {
            Some(owned) if is_replaced => folder.keep_edit(path, &owned.entry)?,
            // A file that is already as wanted, and has an original, is nodeup's from a state that was lost.
            None if is_replaced || !folder.has_original(path) => folder.keep_original(path, &root.locate(path)?)?,
            _ => {}
        }
    }
    changes.removals().try_for_each(|(path, owned)| folder.keep_edit(path, &owned.entry))
}

fn change_files(
    root: &Root,
    folder: &StateFolder,
    changes: &Changes,
    after: &State,
    deadline: Deadline,
) -> anyhow::Result<()> {
    let removals = changes.removals().map(|(path, _)| path).filter(|path| !is_folder(root, path));
    let (restored, removed): (Vec<_>, Vec<_>) = removals.partition(|path| folder.has_original(path));
    let mut batch = files::Batch::default();
    // Programs are renamed first, so that no kill leaves a config that needs a missing one.
    let is_program = |path: &&NodePath| matches!(changes.writes.get(path), Some(NewContent::Staged(_)));
    let (programs, others): (Vec<_>, Vec<_>) = changes.wanted.keys().partition(is_program);
    for path in programs.into_iter().chain(others) {
        let place = root.locate(path)?;
        match changes.writes.get(path) {
            Some(NewContent::Bytes(content, mode)) => batch.write(&place, *mode, content),
            Some(NewContent::Link(target)) => batch.link(&place, Path::new(target)),
            Some(NewContent::Staged(staged)) => batch.duplicate(staged, &place),
            None if changes.follows_own_commit => Ok(()),
            None => batch.tidy_beside(root, path),
        }?;
    }
    for path in restored {
        batch.duplicate(&folder.original_of(path), &root.locate(path)?)?;
    }
    if root.is_live() {
        stop_removed_units(changes.before, after, deadline)?;
    }
    for path in removed {
        batch.remove(&root.locate(path)?)?;
        batch.tidy_beside(root, path)?;
    }
    batch.commit()?;
    if root.is_live() { relabel(changes, deadline) } else { Ok(()) }
}

fn stop_removed_units(before: &State, after: &State, deadline: Deadline) -> anyhow::Result<()> {
    for unit in before.units.difference(&after.units) {
        // An unfinished first boot may have written this unit's lines for it, and only its stop takes them out.
        if *unit == UnitName::hosts()
            && before.pending.restarts.contains(unit)
            && let Err(error) = services::restart(unit, deadline)
        {
            log::warning(format!("/etc/hosts may keep lines of nodeup's: {error:#}"));
        }
        services::stop(unit, deadline)?;
    }
    Ok(())
}

/// Someone has put a folder where nodeup's file was. It is theirs.
fn is_folder(root: &Root, path: &NodePath) -> bool {
    root.locate(path).is_ok_and(|place| place.is_dir() && !place.is_symlink())
}

/// A file made under another name, or in the staging folder, has the wrong SELinux label for its place.
fn relabel(changes: &Changes, deadline: Deadline) -> anyhow::Result<()> {
    if changes.wanted.is_empty() || !Path::new("/sys/fs/selinux/enforce").exists() {
        return Ok(());
    }
    command::run(command::new("restorecon").arg("-i").args(changes.wanted.keys().map(NodePath::as_str)), deadline)
}
