//! Names in /etc/hosts, for a cluster that publishes no DNS records.

use crate::config::{Stage, Unit, UnitName};
use crate::template::Template;
use std::net::IpAddr;

static SERVICE: Template = Template::unit(include_str!("../../../../templates/linux/hosts.service.hbs"));

/// The unit knows its lines by this comment at their end.
pub const HOST_LINE_MARK: &str = " # nodeup";

/// Each address gets all the names.
pub fn host_lines(addresses: &[IpAddr], names: &[String]) -> Vec<String> {
    addresses.iter().map(|address| format!("{address} {}{HOST_LINE_MARK}", names.join(" "))).collect()
}

pub fn hosts_unit(lines: &[String]) -> anyhow::Result<Unit> {
    let appends: Vec<_> = lines.iter().map(|line| format!("$a {line}")).collect();
    let content = SERVICE.render(&serde_json::json!({"appends": appends}))?;
    Ok(Unit::enabled(UnitName::hosts(), Stage::BeforeKubelet, content))
}
