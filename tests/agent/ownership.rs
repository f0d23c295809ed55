//! nodeup loses nobody's file: not across a link, not one edited by hand, and not with its own state.

use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::symlink;
use system_tests::host::Host;
use system_tests::project::{Run, files_in};

const STATE: &str = "/var/lib/nodeup";

fn apply_file(host: &mut Host, path: &str, content: &str) -> Run {
    host.render(json!({"fileAssets": [{"path": path, "content": content}]}));
    Run::from(host.run("apply")).exits(0)
}

fn apply_bare(host: &mut Host) -> Run {
    host.render(json!({}));
    Run::from(host.run("apply")).exits(0)
}

fn named_copy(run: &Run) -> String {
    let place = run.stderr.lines().find_map(|line| line.split_once("is kept as ")).expect("no copy is named").1;
    fs::read_to_string(place).unwrap()
}

#[test]
fn a_file_that_moves_across_a_link_is_the_same_file() {
    let mut host = Host::new();
    host.put("/usr/lib/x", b"the image's");
    symlink("usr/lib", host.path("/lib")).unwrap();
    apply_file(&mut host, "/lib/x", "one");
    assert_eq!(apply_file(&mut host, "/usr/lib/x", "one").json()["changed"], json!([]));
    apply_file(&mut host, "/lib/x", "two");
    assert_eq!(host.read("/usr/lib/x"), "two");

    host.render(json!({"fileAssets": [{"path": "/lib/x", "content": "a"}, {"path": "/usr/lib/x", "content": "b"}]}));
    host.refuses(&["/usr/lib/x comes from both"]);
    apply_bare(&mut host);
    assert_eq!(host.read("/usr/lib/x"), "the image's");
}

#[test]
fn a_file_is_followed_when_its_folder_becomes_a_link() {
    let mut host = Host::new();
    host.put("/srv/x", b"the image's");
    apply_file(&mut host, "/srv/x", "ours");
    for (folder, target) in [("/srv", "data"), ("/opt", "programs")] {
        fs::rename(host.path(folder), host.path(target)).unwrap();
        symlink(target, host.path(folder)).unwrap();
    }
    assert!(host.nodeup(&["verify"]).status.success());
    assert_eq!(host.apply()["changed"], json!([]));
    apply_bare(&mut host);
    assert_eq!(host.read("/data/x"), "the image's");
}

#[test]
fn a_link_that_leads_elsewhere_now_does_not_give_us_the_file_there() {
    let mut host = Host::new();
    host.put("/b/x", b"theirs");
    symlink("a", host.path("/data")).unwrap();
    apply_file(&mut host, "/data/x", "ours");
    fs::remove_file(host.path("/data")).unwrap();
    symlink("b", host.path("/data")).unwrap();
    assert_eq!(Run::from(host.nodeup(&["verify"])).exits(3).json()["drift"][0]["path"], "/data/x");
    assert_eq!(apply_bare(&mut host).json()["changed"], json!(["/a/x"]));
    assert_eq!(host.read("/b/x"), "theirs");
}

#[test]
fn each_edit_that_is_overwritten_rolled_back_or_let_go_is_kept_where_the_log_says() {
    let mut host = Host::new();
    assert!(!apply_file(&mut host, "/etc/app", "one").stderr.contains("kept"));
    host.put("/etc/app", b"first edit");
    assert_eq!(named_copy(&apply_file(&mut host, "/etc/app", "two")), "first edit");
    host.put("/etc/app", b"second edit");
    assert_eq!(named_copy(&Run::from(host.nodeup(&["rollback"])).exits(0)), "second edit");
    host.put("/etc/app", b"third edit");
    assert_eq!(named_copy(&apply_bare(&mut host)), "third edit");
    assert!(!host.path("/etc/app").exists());
    assert_eq!(files_in(&host.path(STATE).join("copies")).len(), 3);
}

#[test]
fn a_folder_that_took_a_files_place_is_left_alone() {
    let mut host = Host::new();
    apply_file(&mut host, "/etc/app", "ours");
    fs::remove_file(host.path("/etc/app")).unwrap();
    host.put("/etc/app/theirs", b"theirs");
    apply_bare(&mut host);
    assert_eq!(host.read("/etc/app/theirs"), "theirs");
}

#[test]
fn damaged_state_is_set_aside_and_the_images_file_still_comes_back() {
    let everything = ["state.json", "history.json", "state.json.spare", "history.json.spare"];
    for (names, content) in [
        (&everything[..1], ""),
        (&everything[1..2], "\0\0\0"),
        (&everything[..2], r#"{"formatVersion": 1, "ow"#),
        (&["state.json", "state.json.spare"], r#"{"formatVersion": 1}"#),
        (&everything, "[]"),
    ] {
        let mut host = Host::new();
        host.put("/etc/motd", b"the image's");
        apply_file(&mut host, "/etc/motd", "ours");
        names.iter().for_each(|name| host.put(&format!("{STATE}/{name}"), content.as_bytes()));
        assert_ne!(host.run("plan").status.code(), Some(1));

        let run = Run::from(host.run("apply")).exits(0);
        assert!(run.stderr.contains(&format!("{}.damaged", names[0])), "{}", run.stderr);
        assert_eq!(host.read(&format!("{STATE}/{}.damaged", names[0])), content);
        assert_eq!(run.json()["changed"], json!([]), "{names:?}");
        apply_bare(&mut host);
        assert_eq!(host.read("/etc/motd"), "the image's", "{names:?}");
    }
}

#[test]
fn a_program_that_a_power_cut_emptied_on_a_first_boot_is_not_taken_for_the_images() {
    const KUBELET: &str = "/usr/local/bin/kubelet";
    let mut host = Host::new();
    host.put(KUBELET, b"the image's");
    apply_bare(&mut host);
    // The cut came after the renames, and before the state was saved.
    let folder = host.path(STATE);
    fs::rename(folder.join("state.json"), folder.join("intent.json")).unwrap();
    for name in ["state.json.spare", "history.json", "history.json.spare"] {
        fs::remove_file(folder.join(name)).unwrap();
    }
    host.put(KUBELET, b"");

    apply_bare(&mut host);
    host.assert_as_previewed();
    Run::from(host.nodeup(&["reset", "--yes"])).exits(0);
    assert_eq!(host.read(KUBELET), "the image's");
}

#[test]
fn deleted_state_comes_back_and_a_later_releases_is_refused() {
    let mut host = Host::new();
    apply_file(&mut host, "/etc/app", "ours");
    fs::remove_file(host.path(STATE).join("state.json")).unwrap();
    apply_bare(&mut host);
    assert!(!host.path("/etc/app").exists());

    let path = format!("{STATE}/history.json");
    let whole: Value = serde_json::from_str(&host.read(&path)).unwrap();
    for (key, words) in [("formatVersion", "formatVersion 9"), ("newField", "later release")] {
        let mut history = whole.clone();
        history[key] = 9.into();
        host.put(&path, history.to_string().as_bytes());
        host.refuses(&[words]);
        assert_eq!(host.read(&path), history.to_string());
    }
}
