use crate::samples::{self, MACHINE};
use fastrand::Rng;
use kubelet_rules::{Finding, GoDuration, Machine, Minor, Os, Quantity, Severity, check, label};
use serde_json::{Value, json};

fn findings(config: &Value, machine: Machine) -> Vec<Finding> {
    check(config.as_object().unwrap(), Minor(34), machine)
}

fn paths(finding: &Finding) -> Vec<String> {
    finding.paths.iter().map(|path| path.join("/")).collect()
}

#[test]
fn defaults_pass_in_every_release() {
    for minor in (0..60).chain([u32::MAX]) {
        let config = json!({"featureGates": {"AllAlpha": false}});
        assert_eq!(check(config.as_object().unwrap(), Minor(minor), MACHINE), []);
    }
}

#[test]
fn every_mistake_is_found_once() {
    let config = json!({
        "maxPod": 5,
        "podPidsLimit": "many",
        "imageGCHighThresholdPercent": -1,
        "evictionHard": {"memory.available": "lots"},
        "cpuManagerPolicy": "static",
        "memoryManagerPolicy": "Static",
        "kubeReserved": {"cpu": "1 core"},
    });
    let mut found: Vec<_> = findings(&config, MACHINE).iter().map(|f| paths(f).remove(0)).collect();
    found.sort();
    let expected =
        ["evictionHard/memory.available", "imageGCHighThresholdPercent", "kubeReserved/cpu", "maxPod", "podPidsLimit"];
    assert_eq!(found, expected);
}

#[test]
fn the_largest_reservation_is_blamed_first() {
    let config = json!({"kubeReserved": {"memory": "7Gi"}, "systemReserved": {"memory": "10Gi"}});
    let found = findings(&config, Machine { memory_bytes: Some(16 << 30), ..MACHINE });
    assert!(found[0].message.ends_with("the machine has 16Gi"));
    assert_eq!(paths(&found[0]), ["systemReserved/memory", "kubeReserved/memory", "evictionHard/memory.available"]);
    assert_eq!(findings(&config, Machine::default()), []);
}

#[test]
fn a_percentage_is_taken_in_32_bits() {
    let config = json!({
        "memoryManagerPolicy": "Static",
        "evictionHard": {"memory.available": "10%"},
        "reservedMemory": [{"limits": {"memory": "10737418400"}}],
    });
    assert_eq!(findings(&config, Machine { memory_bytes: Some(100 << 30), ..MACHINE }), []);
    let unknown = findings(&config, Machine::default());
    assert_eq!((unknown[0].code.text(), unknown[0].severity), ("kubelet-reserved-memory-percent", Severity::Warning));
}

#[test]
fn credentials_are_not_repeated() {
    let config =
        json!({"staticPodURL": "ftp://me:hunter2@example.com", "staticPodURLHeader": {"Authorization": "hunter2"}});
    let found = findings(&config, MACHINE);
    assert_eq!(found.len(), 2);
    assert!(!format!("{found:?}").contains("hunter2"));
}

#[test]
fn paths_and_endpoints_are_judged_for_the_machines_os() {
    let relative = Some("kubelet-relative-path");
    let endpoint = Some("kubelet-invalid-endpoint");
    let unclean = Some("kubelet-pod-logs-dir");
    for (setting, value, on_linux, on_windows) in [
        ("staticPodPath", r"C:\etc\manifests", relative, None),
        ("staticPodPath", "d:/manifests", relative, None),
        ("staticPodPath", r"\\server\share\manifests", relative, None),
        ("staticPodPath", "C:manifests", relative, relative),
        ("staticPodPath", "Host", relative, relative),
        ("resolvConf", "Host", relative, None),
        ("podLogsDir", r"C:\logs\", relative, unclean),
        ("podLogsDir", r"C:\a\..\logs", relative, unclean),
        ("podLogsDir", r"/a\..\logs", None, unclean),
        ("containerRuntimeEndpoint", "npipe:////./pipe/containerd-containerd", endpoint, None),
        ("imageServiceEndpoint", "tcp://127.0.0.1:3735", endpoint, None),
        ("imageServiceEndpoint", "unix:///run/images.sock", None, endpoint),
        ("imageServiceEndpoint", r"C:\images.sock", endpoint, endpoint),
    ] {
        for (os, wanted) in [(Os::Linux, on_linux), (Os::Windows, on_windows)] {
            let found = findings(&json!({setting: value}), Machine { os, ..MACHINE });
            let codes: Vec<_> = found.iter().map(|finding| finding.code.text()).collect();
            assert_eq!(codes, wanted.as_slice(), "{setting}: {value} on {os:?}");
        }
    }
}

#[test]
fn windows_keeps_more_memory_free_by_default() {
    let config = json!({"kubeReserved": {"memory": "600Mi"}});
    let on = |os| findings(&config, Machine { os, memory_bytes: Some(1 << 30), ..MACHINE });
    assert_eq!(on(Os::Linux), []);
    assert!(on(Os::Windows)[0].message.contains("reserve 1100Mi"));
}

/// Text that often comes close to a quantity, duration, address or name.
fn odd_text(rng: &mut Rng) -> String {
    let pieces = "0|1|9|00|99999999999999999999|2147483647|.|-|+|e|E|m|i|Ki|Gi|Ei|n|s|h|d|%|/|*|:|,|[|é|µ|net|a| |\0";
    let pieces: Vec<_> = pieces.split('|').collect();
    (0..rng.usize(..7)).map(|_| *rng.choice(&pieces).unwrap()).collect()
}

/// Replaces some of the values inside `value` with odd ones.
fn corrupt(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(entries) if rng.u8(..8) > 0 => entries.values_mut().for_each(|entry| corrupt(entry, rng)),
        Value::Array(items) if rng.u8(..8) > 0 => items.iter_mut().for_each(|item| corrupt(item, rng)),
        _ if rng.u8(..3) > 0 => {}
        Value::String(_) if rng.u8(..4) > 0 => *value = odd_text(rng).into(),
        _ => {
            let map = json!({odd_text(rng): odd_text(rng)});
            let odd = json!([null, true, 0, -1, 1e300, i64::MIN, u64::MAX, i32::MAX, [], [[null]], {}, map]);
            *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
    }
}

#[test]
fn nothing_panics_and_every_finding_has_a_path() {
    let samples = samples::all();
    let mut rng = Rng::with_seed(1);
    let machines = [
        MACHINE,
        Machine::default(),
        Machine { os: Os::Windows, cpus: Some(0), memory_bytes: Some(0), numa_nodes: Some(0), ..MACHINE },
        Machine { cpus: Some(u32::MAX), memory_bytes: Some(u64::MAX), numa_nodes: Some(u32::MAX), ..MACHINE },
    ];
    for _ in 0..5000 {
        let mut config = json!({});
        for _ in 0..6 {
            samples::merge(&mut config, &rng.choice(&samples).unwrap()["config"]);
        }
        let config = config.as_object_mut().unwrap();
        config.values_mut().for_each(|value| corrupt(value, &mut rng));
        for finding in check(config, Minor(rng.u32(26..39)), rng.choice(machines).unwrap()) {
            assert!(!finding.paths.is_empty());
        }
        let text = odd_text(&mut rng);
        let _ = (text.parse::<Quantity>(), text.parse::<GoDuration>());
        let _ = (label::check_key(&text), label::check_value(&text), label::kubelet_may_set(&text));
    }
}
