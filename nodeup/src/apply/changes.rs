//! The difference between a Plan and the host. Finding it changes nothing.

use crate::fetch::{Staged, StagedFile};
use crate::host::{Root, os::disk};
use crate::state::{Digests, Entry, Found, Owned, Pending, State};
use anyhow::{bail, ensure};
use nodeup_model::config::{Asset, AssetName, File, Install, Mode, NodePath, Sha256, UnitName};
use nodeup_model::plan::{Plan, unit_of};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Where a changed entry's content comes from.
pub enum NewContent<'a> {
    Bytes(&'a [u8], Mode),
    Link(&'a str),
    Staged(PathBuf),
}

pub struct Changes<'a> {
    root: &'a Root,
    pub plan: &'a Plan,
    pub before: &'a State,
    /// All that nodeup will own after this apply, by its real path, except the files of the assets in `to_fetch`.
    pub wanted: BTreeMap<NodePath, Owned>,
    pub writes: BTreeMap<NodePath, NewContent<'a>>,
    pub to_fetch: Vec<&'a Asset>,
    /// Whether the software has been installed since `before` was read, so that no installation is pending any more.
    pub has_installed: bool,
    /// Whether this run has itself written `before`, so that no killed run can have left anything half done.
    pub follows_own_commit: bool,
}

impl<'a> Changes<'a> {
    pub fn find(root: &'a Root, plan: &'a Plan, before: &'a State) -> anyhow::Result<Self> {
        let mut changes = Self::none(root, plan, before);
        plan.files.iter().try_for_each(|file| changes.want_file(file))?;
        plan.links.iter().try_for_each(|(path, target)| changes.want_link(path, target))?;
        let digests = Digests::load(root);
        // In parallel, since every installed file may have to be hashed.
        let found = std::thread::scope(|scope| {
            let changes = &changes;
            let digests = &digests;
            let threads: Vec<_> =
                plan.assets.iter().map(|asset| scope.spawn(move || changes.installed_files(asset, digests))).collect();
            threads.into_iter().map(super::join_thread).collect::<anyhow::Result<Vec<_>>>()
        })?;
        digests.save();
        for (asset, files) in plan.assets.iter().zip(found) {
            match files {
                Some(files) => files.into_iter().try_for_each(|(path, owned)| changes.claim(&path, owned))?,
                None => changes.to_fetch.push(asset),
            }
        }
        Ok(changes)
    }

    /// For a run that has just written all of `plan` but some files, links and assets. It trusts `before`, and reads no
    /// program.
    pub fn completing(root: &'a Root, plan: &'a Plan, before: &'a State) -> anyhow::Result<Self> {
        let mut changes =
            Self { wanted: before.owned.clone(), follows_own_commit: true, ..Self::none(root, plan, before) };
        let is_new = |path| root.real_path(path).map(|path| !before.owned.contains_key(&path));
        for file in &plan.files {
            if is_new(&file.path)? {
                changes.want_file(file)?;
            }
        }
        for (path, target) in &plan.links {
            if is_new(path)? {
                changes.want_link(path, target)?;
            }
        }
        Ok(changes)
    }

    fn none(root: &'a Root, plan: &'a Plan, before: &'a State) -> Self {
        let (wanted, writes, to_fetch) = Default::default();
        Self { root, plan, before, wanted, writes, to_fetch, has_installed: false, follows_own_commit: false }
    }

    pub fn add_fetched(&mut self, fetched: Vec<Staged>) -> anyhow::Result<()> {
        for Staged { name, files } in fetched {
            for StagedFile { path, mode, sha256, staged_at } in files {
                self.want(&path, from_asset(name, Entry::File { sha256, mode }), NewContent::Staged(staged_at))?;
            }
            self.to_fetch.retain(|asset| asset.name != name);
        }
        Ok(())
    }

    /// Spares the next apply the hashing of the programs that this one has installed. Call it once their staged links
    /// are gone, since that touches them.
    pub fn remember_programs(&self) {
        let digests = Digests::load(self.root);
        for (path, owned) in
            self.wanted.iter().filter(|(path, owned)| owned.asset.is_some() && self.writes.contains_key(path))
        {
            if !matches!(owned.entry, Entry::File { sha256: Sha256::PENDING, .. }) {
                digests.remember(path, &owned.entry);
            }
        }
        digests.save();
    }

    /// What nodeup wrote earlier and no longer wants.
    pub fn removals(&self) -> impl Iterator<Item = (&'a NodePath, &'a Owned)> {
        let unfetched = |owned: &Owned| self.to_fetch.iter().any(|asset| Some(asset.name) == owned.asset);
        self.before.owned.iter().filter(move |(path, owned)| !self.wanted.contains_key(path) && !unfetched(owned))
    }

    /// An archive that is not fetched yet is named by its folder.
    pub fn changed_paths(&self) -> Vec<NodePath> {
        let unfetched = self.to_fetch.iter().map(|asset| match asset.name.install(self.plan.os) {
            Install::Program(path) | Install::Archive { into: path, .. } => path,
        });
        let mut paths: Vec<_> =
            self.writes.keys().chain(self.removals().map(|(path, _)| path)).cloned().chain(unfetched).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// The reload and restarts that these changes need, with whatever an earlier run left pending.
    pub fn pending(&self) -> Pending {
        let written = self.writes.keys().filter_map(|path| self.wanted.get(path));
        let readers =
            written.chain(self.removals().map(|(_, owned)| owned)).flat_map(|owned| owned.readers.iter().cloned());
        let unfetched = self.to_fetch.iter().filter_map(|asset| unit_of(asset.name));
        let is_planned = |unit: &UnitName| self.plan.units.iter().any(|(_, planned)| planned == unit);
        Pending {
            install: self.before.pending.install.clone().filter(|_| !self.has_installed),
            reload: self.before.pending.reload
                || self.changed_paths().iter().any(|path| self.root.is_within(path, self.root.layout().units)),
            restarts: readers
                .chain(unfetched)
                .chain(self.before.pending.restarts.iter().cloned())
                .filter(is_planned)
                .collect(),
        }
    }

    fn want_file(&mut self, file: &'a File) -> anyhow::Result<()> {
        self.want(&file.path, Owned::file(self.plan, file), NewContent::Bytes(&file.content.0, file.mode))
    }

    fn want_link(&mut self, path: &NodePath, target: &'a str) -> anyhow::Result<()> {
        self.want(path, Owned::link(target), NewContent::Link(target))
    }

    fn want(&mut self, path: &NodePath, owned: Owned, source: NewContent<'a>) -> anyhow::Result<()> {
        let path = &self.root.real_path(path)?;
        let found = Found::at(self.root, path)?;
        ensure!(found != Found::Other, "{path} is a folder or a device, and the Config has a file there");
        // On Windows a mode cannot be read back, so only the state shows that it was set.
        let has_known_mode =
            disk::KEEPS_MODES || self.before.owned.get(path).is_some_and(|old| old.entry == owned.entry);
        if found.difference(&owned.entry).is_some() || !has_known_mode {
            self.writes.insert(path.clone(), source);
        }
        self.claim(path, owned)
    }

    fn claim(&mut self, path: &NodePath, owned: Owned) -> anyhow::Result<()> {
        let asset = owned.asset;
        if let Some(other) = self.wanted.insert(path.clone(), owned) {
            let name = |asset: Option<AssetName>| {
                asset.map_or("a file of the Config".into(), |name| format!("the asset {name}"))
            };
            bail!("{path} comes from both {} and {}", name(other.asset), name(asset));
        }
        Ok(())
    }

    /// The asset's files, if all are in place. A single program counts if its checksum is right, even if the image
    /// came with it.
    fn installed_files(&self, asset: &Asset, digests: &Digests) -> anyhow::Result<Option<Vec<(NodePath, Owned)>>> {
        let files: Vec<_> = match asset.name.install(self.plan.os) {
            Install::Program(path) => {
                let entry = Entry::File { sha256: asset.sha256, mode: Mode::PROGRAM };
                vec![(self.root.real_path(&path)?, from_asset(asset.name, entry))]
            }
            Install::Archive { .. } if self.before.assets.get(&asset.name) != Some(&asset.sha256) => return Ok(None),
            Install::Archive { into, .. } => {
                let members = self.before.owned.iter().filter(|(_, owned)| owned.asset == Some(asset.name));
                // The folder may be a link that leads elsewhere now.
                let is_elsewhere = |(path, _): (&NodePath, _)| !self.root.is_within(path, into.as_str());
                if members.clone().next().is_some() && members.clone().all(is_elsewhere) {
                    return Ok(None);
                }
                members.map(|(path, owned)| (path.clone(), owned.clone())).collect()
            }
        };
        for (path, owned) in &files {
            if digests.found_at(path)?.difference(&owned.entry).is_some() {
                return Ok(None);
            }
        }
        Ok(Some(files))
    }
}

fn from_asset(name: AssetName, entry: Entry) -> Owned {
    Owned { entry, asset: Some(name), readers: unit_of(name).into_iter().collect() }
}
