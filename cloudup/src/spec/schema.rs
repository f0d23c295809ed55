//! The spec as JSON Schema, for editors.

use super::API_VERSION;
use super::fields::{ANY_KEY, CLUSTER, Class, Field, GROUP, ITEM, Type};
use serde_json::{Map, Value, json};

pub fn json_schema() -> Value {
    let for_kind = |kind: &str, fields: &Field| {
        let mut spec = describe(fields, Class::Passed);
        spec["properties"]["kubelet"]["properties"]["config"] = json!({"$ref": "#/$defs/KubeletConfiguration"});
        json!({
            "if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]},
            "then": {"properties": {"apiVersion": {"const": API_VERSION}, "spec": spec}},
        })
    };
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cloudup spec",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"kind": {"type": "string", "examples": ["Cluster", "InstanceGroup"]}, "metadata": {"type": "object"}},
        "allOf": [for_kind("Cluster", &CLUSTER), for_kind("InstanceGroup", &GROUP)],
        "$defs": {"KubeletConfiguration": kubelet_rules::json_schema()},
    })
}

/// Everything may be `null`, which removes an earlier layer's value.
fn describe(field: &Field, inherited: Class) -> Value {
    let class = field.class.unwrap_or(inherited);
    let mut schema = match (field.kind, field.children.get(ITEM), field.children.get(ANY_KEY)) {
        (Type::Text, ..) => json!({"type": ["string", "number", "boolean", "null"]}),
        (Type::Boolean, ..) => json!({"type": ["boolean", "null"]}),
        (Type::Integer, ..) => json!({"type": ["integer", "null"]}),
        (Type::Map, ..) => json!({"type": ["object", "null"]}),
        (Type::Any, ..) => json!({}),
        (Type::TextOr(fields), ..) => json!({"anyOf": [{"type": ["string", "number"]}, describe(fields, class)]}),
        (Type::Nested, Some(item), _) => json!({"type": ["array", "null"], "items": describe(item, class)}),
        (Type::Nested, _, Some(any)) => {
            json!({"type": ["object", "null"], "additionalProperties": describe(any, class)})
        }
        (Type::Nested, ..) => {
            let properties: Map<_, _> =
                field.children.iter().map(|(key, child)| (key.to_string(), describe(child, class))).collect();
            json!({"type": ["object", "null"], "properties": properties, "additionalProperties": class != Class::Handled})
        }
    };
    if let Some(Class::Unhandled(advice)) = field.class {
        schema["description"] = format!("Has no effect: {advice}.").into();
    }
    schema
}
