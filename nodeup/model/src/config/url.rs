use super::text::{Invalid, as_json_string};
use http::Uri;
use http::uri::Authority;
use std::cmp::Ordering;
use std::net::IpAddr;
use std::{fmt, str::FromStr};

/// An `http://` or `https://` address. It is printed and stored as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HttpUrl {
    text: Box<str>,
    uri: Box<Uri>,
}
as_json_string!(HttpUrl);

impl HttpUrl {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_tls(&self) -> bool {
        self.scheme() == "https"
    }

    /// The host, without an IPv6 address's brackets.
    pub fn host(&self) -> String {
        self.uri.host().unwrap_or_default().trim_matches(['[', ']']).into()
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn port(&self) -> u16 {
        self.uri.port_u16().unwrap_or(self.default_port())
    }

    /// The `user:password` before the host.
    pub fn user_info(&self) -> Option<&str> {
        self.authority().rsplit_once('@').map(|(user_info, _)| user_info)
    }

    /// The host, and the port unless it is the scheme's default.
    pub fn host_header(&self) -> &str {
        let host = self.authority().rsplit('@').next().unwrap_or_default();
        host.strip_suffix(&format!(":{}", self.default_port())).unwrap_or(host)
    }

    /// `scheme://host:port`, with no password.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.host_header())
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    pub fn path_and_query(&self) -> String {
        match self.uri.query() {
            Some(query) => format!("{}?{query}", self.path()),
            None => self.path().into(),
        }
    }

    /// Whether it has a password, or a query, which is where signed URLs keep their signature.
    pub fn may_hold_secret(&self) -> bool {
        self.user_info().is_some() || self.text.contains('?')
    }

    /// With any password and query hidden.
    pub fn for_log(&self) -> String {
        let shown = match self.text.split_once('?') {
            Some((before_query, _)) => format!("{before_query}?<hidden>"),
            None => self.text.to_string(),
        };
        match self.user_info() {
            Some(user_info) => shown.replacen(&format!("//{user_info}@"), "//<hidden>@", 1),
            None => shown,
        }
    }

    /// Resolves a redirect's `Location` header against this URL.
    pub fn follow(&self, location: &str) -> Result<Self, Invalid> {
        let scheme = self.scheme();
        let authority = self.authority();
        let target = if let Some((own_scheme, rest)) = location.split_once(':')
            && !own_scheme.contains(['/', '?', '#'])
        {
            format!("{}:{rest}", own_scheme.to_ascii_lowercase())
        } else if location.starts_with("//") {
            format!("{scheme}:{location}")
        } else if location.starts_with('/') {
            format!("{scheme}://{authority}{location}")
        } else if location.starts_with('?') {
            format!("{scheme}://{authority}{}{location}", self.path())
        } else {
            format!("{scheme}://{authority}/{}", resolve_relative(self.path(), location))
        };
        target.parse()
    }

    fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or_default()
    }

    fn authority(&self) -> &str {
        self.uri.authority().map_or("", Authority::as_str)
    }

    fn default_port(&self) -> u16 {
        if self.is_tls() { 443 } else { 80 }
    }
}

/// The result has no leading slash.
fn resolve_relative(base_path: &str, mut relative: &str) -> String {
    let mut segments: Vec<_> = base_path.split('/').skip(1).collect();
    segments.pop();
    while let Some((dots @ ("." | ".."), rest)) = relative.split_once('/') {
        if dots == ".." {
            segments.pop();
        }
        relative = rest;
    }
    segments.push(relative);
    segments.join("/")
}

impl FromStr for HttpUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_http = text.is_ascii() && (text.starts_with("http://") || text.starts_with("https://"));
        match text.parse::<Uri>() {
            Ok(uri) if is_http && uri.host().is_some_and(|host| !host.is_empty()) => {
                Ok(Self { text: text.into(), uri: uri.into() })
            }
            _ => Err(Invalid("write a whole URL, beginning with https:// or http://".into())),
        }
    }
}

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Ord for HttpUrl {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}

impl PartialOrd for HttpUrl {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_host_makes_a_url_loopback() {
        let is_loopback = |host: &str| format!("http://{host}/127.0.0.1").parse::<HttpUrl>().unwrap().is_loopback();
        assert_eq!(["localhost:5000", "127.0.0.2", "[::1]:80"].map(is_loopback), [true; 3]);
        assert_eq!(["localhost.example.com", "127.example.com"].map(is_loopback), [false; 2]);
    }

    #[test]
    fn a_url_comes_apart_into_its_origin_and_the_rest() {
        for (text, origin, rest) in [
            ("https://h.example", "https://h.example", "/"),
            ("https://me:p@w@h.example:443?q#f", "https://h.example", "/?q"),
            ("http://[::1]:443/a/b?c=/d#e", "http://[::1]:443", "/a/b?c=/d"),
        ] {
            let url: HttpUrl = text.parse().unwrap();
            assert_eq!([url.origin(), url.path_and_query(), url.to_string()], [origin, rest, text]);
        }
    }

    #[test]
    fn logs_get_no_password_or_signature() {
        let url: HttpUrl = "https://me:pw@h.example/a@b?sig=1".parse().unwrap();
        assert_eq!(url.for_log(), "https://<hidden>@h.example/a@b?<hidden>");
    }

    #[test]
    fn redirects_resolve_against_the_request() {
        let url: HttpUrl = "https://h.example/a/b?x=1".parse().unwrap();
        for (location, target) in [
            ("http://o.example/c", "http://o.example/c"),
            ("//o.example/c", "https://o.example/c"),
            ("/c", "https://h.example/c"),
            ("c", "https://h.example/a/c"),
            ("./../../c?u=http://x", "https://h.example/c?u=http://x"),
            ("?y=2", "https://h.example/a/b?y=2"),
            ("HTTP://o.example/c", "http://o.example/c"),
        ] {
            assert_eq!(url.follow(location).unwrap().as_str(), target);
        }
        assert!(url.follow("ftp://o.example/c").is_err());
    }
}
