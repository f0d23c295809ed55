//! From a kubeconfig to a client.

use super::Api;
use anyhow::{Context, bail};
use kube::client::AuthError;
use kube::config::Kubeconfig;
use nodeup_model::config::{HttpUrl, decode_base64};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::path::Path;

impl Api {
    /// Without a file it looks where kubectl does: in `KUBECONFIG`, in ~/.kube/config, and at a pod's own account.
    pub fn connect(file: Option<&Path>, context: Option<&str>) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut config = configure(file, context).with_context(|| match file {
            Some(file) => format!("cannot use the kubeconfig {}", file.display()),
            None => "cannot use the default kubeconfig; give one with --kubeconfig".into(),
        })?;
        config.default_retry = false;
        let server = config.cluster_url.to_string();
        let server = server.parse::<HttpUrl>().map_or(server, |url| url.origin());
        let client = runtime.block_on(async { kube::Client::try_from(config) });
        let client = client.map_err(|error| anyhow::anyhow!("cannot sign in to {server}: {}", explain(&error)))?;
        Ok(Self { runtime: runtime.into(), client, server, retries: false })
    }
}

fn configure(file: Option<&Path>, context: Option<&str>) -> anyhow::Result<kube::Config> {
    let kubeconfig = match file.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Ok(kubeconfig) => kubeconfig,
        Err(error) => match kube::Config::incluster() {
            Ok(config) if file.is_none() && context.is_none() => return Ok(config),
            // The parser's own message quotes the lines around the fault, which may hold a key.
            _ => bail!("{}", error.to_string().lines().next().unwrap_or_default()),
        },
    };
    of_context(&kubeconfig, context)
}

/// kube 5.0 has its own, but that looks for the proxy's name in NO_PROXY, and fails on a comma at the end of that.
fn of_context(kubeconfig: &Kubeconfig, name: Option<&str>) -> anyhow::Result<kube::Config> {
    let name = name.or(kubeconfig.current_context.as_deref()).filter(|name| !name.is_empty());
    let name = name.context("it has no current context; choose one with --context")?;
    let context = kubeconfig.contexts.iter().find(|each| each.name == name).and_then(|each| each.context.as_ref());
    let context = context.with_context(|| format!("it has no context `{name}`"))?;
    let cluster =
        kubeconfig.clusters.iter().find(|each| each.name == context.cluster).and_then(|each| each.cluster.as_ref());
    let cluster = cluster.with_context(|| format!("it has no cluster `{}`", context.cluster))?;
    let user = kubeconfig.auth_infos.iter().find(|each| Some(&each.name) == context.user.as_ref());

    let server: HttpUrl = cluster.server.as_deref().unwrap_or_default().parse().context("its server is not a URL")?;
    let ca = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => Some(decode_base64(data).context("its CA is not base64")?),
        (None, Some(file)) => Some(std::fs::read(file).with_context(|| format!("cannot read its CA, {file}"))?),
        (None, None) => None,
    };
    let proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty()).or_else(|| proxy_for(&server, variable));
    let mut config = kube::Config::new(server.as_str().parse()?);
    config.root_cert = ca.map(|pem| CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect());
    config.proxy_url = proxy.map(|url| url.parse()).transpose().context("the proxy's address is not a URL")?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.disable_compression = cluster.disable_compression == Some(true);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.auth_info = user.and_then(|each| each.auth_info.clone()).unwrap_or_default();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into()?);
    }
    Ok(config)
}

fn variable(name: &str) -> Option<String> {
    [name.into(), name.to_ascii_lowercase()]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|text| !text.is_empty()))
}

/// The proxy that kubectl would take from the environment.
fn proxy_for(server: &HttpUrl, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let proxy = server.proxy_in(variable)?;
    Some(if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
}

/// kube's own text for a plugin that failed has the plugin's environment and output in it, and so its secrets.
pub fn explain(error: &kube::Error) -> String {
    let causes = || std::iter::successors(Some::<&dyn std::error::Error>(error), |error| error.source());
    match causes().find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!(
                "the kubeconfig's exec plugin failed ({}) {}",
                out.status,
                String::from_utf8_lossy(&out.stderr).trim()
            )
        }
        Some(AuthError::AuthExecParse(_)) => "the kubeconfig's exec plugin printed no ExecCredential".into(),
        Some(other) => other.to_string(),
        None => causes().last().map(ToString::to_string).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_is_matched_against_the_server() {
        for (server, spared, wanted) in [
            ("https://api.example.com", "", Some("http://proxy.corp:3128")),
            ("https://api.example.com", ".corp", Some("http://proxy.corp:3128")),
            ("https://api.example.com", "a.b, .example.com", None),
            ("https://10.1.2.3:6443", "10.0.0.0/8", None),
            ("https://127.0.0.1:6443", "", None),
        ] {
            let variable = |name: &str| Some(if name == "NO_PROXY" { spared } else { "proxy.corp:3128" }.into());
            assert_eq!(super::proxy_for(&server.parse().unwrap(), variable).as_deref(), wanted, "{server} {spared}");
        }
    }
}
