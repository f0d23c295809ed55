//! `karpenter`: the user's own part of the NodePool and the EC2NodeClass, checked as their CRDs would check it.

mod forms;
mod reader;
mod rules;

pub use forms::{NODE_POOL_KEY, is_karpenters_tag};

use crate::report::{Code, Place, Report, Span};
use crate::spec::{Flag, Layers, Object, fields};
use serde_json::Value;
use std::collections::HashMap;

fields! {
    pub struct Fields: on(Group), topic(Launching) {
        /// Karpenter's own settings, for `render --target karpenter`.
        section: Section = "karpenter";
    }

    struct Section: for_launch {
        /// Any part of a NodePool's `spec`, merged last. Requirements and taints add to the generated ones.
        node_pool: Object = "nodePool";
        /// Any part of an EC2NodeClass's `spec` but its user data, merged last.
        node_class: Object = "nodeClass";
        /// Allows an `image` with a wildcard or in SSM. Karpenter then replaces every node whenever it finds a newer one.
        follows_image: Flag = "followNewestImage" default "`false`";
    }
}

pub struct Karpenter {
    pub node_pool: Overlay,
    pub node_class: Overlay,
    pub follows_image: bool,
    pub place: Place,
}

/// A part of an object's `spec`, with the types that its CRD gives. A `null` in it removes what is generated.
pub struct Overlay {
    pub value: Value,
    span: Span,
    /// By JSON pointer.
    spans: HashMap<String, Span>,
}

impl Karpenter {
    pub fn read(layers: Layers, report: &Report) -> Self {
        let Fields { section, .. } = layers.fields(report);
        let mut node_class = reader::read(&section.node_class.as_any(), "nodeClass");
        let refuse = |pointer, message, help| {
            report.error(node_class.span_of(pointer), Code::InvalidKarpenterField, message, help);
        };
        if node_class.value["amiFamily"].as_str().is_some_and(|family| family != "Custom") {
            refuse("/amiFamily", "with this family Karpenter adds a bootstrap of its own", "remove it");
        }
        if node_class.has("/userData") {
            refuse("/userData", "this would replace the group's node", "write it under additionalUserData");
            // It may hold a secret, and `diff` shows the rest.
            node_class.value["userData"].take();
        }
        Self {
            node_pool: reader::read(&section.node_pool.as_any(), "nodePool"),
            node_class,
            follows_image: section.follows_image.is_on(),
            place: section.place(),
        }
    }
}

impl Overlay {
    pub fn has(&self, pointer: &str) -> bool {
        self.value.pointer(pointer).is_some_and(|value| !value.is_null())
    }

    pub fn span_of(&self, pointer: &str) -> Span {
        self.spans.get(pointer).copied().unwrap_or(self.span)
    }
}
