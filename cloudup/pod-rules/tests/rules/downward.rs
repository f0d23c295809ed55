use crate::*;

/// What the regular container `c0` reads from a variable, and from a volume.
fn read(mut spec: Value, container: &str, resource: &str, divisor: &str) -> [Value; 2] {
    let reference = json!({"containerName": container, "resource": resource, "divisor": divisor});
    spec["containers"][0]["env"] = json!([{"name": "A", "valueFrom": {"resourceFieldRef": reference}}]);
    spec["volumes"] = json!([{"name": "v", "downwardAPI": {"items": [{"path": "a", "resourceFieldRef": reference}]}}]);
    let found = limits(&kubelet(Os::Linux, 34, json!({})), &pod(spec));
    [found["containers"][1]["env"]["A"].clone(), found["volumes"]["v"]["a"].clone()]
}

#[test]
fn values_round_up_and_absent_limits_have_three_stand_ins() {
    let main = sized(
        json!({"cpu": "250m"}),
        json!({"cpu": "0.3", "hugepages-2Mi": "300Mi", "ephemeral-storage": "9007199254740993"}),
    );
    let plain = json!({"initContainers": [{}], "containers": [main]});
    let mut shared = plain.clone();
    shared["resources"] = json!({"limits": {"memory": "1Gi"}});
    for (spec, container, resource, divisor, wanted) in [
        (&plain, "c0", "requests.cpu", "0", [Some("1"); 2]),
        (&plain, "c0", "limits.cpu", "1m", [Some("300"); 2]),
        (&plain, "c0", "requests.memory", "1", [Some("0"); 2]),
        (&plain, "c0", "limits.memory", "1Mi", [Some("15360"); 2]),
        (&plain, "c0", "requests.hugepages-2Mi", "1M", [Some("315"); 2]),
        (&plain, "c0", "limits.ephemeral-storage", "1", [Some("9007199254740992"); 2]),
        (&plain, "i0", "limits.hugepages-2Mi", "1", [Some("0"); 2]),
        (&plain, "i0", "limits.cpu", "1m", [Some("0"), Some("3900")]),
        (&plain, "i0", "limits.ephemeral-storage", "1", [Some("0"), None]),
        (&shared, "c0", "limits.memory", "1Gi", [Some("1"), Some("15")]),
    ] {
        assert_eq!(read(spec.clone(), container, resource, divisor), wanted.map(Value::from), "{container} {resource}");
    }
}

#[test]
fn a_later_variable_of_the_same_name_wins() {
    let env = json!([{"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}, {"name": "A", "value": "1"}]);
    let found = limits(&kubelet(Os::Linux, 34, json!({})), &pod(json!({"containers": [{"env": env}]})));
    assert_eq!(found["containers"][0]["env"], json!({}));
}
