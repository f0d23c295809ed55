//! What the examples render to. Refresh with `UPDATE_GOLDEN=1 cargo test -p system-tests --test cli golden`.

use base64::prelude::{BASE64_STANDARD, Engine};
use nodeup_model::config::UnitName;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use system_tests::programs::{cloudup, examples, workspace};
use system_tests::project::{Run, assert_none, files_in};

#[test]
fn examples_render_to_the_kept_files() {
    let folder = workspace().join("tests/golden");
    let fresh: BTreeMap<_, _> = examples().iter().flat_map(|example| reviewable_files(example)).collect();
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        let _ = fs::remove_dir_all(&folder);
        for (path, text) in &fresh {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
    }
    let kept = files_in(&folder);
    let paths: BTreeSet<_> = kept.keys().chain(fresh.keys()).collect();
    assert_none(paths.into_iter().filter_map(|path| {
        let fault = match (kept.get(path).map(|bytes| String::from_utf8_lossy(bytes)), fresh.get(path)) {
            (None, _) => "is missing".into(),
            (_, None) => "is stale".into(),
            (Some(kept), Some(fresh)) => first_difference(&kept, fresh)?,
        };
        Some(format!("tests/golden/{path} {fault}; if that is meant, run again with UPDATE_GOLDEN=1"))
    }));
}

#[test]
fn nodeup_knows_each_unit_of_its_own_for_a_helper() {
    let sources = ["cloudup/src", "nodeup/model/src"].map(|folder| files_in(&workspace().join(folder)));
    let code = String::from_iter(sources.iter().flat_map(BTreeMap::values).map(|bytes| String::from_utf8_lossy(bytes)));
    let names = code.split('"').filter(|text| text.starts_with("nodeup-") && text.contains('.'));
    let units = Vec::from_iter(names.filter_map(|name| name.replace("{}", "x").parse::<UnitName>().ok()));
    assert!(units.contains(&UnitName::images()), "{units:?}");
    assert_none(units.iter().filter(|unit| !unit.is_helper()).map(|unit| format!("add {unit} to HELPERS")));
}

#[test]
fn a_gpu_group_with_two_mirrors_takes_no_more_user_data_than_kops_pointer() {
    let user_data = &render(&workspace().join("examples/complete.yaml"))["gpu/user-data"];
    assert!(user_data.starts_with(b"#!/bin/sh\n"));
    assert!(user_data.len() <= 6000, "{} bytes", user_data.len());
}

fn render(example: &Path) -> BTreeMap<String, Vec<u8>> {
    let out = tempfile::tempdir().unwrap();
    Run::from(cloudup().args(["render", "-f"]).arg(example).arg("--out").arg(out.path()).output().unwrap()).exits(0);
    files_in(out.path())
}

fn reviewable_files(example: &Path) -> Vec<(String, String)> {
    let (rendered, mut files) = (render(example), Vec::new());
    for (path, bytes) in rendered.iter().filter(|(path, _)| !path.starts_with('.')) {
        let text = String::from_utf8(bytes.clone()).unwrap();
        if let Some(group) = path.strip_suffix("/user-data") {
            let ending = if text.starts_with("<powershell>") { "ps1" } else { "sh" };
            files
                .push((format!("{path}.{ending}"), without_payload(&text, &rendered[&format!("{group}/nodeup.json")])));
            files.push((format!("{group}/node-files.txt"), node_files(example, group)));
        } else {
            files.push((path.clone(), text));
        }
    }
    let name = example.file_stem().unwrap().to_str().unwrap();
    files.into_iter().map(|(path, text)| (format!("{name}/{path}"), text)).collect()
}

fn without_payload(script: &str, config: &[u8]) -> String {
    let payload = script.lines().skip_while(|line| !line.contains("NODEUP_CONFIG")).nth(1).unwrap();
    let packed = BASE64_STANDARD.decode(payload).unwrap();
    let carried: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&packed[..])).unwrap();
    assert_eq!(carried, serde_json::from_slice::<Value>(config).unwrap());
    script.replace(payload, "(nodeup.json, gzipped, in base64)")
}

fn node_files(example: &Path, group: &str) -> String {
    let output = cloudup().args(["show", group, "--reveal", "--output", "json", "-f"]).arg(example).output();
    let node = Run::from(output.unwrap()).exits(0).json();
    let section = |file: &Value| {
        let [path, mode, content] = ["path", "mode", "content"].map(|key| file[key].as_str().unwrap());
        format!("==> {path} ({mode})\n{content}")
    };
    node["files"].as_array().unwrap().iter().map(section).collect::<Vec<_>>().join("\n")
}

fn first_difference(kept: &str, fresh: &str) -> Option<String> {
    let (kept, fresh): (Vec<_>, Vec<_>) = (kept.split('\n').collect(), fresh.split('\n').collect());
    let at = (0..kept.len().max(fresh.len())).find(|at| kept.get(*at) != fresh.get(*at))?;
    let [old, new] = [kept, fresh].map(|lines| lines.get(at).copied().unwrap_or("(the end)"));
    Some(format!("differs at line {}:\n- {old}\n+ {new}\n", at + 1))
}
