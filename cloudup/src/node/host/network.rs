//! What a pod network needs of any host. The planner adds what depends on the machine's interfaces and image.

use super::packages::extra;
use crate::node::containerd::CNI_TEMPLATE;
use crate::node::{Additions, Context};
use nodeup_model::config::{Family, File, NodePath, Software, Stage, Unit, UnitName};
use nodeup_model::template::Template;
use serde_json::json;

static MASQUERADE: Template = Template::unit(include_str!("../../../../templates/linux/masquerade.service.hbs"));
const FIREWALL: &str = include_str!("../../../../templates/linux/firewall.service");
const CILIUM_CGROUP: &str = include_str!("../../../../templates/linux/cilium-cgroup.mount");
const RESTART_SERVICE: &str = include_str!("../../../../templates/linux/networkd-restart.service");
const KEEP_ROUTES: &str = "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n";
/// The VPC CNI notes a veth's address in the pod's ARP table, and udev would change it afterwards.
const KEEP_ADDRESSES: &str = "[Link]\nMACAddressPolicy=none\n";
/// Otherwise cloud-init configures the network anew whenever an interface appears, and drops the add-on's routes.
const NO_HOTPLUG: &str = "updates: {network: {when: [boot-new-instance]}}\n";

pub fn add(context: &Context, additions: &mut Additions) {
    let network = &context.cluster.network;
    if context.is_windows() {
        return;
    }
    if network.is_amazon_vpc || network.is_cilium {
        keep_manager_away(context, additions);
    }
    // Any other node gets it too, but after the join.
    if network.is_kubenet || (network.is_amazon_vpc && network.is_ipv6) {
        additions.software.push(Software::iptables(false));
    }
    if network.is_kubenet {
        add_kubenet(context, additions);
    }
    if context.is_kops_worker() {
        add_for_kops_worker(context, additions);
    }
}

fn keep_manager_away(context: &Context, additions: &mut Additions) {
    let network = &context.cluster.network;
    let restart = UnitName::fixed("nodeup-networkd.service");
    additions.files.push(file("/etc/systemd/networkd.conf.d/nodeup.conf", KEEP_ROUTES).read_by(restart.clone()));
    if network.is_amazon_vpc {
        additions.files.push(file("/etc/systemd/network/99-default.link.d/nodeup.conf", KEEP_ADDRESSES));
    }
    // Nothing wants it: at a later boot systemd-networkd reads the file itself.
    additions.units.push(Unit::new(restart, Stage::BeforeContainerd, RESTART_SERVICE.into()));
    if network.enis.is_some() || context.is_kops_worker() {
        let settings = file("/etc/cloud/cloud.cfg.d/99-disable-network-hotplug.cfg", NO_HOTPLUG);
        additions.add_unless_given(settings.only_on(&[Family::Debian, Family::Ubuntu]));
    }
}

fn add_kubenet(context: &Context, additions: &mut Additions) {
    let network = &context.cluster.network;
    let routes =
        if network.is_ipv6 { json!([{"dst": "0.0.0.0/0"}, {"dst": "::/0"}]) } else { json!([{"dst": "0.0.0.0/0"}]) };
    let addresses = json!({"type": "host-local", "ranges": [[{"subnet": "{{.PodCIDR}}"}]], "routes": routes});
    let plugins =
        json!([{"type": "ptp", "ipam": addresses}, {"type": "portmap", "capabilities": {"portMappings": true}}]);
    let template = json!({"cniVersion": "1.0.0", "name": "k8s-pod-network", "plugins": plugins});
    additions.add_unless_given(file(CNI_TEMPLATE, &format!("{template:#}\n")).read_by(UnitName::containerd()));

    let range = network.non_masquerade.filter(|range| range.prefix_len() > 0 && range.addr().is_ipv4());
    if let Some(content) = range.and_then(|range| context.render(&MASQUERADE, &json!({"range": range.to_string()}))) {
        additions.units.push(Unit::enabled(
            UnitName::fixed("nodeup-masquerade.service"),
            Stage::BeforeKubelet,
            content,
        ));
    }
}

fn add_for_kops_worker(context: &Context, additions: &mut Additions) {
    let network = &context.cluster.network;

    additions.units.push(Unit::enabled(UnitName::fixed("nodeup-firewall.service"), Stage::Last, FIREWALL.into()));
    if network.may_use_wireguard {
        additions.software.push(extra("wireguard", "wg", &[Family::Ubuntu]));
    }

    // Cilium needs bpffs too, which systemd mounts by itself.
    if network.is_cilium {
        let name = UnitName::fixed("run-cilium-cgroupv2.mount");
        additions.units.push(Unit::enabled(name, Stage::BeforeKubelet, CILIUM_CGROUP.into()));
    }
}

fn file(path: &'static str, content: &str) -> File {
    File::new(NodePath::fixed(path), content)
}
