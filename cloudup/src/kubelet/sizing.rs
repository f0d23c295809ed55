//! Settings that follow the machine: `maxPods` on a VPC network, and `reserve: auto`.

use super::Settings;
use crate::diagnostic::suggest::one_of;
use crate::resolve::Scope;
use crate::resolve::machine::Size;
use crate::resolve::network::EniUse;
use nodeup::plan::sizing::DEFAULT_MAX_PODS;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Prefixes need the Nitro system. These families run on Xen, but for their bare-metal sizes.
const XEN_FAMILIES: [&str; 22] = [
    "c1", "c3", "c4", "d2", "f1", "g3", "g3s", "h1", "i2", "i3", "m1", "m2", "m3", "m4", "p2", "p3", "r3", "r4", "t1",
    "t2", "x1", "x1e",
];

impl Settings {
    /// Sets `maxPods` for the smallest type, and gives the settings of the types that can hold more.
    pub(super) fn size_pods(&mut self, scope: &Scope) -> BTreeMap<String, Map<String, Value>> {
        let Some(enis) = scope.cluster.network.enis else { return BTreeMap::new() };
        let sizes = &scope.machine.sizes;
        let limits: Vec<_> =
            sizes.iter().filter_map(|size| Some((size.machine_type.clone()?, addresses(size, enis)?))).collect();
        let smallest = limits.iter().min_by_key(|(_, pods)| *pods);
        if let Some(given) = self.config.get("maxPods") {
            if let Some((name, pods)) = smallest.filter(|(_, pods)| given.as_u64() > Some(*pods)) {
                let field =
                    scope.both.at("kubelet.config.maxPods").if_set().unwrap_or(scope.both.at("kubelet.maxPods"));
                let message = format!("{name} has addresses for {pods} pods, and the rest would never start");
                field.note("too-many-pods", message, "remove maxPods, or turn prefix delegation on");
            }
            return BTreeMap::new();
        }
        let Some(least) = smallest.map(|(_, pods)| DEFAULT_MAX_PODS.min(*pods)) else {
            if !enis.delegates_prefixes {
                scope.group.key("machineType").warn(
                    "unknown-pod-limit",
                    "this machine's limit on pod addresses is not known, so the kubelet admits 110 pods",
                    "set kubelet.maxPods to ENIs × (addresses − 1) + 2",
                );
            }
            return BTreeMap::new();
        };
        self.config.insert("maxPods".into(), least.into());
        let larger =
            limits.into_iter().map(|(name, pods)| (name, pods.min(DEFAULT_MAX_PODS))).filter(|(_, pods)| *pods > least);
        larger.map(|(name, pods)| (name, Map::from_iter([("maxPods".into(), pods.into())]))).collect()
    }

    /// Whether the node must add the reservations that depend on its size.
    pub(super) fn reserve(&mut self, scope: &Scope) -> bool {
        let field = scope.both.at("kubelet.reserve");
        if field.check("invalid-choice", "a way to reserve", |typed| one_of(typed, &["auto", "none"])) != Some("auto") {
            return false;
        }
        if let Value::Object(reserved) = self.config.entry("kubeReserved").or_insert(json!({})) {
            reserved.entry("ephemeral-storage").or_insert("1Gi".into());
        }
        self.origins.entry(vec!["kubeReserved".into()]).or_insert(field.span());
        true
    }
}

/// Each interface keeps one address for itself, and two pods use the host's.
fn addresses(size: &Size, enis: EniUse) -> Option<u64> {
    let (known, (family, rest)) = (size.known?, size.machine_type.as_ref()?.split_once('.')?);
    let has_prefixes = enis.delegates_prefixes && (rest == "metal" || !XEN_FAMILIES.contains(&family));
    let interfaces = u64::from(known.enis.saturating_sub(enis.spares_first.into()));
    let slots = interfaces * u64::from(known.addresses_per_eni.saturating_sub(1));
    Some(slots.saturating_mul(if has_prefixes { 16 } else { 1 }).saturating_add(2))
}
