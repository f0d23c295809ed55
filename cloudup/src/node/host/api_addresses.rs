//! `join.apiServerAddresses`: the API server's internal name, for a cluster that publishes no DNS records.

use crate::node::Context;
use crate::report::Code;
use nodeup_model::config::{Unit, kops};
use nodeup_model::plan::{host_lines, hosts_unit};

pub fn unit(context: &Context) -> Option<Unit> {
    let addresses = &context.cluster.join.addresses;
    // A kops worker may learn newer addresses as it boots, so its unit is made on the machine.
    if addresses.value.is_empty() || context.is_kops_worker() {
        return None;
    }
    let name = kops::api_name(&context.cluster.name.value);
    if context.is_windows() {
        let message = "Windows groups do not get these addresses";
        context.report.note(addresses.span, Code::LinuxOnly, message, format!("have DNS resolve {name}"));
        return None;
    }
    context.or_report(hosts_unit(&host_lines(&addresses.value, &[name])))
}
