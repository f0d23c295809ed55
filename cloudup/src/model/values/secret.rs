//! A *value*: a literal, `{fromEnv: NAME}`, `{fromFile: path}` or `{ssm: /name}`. No message here quotes one.

use crate::report::{At, Code};
use crate::spec::{Declaration, Named, Text, TextOr, Topic, fields};
use nodeup_model::config::{SecretPlace, SecretReference, SecretSource, Sha256, made_of};

/// The type of a field that may hold a secret.
pub type Value<'a> = TextOr<'a, Source<'a>>;

fields! {
    pub struct Source {
        /// The name of an environment variable, which `cloudup` reads. It must not be empty.
        from_env: Text = "fromEnv", synonyms(&["env"]);
        /// The path of a file, relative to the YAML file, which `cloudup` reads.
        from_file: Text = "fromFile", synonyms(&["file"]);
        /// The name of an SSM parameter, which the node fetches, so that it never enters user data. Only on AWS.
        ssm: Text = "ssm";
    }
}

impl Named for Source<'_> {
    const NAME: &'static str = "Value";
    const DECLARATION: Declaration = Declaration::NEW
        .described("", "The text itself, or a map with exactly one of these fields.")
        .topic(Topic::Values);
}

#[derive(Clone)]
pub enum Secret {
    /// Known here, so it travels in the Config.
    Literal(String),
    /// The node fetches it.
    Reference(At<SecretSource>),
}

impl Secret {
    pub fn read(field: &Value) -> Option<Self> {
        Self::stand_in(field).or_else(|| Self::read_real(field))
    }

    /// With `--without-secrets`, a value for a variable that is unset or a file that is absent. It follows from that
    /// name alone, so that `diff` sees a change of source and no other. It has a bootstrap token's form, which also
    /// serves as a password.
    pub fn stand_in(field: &Value) -> Option<Self> {
        let Source { from_env, from_file, ssm, .. } = &field.fields;
        let (source, others) =
            if from_env.rank() > from_file.rank() { (from_env, from_file) } else { (from_file, from_env) };
        let name = source.word().filter(|_| field.may_stand_in() && source.rank() > others.rank().max(ssm.rank()))?;
        let is_absent = if source.name() == from_env.name() {
            made_of(name, "_") && variable(name).is_none()
        } else {
            source.local_path()?.try_exists().is_ok_and(|exists| !exists)
        };
        is_absent.then(|| {
            let help = "nothing is checked of it; without --without-secrets it must be at hand";
            source.note(Code::StandIn, "a made-up value stands in for this one", help);
            let digest = Sha256::of(format!("{}: {name}", source.name()).as_bytes());
            Self::Literal(format!("absent.{:.16}", digest.to_string()))
        })
    }

    fn read_real(field: &Value) -> Option<Self> {
        if let Some(literal) = field.text.get() {
            return Some(Self::Literal(literal.into()));
        }
        let Source { from_env, from_file, ssm, .. } = &field.fields;
        let sources = [from_env, from_file, ssm];
        let known_keys = sources.iter().filter(|source| source.is_set()).count();
        // A wrong type or an unknown key is already reported.
        if !field.is_set() || field.is_rejected() || field.keys().len() > known_keys {
            return None;
        }
        // The last layer that names a source replaces the others.
        let last = sources.iter().filter_map(|source| source.rank()).max();
        match sources.map(|source| source.is_set() && source.rank() == last) {
            [true, false, false] => from_environment(from_env).map(Self::Literal),
            [false, true, false] => from_file.read_file().map(Self::Literal),
            [false, false, true] => {
                let value = SecretSource::Ssm(ssm.parse(Code::InvalidValue, "an SSM parameter's name")?);
                Some(Self::Reference(At { value, span: ssm.key_span() }))
            }
            _ => {
                let help = "write a literal, {fromEnv: NAME}, {fromFile: path} or {ssm: /name}";
                field.error(Code::InvalidValue, "a value needs exactly one source", help);
                None
            }
        }
    }

    /// What the Config holds in its place: the secret itself, or a placeholder.
    pub fn text(&self) -> String {
        match self {
            Self::Literal(text) => text.clone(),
            Self::Reference(source) => source.value.placeholder(),
        }
    }

    /// What the Config must list for the node to fill `place` in, if anything.
    pub fn reference(&self, place: SecretPlace) -> Option<At<SecretReference>> {
        match self {
            Self::Literal(_) => None,
            Self::Reference(At { value, span }) => {
                Some(At { value: SecretReference { place, source: value.clone() }, span: *span })
            }
        }
    }
}

/// Ignores where each was written.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.text() == other.text()
    }
}

fn from_environment(field: &Text) -> Option<String> {
    let name = field.get()?.trim();
    // Anything else is often the secret itself, put there by a shell or a template, so it is not quoted.
    if !made_of(name, "_") {
        let help = "write the bare name, without `$` or braces";
        field.error(Code::InvalidValue, "`fromEnv` takes a variable's name", help);
        return None;
    }
    let value = variable(name);
    if value.is_none() {
        let message = format!("the environment variable {name} is not set, or is empty");
        field.error(Code::UnsetVariable, message, format!("export {name} before running cloudup"));
    }
    value
}

/// GitHub gives a fork's workflow an empty text for each secret.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
