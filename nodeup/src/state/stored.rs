//! The JSON files in the state folder. Each has a spare copy, which takes its place if it is damaged or deleted.

use super::StateFolder;
use crate::host::files;
use crate::log;
use anyhow::Context;
use nodeup_model::config::{Mode, read_versioned};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub trait Stored: Serialize + DeserializeOwned {
    const FILE: &str;
    /// What messages call it.
    const NAME: &str;
    const FORMAT_VERSION: u32 = 1;
}

enum Content<T> {
    Absent,
    Damaged,
    Whole(T),
}

impl StateFolder {
    pub fn load<T: Stored>(&self) -> anyhow::Result<Option<T>> {
        match read(&self.file::<T>())? {
            Content::Whole(value) => return Ok(Some(value)),
            Content::Damaged => {
                log::warning(format!("{} is damaged; the next apply repairs it", self.file::<T>().display()))
            }
            Content::Absent => {}
        }
        Ok(match read(&self.spare::<T>())? {
            Content::Whole(value) => Some(value),
            Content::Absent | Content::Damaged => None,
        })
    }

    pub fn save<T: Stored>(&self, value: &T) -> anyhow::Result<()> {
        let json = serde_json::to_vec_pretty(value)?;
        let mut batch = files::Batch::default();
        batch.write(&self.file::<T>(), Mode::PRIVATE, &json)?;
        batch.write(&self.spare::<T>(), Mode::PRIVATE, &json)?;
        batch.commit()
    }

    pub fn remove<T: Stored>(&self) -> anyhow::Result<()> {
        let mut batch = files::Batch::default();
        batch.remove(&self.spare::<T>())?;
        batch.remove(&self.file::<T>())?;
        batch.commit()
    }

    /// Sets a damaged file aside, and makes the file and its spare agree.
    pub(super) fn repair<T: Stored>(&self) -> anyhow::Result<()> {
        let file = self.file::<T>();
        if let Content::<T>::Damaged = read(&file)? {
            let aside = file.with_extension("json.damaged");
            files::duplicate(&file, &aside)?;
            files::remove(&file)?;
            log::warning(format!("{} is damaged; it is set aside as {}", file.display(), aside.display()));
        }
        if fs::read(&file).ok() != fs::read(self.spare::<T>()).ok()
            && let Some(value) = self.load::<T>()?
        {
            self.save(&value)?;
        }
        Ok(())
    }

    fn file<T: Stored>(&self) -> PathBuf {
        self.place.join(T::FILE)
    }

    fn spare<T: Stored>(&self) -> PathBuf {
        self.file::<T>().with_extension("json.spare")
    }
}

fn read<T: Stored>(path: &Path) -> anyhow::Result<Content<T>> {
    let context = || format!("cannot read {}", path.display());
    let json = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Content::Absent),
        read => read.with_context(context)?,
    };
    match read_versioned(&json, T::NAME, T::FORMAT_VERSION) {
        Ok(value) => Ok(Content::Whole(value)),
        Err(error) if is_from_later_release::<T>(&json, &error) => Err(error.context(context())),
        Err(_) => Ok(Content::Damaged),
    }
}

/// Such a file is whole, and carrying on without it would lose what it says.
fn is_from_later_release<T: Stored>(json: &[u8], error: &anyhow::Error) -> bool {
    let version = serde_json::from_slice::<Value>(json).ok().and_then(|value| value["formatVersion"].as_u64());
    let cause = error.root_cause().to_string();
    let has_new_name = cause.starts_with("unknown field") || cause.starts_with("unknown variant");
    version.is_some_and(|version| version > T::FORMAT_VERSION.into() || has_new_name)
}
