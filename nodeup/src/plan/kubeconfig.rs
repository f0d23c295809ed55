//! How the kubelet finds the API server, and proves who it is.

use super::{paths, program};
use crate::config::{AssetName, Config, Credential, File, HttpUrl, Join, NodePath, is_default};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What `nodeup token` reads.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TokenSettings {
    pub cluster_name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata_endpoint: Option<HttpUrl>,
}

pub fn flags(config: &Config) -> Vec<String> {
    match config.eks_cluster() {
        Some(_) => vec![format!("--kubeconfig={}", paths::EKS_KUBECONFIG)],
        None => vec![
            format!("--bootstrap-kubeconfig={}", paths::BOOTSTRAP_KUBECONFIG),
            format!("--kubeconfig={}", paths::KUBECONFIG),
        ],
    }
}

pub fn files(config: &Config, join: &Join) -> Vec<File> {
    let file = |path, content: Value| File::new(NodePath::fixed(path), format!("{content:#}\n"));
    let mut files = vec![File::new(NodePath::fixed(paths::CLUSTER_CA), join.ca_cert.as_str())];
    match &join.credential {
        Credential::BootstrapToken(token) => {
            files.push(
                file(paths::BOOTSTRAP_KUBECONFIG, kubeconfig(join, "bootstrap", json!({"token": token})))
                    .secret_if(true),
            );
        }
        Credential::Eks(name) => {
            let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": program(config, AssetName::Nodeup), "args": ["token"]});
            let metadata_endpoint = config.aws.as_ref().and_then(|aws| aws.metadata_endpoint.clone());
            files.push(file(paths::EKS_KUBECONFIG, kubeconfig(join, "kubelet", json!({"exec": exec}))));
            files.push(file(
                paths::EKS_TOKEN_SETTINGS,
                json!(TokenSettings { cluster_name: name.clone(), metadata_endpoint }),
            ));
        }
    }
    files
}

fn kubeconfig(join: &Join, name: &str, user: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "cluster", "cluster": {"server": join.api_server, "certificate-authority": paths::CLUSTER_CA}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": "cluster", "user": name}}],
        "current-context": name,
    })
}
