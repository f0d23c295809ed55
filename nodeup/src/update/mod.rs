//! A change in place. The node does all of it by itself, the rollback included, so it ends well even if the change cuts
//! the node off or `cloudup` is killed. The apply runs in a child, which may be a newer `nodeup`.

mod receive;
mod watch;

pub use receive::receive;

use crate::aws;
use crate::deadline::Deadline;
use crate::fetch::{self, Staging};
use crate::host::{Root, command};
use crate::kube::OwnNode;
use crate::log;
use crate::state::StateFolder;
use anyhow::{Context, anyhow, ensure};
use nodeup_model::config::{Os, Sha256};
use nodeup_model::fleet::{self, CONFIG_KEY, Phase, REQUEST_KEY, Request, Update};
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;
use watch::Watch;

const UNIT: &str = "nodeup-update.service";
/// In memory, since the Config may hold secrets.
const FOLDER: &str = "/run/nodeup/update";
/// After its own timeout, an apply may still read the journal and report.
const CHILD_GRACE: Duration = Duration::from_secs(90);
const MAX_MESSAGE_CHARS: usize = 4000;

pub fn run(root: &Root) -> anyhow::Result<()> {
    let request = read_request(Path::new(FOLDER))?;
    let boot_id = root.read_text("/proc/sys/kernel/random/boot_id")?.trim().into();
    let result = say(root, &request, Phase::Running { boot_id }).and_then(|()| change(root, &request));
    let _ = fs::remove_dir_all(FOLDER);
    let phase = match &result {
        Ok(()) => Phase::Done,
        Err(error) => Phase::Failed { message: shortened(&format!("{error:#}")) },
    };
    result.and(say(root, &request, phase))
}

fn read_request(folder: &Path) -> anyhow::Result<Request> {
    let path = folder.join(REQUEST_KEY);
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn change(root: &Root, request: &Request) -> anyhow::Result<()> {
    let watch = Watch::begin(root).context("nothing was changed, since the node cannot see its own pods")?;
    let deadline = Deadline::after(Some(Duration::from_secs(request.timeout_seconds)));
    // /run may forbid programs.
    let downloads = StateFolder::of(root)?.scratch("update")?;
    let program = program(request, downloads.path(), deadline).context("nothing was changed")?;
    let config = Path::new(FOLDER).join(CONFIG_KEY);
    let applied = nodeup(&program, &["apply", "--config", &config.to_string_lossy()], request, deadline)?;
    let Err(fault) = watch.wait_until_healthy_for(Duration::from_secs(request.watch_seconds)) else { return Ok(()) };
    // A rollback would undo some earlier change.
    ensure!(!applied.is_empty(), "the apply changed nothing, but {fault}");
    log::warning(format!("{fault}, so the node goes back to the apply before"));
    let deadline = Deadline::after(Some(Duration::from_secs(request.timeout_seconds)));
    Err(match nodeup(&program, &["rollback"], request, deadline) {
        Ok(_) => anyhow!("after the change, {fault}\nThe change was rolled back."),
        Err(error) => anyhow!("after the change, {fault}\nRolling back failed too: {error:#}"),
    })
}

/// The `nodeup` that the Config is for: this one, or a download.
fn program(request: &Request, folder: &Path, deadline: Deadline) -> anyhow::Result<PathBuf> {
    let own = std::env::current_exe()?;
    let own_sha256 = Sha256::of(&fs::read(&own)?);
    let Some(asset) = request.nodeup.as_ref().filter(|asset| asset.sha256 != own_sha256) else { return Ok(own) };
    let client = aws::download_client(request.aws.as_ref(), request.proxy.as_ref(), true, deadline)?;
    let staged =
        fetch::stage_all(&client, &[asset], Staging { folder, os: Os::Linux, hashes_members: false, syncs: true })?;
    staged.into_iter().flat_map(|staged| staged.files).map(|file| file.staged_at).next().context("no nodeup came")
}

/// Returns the list of what it changed. An error has its own words.
fn nodeup(program: &Path, arguments: &[&str], request: &Request, deadline: Deadline) -> anyhow::Result<Vec<u8>> {
    let mut child = command::new(&program.to_string_lossy());
    child.args(arguments).arg(format!("--timeout={}s", deadline.remaining().as_secs().max(1)));
    if request.is_drained {
        child.arg("--drained");
    }
    let output = command::output(&mut child, deadline.extended_by(CHILD_GRACE))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.split_once("nodeup: error: ").map_or(&*said, |(_, cause)| cause).trim();
    ensure!(
        output.status.success(),
        "{}",
        if cause.is_empty() { format!("nodeup ended with {}", output.status) } else { cause.into() }
    );
    Ok(output.stdout)
}

/// The end says whether the node was rolled back, so the middle goes.
fn shortened(message: &str) -> String {
    let chars = Vec::from_iter(message.chars());
    if chars.len() <= MAX_MESSAGE_CHARS {
        return message.into();
    }
    let half = MAX_MESSAGE_CHARS / 2;
    format!("{} [...] {}", String::from_iter(&chars[..half]), String::from_iter(&chars[chars.len() - half..]))
}

fn say(root: &Root, request: &Request, phase: Phase) -> anyhow::Result<()> {
    let update = json!(Update { id: request.id.clone(), phase }).to_string();
    let deadline = Deadline::after(Some(Duration::from_secs(Request::RECOVERY_SECONDS)));
    let mut result = Ok(());
    deadline.poll(Duration::from_secs(2), || {
        result = OwnNode::connect(root, deadline).and_then(|node| node.annotate(json!({fleet::UPDATE: update})));
        result.as_ref().ok().copied()
    });
    result.context("cannot tell the cluster how the update is getting on")
}
