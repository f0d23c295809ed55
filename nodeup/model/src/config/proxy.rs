use super::HttpUrl;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

/// The proxy for everything that leaves the node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Proxy {
    pub url: HttpUrl,
    /// Names, domain suffixes, addresses and networks that are reached directly.
    pub no_proxy: Vec<String>,
}

impl Proxy {
    /// Each variable in both cases, since curl reads only the lower case and some programs only the upper.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let proxies =
            ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, self.url.to_string()));
        let exceptions = ["no_proxy", "NO_PROXY"].map(|name| (name, self.no_proxy.join(",")));
        proxies.into_iter().chain(exceptions).collect()
    }
}

impl HttpUrl {
    /// The proxy that Go takes for this server from an environment, as it is written there.
    pub fn proxy_in<T: AsRef<str>>(&self, variable: impl Fn(&str) -> Option<T>) -> Option<T> {
        let listed = variable("NO_PROXY");
        let entries = listed.as_ref().map_or("", T::as_ref).split(',').map(str::trim);
        let no_proxy: Vec<_> = entries.filter(|entry| !entry.is_empty()).map(String::from).collect();
        variable("HTTPS_PROXY").filter(|_| !self.is_loopback() && !self.bypasses_proxy(&no_proxy))
    }

    /// Whether a `no_proxy` list has this host, either with no port or with this URL's port.
    pub fn bypasses_proxy(&self, no_proxy: &[String]) -> bool {
        let host = self.host().to_ascii_lowercase();
        let port = format!(":{}", self.port());
        no_proxy.iter().any(|entry| {
            matches_host(entry, &host) || entry.strip_suffix(&port).is_some_and(|entry| matches_host(entry, &host))
        })
    }
}

/// Matches as Go does, so that nodeup, containerd and the kubelet agree.
fn matches_host(entry: &str, host: &str) -> bool {
    let entry = entry.trim_matches(['[', ']']).to_ascii_lowercase();
    if let (Ok(network), Ok(address)) = (entry.parse::<IpNet>(), host.parse::<IpAddr>()) {
        return network.contains(&address);
    }
    let domain = entry.trim_start_matches('*');
    let is_subdomain = host.strip_suffix(domain).is_some_and(|rest| domain.starts_with('.') || rest.ends_with('.'));
    entry == "*" || entry == host || is_subdomain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_matches_names_suffixes_and_networks() {
        let no_proxy = ["a.example", ".b.example", "10.20.0.0/16", "fd00::/8", "c.example:443"].map(String::from);
        let bypasses = |host| format!("https://{host}").parse::<HttpUrl>().unwrap().bypasses_proxy(&no_proxy);
        for host in ["a.example", "X.A.example", "x.b.example", "10.20.9.9", "[fd00::1]", "c.example"] {
            assert!(bypasses(host), "{host}");
        }
        for host in ["xa.example", "b.example", "10.21.0.1", "[fe00::1]", "c.example:8443"] {
            assert!(!bypasses(host), "{host}");
        }
    }
}
