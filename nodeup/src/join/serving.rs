//! The self-signed certificate with which the kubelet serves, unless it is given one. Making its own, with two RSA
//! keys, is the slowest step of its first start. These keys are P-256, and all else is as the kubelet would make it.

use super::new_key;
use crate::host::{Root, files};
use crate::kube::LocalKubelet;
use anyhow::Context;
use nodeup_model::config::{Mode, NodePath, Os};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa, KeyPair};
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose};
use std::time::{Duration, UNIX_EPOCH};

/// The kubelet's `--root-dir` does not move it.
const DEFAULT_FOLDER: &str = "/var/lib/kubelet/pki";
/// For clients whose clocks are behind.
const BACKDATING: Duration = Duration::from_secs(3600);
const LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);

/// Does nothing if the kubelet has a certificate, or will get one in another way.
pub fn provide(root: &Root) -> anyhow::Result<()> {
    // On Windows only the kubelet knows who may read its key.
    if root.os() != Os::Linux {
        return Ok(());
    }
    let kubelet = LocalKubelet::read(root, None)?;
    let Some(node) = kubelet.node_name().filter(|_| would_sign_its_own(&kubelet) && may_use_ecdsa(&kubelet)) else {
        return Ok(());
    };
    let folder = NodePath::on(root.os(), kubelet.flag("cert-dir").unwrap_or(DEFAULT_FOLDER))?;
    let (chain_place, key_place) =
        (root.follow(&folder.join("kubelet.crt")?)?, root.follow(&folder.join("kubelet.key")?)?);
    // The kubelet refuses one without the other, which a killed run may have left.
    if chain_place.exists() && key_place.exists() {
        return Ok(());
    }
    let (chain, key) = self_signed(&node).with_context(|| format!("cannot make a certificate for {node}"))?;
    let mut batch = files::Batch::default();
    batch.write(&key_place, Mode::PRIVATE, key.serialize_pem().as_bytes())?;
    batch.write(&chain_place, Mode::PUBLIC, chain.as_bytes())?;
    batch.commit()
}

fn would_sign_its_own(kubelet: &LocalKubelet) -> bool {
    // The files of `--config-dir` could say anything.
    kubelet.flag("config-dir").is_none()
        && kubelet.config["serverTLSBootstrap"] != true
        && kubelet.setting("tls-cert-file", "tlsCertFile").is_none()
}

/// Before TLS 1.3, a cipher suite names the kind of key.
fn may_use_ecdsa(kubelet: &LocalKubelet) -> bool {
    let suites = kubelet.config["tlsCipherSuites"].as_array().map_or(&[][..], Vec::as_slice);
    suites.is_empty() || suites.iter().any(|suite| suite.as_str().is_some_and(|name| name.contains("_ECDSA_")))
}

/// Returns the certificate and that of its CA, in PEM, and its key. The CA's key is thrown away.
fn self_signed(node: &str) -> anyhow::Result<(String, KeyPair)> {
    let now = UNIX_EPOCH.elapsed()?;
    let named = |name: &str, addresses: Vec<String>| {
        let mut params = CertificateParams::new(addresses)?;
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, format!("{name}@{}", now.as_secs()));
        params.not_before = rcgen::date_time_ymd(1970, 1, 1) + now - BACKDATING;
        params.not_after = params.not_before + LIFETIME;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        anyhow::Ok(params)
    };
    let mut ca = named(&format!("{node}-ca"), Vec::new())?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.key_usages.push(KeyUsagePurpose::KeyCertSign);
    let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

    let mut server = named(node, vec![node.into()])?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = new_key()?;
    Ok((server.signed_by(&key, &ca)?.pem() + &ca.pem(), key))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::certificate::Certificate;
    use serde_json::{Value, json};
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use tempfile::TempDir;

    fn provided(flags: &str, config: &Value) -> (TempDir, Root) {
        let folder = tempfile::tempdir().unwrap();
        let unit = format!("ExecStart=kubelet --config=/config.json --hostname-override=Node-1 {flags}");
        fs::create_dir_all(folder.path().join("etc/systemd/system")).unwrap();
        fs::write(folder.path().join("etc/systemd/system/kubelet.service"), unit).unwrap();
        fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
        let root = Root::new(Some(folder.path().into())).unwrap();
        provide(&root).unwrap();
        (folder, root)
    }

    #[test]
    fn a_pair_is_made_once_and_half_of_one_is_replaced() {
        let (folder, root) = provided("--cert-dir=/pki", &json!({}));
        let [chain, key] = ["crt", "key"].map(|kind| folder.path().join(format!("pki/kubelet.{kind}")));
        let read = || [&chain, &key].map(|path| fs::read(path).unwrap());
        let first = read();
        let [server, _ca] = &Certificate::all_in(&first[0])[..] else { panic!("it is not a chain of two") };
        assert!(crate::kube::public_key_of(&first[1]).unwrap().ends_with(&server.public_key));
        assert!(server.ends_within(LIFETIME) && !server.ends_within(LIFETIME - 2 * BACKDATING));
        assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        provide(&root).unwrap();
        assert_eq!(read(), first);
        fs::remove_file(&chain).unwrap();
        provide(&root).unwrap();
        assert_ne!(read()[1], first[1]);
    }

    #[test]
    fn only_a_kubelet_that_can_use_it_gets_one() {
        let [rsa, ecdsa] = ["RSA", "ECDSA"].map(|key| format!("TLS_ECDHE_{key}_WITH_AES_128_GCM_SHA256"));
        for (config, gets_one) in [
            (json!({"serverTLSBootstrap": false}), true),
            (json!({"serverTLSBootstrap": true}), false),
            (json!({"tlsCertFile": "/own.crt"}), false),
            (json!({"tlsCipherSuites": [rsa]}), false),
            (json!({"tlsCipherSuites": [rsa, ecdsa]}), true),
        ] {
            assert_eq!(provided("", &config).1.exists("/var/lib/kubelet/pki/kubelet.crt"), gets_one, "{config}");
        }
    }
}
