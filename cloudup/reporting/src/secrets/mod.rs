//! Finds what looks secret in any text, for the secrets that no field declares.
//! It works on lines, so that it also covers a file that does not parse.

mod in_line;
mod names;

pub use names::is_secret_name;

use in_line::{encoded_runs, secrets_in, url_logins, url_queries};
use std::ops::Range;

/// What previews put in a secret's place.
pub const HIDDEN: &str = "<hidden>";

/// Keys below a secret's name that say whose the secret is or where it is kept. Their values are not secret.
pub const REFERENCES: [&str; 4] = ["username", "fromEnv", "fromFile", "ssm"];

/// Whether a whole text, such as a file's, should be private.
pub fn holds_secret(text: &str) -> bool {
    text.contains("PRIVATE KEY") || text.lines().any(|line| secrets_in(line).next().is_some())
}

/// A text with `HIDDEN` for each secret, and for long base64 that is not a certificate. It has as many lines.
pub fn hide(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut pem_label = "";
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_end_matches(['\r', '\n']);
        if line.contains("-----END ") {
            pem_label = "";
        }
        if pem_label.contains("PRIVATE KEY") {
            shown += HIDDEN;
        } else {
            let encoded = encoded_runs(line).filter(|_| !pem_label.starts_with("CERTIFICATE"));
            shown += &hide_ranges(line, secrets_in(line).chain(encoded));
        }
        if let Some((_, label)) = line.split_once("-----BEGIN ").filter(|_| !line.contains("-----END ")) {
            pem_label = label;
        }
        shown += &whole[line.len()..];
    }
    shown
}

/// For our own sentences, which name secret fields without giving their values, but may quote a URL.
pub fn hide_in_urls(text: &str) -> String {
    hide_ranges(text, url_logins(text).chain(url_queries(text)))
}

fn hide_ranges(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> String {
    replace(text, ranges.filter(|range| !range.is_empty()).collect(), HIDDEN)
}

/// Puts `stand_in` in the place of each range, and once for ranges that overlap.
pub fn replace(text: &str, mut ranges: Vec<Range<usize>>, stand_in: &str) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut shown = String::new();
    let mut from = 0;
    for range in ranges {
        if let Some(before) = text.get(from..range.start) {
            shown.extend([before, stand_in]);
        }
        from = from.max(range.end);
    }
    shown + &text[from..]
}

/// Replaces each byte of the line's secrets, and of the ranges in `more`, with `*`. The length does not change.
pub fn mask(line: &str, more: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut hidden = vec![false; line.len()];
    for range in secrets_in(line).chain(encoded_runs(line)).chain(more) {
        hidden[range.start.min(line.len())..range.end.min(line.len())].fill(true);
    }
    line.char_indices().map(|(at, c)| if hidden[at] { "*".repeat(c.len_utf8()) } else { c.into() }).collect()
}

/// A value as a message may quote it.
pub fn quotable(text: &str) -> String {
    let masked = mask(text.lines().next().unwrap_or_default(), []);
    let shown: String = masked.chars().take(100).collect();
    if shown.len() < text.len() { shown + "…" } else { shown }
}

/// The range to hide in a line that is indented below a secret's name. `before` is the file's text up to the line.
///
/// In a file that does not parse, such a line could be any part of the secret.
pub fn below_secret_name(before: &str, line: &str) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '-']).len();
    let key_of = |line: &str| Some(line[indent(line)..].split_once(':')?.0.trim_matches(['"', '\'']).to_owned());
    if key_of(line).is_some_and(|key| REFERENCES.contains(&key.as_str()) || key == "password") {
        return None;
    }
    let mut depth = indent(line);
    for earlier in before.lines().rev() {
        let is_parent = !earlier.trim().is_empty() && indent(earlier) < depth;
        if is_parent {
            if key_of(earlier).is_some_and(|key| is_secret_name(&key)) {
                return Some(indent(line)..line.len());
            }
            depth = indent(earlier);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_nothing_moves() {
        for (line, masked) in [
            ("pasword: hunter2é", "pasword: *********"),
            (r#"{"password": "a b", "user": "me"}"#, r#"{"password": *****, "user": "me"}"#),
            ("auth: {username: me, password: x}", "auth: {username: me, password: **"),
            ("- https://me:pw@h.example/x", "- https://*****@h.example/x"),
            ("x: abcdef.0123456789abcdef", "x: abcdef.****************"),
            ("https://me:p/w@h.example/x?sig=1", "https://******@h.example/x?*****"),
            ("ExecStart=agent --token abc", "ExecStart=agent --token ***"),
            ("  password abc", "  password ***"),
            (r#"Cookie = ["sid=1"]"#, "Cookie = *********"),
            ("BasicAuth = 'abc'", "BasicAuth = *****"),
            ("Environment=API_TOKEN=abc", "Environment=API_TOKEN=***"),
            ("DB_PASSWORD={a:b", "DB_PASSWORD=****"),
            ("password: {abc", "password: ****"),
            ("password: |abc", "password: ****"),
            ("machine h login me password abc", "machine h login me password ***"),
            ("client-key-data: abc", "client-key-data: ***"),
            (
                "curl -u me:abc -fsSu 'me:abc' --user=me:abc -ume:abc h",
                "curl -u ****** -fsSu '******' --user=****** -u****** h",
            ),
            ("-H 'X: Bearer abc'", "-H 'X: Bearer ***'"),
            ("git clone https://abc@h.example/x", "git clone https://***@h.example/x"),
            ("host: me:a/b@h.example", "host: ******@h.example"),
        ] {
            assert_eq!(mask(line, []), masked);
        }
    }

    #[test]
    fn a_hidden_text_keeps_its_lines_and_its_certificates() {
        let base64 = "aB3".repeat(20);
        let pem = |label: &str, body: &str| format!("-----BEGIN {label}-----\r\n{body}\r\n-----END {label}-----\n");
        let text =
            pem("CERTIFICATE", &base64) + &pem("EC PRIVATE KEY", "short") + &base64 + "\nhttps://a:b@h/?c token=d";
        let shown = pem("CERTIFICATE", &base64)
            + &pem("EC PRIVATE KEY", HIDDEN)
            + "<hidden>\nhttps://<hidden>@h/?<hidden> token=<hidden>";
        assert_eq!(hide(&text), shown);
    }

    #[test]
    fn ordinary_lines_stay() {
        for line in [
            "authenticationTokenWebhook: true",
            "bootstrapToken: {fromEnv: T}",
            "image: a.io/b:1@sha256:00",
            "secretStore: x",
            "anonymousAuth: never",
            "bypass = 'all'",
            "auth required pam_unix.so",
            "agent --no-auth --verbose",
            "automountServiceAccountToken: false",
            "https://h.example/a:b@c",
            "docker run -u 1000:1000 a; journalctl -u a; systemctl start a@b",
            "password: |",
            "auth = {}",
        ] {
            assert_eq!(mask(line, []), line);
            assert!(!holds_secret(line));
        }
    }
}
