//! The places in a Config that can hold an SSM parameter's placeholder. Text anywhere else stays as it is.

use super::{Config, Credential, Parameter};
use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::BTreeSet;

/// How a value is written in its place.
#[derive(Clone, Copy)]
enum Form {
    Pem,
    Word,
    TomlString,
}

impl Config {
    pub fn parameters(&self) -> BTreeSet<Parameter> {
        let mut found = BTreeSet::new();
        let _ = self.clone().replace_placeholders(|parameter, _| {
            found.insert(parameter.clone());
            Ok(String::new())
        });
        found
    }

    /// No error quotes a value.
    pub fn fill_parameters(
        &mut self,
        mut fetch: impl FnMut(&Parameter) -> anyhow::Result<String>,
    ) -> anyhow::Result<()> {
        self.replace_placeholders(|parameter, form| {
            written(&fetch(parameter)?, form).with_context(|| format!("cannot use the SSM parameter {parameter}"))
        })
    }

    fn replace_placeholders(
        &mut self,
        mut value: impl FnMut(&Parameter, Form) -> anyhow::Result<String>,
    ) -> anyhow::Result<()> {
        let mut replaced =
            |text: &str, form| Parameter::in_placeholder(text).map(|parameter| value(&parameter, form)).transpose();
        if let Some(join) = &mut self.join {
            if let Some(pem) = replaced(&join.ca_cert, Form::Pem)? {
                join.ca_cert = pem;
            }
            if let Credential::BootstrapToken(token) = &mut join.credential
                && let Some(word) = replaced(token, Form::Word)?
            {
                *token = word;
            }
        }
        let is_registrys = |path: &str| path.contains("certs.d") && path.ends_with(".pem");
        for file in self.files.iter_mut().filter(|file| is_registrys(file.path.as_str())) {
            if let Some(pem) = replaced(&String::from_utf8_lossy(&file.content.0), Form::Pem)? {
                file.content.0 = pem.into();
            }
        }
        let mut toml = String::new();
        for line in self.containerd_config.split_inclusive('\n') {
            let login =
                line.split_once(" = \"").filter(|(key, _)| key.ends_with("username") || key.ends_with("password"));
            let quoted = login.and_then(|(key, rest)| Some((key, rest.trim_end().strip_suffix('"')?)));
            if let Some((key, text)) = quoted
                && let Some(string) = replaced(text, Form::TomlString)?
            {
                toml += &format!("{key} = {string}\n");
            } else {
                toml += line;
            }
        }
        self.containerd_config = toml;
        Ok(())
    }
}

fn written(value: &str, form: Form) -> anyhow::Result<String> {
    ensure!(!value.trim().is_empty(), "it is empty");
    Ok(match form {
        Form::Word => value.trim().into(),
        // JSON's escapes are TOML's, but for DEL.
        Form::TomlString => serde_json::to_string(value.trim_end_matches(['\r', '\n']))?.replace('\x7f', "\\u007F"),
        Form::Pem => {
            let decoded = BASE64_STANDARD.decode(String::from_iter(value.split_whitespace())).ok();
            let pem = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(value.into());
            ensure!(pem.contains("-----BEGIN "), "it is neither PEM nor base64 of PEM");
            format!("{}\n", pem.trim())
        }
    })
}
