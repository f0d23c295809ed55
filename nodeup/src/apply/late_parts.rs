//! Fetches and installs the parts of a Plan that come after the runtime. The kubelet's download starts with the
//! runtime's, the network's follows it, and the tools wait for the join.

use super::changes::Changes;
use super::commit;
use super::parts::{Part, Parts};
use crate::deadline::Deadline;
use crate::fetch::{Background, Client, Fetched, YieldsTo};
use crate::host::{Root, command, files, os, services};
use crate::log::{self, timed};
use crate::state::{State, StateFolder};
use anyhow::Context;
use nodeup_model::config::{NodePath, UnitName, paths};
use nodeup_model::plan::Plan;
use std::path::Path;
use std::sync::Arc;

/// Only the calling thread installs, since only one may write the state. Each `state` must be the one that is on disk,
/// and still is after a failure.
pub struct LateParts<'a> {
    root: &'a Root,
    folder: &'a StateFolder,
    parts: Parts<'a>,
    client: Arc<Client>,
    downloads: &'a Path,
    /// One runs at a time.
    download: Option<(Part, Background)>,
    /// Whether the kubelet may be running while the CNI plugins are still to come.
    lacks_plugins: bool,
    changed_paths: Vec<NodePath>,
    deadline: Deadline,
}

impl<'a> LateParts<'a> {
    /// Starts the kubelet's download. `client` must serve nothing else, or a failure here would stop the runtime's
    /// downloads too.
    pub fn start(
        root: &'a Root,
        folder: &'a StateFolder,
        plan: &'a Plan,
        downloads: &'a Path,
        client: Client,
        deadline: Deadline,
    ) -> anyhow::Result<Self> {
        let mut late = Self {
            root,
            folder,
            parts: Parts::of(root, plan),
            client: Arc::new(client),
            downloads,
            download: None,
            lacks_plugins: false,
            changed_paths: Vec::new(),
            deadline,
        };
        late.start_download(Part::Kubelet, YieldsTo::OtherDownloads)?;
        Ok(late)
    }

    /// What the caller must install before any other part.
    pub fn runtime(&self) -> Plan {
        self.parts.up_to(Part::Runtime)
    }

    /// containerd would make the folder before the network's config is written, and some versions make it private.
    pub fn make_network_folder(&self) -> anyhow::Result<()> {
        if !self.parts.up_to(Part::Network).files.iter().any(|file| file.path.is_within(paths::CNI_CONFIGS)) {
            return Ok(());
        }
        let folder = self.root.follow(&NodePath::fixed(paths::CNI_CONFIGS))?;
        os::disk::create_folders(&folder).with_context(|| format!("cannot make {}", folder.display()))
    }

    /// Waits for the kubelet's programs, and starts the network's download.
    pub fn install_kubelet(&mut self, state: &mut State) -> anyhow::Result<()> {
        let fetched = self.download.take().map(|(_, download)| download.finish()).transpose()?;
        // Before the install, which mostly waits for the disk.
        self.start_download(Part::Network, YieldsTo::Services)?;
        if let Some(fetched) = fetched {
            self.install(Part::Kubelet, fetched, state)?;
        }
        Ok(())
    }

    /// Call it before the kubelet is launched, so that a failure stops the kubelet while it lacks its plugins.
    pub fn expect_pods(&mut self) {
        self.lacks_plugins = self.parts.has_late_plugins();
    }

    pub fn install_plugins_if_fetched(&mut self, state: &mut State) -> anyhow::Result<()> {
        let is_fetched = self.download.as_ref().is_some_and(|(_, download)| download.is_finished());
        if is_fetched { self.install_download(state) } else { Ok(()) }
    }

    /// Installs the rest if the node has `joined`. Returns the paths that the late parts changed.
    pub fn finish(mut self, joined: anyhow::Result<()>, state: &mut State) -> anyhow::Result<Vec<NodePath>> {
        let installed = joined.and_then(|()| self.install_download(state));
        if installed.is_err() && self.lacks_plugins {
            self.keep_pods_away();
        }
        installed?;
        self.start_download(Part::Tools, YieldsTo::Services)?;
        self.install_download(state)?;
        timed("synced the programs", || sync_programs(self.root, state))?;
        self.install(Part::NextBoot, Fetched::default(), state)?;
        Ok(self.changed_paths)
    }

    fn start_download(&mut self, part: Part, yields_to: YieldsTo) -> anyhow::Result<()> {
        let assets = self.parts.assets_in(part);
        if !assets.is_empty() {
            self.download = Some((part, Background::start(self.client.clone(), assets, self.downloads, yields_to)?));
        }
        Ok(())
    }

    /// Waits for it, if there is one.
    fn install_download(&mut self, state: &mut State) -> anyhow::Result<()> {
        let Some((part, download)) = self.download.take() else { return Ok(()) };
        self.install(part, download.finish()?, state)?;
        self.lacks_plugins = false;
        Ok(())
    }

    fn install(&mut self, part: Part, fetched: Fetched, state: &mut State) -> anyhow::Result<()> {
        let plan = self.parts.up_to(part);
        let mut changes = Changes::completing(self.root, &plan, state)?;
        changes.add_fetched(fetched.staged)?;
        self.changed_paths.extend(changes.changed_paths());
        match commit::commit(self.root, self.folder, &changes, self.deadline) {
            Ok(after) => {
                drop(fetched.folder);
                changes.remember_programs();
                *state = after;
            }
            Err(error) => {
                // A commit that fails may have written some of its files.
                *state = self.folder.load_state()?.unwrap_or_default();
                return Err(error);
            }
        }
        Ok(())
    }

    fn keep_pods_away(&self) {
        log::warning("stopping the kubelet, since no pod could start without the CNI plugins");
        // The failure may be that the time ran out.
        if let Err(error) = services::stop(&UnitName::kubelet(), self.deadline.extended_by(command::QUERY_GRACE)) {
            log::warning(format!("{error:#}"));
        }
    }
}

/// Until this, a power cut may damage the programs that were installed in parts.
/// The retry unit would then find them wrong, and fetch them again.
pub fn sync_programs(root: &Root, state: &State) -> anyhow::Result<()> {
    let mut programs = state.owned.iter().filter(|(_, owned)| owned.asset.is_some());
    programs.try_for_each(|(path, _)| sync_or_remove(&root.locate(path)?))
}

/// Linux reports a failed write only once, and then serves the file from memory. The next attempt must not trust it.
fn sync_or_remove(program: &Path) -> anyhow::Result<()> {
    // A hook may have removed it.
    if !program.is_file() {
        return Ok(());
    }
    files::sync(program).or_else(|error| files::remove(program).and(Err(error)))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use anyhow::anyhow;
    use nodeup_model::config::{Asset, AssetName, Proxy, Sha256};
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    const KUBELET: &str = "/usr/local/bin/kubelet";
    const CRICTL: &str = "/usr/local/bin/crictl";
    const LINK: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";

    /// An asset from a server that sends `served` for it, or else never answers.
    fn asset(name: AssetName, served: Option<&str>) -> Asset {
        pinned_asset(name, served.map(Vec::from), Sha256::of(b"right"))
    }

    fn pinned_asset(name: AssetName, served: Option<Vec<u8>>, sha256: Sha256) -> Asset {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/{name}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().map_while(Result::ok).find(|line| line.is_empty() && served.is_some());
            let body = served.unwrap_or_default();
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        });
        Asset { name, urls: vec![url.parse().unwrap()], sha256 }
    }

    /// Returns the first error, and which of the programs and the kubelet's link are then in place.
    fn first_boot(
        assets: &[Asset],
        join: fn(&mut LateParts, &mut State) -> anyhow::Result<()>,
    ) -> (String, Vec<&'static str>) {
        let place = tempfile::tempdir().unwrap();
        let root = Root::new(Some(place.path().into())).unwrap();
        let folder = StateFolder::of(&root).unwrap();
        let deadline = Deadline::after(None);
        let _lock = folder.lock(deadline).unwrap();
        let downloads = folder.staging().unwrap();
        let links = [(NodePath::fixed(LINK), "../kubelet.service".into())].into();
        let plan = Plan { assets: assets.into(), links, ..Plan::default() };
        let no_proxy = Proxy { url: "http://127.0.0.1:1".parse().unwrap(), no_proxy: vec!["*".into()] };
        let client = Client::new(Some(&no_proxy), deadline);

        let mut late = LateParts::start(&root, &folder, &plan, downloads.path(), client, deadline).unwrap();
        let mut state = State::default();
        let joined = join(&mut late, &mut state);
        let error = late.finish(joined, &mut state).err().map(|error| format!("{error:#}"));

        assert!(folder.load_state().unwrap().unwrap_or_default() == state);
        assert_eq!(downloads.path().read_dir().unwrap().count(), 0);
        let is_there = |path: &&str| place.path().join(&path[1..]).symlink_metadata().is_ok();
        (error.unwrap_or_default(), [KUBELET, CRICTL, LINK].into_iter().filter(is_there).collect())
    }

    #[test]
    fn the_kubelet_is_enabled_only_once_it_has_joined() {
        let joined = first_boot(&[asset(AssetName::Kubelet, Some("right"))], |late, state| late.install_kubelet(state));
        assert_eq!(joined, (String::new(), vec![KUBELET, LINK]));
        let refused = first_boot(&[asset(AssetName::Kubelet, Some("right"))], |late, state| {
            late.install_kubelet(state).and(Err(anyhow!("refused")))
        });
        assert_eq!(refused, ("refused".into(), vec![KUBELET]));
    }

    #[test]
    fn a_kubelet_with_the_wrong_checksum_is_not_installed() {
        let (error, installed) =
            first_boot(&[asset(AssetName::Kubelet, Some("wrong"))], |late, state| late.install_kubelet(state));
        assert!(error.contains("not the pinned") && installed.is_empty(), "{error}: {installed:?}");
    }

    #[test]
    fn the_tools_are_installed_after_the_join() {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(4);
        archive.append_data(&mut header, "crictl", &b"tool"[..]).unwrap();
        let packed = archive.into_inner().unwrap().finish().unwrap();
        let crictl = pinned_asset(AssetName::Crictl, Some(packed.clone()), Sha256::of(&packed));
        let joined =
            first_boot(&[asset(AssetName::Kubelet, Some("right")), crictl], |late, state| late.install_kubelet(state));
        assert_eq!(joined, (String::new(), vec![KUBELET, CRICTL, LINK]));
    }

    #[test]
    fn a_tool_that_cannot_be_fetched_fails_the_apply_only_after_the_join() {
        let assets = [asset(AssetName::Kubelet, Some("right")), asset(AssetName::Crictl, Some("wrong"))];
        let (error, installed) = first_boot(&assets, |late, state| {
            late.install_kubelet(state)?;
            late.expect_pods();
            assert!(late.download.is_none());
            late.install_plugins_if_fetched(state).context("the join was ended")
        });
        assert!(error.starts_with("cannot fetch crictl"), "{error}");
        assert_eq!(installed, [KUBELET]);
    }

    #[test]
    fn an_earlier_failure_is_reported_without_waiting_for_the_download() {
        assert_eq!(
            first_boot(&[asset(AssetName::Kubelet, None)], |_, _| Err(anyhow!("no containerd"))),
            ("no containerd".into(), Vec::new())
        );
    }

    #[test]
    fn a_program_that_a_hook_has_removed_needs_no_sync() {
        let folder = tempfile::tempdir().unwrap();
        sync_or_remove(&folder.path().join("ctr")).unwrap();
    }
}
