//! Signs a request again with the AWS SDK, to judge the signature that it came with.

use super::http::Request;
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SignatureLocation, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use std::time::{Duration, SystemTime};

/// The role's, all made up: the key's id, its secret and the session's token.
pub const ROLE: [&str; 3] = ["ASIAMADEUP", "made/up+secret", "made+up/token=="];

pub struct Signing<'a> {
    pub key: (&'a str, &'a str, Option<&'a str>),
    pub region: &'a str,
    pub service: &'a str,
    pub time: SystemTime,
    /// For a signature in the query.
    pub expires: Option<Duration>,
}

impl Signing<'_> {
    /// In hexadecimal.
    pub fn signature(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> String {
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if self.expires.is_some() {
            (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, self.expires);
        }
        let (id, secret, token) = self.key;
        let identity = Credentials::new(id, secret, token.map(Into::into), None, "lab").into();
        let parameters = SigningParams::builder().identity(&identity).region(self.region).name(self.service);
        let parameters = parameters.time(self.time).settings(settings).build().unwrap().into();
        let request = SignableRequest::new(method, url, headers.iter().copied(), SignableBody::Bytes(body)).unwrap();
        sign(request, &parameters).unwrap().signature().into()
    }
}

fn as_role<'a>(region: &'a str, service: &'a str, timestamp: &str, expires: Option<Duration>) -> Option<Signing<'a>> {
    let part = |from, to| timestamp.get(from..to);
    let time = format!("{}-{}-{}:{}:{}", part(0, 4)?, part(4, 6)?, part(6, 11)?, part(11, 13)?, part(13, 16)?);
    let time = humantime::parse_rfc3339(&time).ok()?;
    Some(Signing { key: (ROLE[0], ROLE[1], Some(ROLE[2])), region, service, time, expires })
}

pub(super) fn is_signed_by_role(request: &Request, region: &str, service: &str) -> bool {
    let judge = || {
        let field =
            |name: &str| request.header("authorization").split([' ', ',']).find_map(|part| part.strip_prefix(name));
        let headers: Vec<_> = field("SignedHeaders=")?.split(';').map(|name| (name, request.header(name))).collect();
        let url = format!("http://{}{}", request.header("host"), request.target);
        let signing = as_role(region, service, request.header("x-amz-date"), None)?;
        let is_left_out =
            |name: &String| name.starts_with("x-amz-") && !headers.iter().any(|(signed, _)| signed == name);
        request.headers.keys().all(|name| !is_left_out(name)).then_some(())?;
        let is_role = field("Credential=")?.starts_with(ROLE[0]) && request.header("x-amz-security-token") == ROLE[2];
        Some(is_role && field("Signature=")? == signing.signature(&request.method, &url, &headers, &request.body))
    };
    judge() == Some(true)
}

/// Whether EKS would take `token` as the role's, for that cluster.
pub fn is_token_of_role(token: &str, region: &str, cluster: &str) -> bool {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let judge = || {
        let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token.strip_prefix("k8s-aws-v1.")?).ok()?).ok()?;
        let base = format!("https://sts.{region}.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15");
        let field = |name: &str| url.strip_prefix(&base)?.split('&').find_map(|pair| pair.strip_prefix(name));
        let expires =
            field("X-Amz-Expires=")?.parse().ok().filter(|seconds| *seconds <= 900).map(Duration::from_secs)?;
        let signing = as_role(region, "sts", field("X-Amz-Date=")?, Some(expires))?;
        let is_whole =
            field("X-Amz-SignedHeaders=")? == "host%3Bx-k8s-aws-id" && field("X-Amz-Security-Token=").is_some();
        Some(
            is_whole
                && field("X-Amz-Signature=")? == signing.signature("GET", &base, &[("x-k8s-aws-id", cluster)], b""),
        )
    };
    judge() == Some(true)
}
