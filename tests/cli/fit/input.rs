//! Where workloads come from, and what becomes of broken ones.

use super::{asking, column, controller, fit, pod, project};
use serde_json::json;
use std::fs::File;
use system_tests::project::{Run, SPEC, assert_none};

#[test]
fn a_malformed_workload_gets_its_line_and_the_others_are_judged() {
    let project = project("");
    let good = pod("good", &asking(""));
    let container = |lines: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: bad}}\nspec:\n  containers:\n  - name: a\n    image: a\n{lines}"
        )
    };
    let rows = [
        (
            container("    resources:\n      limits:\n        memory: 1GB # !"),
            "spec.containers[0].resources.limits[memory]",
            "1G or 1Gi",
        ),
        (container("    resource: {} # !"), "spec.containers[0].resource", "did you mean `resources`"),
        (
            container("    resources:\n      limits: {cpu: 1}\n      requests:\n        cpu: 2 # !"),
            "spec.containers[0].resources.requests",
            "above the limit",
        ),
        (container("    env:\n    - {name: A, value: 1} # !"), "spec.containers[0].env[0].value", "quotes"),
        (container("    ports: 80 # !"), "spec.containers[0].ports", "a list"),
        (container("  nodeSelector:\n    gpu: true # !"), "spec.nodeSelector[gpu]", "quotes"),
        (container("  hostPID: 'true' # !"), "spec.hostPID", "without quotes"),
        (
            container("  os: {name: windows}\n  securityContext:\n    fsGroup: 0 # !"),
            "spec.securityContext.fsGroup",
            "Windows",
        ),
        (container("  overhead: {cpu: 1} # !"), "spec.overhead", "RuntimeClass"),
        (
            container(
                "  volumes:\n  - name: v\n    downwardAPI:\n      items:\n      - {path: a, fieldRef: {fieldPath: metadata.uid}}\n      - {path: b, resourceFieldRef: {resource: limits.cpu}} # !",
            ),
            "spec.volumes[0].downwardAPI.resourceFieldRef.containerName",
            "name the container",
        ),
        (container("    args: a: b # !"), "", "not YAML"),
        (container("    args: !secret a # !"), "", "tag"),
        (container("kind: Service # !"), "", "given twice"),
        ("apiVersion: batch/v1beta1 # !\nkind: CronJob".into(), "apiVersion", "batch/v1"),
        ("apiVersion: apps/v1\nkind: Deploymnet # !".into(), "kind", "`Deployment`"),
        ("apiVersion: v1 # !\nmetadata: {name: a}".into(), "kind", "required"),
        ("Error from the chart # !".into(), "", "not a Kubernetes object"),
        ("apiVersion: node.k8s.io/v1 # !\nkind: RuntimeClass\nmetadata: {name: a}".into(), "handler", "required"),
    ];
    assert_none(rows.into_iter().filter_map(|(bad, field, words)| {
        let text = format!("{good}---\n{bad}\n{good}");
        let line = text.lines().position(|line| line.ends_with("# !")).unwrap() + 1;
        let run = fit(&project, &text);
        let workloads = &run.json()["workloads"];
        let error = &workloads[1]["errors"][0];
        let is_right = run.code == Some(3)
            && column(workloads, "/groups/0/fits") == json!([true, null, true])
            && column(workloads, "/valid") == json!([true, false, true])
            && (error["field"] == field && error["file"] == "workloads.yaml" && error["line"] == line)
            && error["message"].as_str().is_some_and(|message| message.contains(words))
            && run.stderr.contains(&format!("workloads.yaml:{line}: "));
        (!is_right).then(|| format!("{bad}\n{}", workloads[1]))
    }));
}

#[test]
fn what_kubectl_would_misread_is_a_warning() {
    let spec = "containers: [{name: a, image: a, limits: {cpu: 1}}], nodeSelector: {a: b}, nodeSelector: {}";
    let run = fit(&project(""), &(pod("no", spec) + "---\nreplicas: 3\n")).exits(0);
    let warnings = &run.json()["workloads"][0]["warnings"];
    assert_eq!(column(warnings, "/field"), json!(["", "metadata.name", "spec.containers[0].limits"]));
    assert!(run.stderr.contains("workloads.yaml:7: this has no `kind`"), "{}", run.stderr);
}

#[test]
fn folders_lists_streams_and_standard_input_are_read_in_order() {
    let project = project("");
    let item = |name: &str| json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let list = |name: &str| json!({"apiVersion": "v1", "kind": "PodList", "items": [item(name)]});
    project.write("chart/a.json", format!("{}\n{}", list("a"), json!({"kind": "List", "items": [list("b")]})));
    project.write("chart/templates/c.yml", format!("%YAML 1.2\n{}...\n", pod("c", &asking(""))).replace('\n', "\r\n"));
    project.write("chart/.hidden/x.yaml", pod("x", ""));
    project.write("chart/NOTES.txt", "{");
    let others = "---\n# Source: empty\n---\napiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n---\napiVersion: v1\nkind: Secret\ndata: {a: !!binary YQ==}\n";
    project.write("helm", format!("{others}{}", controller("StatefulSet", "d", &asking(""))));
    let mut command = project.command(&format!("fit {SPEC} -w chart -w - --output json"));
    let run = Run::from(command.stdin(File::open(project.path("helm")).unwrap()).output().unwrap()).exits(0);
    let workloads = &run.json()["workloads"];
    assert_eq!(column(workloads, "/name"), json!(["a", "b", "c", "d"]));
    assert_eq!(column(workloads, "/line"), json!([1, 2, 3, 11]));
    assert_eq!((&workloads[3]["file"], run.stderr.as_str()), (&json!("<stdin>"), ""));
}

#[test]
fn a_file_that_is_not_text_spoils_no_other() {
    let project = project("");
    project.write("all/a.yaml", b"kind: \xff");
    project.write("all/b.yaml", pod("b", &asking("")));
    let run = project.run(&format!("fit {SPEC} -w all --output json")).exits(3);
    assert_eq!(column(&run.json()["workloads"], "/valid"), json!([false, true]));
}

#[test]
fn only_a_pod_from_a_cluster_has_ephemeral_containers() {
    let debug = "ephemeralContainers: [{name: debug, image: a, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}]";
    let spec = format!("{}, {debug}", asking(""));
    let answer = fit(&project(""), &(pod("new", &spec) + &pod("old, uid: a1", &spec))).json();
    assert_eq!(answer["workloads"][0]["errors"][0]["field"], "spec.ephemeralContainers");
    assert_eq!(answer["workloads"][1]["groups"][0]["containers"][1]["env"], json!({"A": "4"}));
}

#[test]
fn no_secret_and_no_control_character_is_echoed() {
    let project = project("");
    let leaky = pod(r#""a\e[2J""#, "containers: [{name: a, image: a, env: [{name: A, value: 73519046}]}]");
    project.write("w.yaml", leaky + "---\nkind: Secret\nstringData:\n  a: 73519046: b\n");
    let output = project.run(&format!("fit {SPEC} -w w.yaml")).exits(3).all();
    assert!(output.contains("w.yaml:9") && !output.contains("73519046") && !output.contains('\u{1b}'), "{output}");
}

#[test]
fn wrong_arguments_are_errors() {
    let project = project(&system_tests::project::named_group("more", "minSize: 1"));
    project.write("w.yaml", pod("web", &asking("")));
    project.write("facts", "{}");
    for (arguments, words) in [
        ("-w gone.yaml", "cannot read gone.yaml"),
        ("-w - -w -", "only once"),
        ("-w w.yaml --facts facts", "--facts GROUP=facts"),
        ("-w w.yaml --facts node=facts", "did you mean `nodes`"),
        ("-w w.yaml --facts nodes=w.yaml", "cannot read facts"),
        ("-w w.yaml --facts nodes=facts --facts nodes=facts", "twice"),
        ("-w w.yaml --show wbe", "did you mean `web`"),
    ] {
        let run = project.run(&format!("fit {SPEC} {arguments}")).exits(1);
        assert!(run.stderr.contains(words) && run.stdout.is_empty(), "{arguments}: {run:?}");
    }
    let empty = fit(&project, "").exits(0);
    assert!(empty.json() == json!({"workloads": []}) && empty.stderr.contains("no Pod"), "{empty:?}");
}

#[test]
fn many_workloads_come_out_in_order_and_the_last_still_counts() {
    let names: Vec<_> = (0..5000).map(|number| format!("p{number}")).collect();
    let workloads = names.iter().map(|name| pod(name, &asking(if name == "p4999" { "cpu: 5" } else { "" })));
    let answer = fit(&project(""), &workloads.collect::<String>()).exits(3).json();
    assert_eq!(column(&answer["workloads"], "/name"), json!(names));
}

#[test]
fn a_flood_of_unclosed_objects_spoils_no_later_one() {
    let sound = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "last"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let answer = fit(&project(""), &format!("{}{sound:#}\n", "{\"a\": [\n".repeat(500))).exits(3).json();
    let workloads = answer["workloads"].as_array().unwrap();
    assert_eq!(
        (workloads.len(), &workloads[500]["name"], &workloads[500]["valid"]),
        (501, &json!("last"), &json!(true))
    );
}

#[test]
fn a_maps_own_key_beats_a_merged_one_and_a_repeated_key_is_named_in_a_map_of_any_size() {
    for size in [1, 40] {
        let others = String::from_iter((0..size).map(|number| format!("example.com/k{number}: 0, ")));
        let requesting = |name: &str, keys: &str| {
            let resources = format!("limits: &limits {{{others}cpu: 3}}, requests: {{{others}{keys}}}");
            pod(name, &format!("containers: [{{name: a, image: a, resources: {{{resources}}}}}]"))
        };
        let workloads = requesting("merged", "<<: [{cpu: 1}, *limits]")
            + &requesting("own", "<<: *limits, cpu: 2")
            + &requesting("twice", "cpu: 2, cpu: 1");
        let answer = fit(&project(""), &workloads).exits(0).json();
        assert_eq!(column(&answer["workloads"], "/requests/cpu"), json!(["1", "2", "1"]));
        let warnings = column(&answer["workloads"], "/warnings/0/message").to_string();
        assert!(warnings.starts_with("[null,null,") && warnings.contains("given twice"), "{warnings}");
    }
}

#[test]
fn aliases_count_against_one_limit_for_the_file_in_the_order_of_its_documents() {
    let copies = vec!["*long"; 400].join(", ");
    let spec = format!("containers: [{{name: a, image: a, args: [&long {}, {copies}]}}]", "x".repeat(64 << 10));
    let workloads = ["a", "b", "c"].map(|name| pod(name, &spec)).concat() + &pod("plain", &asking(""));
    let answer = fit(&project(""), &workloads).exits(3).json();
    assert_eq!(column(&answer["workloads"], "/valid"), json!([true, true, false, true]));
}
