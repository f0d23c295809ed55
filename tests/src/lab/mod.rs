//! The boot lab: a real control plane, registries and a file server on the host's loopback,
//! and Debian guests under QEMU emulation that can reach those and nothing else.
//!
//! `tests/lab/provision` builds what it runs. Each program that it starts is killed when its handle is dropped.

mod apt;
pub mod cloud;
mod command;
mod control_plane;
mod daemon;
mod file_server;
mod guest;
pub mod kops;
mod network;
mod poll;
mod provisioned;
mod registry;
mod run_dir;
mod throttle;

pub use apt::{AptRepository, Package};
pub use command::run;
pub use control_plane::{CLUSTER_NAME, ControlPlane, Pod, SimulatedNode};
pub use file_server::FileServer;
pub use guest::{Guest, GuestImage, LOCAL_DISKS, Output};
pub use network::{CNI_CONFLIST, DOWN_ADDRESS, Endpoint, GUEST_IP, Request, SERVER_IP};
pub use poll::poll;
pub use provisioned::{Asset, Containerd, Lab};
pub use registry::{ContainerImage, Credentials, Registry, RegistryOptions, Transport};
pub use throttle::Throttle;
