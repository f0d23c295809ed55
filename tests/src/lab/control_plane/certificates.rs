//! Does a kubelet's part in getting a certificate, for tests that have no kubelet.

use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{ControlPlane, START_TIMEOUT};
use crate::lab::command::{run, run_with_input};
use crate::lab::poll::poll;

impl ControlPlane {
    /// Asks with the bootstrap token's identity, in a request named after the node. Returns the key, in PEM.
    pub fn request_node_certificate(&self, node: &str) -> Result<String> {
        let key = self.dir.join(format!("{node}.key"));
        let request = run(Command::new("openssl")
            .args(["req", "-new", "-nodes", "-subj", &format!("/O=system:nodes/CN=system:node:{node}")])
            .args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout"])
            .arg(&key))?;
        let object = json!({
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": node},
            "spec": {
                "request": BASE64_STANDARD.encode(request),
                "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
                "usages": ["digital signature", "client auth"],
            },
        });
        let create = ["create", "--as=system:bootstrap:lab", "--as-group=system:bootstrappers", "-f", "-"];
        run_with_input(self.kubectl_command().args(create), object.to_string())?;
        Ok(std::fs::read_to_string(key)?)
    }

    /// Returns the certificate, in PEM, once it is signed.
    pub fn approve_certificate(&self, request: &str) -> Result<String> {
        self.kubectl(&["certificate", "approve", request])?;
        let signed = poll("the certificate", START_TIMEOUT, || {
            Ok(self.get_json(&["csr", request])?["status"]["certificate"].as_str().map(String::from))
        })?;
        Ok(String::from_utf8(BASE64_STANDARD.decode(signed)?)?)
    }
}
