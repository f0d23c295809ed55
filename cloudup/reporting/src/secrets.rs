//! The one net under the fields that are declared secret: it finds what looks secret in any text.
//! It works on lines, so that it also covers a file that does not parse.

use std::ops::Range;

/// What previews put in a secret's place.
pub const HIDDEN: &str = "<hidden>";

/// How the name of a secret field, header or variable ends, without case, `_` or `-`.
const SECRET_ENDINGS: [&str; 17] = [
    "accesskey",
    "apikey",
    "auth",
    "authorization",
    "clientkey",
    "cookie",
    "credentials",
    "keydata",
    "licensekey",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
    "urlheader",
];
/// These count only as a name's whole last word: `DB_PASS` is secret, and `bypass` is not.
const SECRET_LAST_WORDS: [&str; 2] = ["pass", "pwd"];
/// These count even when they are misspelt by up to two edits.
const OFTEN_MISSPELT: [&str; 3] = ["password", "bootstraptoken", "clientkey"];
/// The kubelet's switch, which only looks like a secret's name.
const ANONYMOUS_AUTH: &str = "anonymousauth";
/// Keys below a secret's name that say whose the secret is or where it is kept. Their values are not secret.
pub const REFERENCES: [&str; 4] = ["username", "fromEnv", "fromFile", "ssm"];
/// Shorter than a line of PEM, and longer than a name that anyone types.
const LONG_BASE64: usize = 48;

/// Whether a value under this name is likely to be secret. Every check that goes by a name asks this function.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
    let last_word = name.rsplit(['_', '-', ' ']).next().unwrap_or_default();
    let joined = name.replace(['_', '-'], "");
    // Each letter that is missing takes an edit, and counting those spares most names the slower comparison.
    let is_near = |word: &str| {
        joined.len().abs_diff(word.len()) <= 2 && word.chars().filter(|letter| !joined.contains(*letter)).count() <= 2
    };
    let resembles = |word: &&str| is_near(word) && strsim::osa_distance(&joined, word) <= 2;
    SECRET_LAST_WORDS.contains(&last_word)
        || (SECRET_ENDINGS.iter().any(|ending| joined.ends_with(ending)) && joined != ANONYMOUS_AUTH)
        || OFTEN_MISSPELT.iter().any(resembles)
}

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

fn secrets_in(line: &str) -> impl Iterator<Item = Range<usize>> {
    named_values(line).chain(url_logins(line)).chain(url_queries(line)).chain(logins(line)).chain(tokens(line))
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

/// Runs of characters for which `belongs` holds.
fn runs(line: &str, belongs: fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    line.split(move |c| !belongs(c))
        .filter(|run| !run.is_empty())
        .map(move |run| (run.as_ptr().addr() - line.as_ptr().addr(), run))
}

/// The value after a secret's name, written as `name:`, `name =`, `--name` or a line's first word.
fn named_values(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_netrc = line.contains("login ") || line.contains("machine ");
    let mut covered = 0;
    runs(line, |c| c.is_ascii_alphanumeric() || "_-".contains(c)).filter_map(move |(at, name)| {
        let rest = &line[at + name.len()..];
        let after = rest.trim_start_matches(['"', '\'', '\\', ' ']);
        // Only passwords and tokens count as a bare word. Otherwise PAM's `auth` and nginx's `proxy_pass` would.
        let is_first = || line[..at].trim_end().is_empty() && (name.ends_with("assword") || name.ends_with("oken"));
        let is_flag = name.starts_with("--") && !after.starts_with('-');
        let needs_no_sign = rest.starts_with(' ') && (is_flag || is_first() || (is_netrc && name == "password"));
        let value = after.strip_prefix([':', '=']).or(needs_no_sign.then_some(rest));
        let value = value.filter(|_| at >= covered && is_secret_name(name))?.trim_start();
        // In `NAME={…` a brace is only a character.
        let may_be_structure = !rest.starts_with('=') && !needs_no_sign;
        if value.is_empty() || is_switch(value) || (may_be_structure && opens_structure(value)) {
            return None;
        }
        let start = line.len() - value.len();
        covered = start + quoted_length(value).unwrap_or(value.len());
        Some(start..covered)
    })
}

fn is_switch(value: &str) -> bool {
    let rest = value.strip_prefix("true").or(value.strip_prefix("false"));
    rest.is_some_and(|rest| rest.trim_start_matches([',', '}', ' ']).is_empty())
}

/// Whether it begins a map, whose own keys are judged, or a block of YAML.
fn opens_structure(value: &str) -> bool {
    match value.strip_prefix('{') {
        Some(inside) => {
            let key_end = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " \"'_-".contains(c));
            key_end.starts_with([':', '=']) || matches!(inside.trim_start().chars().next(), None | Some('}'))
        }
        None => ["|", "|-", "|+", ">", ">-", ">+"].contains(&value.trim_end()),
    }
}

/// `None` unless it is in quotes, with no escape that would hide its end.
fn quoted_length(value: &str) -> Option<usize> {
    let quote = value.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let (inside, after) = value[1..].split_once(quote)?;
    (!inside.contains('\\') && !after.starts_with(quote)).then_some(inside.len() + 2)
}

fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    runs(line, |c| !c.is_whitespace() && !"\"'`".contains(c))
}

/// The word after `Bearer` or `Basic`, and a `user:password` after the flags that curl has for one.
fn logins(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_login = |word: &str| word.split_once(':').is_some_and(|(_, password)| password.parse::<u32>().is_err());
    let mut previous = "";
    words(line).filter_map(move |(at, word)| {
        let flag = std::mem::replace(&mut previous, word);
        let attached = ["--user=", "--proxy-user=", "-u"].into_iter().find_map(|flag| word.strip_prefix(flag));
        let secret = match flag {
            "Bearer" => word,
            "Basic" if word.len() >= 12 && word.len() % 4 == 0 && !word.chars().all(char::is_lowercase) => word,
            "-u" | "-U" | "--user" | "--proxy-user" if is_login(word) => word,
            // As in `curl -fsSu`.
            _ if flag.starts_with('-')
                && !flag.starts_with("--")
                && flag.ends_with('u')
                && is_login(word)
                && !word.contains("://") =>
            {
                word
            }
            _ => attached.filter(|login| is_login(login))?,
        };
        Some(at + word.len() - secret.len()..at + word.len())
    })
}

/// All before a URL's `@`, since a token often stands in the user's place.
fn url_logins(line: &str) -> impl Iterator<Item = Range<usize>> {
    words(line).filter_map(|(at, word)| {
        let end = word.rfind('@').filter(|end| !word[*end..].starts_with("@sha"))?;
        // People leave a `/` in a password unescaped, so only a `/` before the `:` shows that this is a path.
        let has_password =
            |start: &usize| word[*start..end].split_once(':').is_some_and(|(user, _)| !user.contains('/'));
        let start = match word[..end].find("://") {
            Some(scheme) => Some(scheme + 3).filter(|start| has_password(start) || !word[*start..end].contains('/')),
            None => [0, word[..end].rfind('/').map_or(0, |slash| slash + 1)].into_iter().find(has_password),
        };
        Some(at + start?..at + end)
    })
}

/// A signed URL's query is its password.
fn url_queries(line: &str) -> impl Iterator<Item = Range<usize>> {
    words(line).filter_map(|(at, word)| {
        let start = word.find('?').filter(|mark| word[..*mark].contains("://"))? + 1;
        (start < word.len()).then_some(at + start..at + word.len())
    })
}

/// The secret half of a bootstrap token.
fn tokens(line: &str) -> impl Iterator<Item = Range<usize>> {
    runs(line, |c| c.is_ascii_alphanumeric() || c == '.').filter_map(|(at, run)| {
        let (id, secret) = run.split_once('.')?;
        (id.len() == 6 && secret.len() == 16 && !secret.contains('.') && secret.contains(|c: char| c.is_ascii_digit()))
            .then_some(at + 7..at + run.len())
    })
}

fn encoded_runs(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_mixed = |run: &str| {
        [char::is_ascii_uppercase, char::is_ascii_lowercase, char::is_ascii_digit]
            .iter()
            .all(|class| run.chars().any(|c| class(&c)))
    };
    let long = runs(line, |c| c.is_ascii_alphanumeric() || "+/".contains(c))
        .filter(move |(_, run)| run.len() >= LONG_BASE64 && is_mixed(run));
    long.map(|(at, run)| at..at + run.len())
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
