//! Real pods against `fit`'s answers.

use crate::checklist::Checklist;
use crate::node::Node;
use system_tests::site::Rendered;

pub fn check(_: &mut Checklist, _: &Node, _: &Rendered) {}
