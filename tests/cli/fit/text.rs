//! What people read.

use super::{asking, pod, project};
use crate::project::{Run, SPEC, named_group};
use system_tests::programs::{cloudup, workspace};

#[test]
fn the_manuals_examples_are_what_fit_prints() {
    let manual = std::fs::read_to_string(workspace().join("docs/fit.md")).unwrap();
    let examples: Vec<_> = manual.split("```\n$ cloudup ").skip(1).collect();
    assert_eq!(examples.len(), 2);
    for example in examples {
        let (arguments, shown) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let run = Run::from(cloudup().args(arguments.split(' ')).current_dir(workspace()).output().unwrap());
        assert_eq!(run.exits(0).stdout, shown);
    }
}

#[test]
fn groups_that_agree_share_a_row_and_each_no_has_its_reason() {
    let project = project(&named_group("twin", "machine: {cpu: 4, memory: 16Gi}"));
    project.write("w.yaml", [pod("web", &asking("cpu: 1")), pod("big", &asking("cpu: 5")), pod("bad", "")].concat());
    let run = project.run(&format!("fit {SPEC} -w w.yaml")).exits(3);
    let rows: Vec<_> = run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let wanted = [
        "WORKLOAD QOS PODS/NODE GROUPS",
        "Pod/web Burstable 4 (cpu) nodes, twin",
        "Pod/big Burstable no nodes, twin: needs 5 of cpu, and the node has 4",
        "Pod/bad invalid w.yaml:15: spec.containers: a pod needs a container: add one",
    ];
    assert_eq!(rows, wanted);
    assert!(run.stderr.ends_with("3 workloads: 1 invalid, 1 with no group to run on\n"), "{}", run.stderr);
}
