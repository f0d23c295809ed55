//! What a group takes from its cluster, and that it takes nothing from other groups.

use serde_json::{Value, json};
use system_tests::project::{Project, SPEC, cluster, files_in, group, named_group};

fn config(layer: &str) -> Value {
    let project = Project::new(layer);
    project.render("out").exits(0);
    serde_json::from_slice(&project.read("out/nodes/nodeup.json")).unwrap()
}

#[test]
fn a_groups_files_do_not_depend_on_other_groups_or_their_order() {
    let fetching = |name: &str, url: &str| {
        let runc = format!("{{linux/amd64: {{url: '{url}', sha256: '{}'}}}}", "a".repeat(64));
        named_group(name, &format!("machineType: m7i.large\nnodeup: {{assets: {{runc: {runc}}}}}"))
    };
    let public = fetching("public", "https://bkt.s3.amazonaws.com/runc");
    let signed = fetching("signed", "s3://bkt/runc");
    let [alone, first, last] =
        [public.clone(), format!("{public}{signed}"), format!("{signed}{public}")].map(|groups| {
            let project = Project::new(&(cluster("cloudProvider: aws") + &groups));
            project.render("out").exits(0);
            files_in(&project.path("out/public"))
        });
    assert!(!alone.is_empty() && alone == first && alone == last);
}

#[test]
fn packages_add_to_the_clusters() {
    let software = config(&(cluster("packages: [htop, jq]") + &group("packages: [jq, tmux]")))["software"].to_string();
    let counts = ["htop", "jq", "tmux"].map(|name| software.matches(&format!("\"{name}\"")).count());
    assert!(counts[0] > 0 && counts == [counts[0]; 3], "{software}");
}

#[test]
fn static_pods_merge_by_namespace_and_name() {
    let pod = |namespace: &str, name: &str, image: &str| {
        let containers = json!([{"name": "a", "image": image}]);
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name}, "spec": {"containers": containers}})
    };
    let of_cluster = json!([pod("x", "kept", "of-cluster"), pod("x", "replaced", "of-cluster")]);
    let of_group = json!([pod("x", "replaced", "of-group"), pod("y", "kept", "of-group")]);
    let project =
        Project::new(&(cluster(&format!("staticPods: {of_cluster}")) + &group(&format!("staticPods: {of_group}"))));
    for (file, image) in [("x_kept", "of-cluster"), ("x_replaced", "of-group"), ("y_kept", "of-group")] {
        assert!(project.node_file(&format!("{file}.json")).contains(image), "{file}");
    }
}

#[test]
fn static_pods_images_are_pulled_ahead_unless_they_must_be_on_the_node() {
    let containers = json!([
        {"name": "a", "image": "agent:1"},
        {"name": "b", "image": "r.example.com/baked:1", "imagePullPolicy": "Never"},
        {"name": "c", "image": "r.example.com/both:1"},
    ]);
    let pods =
        json!([{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": containers}}]);
    let spec = cluster("containerd: {prePull: [r.example.com/large:1, r.example.com/both:1]}")
        + &group(&format!("staticPods: {pods}"));
    let unit = Project::new(&spec).node_file("nodeup-images.service").replace('"', "");
    let images: Vec<_> = unit.split_whitespace().filter(|word| word.ends_with(":1")).collect();
    assert_eq!(images, ["docker.io/library/agent:1", "r.example.com/both:1", "r.example.com/large:1"], "{unit}");
}

#[test]
fn a_preview_has_the_root_volume_that_is_launched() {
    let project = Project::new(&(cluster("cloudProvider: aws") + &group("rootVolumeSize: 65536")));
    let node = project.run(&format!("show nodes {SPEC} --output json")).exits(0).json();
    assert!(node["facts"]["storageBytes"].as_u64().unwrap() > 60 << 40, "{}", node["facts"]);
}
