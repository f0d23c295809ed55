use crate::{USER, expand, merged, ours, release, value, with_path};
use containerd_toml::{Builder, SourceId, Unsupported, parse_path};
use toml_edit::{Array, Value};

#[test]
fn our_settings_go_where_each_release_reads_them() {
    let old = r#"version = 2
[grpc]
address = "/run/c.sock"
[$C]
sandbox_image = "pause:3"
[$C.registry]
config_path = "/etc/certs.d"
[$C.cni]
bin_dir = "/opt/cni/bin"
[$C.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[$C.containerd.runtimes.runc.options]
SystemdCgroup = true
"#;
    assert_eq!(ours("1.7").finish().text, expand(old));
    for version in ["1.6", "1.7", "2.0", "2.1", "2.2", "2.3", "2.4"] {
        let built = ours(version).finish();
        assert!(built.findings.is_empty());
        assert_eq!(value(&built, "$R.cni.bin_dirs"), r#"["/opt/cni/bin"]"#);
        assert_eq!(value(&built, "$I.pinned_images.sandbox"), r#""pause:3""#);
        assert_eq!(with_path("$R.containerd.runtimes", |path| built.keys(path)), ["runc"]);
        assert!(with_path("$R", |path| built.origin(path)).is_none());
    }
}

#[test]
fn a_setting_without_a_home_is_refused() {
    let cases: [(&str, &str, Value); 3] = [
        ("1.6", "$R.enable_cdi", true.into()),
        ("2.0", "$R.cni.bin_dirs", Array::from_iter(["/a", "/b"]).into()),
        ("2.3", "no_such_key", 1.into()),
    ];
    for (version, path, value) in cases {
        let mut builder = Builder::new(release(version));
        assert_eq!(with_path(path, |path| builder.set(path, value)), Err(Unsupported));
    }
}

#[test]
fn layers_merge_by_key_with_their_comments() {
    let first = r#"
# why
version = 2
oom_score = -500  # stale
[$C.containerd.runtimes.runc]  # the usual one
    pod_annotations = ["a"]
    # for the tracer
    options.ShimCgroup = "/s"  # beside
[[plugins."io.containerd.transfer.v1.local".unpack_config]]
platform = "linux"  # inside
# last
"#;
    let second = r#"
oom_score = -900
$R.containerd.runtimes.runc = { pod_annotations = ["b"], options = { IoUid = 0x10 } }
$R.cdi_spec_dirs = [
  "/a", # first
]
"#;
    let expected = r#"version = 4
# why
# last
oom_score = -900
[$R]
cdi_spec_dirs = [
  "/a", # first
]
[$R.containerd.runtimes.runc] # the usual one
pod_annotations = ["b"]
[$R.containerd.runtimes.runc.options]
# for the tracer
ShimCgroup = "/s" # beside
IoUid = 16
[plugins."io.containerd.transfer.v1.local"]
# inside
unpack_config = [{ platform = "linux" }]
[$I]
use_local_image_pull = true
"#;
    let mut builder = Builder::new(release("2.3"));
    builder.merge_toml(SourceId(1), &expand(first));
    builder.merge_toml(SourceId(2), &expand(second));
    let built = builder.finish();
    assert_eq!(built.text, expand(expected));
    assert_eq!(built.origin(&["oom_score"]).unwrap().source, SourceId(2));
}

#[test]
fn a_users_value_wins_in_any_spelling() {
    let cgroup = "$R.containerd.runtimes.runc.options.SystemdCgroup";
    let task = r#"plugins."io.containerd.runtime.v2.task".sched_core = true"#;
    for (version, toml, path, expected) in [
        ("2.3", "$C.cni.bin_dir = '/a'", "$R.cni.bin_dirs", r#"["/a"]"#),
        ("2.3", "$R.cni.bin_dir = '/a'", "$R.cni.bin_dirs", r#"["/a"]"#),
        ("1.6", "$R.cni.bin_dirs = ['/a']", "$R.cni.bin_dirs", r#"["/a"]"#),
        ("2.3", "$C.containerd.runtimes.runc.options.systemdCgroup = false", cgroup, "false"),
        ("2.3", "grpc.address = '/a'", "plugins.'io.containerd.server.v1.grpc'.address", r#""/a""#),
        ("2.0", task, "plugins.'io.containerd.shim.v1.manager'.env", r#"["SCHED_CORE=1"]"#),
        ("2.4", "$I.brand_new = 1", "$I.brand_new", "1"),
    ] {
        let built = merged(version, toml);
        assert_eq!(value(&built, path), expected, "{toml}");
        assert_eq!(with_path(path, |path| built.origin(path)).unwrap().source, USER);
    }
}

#[test]
fn additions_take_the_type_that_containerd_wants() {
    for (path, written, expected) in [
        ("$R.enable_selinux", r#""false""#, "false"),
        ("$R.max_container_log_line_size", r#""32768""#, "32768"),
        ("$C.stream_server_port", "10010", r#""10010""#),
        ("$R.unset_seccomp_profile", r#""true""#, r#""true""#),
        ("$R.cdi_spec_dirs", r#"["/a"]"#, r#"["/a"]"#),
        ("$R.containerd.runtimes.runc.options.IoUid", r#""5""#, "5"),
        ("plugins.'io.containerd.gc.v1.scheduler'.pause_threshold", r#""0.5""#, "0.5"),
        ("plugins.'com.example.a.v1'.on", r#""true""#, "true"),
        ("plugins.'com.example.a.v1'.id", r#""007""#, r#""007""#),
    ] {
        let mut builder = ours("2.3");
        builder.add(USER, &expand(path), written.parse().unwrap());
        assert_eq!(value(&builder.finish(), path), expected, "{path}");
    }

    let mut builder = ours("1.7");
    builder.add(USER, &expand("$R.cni"), r#"{ max_conf_num = "2" }"#.parse().unwrap());
    builder.add(USER, "a..b", 1.into());
    let built = builder.finish();
    assert_eq!(value(&built, "$R.cni.max_conf_num"), "2");
    assert_eq!(value(&built, "$R.cni.bin_dirs"), r#"["/opt/cni/bin"]"#);
    let codes: Vec<_> = built.findings.iter().map(|finding| finding.code.text()).collect();
    assert_eq!(codes, ["containerd-moved-key", "containerd-bad-path"]);
}

#[test]
fn paths_are_spelled_as_in_kops() {
    assert_eq!(parse_path(r#"a."b.c".'d'.host:5000.*"#).unwrap(), ["a", "b.c", "d", "host:5000", "*"]);
    for bad in ["", "a.", ".a", "\"a", "\"a\"b", "a\"b\"", &"a.".repeat(10_000)] {
        assert!(parse_path(bad).is_err(), "{bad}");
    }
}
