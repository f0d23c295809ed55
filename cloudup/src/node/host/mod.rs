//! The host around containerd and the kubelet: its kernel, volumes, packages, files, hooks and static pods.

mod api_addresses;
pub mod file_assets;
mod hooks;
pub mod hugepages;
pub mod instance_store;
pub mod kernel;
mod kube_proxy;
mod network;
mod packages;
pub mod reserved_ports;
mod static_pods;
mod sysctl_files;
mod upkeep;
mod volumes;

pub use static_pods::images_to_pull;

use super::containerd::Runtime;
use super::given::GivenFile;
use super::kubelet::Settings;
use super::{Additions, Context};
use crate::report::At;
use crate::spec::Schema;
use nodeup_model::config::{File, NodePath};

pub(super) fn declare(schema: &mut Schema) {
    schema.add::<file_assets::Fields>();
    schema.add::<hooks::Fields>();
    schema.add::<hugepages::Fields>();
    schema.add::<instance_store::Fields>();
    schema.add::<kernel::Fields>();
    schema.add::<kube_proxy::Fields>();
    schema.add::<packages::Fields>();
    schema.add::<static_pods::Fields>();
    schema.add::<upkeep::Fields>();
    schema.add::<volumes::Fields>();
}

pub(super) fn add(
    context: &Context,
    containerd: &Runtime,
    kubelet: &Settings,
    file_assets: &[GivenFile],
    additions: &mut Additions,
) {
    let socket = &containerd.settings.socket;
    for GivenFile { file, place } in file_assets {
        additions.claims.push(At { value: file.path.clone(), span: place.path });
        additions.files.push(file.clone());
    }
    network::add(context, additions);
    additions.units.extend(api_addresses::unit(context));
    volumes::add(context, additions);
    packages::add(context, containerd.selinux, additions);
    upkeep::add(context, additions);
    hooks::add(context, socket, additions);
    static_pods::add(context, kubelet, additions);
    if !context.is_windows() {
        additions.add_unless_given(File::new(
            NodePath::fixed("/etc/crictl.yaml"),
            format!("runtime-endpoint: {}\n", serde_json::json!(format!("unix://{socket}"))),
        ));
    }
}
