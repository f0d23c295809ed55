//! Seeded properties of the arithmetic on amounts.

use crate::*;
use kubelet_rules::Quantity;

/// As likely to be short as long.
fn numbers(seed: u64) -> impl FnMut() -> u64 {
    let mut state = seed;
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 24) >> ((state >> 16) % 40)
    }
}

#[test]
fn a_stored_amount_is_the_next_thousandth_up() {
    let mut next = numbers(1);
    for nanos in (0..1000).map(|_| next()) {
        let stored =
            pod(json!({"containers": [sized(json!({}), json!({"cpu": format!("{nanos}n")}))]})).requests.get("cpu");
        assert_eq!(stored, Some(Quantity::from_milli(nanos.div_ceil(1_000_000))), "{nanos}");
    }
}

#[test]
fn a_pods_request_is_the_most_that_runs_at_any_time() {
    let mut next = numbers(2);
    for _ in 0..500 {
        let init: Vec<_> = (0..next() % 5).map(|_| (next(), next().is_multiple_of(2))).collect();
        let (main, mut sidecars, mut peak) = (next(), 0, 0);
        let asking = |bytes: u64| sized(json!({"memory": bytes.to_string()}), json!({}));
        let container = |&(bytes, stays): &(u64, bool)| {
            peak = peak.max(sidecars + bytes);
            sidecars += if stays { bytes } else { 0 };
            json!({"resources": asking(bytes)["resources"], "restartPolicy": stays.then_some("Always")})
        };
        let spec =
            json!({"initContainers": init.iter().map(container).collect::<Vec<_>>(), "containers": [asking(main)]});
        assert_eq!(pod(spec).requests.get("memory"), Some(Quantity::from_bytes(peak.max(sidecars + main))), "{init:?}");
    }
}

#[test]
fn a_node_takes_exactly_as_many_pods_as_it_said() {
    let mut next = numbers(3);
    for _ in 0..300 {
        let requests = json!({"cpu": format!("{}m", next() % 4100), "memory": next().to_string()});
        let pod = pod(json!({"containers": [sized(requests.clone(), json!({}))]}));
        let mut node = crate::scheduling::node(Os::Linux, json!({}));
        let said = node.judge(&pod).pods;
        for _ in 0..said {
            assert!(node.judge(&pod).fits(), "{requests}");
            node.run(&pod, "a copy");
        }
        assert!(!node.judge(&pod).fits(), "{requests}");
    }
}

#[test]
fn huge_amounts_do_not_wrap() {
    let huge = sized(json!({}), json!({"cpu": "1e29", "memory": "1e29"}));
    let pod = pod(json!({"containers": [huge, huge, sized(json!({"memory": "1e29"}), json!({}))]}));
    assert!(!crate::scheduling::node(Os::Linux, json!({})).judge(&pod).fits());
    let found = limits(&kubelet(Os::Linux, 34, json!({})), &pod);
    assert_eq!(found["containers"][0]["linux"]["memory_limit_in_bytes"], i64::MAX);
    assert_eq!(found["containers"][2]["linux"]["oom_score_adj"], 3);
}
