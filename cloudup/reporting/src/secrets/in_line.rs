//! Where the secrets in one line are, by each shape that they take.

use super::is_secret_name;
use std::ops::Range;

/// Shorter than a line of PEM, and longer than a name that anyone types.
const LONG_BASE64: usize = 48;

pub fn secrets_in(line: &str) -> impl Iterator<Item = Range<usize>> {
    named_values(line).chain(url_logins(line)).chain(url_queries(line)).chain(logins(line)).chain(tokens(line))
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
pub fn url_logins(line: &str) -> impl Iterator<Item = Range<usize>> {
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
pub fn url_queries(line: &str) -> impl Iterator<Item = Range<usize>> {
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

pub fn encoded_runs(line: &str) -> impl Iterator<Item = Range<usize>> {
    let is_mixed = |run: &str| {
        [char::is_ascii_uppercase, char::is_ascii_lowercase, char::is_ascii_digit]
            .iter()
            .all(|class| run.chars().any(|c| class(&c)))
    };
    let long = runs(line, |c| c.is_ascii_alphanumeric() || "+/".contains(c))
        .filter(move |(_, run)| run.len() >= LONG_BASE64 && is_mixed(run));
    long.map(|(at, run)| at..at + run.len())
}
