//! Which names of fields, headers and variables stand for a secret.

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
