//! Lets the kubelet pull from ECR with the instance's role.

use super::containerd::MirroredHost;
use super::{Additions, Context};
use crate::model::values::image::is_ecr;
use crate::report::Code;
use crate::spec::{Flag, fields};
use kubelet_rules::Minor;
use nodeup_model::config::{File, HttpUrl, Kubelet, NodePath, UnitName};
use serde_json::json;

const REGISTRIES: [&str; 6] = [
    "*.dkr.ecr.*.amazonaws.com",
    "*.dkr.ecr.*.amazonaws.com.cn",
    "*.dkr.ecr.*.amazonaws.eu",
    "*.dkr.ecr.*.c2s.ic.gov",
    "*.dkr.ecr-fips.*.amazonaws.com",
    "*.dkr-ecr.*.on.aws",
];

/// nodeadm's list has these too. Elsewhere they would only lengthen the user data.
const RARE_REGISTRIES: [&str; 6] = [
    "*.dkr.ecr.*.sc2s.sgov.gov",
    "*.dkr.ecr.*.cloud.adc-e.uk",
    "*.dkr.ecr.*.csp.hci.ic.gov",
    "*.dkr-ecr.*.on.amazonwebservices.com.cn",
    "*.dkr-ecr-fips.*.on.aws",
    "public.ecr.aws",
];

/// As in `ACCOUNT.dkr.ecr.REGION.amazonaws.com` and `ACCOUNT.dkr-ecr.REGION.on.aws`.
fn region_of(mirror: &HttpUrl) -> Option<&str> {
    let mut after_service = mirror
        .host_header()
        .split('.')
        .skip_while(|part| !["ecr", "ecr-fips", "dkr-ecr", "dkr-ecr-fips"].contains(part));
    after_service.nth(1).filter(|_| is_in_ecr(mirror))
}

fn is_in_ecr(mirror: &HttpUrl) -> bool {
    is_ecr(&mirror.host())
}

fields! {
    pub struct Fields: topic(Registries) {
        /// Has the kubelet offer ECR credentials for the images of registries that ECR mirrors.
        for_mirrors: Flag = "containerd.useECRCredentialsForMirrors" default "`false`";
    }
}

pub fn needs_provider(context: &Context) -> bool {
    let Fields { for_mirrors, .. } = context.fields();
    // No checksum of a Windows build is built in, so Windows groups get it only if they need it.
    let is_default = context.cluster.cloud.value.defaults().pulls_from_ecr && !context.is_windows();
    is_default || context.cluster.join.defaults().needs_ecr || for_mirrors.is_on()
}

/// Points the kubelet at the credential provider, if the node has one.
pub fn add(
    context: &Context,
    has_provider: bool,
    mirrored: &[MirroredHost],
    kubelet: &mut Kubelet,
    additions: &mut Additions,
) {
    let Fields { for_mirrors, .. } = context.fields();
    if !has_provider {
        if for_mirrors.is_on() {
            let help = "remove `ecr-credential-provider: none` from nodeup.assets, or this field";
            for_mirrors.error(Code::ConflictingFields, "this group has no ECR credential provider", help);
        }
        return;
    }
    let mirrored = if for_mirrors.is_on() { mirrored } else { &[] };
    let mut registries = REGISTRIES.to_vec();
    if context.cluster.join.defaults().needs_ecr {
        registries.extend(RARE_REGISTRIES);
        if context.group.minor() >= Minor(36) {
            registries.push("ecr-public.aws.com");
        }
    }
    registries
        .extend(mirrored.iter().filter(|host| gets_credentials(host, &for_mirrors)).map(|host| host.host.as_str()));

    let layout = context.layout();
    let mut provider = json!({
        // The kubelet looks for a file of exactly this name.
        "name": format!("ecr-credential-provider{}", layout.program_suffix),
        "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
        "defaultCacheDuration": "12h",
        "matchImages": registries,
    });
    // The provider takes the region from an image's host, and a mirrored image's host has none.
    if let Some(region) = common_region(context, mirrored) {
        provider["env"] = json!([{"name": "AWS_REGION", "value": region}]);
    }
    let config =
        json!({"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": [provider]});
    let path = NodePath::fixed(layout.credential_providers);
    additions.files.push(File::new(path, format!("{config}\n")).read_by(UnitName::kubelet()));
    kubelet.flags.entry("image-credential-provider-config".into()).or_insert(layout.credential_providers.into());
    kubelet.flags.entry("image-credential-provider-bin-dir".into()).or_insert(layout.programs.into());
}

/// Whether this registry's images should get ECR's credentials. Those reach every mirror that containerd tries.
fn gets_credentials(MirroredHost { host, mirrors }: &MirroredHost, for_mirrors: &Flag) -> bool {
    if host == "*" {
        let message = "the kubelet cannot match the wildcard's images to a credential provider";
        for_mirrors.warn(Code::EcrCredentials, message, "name each registry that ECR mirrors");
        return false;
    }
    let has_ecr_mirror = mirrors.iter().any(|mirror| is_in_ecr(&mirror.value));
    if has_ecr_mirror && let Some(other) = mirrors.iter().find(|mirror| !is_in_ecr(&mirror.value)) {
        let message = format!("this mirror of {host} is offered the ECR credentials too");
        let help = "containerd offers the kubelet's credentials to every mirror of a registry; \
                    keep only mirrors that you trust with them";
        for_mirrors.report.warn(other.span, Code::EcrCredentials, message, help);
    }
    has_ecr_mirror
}

/// The region of the first mirror in ECR. Warns of a mirror in another region.
fn common_region<'m>(context: &Context, mirrored: &'m [MirroredHost]) -> Option<&'m str> {
    let mirrors = mirrored.iter().flat_map(|host| &host.mirrors);
    let mut regions = mirrors.filter_map(|mirror| Some((region_of(&mirror.value)?, mirror.span)));
    let (first, _) = regions.next()?;
    for (other, span) in regions.filter(|(region, _)| *region != first) {
        let message = format!("the credentials for mirrors are those of {first}, and this one is in {other}");
        context.report.warn(span, Code::EcrCredentials, message, "keep the ECR mirrors in one region");
    }
    Some(first)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mirror_names_its_region() {
        for (mirror, region) in [
            ("https://1.dkr.ecr.eu-west-1.amazonaws.com/v2/hub", Some("eu-west-1")),
            ("https://1.dkr.ecr-fips.us-east-2.amazonaws.com", Some("us-east-2")),
            ("https://1.dkr-ecr.eu-west-1.on.aws", Some("eu-west-1")),
            ("https://a.ecr.example.com", None),
            ("https://harbor.example.com/v2/1.dkr.ecr.eu-west-1.amazonaws.com", None),
        ] {
            assert_eq!(super::region_of(&mirror.parse().unwrap()), region, "{mirror}");
        }
    }
}
