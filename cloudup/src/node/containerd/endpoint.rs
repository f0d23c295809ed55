//! How to reach one host that serves images: a mirror, or the registry itself.

use crate::model::values::secret::{Secret, Value};
use crate::model::values::{certificate, image, url};
use crate::report::{At, Code, Span, secrets};
use crate::spec::{FieldType, Flag, Map, Text, fields};
use nodeup_model::config::{HttpUrl, made_of};
use text_formats::GoDuration;

fields! {
    /// What a registry and a mirror have alike.
    pub struct Connection {
        /// CA certificates to trust for this host, as PEM or base64 of PEM.
        ca: Value = "caCert";
        /// A certificate to show to this host; it needs `clientKey`.
        certificate: Value = "clientCert";
        /// The unencrypted PEM key of `clientCert`.
        key: Value = "clientKey", secret;
        /// Accepts any certificate from this host.
        skip_verify: Flag = "skipVerify" default "`false`";
        /// The login for this host. It is written into `config.toml`.
        login: LoginFields = "auth";
    }

    struct LoginFields {
        /// Required. The name to log in with, without a `:`.
        username: Value = "username", synonyms(&["user"]);
        /// Required. The password or token.
        password: Value = "password", secret;
    }

    pub struct MirrorFields {
        /// Required. The mirror's URL, without a login or query.
        url: Text = "url";
        /// The URL is the whole API root, so containerd adds no `/v2`.
        override_path: Flag = "overridePath" default "`true` if the URL goes on after `/v2/`";
        /// HTTP headers to send to this mirror, by name. With any, only root can read the registry's `hosts.toml`.
        headers: Map<Value> = "headers", secret, synonyms(&["header"]);
        /// How long to wait for a connection before the next host is tried, as in `2s`. From containerd 2.0.7.
        dial_timeout: Text = "dialTimeout" default "containerd's, `30s`";
        connection: Connection;
    }
}

#[derive(Default)]
pub struct Tls {
    pub ca: Option<Secret>,
    /// A certificate and its key.
    pub client: Option<(Secret, Secret)>,
    pub skip_verify: bool,
}

pub struct Login {
    pub username: Secret,
    pub password: Secret,
    pub span: Span,
}

pub struct Mirror<'a> {
    pub url: HttpUrl,
    /// The field that gives the URL.
    pub field: Text<'a>,
    pub override_path: bool,
    pub tls: Tls,
    pub login: Option<Login>,
    pub headers: Vec<(&'a str, String)>,
    pub dial_timeout: Option<At<&'a str>>,
}

impl Tls {
    pub fn is_set(&self) -> bool {
        self.ca.is_some() || self.client.is_some() || self.skip_verify
    }
}

impl Connection<'_> {
    pub fn tls(&self) -> Tls {
        if self.certificate.is_set() || self.key.is_set() {
            self.certificate.required("give both clientCert and clientKey");
            self.key.required("give both clientCert and clientKey");
        }
        if self.skip_verify.is_on() && self.ca.is_set() {
            self.ca.warn(Code::UnusedSetting, "with skipVerify, this CA checks nothing", "remove skipVerify");
        }
        let certificate = certificate::certificates(&self.certificate);
        let key = certificate::private_key(&self.key, certificate.as_ref());
        Tls {
            ca: certificate::certificates(&self.ca).map(|ca| ca.pem),
            client: certificate.map(|certificate| certificate.pem).zip(key),
            skip_verify: self.skip_verify.is_on(),
        }
    }

    pub fn login(&self) -> Option<Login> {
        let login = self.login.if_set()?;
        let read = |field: &Value| match Secret::read(field.required("give both username and password"))? {
            // A file or a shell's `echo` leaves a line break that is no part of the secret.
            Secret::Literal(text) => Some(Secret::Literal(text.trim_end_matches(['\r', '\n']).into())),
            reference @ Secret::Reference(_) => Some(reference),
        };
        let (username, password) = read(&login.username).zip(read(&login.password))?;
        let has_colon = matches!(&username, Secret::Literal(name) if name.contains(':'));
        if has_colon || username.text().is_empty() || password.text().is_empty() {
            let message = "a registry needs a username without `:`, and a password";
            login.error(Code::InvalidCredentials, message, "fill both in, or remove `auth`");
        }
        Some(Login { username, password, span: login.span() })
    }

    /// The key of the first field that would show the host a credential.
    pub fn credential_key(&self) -> Option<Span> {
        [&*self.login, &*self.certificate].into_iter().find(|field| field.is_set()).map(|field| field.key_span())
    }

    /// The first field that is set.
    pub fn first_span(&self) -> Option<Span> {
        let fields = [&*self.login, &*self.ca, &*self.certificate, &*self.skip_verify];
        fields.into_iter().find(|field| field.is_set()).map(|field| field.span())
    }
}

impl<'a> Mirror<'a> {
    /// In kops' form, which is a URL alone.
    pub fn from_url(field: &Text<'a>) -> Option<Self> {
        let url = field.check(Code::InvalidMirror, "a mirror's URL", |text| match url::http_url(text)? {
            url if url.may_hold_secret() => {
                Err("remove the user and the query; credentials go under containerd.registries, as `auth`".to_owned())
            }
            url => Ok(url),
        })?;
        let is_below_api_root = path_of(&url).contains("/v2/");
        let mirror = Self {
            url,
            field: field.clone(),
            override_path: is_below_api_root,
            tls: Tls::default(),
            login: None,
            headers: Vec::new(),
            dial_timeout: None,
        };
        mirror.check_ecr_path();
        Some(mirror)
    }

    pub fn from_fields(fields: &MirrorFields<'a>) -> Option<Self> {
        let plain = Self::from_url(fields.url.required("add the mirror's URL"));
        let tls = fields.connection.tls();
        let login = fields.connection.login();
        let headers = fields
            .headers
            .entries()
            .into_iter()
            .filter_map(|(name, value)| Some((name, header(name, &value)?)))
            .collect();
        let dial_timeout = fields.dial_timeout.check(Code::InvalidDuration, "a time to wait", |text| match text
            .parse::<GoDuration>(
        ) {
            Ok(duration) if duration.nanos() > 0 => Ok(fields.dial_timeout.at(text)),
            Ok(_) => Err("write one above zero, as in 2s".to_owned()),
            Err(fix) => Err(fix.to_string()),
        });
        let Self { url, field, override_path, .. } = plain?;
        let override_path = fields.override_path.get().unwrap_or(override_path);
        if override_path && !format!("{}/", path_of(&url)).contains("/v2/") {
            let message = "with overridePath, containerd adds no /v2, and this URL has none";
            let help = "write the whole API root, as in https://harbor.example.com/v2/hub";
            fields.override_path.warn(Code::MirrorPath, message, help);
        }
        if !url.is_tls() && tls.is_set() {
            let help = "write https://, or remove caCert, clientCert and skipVerify";
            field.error(Code::InvalidMirror, "this mirror is plain HTTP, and has TLS settings", help);
        }
        let is_cleartext = !url.is_tls() && !url.is_loopback();
        if let Some(login) = login.as_ref().filter(|_| is_cleartext) {
            let message = "these credentials cross the network unencrypted";
            fields.report.warn(login.span, Code::CleartextCredentials, message, "use an https:// mirror");
        }
        let is_credential =
            |name: &str| name.to_ascii_lowercase().ends_with("authorization") || secrets::is_secret_name(name);
        for (_, value) in fields.headers.entries().iter().filter(|(name, _)| is_credential(name)) {
            if is_cleartext {
                value.warn(
                    Code::CleartextCredentials,
                    "this header crosses the network unencrypted",
                    "use an https:// mirror",
                );
            }
        }
        Some(Self { url, field, override_path, tls, login, headers, dial_timeout })
    }

    /// Other servers may well live under a prefix.
    fn check_ecr_path(&self) {
        let path = path_of(&self.url);
        let is_ecr = image::is_ecr(self.authority()) || self.authority() == "public.ecr.aws";
        if is_ecr && path != "/" && !format!("{path}/").starts_with("/v2/") {
            let prefix = path.trim_end_matches("/v2");
            let message = format!(
                "ECR serves /v2{prefix}/…, and containerd would ask for another path, so no pull would use this mirror"
            );
            self.field.warn(Code::MirrorPath, message, format!("end the URL with /v2{prefix}"));
        }
    }

    /// The host and port as typed, which is how containerd looks credentials up.
    pub fn authority(&self) -> &str {
        self.url.as_str().split('/').nth(2).unwrap_or_default()
    }
}

/// With a slash at its start, and none at its end.
fn path_of(url: &HttpUrl) -> String {
    format!("/{}", url.as_str().splitn(4, '/').nth(3).unwrap_or_default().trim_end_matches('/'))
}

/// Go sends no request that has a malformed header.
fn header(name: &str, field: &Value) -> Option<String> {
    if !made_of(name, "!#$%&'*+-.^_`|~") {
        field.key_error(Code::InvalidHeader, "this is not a header's name", "use letters, digits and `-`");
        return None;
    }
    let Secret::Literal(value) = Secret::read(field)? else {
        field.error(
            Code::InvalidValue,
            "a node cannot fill a header in from SSM",
            "use `auth` for a login, or fromEnv or fromFile",
        );
        return None;
    };
    let value = value.trim_end_matches(['\r', '\n']);
    if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
        field.error(
            Code::InvalidHeader,
            "a header's value must be one line, without control characters",
            "remove them",
        );
    }
    Some(value.into())
}
