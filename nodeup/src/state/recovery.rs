//! Works out what nodeup owns after a run that was cut short, a lost `state.json`, or a change of the host's links.

use super::{Entry, Found, History, Issued, KernelChanges, Owned, Record, Runs, State, StateFolder, Stored, TakenOver};
use crate::host::files;
use nodeup_model::config::{NodePath, Sha256, UnitName};
use serde::{Deserialize, Serialize};

/// The state that a run is about to bring about. It is on disk while the run changes files, and claims none of them:
/// the files themselves show how far the run got.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Intent(pub State);

impl Stored for Intent {
    const FILE: &str = "intent.json";
    const NAME: &str = State::NAME;
    const FORMAT_VERSION: u32 = State::FORMAT_VERSION;
}

impl StateFolder {
    /// `None` before the first apply. Each file is named by where it really is now.
    pub fn load_state(&self) -> anyhow::Result<Option<State>> {
        self.state_as_written()?.map(|state| self.with_real_paths(state)).transpose()
    }

    /// Saves what `load_state` finds, and clears up after a run that was cut short. The caller must hold the lock.
    pub fn recover(&self) -> anyhow::Result<()> {
        self.repair::<History>()?;
        self.repair::<KernelChanges>()?;
        self.repair::<Runs>()?;
        self.repair::<TakenOver>()?;
        self.repair::<Issued>()?;
        self.repair::<State>()?;
        self.repair::<Intent>()?;
        let Some(written) = self.state_as_written()? else { return Ok(()) };
        let stored = self.load::<State>()?;
        if let Some(Intent(intended)) = self.load()? {
            let mut batch = files::Batch::default();
            for path in intended.owned.keys().chain(stored.iter().flat_map(|state| state.owned.keys())) {
                batch.tidy_beside(&self.root, path)?;
            }
            batch.commit()?;
        }

        let state = self.with_real_paths(written.clone())?;
        let has_moved = |path: &&NodePath| !state.owned.contains_key(path) && self.has_original(path);
        let moved: Vec<_> = written.owned.keys().filter(has_moved).collect();
        for path in &moved {
            self.keep_original(&self.root.real_path(path)?, &self.original_of(path))?;
        }
        if stored.as_ref() != Some(&state) {
            self.save(&state)?;
        }
        self.remove::<Intent>()?;
        moved.iter().try_for_each(|path| files::remove(&self.original_of(path)))
    }

    fn with_real_paths(&self, mut state: State) -> anyhow::Result<State> {
        let real = |(path, owned)| anyhow::Ok((self.root.real_path(&path)?, owned));
        state.owned = state.owned.into_iter().map(real).collect::<Result<_, _>>()?;
        Ok(state)
    }

    fn state_as_written(&self) -> anyhow::Result<Option<State>> {
        let stored = match self.load()? {
            Some(state) => Some(state),
            // The spare is lost too, or the state is of release 0.1.0, which kept none.
            None => self.load_history()?.current.map(state_after),
        };
        Ok(match self.load()? {
            Some(Intent(intended)) => Some(self.as_far_as_done(stored.unwrap_or_default(), intended)),
            None => stored,
        })
    }

    fn as_far_as_done(&self, mut state: State, intended: State) -> State {
        state.owned.retain(|path, owned| intended.owned.contains_key(path) || !self.was_let_go(path, &owned.entry));
        let owned_nothing = state.owned.is_empty();
        // A first boot syncs its programs late, so a power cut can leave any content in them.
        let was_written = |(path, owned): &(NodePath, Owned)| {
            self.was_written(path, &owned.entry)
                || (owned_nothing && owned.asset.is_some() && self.is_not_original(path))
        };
        state.owned.extend(intended.owned.into_iter().filter(was_written));
        // An asset that was changing may be half in place, so the next run fetches it again.
        state.assets.retain(|name, sha256| intended.assets.get(name) == Some(sha256));
        state.pending = intended.pending;
        // These may have been stopped, and the next Plan may want them again.
        state.pending.restarts.extend(state.units.difference(&intended.units).cloned());
        let has_file = |unit: &UnitName| {
            let name = format!("/{unit}");
            state.owned.iter().any(|(path, owned)| path.as_str().ends_with(&name) || owned.readers.contains(unit))
        };
        state.units.extend(intended.units.into_iter().filter(has_file));
        state
    }

    fn was_written(&self, path: &NodePath, entry: &Entry) -> bool {
        match entry {
            Entry::File { sha256: Sha256::PENDING, .. } => self.is_not_original(path),
            _ => Found::at(&self.root, path).is_ok_and(|found| found.difference(entry).is_none()),
        }
    }

    /// Whether there is a file, other than the one that the image had.
    fn is_not_original(&self, path: &NodePath) -> bool {
        let Ok(found @ Found::Entry(_)) = Found::at(&self.root, path) else { return false };
        Found::read(&self.original_of(path)).is_ok_and(|original| original != found)
    }

    /// Edits are copied before the intent is saved, so any other content came after nodeup's file had gone.
    fn was_let_go(&self, path: &NodePath, entry: &Entry) -> bool {
        match Found::at(&self.root, path) {
            Ok(ref found @ Found::Entry(ref other)) => {
                !found.has_content_of(entry) && self.copy_of(path, other).symlink_metadata().is_err()
            }
            Ok(Found::Nothing) => !self.has_original(path),
            Ok(Found::Other) | Err(_) => false,
        }
    }
}

fn state_after(Record { plan, asset_files }: Record) -> State {
    let mut state = State::of(&plan, asset_files);
    state.owned.extend(plan.files.iter().map(|file| (file.path.clone(), Owned::file(&plan, file))));
    state.owned.extend(plan.links.iter().map(|(path, target)| (path.clone(), Owned::link(target))));
    state
}
