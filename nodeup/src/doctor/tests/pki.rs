//! Throwaway Ed25519 certificates (RFC 5280, RFC 8410), with any dates.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{Ed25519KeyPair, KeyPair};
use std::ops::Range;
use std::time::{Duration, SystemTime};

const SEQUENCE: u8 = 0x30;
const ED25519: [u8; 7] = [SEQUENCE, 5, 6, 3, 0x2b, 0x65, 0x70];

pub struct Identity {
    name: String,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Identity {
    /// `hours` are from now. Without an issuer it signs itself.
    pub fn new(name: &str, issuer: Option<&Self>, address: [u8; 4], hours: Range<i64>) -> Self {
        let key = Ed25519KeyPair::generate_pkcs8(&ring::rand::SystemRandom::new()).unwrap().as_ref().to_vec();
        let pair = |key: &[u8]| Ed25519KeyPair::from_pkcs8(key).unwrap();
        let (issuer_name, issuer_key) = issuer.map_or((name, &key), |issuer| (&issuer.name, &issuer.key));
        let rfc3339 = |hours| humantime::format_rfc3339_seconds(in_hours(hours)).to_string();
        let time = |hours| der(0x18, &[rfc3339(hours).replace(['-', ':', 'T'], "").as_bytes()]);
        let addresses = der(4, &[&der(SEQUENCE, &[&der(0x87, &[&address])])]);
        let fields: [&[u8]; 7] = [
            &[0xa0, 3, 2, 1, 2, 2, 1, 1],
            &ED25519,
            &subject(issuer_name),
            &der(SEQUENCE, &[&time(hours.start), &time(hours.end)]),
            &subject(name),
            &der(SEQUENCE, &[&ED25519, &der(3, &[&[0], pair(&key).public_key().as_ref()])]),
            &der(0xa3, &[&der(SEQUENCE, &[&der(SEQUENCE, &[&[6, 3, 0x55, 0x1d, 0x11], &addresses])])]),
        ];
        let body = der(SEQUENCE, &fields);
        let signature = der(3, &[&[0], pair(issuer_key).sign(&body).as_ref()]);
        Self { name: name.into(), certificate: der(SEQUENCE, &[&body, &ED25519, &signature]), key }
    }
}

pub fn in_hours(hours: i64) -> SystemTime {
    let (now, span) = (SystemTime::now(), Duration::from_secs(hours.unsigned_abs() * 3600));
    if hours < 0 { now - span } else { now + span }
}

pub fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

pub fn subject(common_name: &str) -> Vec<u8> {
    der(SEQUENCE, &[&der(0x31, &[&der(SEQUENCE, &[&[6, 3, 0x55, 4, 3], &der(0x0c, &[common_name.as_bytes()])])])])
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = match (content.len() as u16).to_be_bytes() {
        [0, short @ ..0x80] => vec![short],
        [0, low] => vec![0x81, low],
        [high, low] => vec![0x82, high, low],
    };
    [vec![tag], length, content].concat()
}
