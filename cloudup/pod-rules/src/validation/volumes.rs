//! Volumes and their mounts.

use super::{Check, names};
use crate::Path;
use crate::api::{KeyProjection, Projected, Volume, VolumeMount};
use std::collections::BTreeSet;

impl Check<'_> {
    /// Returns the names of the valid volumes. A container can mount only those.
    pub(super) fn volumes<'a>(&mut self, volumes: &'a [Volume], spec: &Path) -> BTreeSet<&'a str> {
        let mut valid = BTreeSet::new();
        for (index, volume) in volumes.iter().enumerate() {
            let at = spec.child("volumes").index(index);
            let before = self.errors.len();
            self.add_if_err(at.child("name"), names::dns_label(&volume.name));
            if valid.contains(volume.name.as_str()) {
                self.add(at.child("name"), format!("two volumes are named `{}`: rename one", volume.name));
            }
            self.downward_files(&volume.downward_api.items, &at.child("downwardAPI"));
            self.projected(&volume.projected, &at.child("projected"));
            if self.errors.len() == before {
                valid.insert(volume.name.as_str());
            }
        }
        valid
    }

    fn projected(&mut self, projected: &Projected, volume: &Path) {
        let mut paths = Vec::new();
        for (index, source) in projected.sources.iter().enumerate() {
            let at = volume.child("sources").index(index);
            let objects = [("secret", &source.secret), ("configMap", &source.config_map)];
            for (field, object) in objects.iter().filter_map(|(field, object)| Some((field, object.as_ref()?))) {
                self.projected_keys(object, &at.child(field));
                paths.extend(object.items.iter().map(|item| &item.path));
            }
            if let Some(downward) = &source.downward_api {
                self.downward_files(&downward.items, &at.child("downwardAPI"));
                paths.extend(downward.items.iter().map(|file| &file.path));
            }
            let given = [source.secret.is_some(), source.config_map.is_some(), source.downward_api.is_some()];
            if given.into_iter().filter(|is_given| *is_given).count() > 1 {
                self.add(at, "a source is of one type: begin each with `- `");
            }
        }
        let mut seen = BTreeSet::new();
        for path in paths.into_iter().filter(|path| !path.is_empty() && !seen.insert(*path)) {
            self.add(*volume, format!("two files are at `{path}`: move one"));
        }
    }

    fn projected_keys(&mut self, object: &KeyProjection, source: &Path) {
        self.required(source.child("name"), &object.name);
        for (index, item) in object.items.iter().enumerate() {
            let at = source.child("items").index(index);
            self.required(at.child("key"), &item.key);
            self.add_if_err(at.child("path"), names::volume_path(&item.path));
            self.within(at.child("mode"), item.mode, 0, 0o777);
        }
    }

    pub(super) fn mounts(&mut self, mounts: &[VolumeMount], volumes: &BTreeSet<&str>, container: &Path) {
        let mut paths = BTreeSet::new();
        for (index, mount) in mounts.iter().enumerate() {
            let at = container.child("volumeMounts").index(index);
            if !volumes.contains(mount.name.as_str()) {
                self.add(at.child("name"), format!("the pod has no valid volume `{}`: add or fix it", mount.name));
            }
            self.required(at.child("mountPath"), &mount.mount_path);
            if !paths.insert(&mount.mount_path) {
                self.add(at.child("mountPath"), format!("two volumes are at `{}`: move one", mount.mount_path));
            }
        }
    }
}
