//! What can go wrong with a URL, sorted by whether it can heal.

use rustls::CertificateError::{NotValidYet, NotValidYetContext};
use std::io;
use std::time::Duration;
use ureq::http::StatusCode;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{said}")]
pub struct Fault {
    pub said: String,
    pub outlook: Outlook,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outlook {
    /// Another try could go better, but not sooner than this.
    Passing(Duration),
    /// Its parts do not fit together, but it may be right in one piece.
    Inconsistent,
    Lasting,
}

impl Fault {
    pub fn passing(said: impl ToString) -> Self {
        Self { said: said.to_string(), outlook: Outlook::Passing(Duration::ZERO) }
    }

    pub fn inconsistent(said: impl ToString) -> Self {
        Self { said: said.to_string(), outlook: Outlook::Inconsistent }
    }

    pub fn lasting(said: impl ToString) -> Self {
        Self { said: said.to_string(), outlook: Outlook::Lasting }
    }

    pub fn of_status(who: &str, status: StatusCode, retry_after: Duration) -> Self {
        let outlook = match status.as_u16() {
            501 | 505 => Outlook::Lasting,
            408 | 425 | 429 | 500.. => Outlook::Passing(retry_after),
            _ => Outlook::Lasting,
        };
        let reason = status.canonical_reason().unwrap_or_default();
        Self { said: format!("{who} answered {} {reason}", status.as_u16()).trim_end().into(), outlook }
    }

    /// A transfer that began well can always be tried again.
    pub fn of_transfer(error: io::Error) -> Self {
        Self::passing(Self::from(ureq::Error::from(error)))
    }

    fn of_tls(error: &rustls::Error) -> Self {
        match error {
            // A clock that is not set yet.
            rustls::Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => Self::passing(error),
            rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => Self::lasting(
                "its certificate is from no CA that this system trusts; add the CA to the system's, or to SSL_CERT_FILE",
            ),
            _ => Self::lasting(format!("TLS failed: {error}")),
        }
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::*;
        match error {
            Rustls(error) => Self::of_tls(&error),
            Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(error) => Self::of_tls(error),
                None if error.kind() == io::ErrorKind::UnexpectedEof => Self::passing("the connection broke"),
                None => Self::passing(error),
            },
            Timeout(ureq::Timeout::Global) => Self::passing("the time ran out"),
            Timeout(ureq::Timeout::Resolve) => Self::passing("DNS did not answer"),
            Timeout(ureq::Timeout::Connect) => Self::passing("no connection came about in time"),
            Timeout(_) => Self::passing("the server fell silent"),
            // ureq gives the proxy's status only in words.
            ConnectProxyFailed(said) => match said.rsplit_once('/').and_then(|(_, status)| status.parse().ok()) {
                Some(status) => Self::of_status("the proxy", status, Duration::ZERO),
                None => Self::passing(said),
            },
            HostNotFound | ConnectionFailed | Protocol(_) | BodyStalled => Self::passing(error),
            // These would quote the URL, secrets and all.
            BadUri(_) | Http(_) => Self::lasting("it is not a URL that can be asked for"),
            _ => Self::lasting(error),
        }
    }
}

/// The bytes are not the ones wanted, so another URL may do better. Any other error of a consumer's is final.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongBytes(pub String);

#[cfg(test)]
mod tests {
    use super::*;
    use ureq::Error;

    #[test]
    fn faults_are_sorted_by_whether_they_can_heal() {
        let tls = |error| Error::Io(io::Error::other(rustls::Error::InvalidCertificate(error)));
        let proxy = |status| Error::ConnectProxyFailed(format!("proxy server responded {status}/{status}"));
        for (error, passes) in [
            (Error::HostNotFound, true),
            (Error::Io(io::Error::other("failed to lookup address information")), true),
            (Error::Io(io::ErrorKind::NetworkUnreachable.into()), true),
            (Error::Io(io::ErrorKind::ConnectionReset.into()), true),
            (Error::Timeout(ureq::Timeout::Resolve), true),
            (tls(NotValidYet), true),
            (tls(rustls::CertificateError::Expired), false),
            (proxy(503), true),
            (proxy(407), false),
        ] {
            let fault = Fault::from(error);
            assert_eq!(fault.outlook != Outlook::Lasting, passes, "{fault}");
        }
    }
}
