//! The differences in what user data holds besides the Config.

use super::{GroupDiff, Side, USER_DATA, by_key};
use crate::pack::{Envelope, Form};
use crate::preview::change::{Status, pairs};
use nodeup_model::config::{AssetName, Config};

impl GroupDiff {
    pub(super) fn compare_envelopes(&mut self, old: &Side, new: &Side) {
        let Envelope { script, parts, form, store } = &new.envelope;
        let [before, after] = [&old.envelope.parts, parts].map(|parts| by_key(parts, |part| &part.name));
        for (name, old, new) in pairs(&before, &after).filter(|(_, old, new)| old != new) {
            self.add(format!("user data part {name}"), Status::of(old, new), vec!["only new machines run it".into()]);
        }

        let mut details = Vec::new();
        let [old_order, new_order] = [&old.envelope.parts, parts].map(|parts| {
            let names = parts.iter().map(|part| &part.name);
            Vec::from_iter(names.filter(|name| before.contains_key(name) && after.contains_key(name)))
        });
        if old_order != new_order {
            details.push("the order of its parts".into());
        }
        // A part makes it MIME, and so may `--mime`, which a rendered side has and a spec does not.
        let shows_mime_flag = old.is_rendered == new.is_rendered && before.is_empty() && after.is_empty();
        let is_mime = if shows_mime_flag { form.is_mime } else { old.envelope.form.is_mime };
        if old.envelope.form != (Form { is_mime, ..*form }) {
            details.push(format!("{} -> {form}", old.envelope.form));
        }
        // Neither of the next two is shown, since a URL in it may be signed.
        if old.envelope.script != *script && fetch_nodeup_alike(&old.config, &new.config) {
            details.push("the script that fetches and runs nodeup".into());
        }
        if old.envelope.store.as_ref().zip(store.as_ref()).is_some_and(|(old, new)| old != new) {
            details.push("the store that its Config is in".into());
        }
        if !details.is_empty() {
            self.add(USER_DATA.into(), Status::Changed, details);
        }
    }
}

/// If they do not, their scripts differ too, for a reason that is already given.
fn fetch_nodeup_alike(old: &Config, new: &Config) -> bool {
    old.asset(AssetName::Nodeup) == new.asset(AssetName::Nodeup)
        && (old.os, &old.proxy, &old.aws) == (new.os, &new.proxy, &new.aws)
}
