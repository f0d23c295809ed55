//! Why no answer came from the API server.

use super::api::Api;
use super::clock::Skew;
use super::{Cause, Finding};
use crate::deadline::Deadline;
use humantime::format_rfc3339_seconds;
use rustls::CertificateError;
use rustls::pki_types::UnixTime;
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

pub fn explain(api: &Api, error: &ureq::Error, deadline: Deadline) -> Finding {
    let server = api.kubeconfig.server.for_log();
    if let Some(rustls::Error::InvalidCertificate(fault)) = tls_error(error) {
        return bad_certificate(api, fault, deadline);
    }
    let said = if let ureq::Error::Io(error) = error { error.to_string() } else { error.to_string() };
    let cause = of_network(error);
    let Some(proxy) = &api.proxy else { return cause.because(format!("{server}: {said}")) };
    // Silence and TLS errors may come from either; all else is the proxy's, since it alone is dialled.
    let cause = if cause == Cause::TimedOut || tls_error(error).is_some() { cause } else { Cause::ProxyFailed };
    cause.because(format!("{server} through the proxy {}: {said}", proxy.for_log()))
}

fn of_network(error: &ureq::Error) -> Cause {
    match error {
        ureq::Error::HostNotFound | ureq::Error::Timeout(ureq::Timeout::Resolve) => Cause::Unresolved,
        ureq::Error::Timeout(_) => Cause::TimedOut,
        ureq::Error::Io(error) => match error.kind() {
            ErrorKind::ConnectionRefused => Cause::Refused,
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Cause::TimedOut,
            // The standard library gives the resolver's errors no kind.
            _ if error.to_string().contains("failed to lookup address") => Cause::Unresolved,
            _ => Cause::Unreachable,
        },
        _ => Cause::Unreachable,
    }
}

fn tls_error(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}

fn bad_certificate(api: &Api, fault: &CertificateError, deadline: Deadline) -> Finding {
    let server = api.kubeconfig.server.for_log();
    let (limit, has_ended) = match fault {
        CertificateError::ExpiredContext { not_after, .. } => (moment(not_after), true),
        CertificateError::NotValidYetContext { not_before, .. } => (moment(not_before), false),
        CertificateError::NotValidForNameContext { .. } | CertificateError::NotValidForName => {
            return Cause::WrongName.because(format!("{server}: {fault}"));
        }
        // The latter two when the CA has the right name and another key, as every cluster's is called `kubernetes`.
        CertificateError::UnknownIssuer
        | CertificateError::BadSignature
        | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            let ca = api.kubeconfig.ca_place();
            return Cause::WrongCa.because(format!("no CA in {ca} signed the certificate of {server}"));
        }
        _ => return Cause::WrongCa.because(format!("the certificate of {server} cannot be verified: {fault}")),
    };
    let verb = if has_ended { "ended" } else { "begins" };
    let certificate = format!("the certificate of {server} {verb} at {}", format_rfc3339_seconds(limit));
    match api.unverified_date(deadline) {
        Some(theirs) if has_ended && theirs > limit || !has_ended && theirs < limit => {
            Cause::ServerCertificateOutOfDate.because(format!("{certificate}, by the server's own clock too"))
        }
        Some(theirs) => {
            Cause::ClockSkew.because(format!("{} (which could not be verified); {certificate}", Skew::from(theirs)))
        }
        None => {
            let likelier = if has_ended { Cause::ServerCertificateOutOfDate } else { Cause::ClockSkew };
            let now = format_rfc3339_seconds(moment(&UnixTime::now()));
            likelier.because(format!("{certificate}; it is {now} here, and the server told no time"))
        }
    }
}

/// No later than the year 9999, beyond which it could not be printed.
fn moment(time: &UnixTime) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_secs().min(253_402_300_799))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Error;

    #[test]
    fn network_errors_are_told_apart() {
        let cases = [
            (ureq::Error::HostNotFound, Cause::Unresolved),
            (Error::other("failed to lookup address information: Name or service not known").into(), Cause::Unresolved),
            (Error::from(ErrorKind::ConnectionRefused).into(), Cause::Refused),
            (ureq::Error::Timeout(ureq::Timeout::Global), Cause::TimedOut),
            (Error::from(ErrorKind::NetworkUnreachable).into(), Cause::Unreachable),
        ];
        for (error, cause) in cases {
            assert_eq!(of_network(&error), cause, "{error}");
        }
    }
}
