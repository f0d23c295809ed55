use crate::*;
use pod_rules::api::Effect;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub fn node(os: Os, config: Value) -> Node {
    tainted(os, config, Vec::new())
}

fn tainted(os: Os, config: Value, taints: Vec<Taint>) -> Node {
    let known = json!({"kubernetes.io/os": os.as_str(), "size": "7", "role": "web"});
    let labels = Labels { known: serde_json::from_value(known).unwrap(), from_controller: ["role".into()].into() };
    Node::new(kubelet(os, 34, config), &allocatable(), labels, taints, Default::default())
}

/// Each row gives how many pods fit, and a part of the reasons and notes. Without that there must be none.
#[track_caller]
fn expect<const N: usize>(node: &Node, rows: [(Value, u64, &str); N]) {
    for (spec, pods, words) in rows {
        let pod = pod(spec.clone());
        let verdict = node.judge(&pod);
        let reasons = verdict.reasons.iter().map(Reason::to_string);
        let said =
            reasons.chain(verdict.caveats.iter().map(Caveat::to_string)).chain(pod.notes.clone()).collect::<String>();
        assert_eq!((verdict.pods, verdict.fits()), (pods, pods > 0), "{spec}: {said}");
        assert!(said.contains(words) && said.is_empty() == words.is_empty(), "{spec}: {said}");
    }
}

#[test]
fn labels() {
    let term = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let any = |terms: &[Value]| json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}});
    let spread =
        |key| json!({"topologySpreadConstraints": [{"topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}]});
    expect(
        &node(Os::Linux, json!({})),
        [
            (json!({"nodeSelector": {"size": "7"}}), 110, ""),
            (json!({"nodeSelector": {"size": "8"}}), 0, "wants size=8, and the node's is `7`"),
            (json!({"nodeSelector": {"other": ""}}), 0, "no such label"),
            (json!({"nodeSelector": {"role": "web"}}), 110, "only a controller"),
            (json!({"nodeSelector": {"topology.kubernetes.io/zone": "a"}}), 110, "only at boot"),
            (any(&[term("size", "Gt", &["6"])]), 110, ""),
            (any(&[term("size", "Lt", &["7"]), term("size", "Gt", &["x"])]), 0, "size Lt 7"),
            (any(&[term("other", "NotIn", &["a"])]), 110, ""),
            (any(&[term("role", "DoesNotExist", &[])]), 0, "only a controller"),
            (any(&[term("role", "Exists", &[]), term("size", "Exists", &[])]), 110, ""),
            (any(&[term("kubernetes.io/hostname", "Exists", &[])]), 110, ""),
            (any(&[json!({})]), 0, "empty term"),
            (spread("rack"), 0, "topology rack"),
            (spread("topology.kubernetes.io/zone"), 110, "not judged"),
        ],
    );
}

#[test]
fn taints() {
    let taint = |key: &str, effect| Taint { key: key.into(), value: "v".into(), effect };
    let taints = vec![taint("a", Effect::NoSchedule), taint("b", Effect::PreferNoSchedule)];
    let with = |toleration: Value| json!({"tolerations": [toleration]});
    expect(
        &tainted(Os::Linux, json!({}), taints),
        [
            (json!({}), 0, "the taint a=v:NoSchedule"),
            (with(json!({"operator": "Exists"})), 110, ""),
            (with(json!({"key": "a", "value": "v"})), 110, ""),
            (with(json!({"key": "a"})), 0, "taint"),
            (with(json!({"key": "a", "operator": "Exists", "effect": "NoExecute"})), 0, "taint"),
            (json!({"nodeName": "a"}), 110, "nodeName"),
        ],
    );
    expect(
        &tainted(Os::Linux, json!({}), vec![taint("a", Effect::NoExecute)]),
        [(json!({"nodeName": "a"}), 0, "taint")],
    );
}

#[test]
fn room_ports_and_anti_affinity() {
    let limited = |limits: Value| json!({"containers": [sized(json!({}), limits)]});
    let port = |port: Value| json!({"containers": [{"ports": [port]}]});
    let avoiding = |mut term: Value| {
        term["topologyKey"] = "kubernetes.io/hostname".into();
        term["labelSelector"] = json!({"matchLabels": {"app": "a"}});
        json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})
    };
    let mut node = node(Os::Linux, json!({}));
    expect(
        &node,
        [
            (limited(json!({"cpu": "3900m"})), 1, ""),
            (limited(json!({"cpu": "3901m"})), 0, "needs 3901m of cpu, and the node has 3900m"),
            (limited(json!({"cpu": "0", "hugepages-2Mi": "300Mi", "a.b/c": "0"})), 3, ""),
            (limited(json!({"cpu": "0", "hugepages-1Gi": "1Gi"})), 0, "has none"),
            (limited(json!({"ephemeral-storage": "1Ti"})), 110, "ephemeral-storage is unknown"),
            (json!({"resources": {"requests": {"cpu": "1"}}}), 3, ""),
            (json!({"hostNetwork": true, "containers": [{"ports": [{"containerPort": 80}]}]}), 1, ""),
            (avoiding(json!({})), 1, ""),
            (avoiding(json!({"namespaces": ["other"]})), 110, "not judged"),
            (avoiding(json!({"mismatchLabelKeys": ["app"]})), 110, "not judged"),
        ],
    );
    node.run(&pod(port(json!({"containerPort": 1, "hostPort": 80, "hostIP": "10.0.0.1"}))), "the daemon");
    expect(
        &node,
        [
            (json!({}), 109, ""),
            (port(json!({"containerPort": 2, "hostPort": 80})), 0, "hostPort 80/TCP is taken by the daemon"),
            (port(json!({"containerPort": 2, "hostPort": 80, "hostIP": "10.0.0.2"})), 1, ""),
            (port(json!({"containerPort": 2, "hostPort": 80, "protocol": "UDP"})), 1, ""),
            (avoiding(json!({})), 0, "the node of the daemon"),
        ],
    );
}

#[test]
fn the_kubelets_admission() {
    let sysctl = |name| json!({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}});
    let reference = json!({"resourceFieldRef": {"containerName": "gone", "resource": "limits.cpu"}});
    let pod_level = || json!({"resources": {"limits": {"cpu": "1"}}});
    expect(
        &node(Os::Linux, json!({"allowedUnsafeSysctls": ["net.core.*"], "featureGates": {"PodLevelResources": false}})),
        [
            (json!({"os": {"name": "windows"}}), 0, "spec.os.name is windows, and the node runs linux"),
            (sysctl("net/core/somaxconn"), 110, ""),
            (sysctl("net.ipv4.tcp_syncookies"), 110, ""),
            (sysctl("kernel.msgmax"), 0, "allowedUnsafeSysctls"),
            (json!({"securityContext": {"runAsNonRoot": true, "runAsUser": 0}}), 0, "superuser"),
            (json!({"containers": [{"env": [{"name": "A", "valueFrom": reference}]}]}), 0, "the container gone"),
            (pod_level(), 0, "PodLevelResources"),
        ],
    );
    let administrator = json!({"runAsNonRoot": true, "windowsOptions": {"runAsUserName": "containeradministrator"}});
    expect(
        &node(Os::Windows, json!({})),
        [
            (json!({"os": {"name": "windows"}}), 110, ""),
            (json!({"nodeSelector": {"kubernetes.io/os": "windows"}}), 110, ""),
            (json!({}), 110, "names no OS"),
            (json!({"os": {"name": "linux"}}), 0, "the node runs windows"),
            (pod_level(), 0, "pod-level"),
            (json!({"securityContext": administrator}), 0, "superuser"),
        ],
    );
    let labelled = json!({
        "metadata": {"name": "a", "labels": {"kubernetes.io/os": "linux"}},
        "spec": {"containers": [{"name": "a", "image": "a"}]},
    });
    let labelled = server(34).create(Workload::read(Kind::Pod, labelled).unwrap()).ok().unwrap();
    assert!(node(Os::Windows, json!({})).judge(&labelled).reasons[0].to_string().contains("own label"));
}
