//! From resolved groups to the files of `--out`.

mod bootstrap;
pub mod bundle;
pub mod folder;
pub mod karpenter;
pub mod mime;
pub mod runtime_classes;
pub mod terraform;
pub mod user_data;

use crate::resolve::Group;
use crate::resolve::assets::StoredFile;
use folder::OutputFile;
use std::collections::BTreeMap;
use std::rc::Rc;
use user_data::UserData;

pub const CONFIG_FILE: &str = "nodeup.json";
pub const USER_DATA_FILE: &str = "user-data";
pub const STORE: &str = "store";
const RUNTIME_CLASSES_FILE: &str = "runtimeclasses.yaml";
/// No group can have these names, since its folder stands beside them.
pub const RESERVED_NAMES: [&str; 4] = [STORE, RUNTIME_CLASSES_FILE, terraform::FILE, karpenter::FILE];

pub struct Rendered {
    pub group: Group,
    pub user_data: UserData,
}

pub fn files(groups: &[Rendered], stored: &[Rc<StoredFile>]) -> anyhow::Result<Vec<OutputFile>> {
    let mut files = Vec::new();
    let mut add = |path: String, bytes: Vec<u8>, secret: bool| files.push(OutputFile::new(path, bytes, secret));
    for Rendered { group: Group { config, .. }, user_data } in groups {
        let (name, secret) = (&config.group, config.holds_secret());
        add(format!("{name}/{USER_DATA_FILE}"), user_data.bytes.clone(), secret);
        add(format!("{name}/{CONFIG_FILE}"), (serde_json::to_string_pretty(config)? + "\n").into(), secret);
        add(format!("{name}/containerd.toml"), config.containerd_config.clone().into(), config.containerd.secret);
        user_data
            .spilled
            .iter()
            .for_each(|spilled| add(format!("{STORE}/{}", spilled.path), spilled.bytes.clone(), secret));
    }
    let distinct: BTreeMap<_, _> = stored.iter().map(|file| (&file.path, &file.bytes)).collect();
    distinct.into_iter().for_each(|(path, bytes)| add(format!("{STORE}/{path}"), bytes.clone(), false));
    if let Some(manifest) = runtime_classes::manifest(groups.iter().map(|rendered| &rendered.group)) {
        add(RUNTIME_CLASSES_FILE.into(), manifest.into(), false);
    }
    Ok(files)
}
