//! Where the machines run, and every default that follows from that.

use super::Join;
use super::launch::ROOT_GIB;
use super::values::url;
use crate::report::{At, Code, Report};
use crate::spec::{Flag, Layers, Text, fields};
use nodeup_model::config::{Aws, HttpUrl, NodeName};

const EC2_USER_DATA: usize = 16_384;
const PROVIDERS: [&str; 10] =
    ["aws", "azure", "digitalocean", "gce", "hetzner", "linode", "metal", "openstack", "scaleway", "none"];

fields! {
    pub struct Fields: on(Cluster), topic(TheCluster) {
        /// One of aws, azure, digitalocean, gce, hetzner, linode, metal, openstack, scaleway and none. Only with `aws`
        /// does a node ask instance metadata.
        provider: Text = "cloudProvider" default "`aws` with `join.eks`, else none";
        /// kops' settings for the cloud, of which one concerns a node.
        config: CloudConfig = "cloudConfig", open;
        /// Other addresses for the AWS services that a node calls. An error off AWS.
        endpoints: Endpoints = "nodeup.aws", topic(Downloads);
    }

    struct CloudConfig {
        /// On AWS, names each Node by its private DNS name, in place of its instance id. The node's role needs
        /// ec2:DescribeInstances.
        names_by_address: Flag = "useIPBasedNodeNames" default "`false`";
    }

    struct Endpoints {
        /// The scheme, host and port for every AWS service but the metadata service.
        services: Text = "endpoint" default "AWS's own";
        /// The scheme, host and port of the instance metadata service.
        metadata: Text = "metadataEndpoint" default "the usual IPv4 address, then the IPv6 one";
    }
}

pub enum Cloud {
    Aws {
        endpoints: Aws,
        names_by_address: bool,
    },
    /// One for which we write only user data.
    Other(&'static str),
    /// Bare metal, or a spec that does not say.
    None,
}

pub struct CloudDefaults {
    /// Whether a cloud controller manager initialises the Nodes.
    pub has_controller: bool,
    pub node_name: NodeName,
    pub pulls_from_ecr: bool,
    pub root_gib: Option<u32>,
    /// They bypass the proxy.
    pub metadata_addresses: &'static [&'static str],
    pub sysctls: &'static [&'static str],
    /// The most bytes of user data, before any base64.
    pub user_data_limit: usize,
    pub time_server: Option<&'static str>,
}

impl Cloud {
    pub(super) fn read(layers: Layers, join: &Join, report: &Report) -> At<Self> {
        let Fields { provider, config, endpoints, .. } = layers.fields(report);
        let named = provider.filled().choice("a cloud provider", &PROVIDERS);
        let needs_aws = join.defaults().needs_aws;
        if let Some(reason) = needs_aws
            && named.is_some_and(|name| name != "aws")
        {
            let help = "set `cloudProvider: aws`";
            report.conflict(join.method_place.span, provider.span(), Code::NeedsAws, reason, help);
        }
        let addresses = Aws {
            metadata_endpoint: origin(&endpoints.metadata),
            endpoint: origin(&endpoints.services),
            ..Aws::default()
        };
        let cloud = match named.or(needs_aws.map(|_| "aws")) {
            Some("aws") => Self::Aws { endpoints: addresses, names_by_address: config.names_by_address.is_on() },
            None | Some("metal" | "none") => Self::None,
            Some(other) => Self::Other(other),
        };
        if endpoints.is_set() && cloud.aws().is_none() {
            let help = "set `cloudProvider: aws`, or remove the section";
            endpoints.error(Code::NeedsAws, "nodes use these endpoints only on AWS", help);
        }
        provider.at(cloud)
    }

    pub fn defaults(&self) -> CloudDefaults {
        let bare = CloudDefaults {
            has_controller: false,
            node_name: NodeName::Hostname,
            pulls_from_ecr: false,
            root_gib: None,
            metadata_addresses: &[],
            sysctls: &[],
            // A spec that names no cloud may be for EC2.
            user_data_limit: EC2_USER_DATA,
            time_server: None,
        };
        match self {
            Self::Aws { names_by_address, .. } => CloudDefaults {
                has_controller: true,
                node_name: if *names_by_address { NodeName::PrivateDnsName } else { NodeName::InstanceId },
                pulls_from_ecr: true,
                root_gib: Some(ROOT_GIB),
                metadata_addresses: &["169.254.169.254", "fd00:ec2::254"],
                sysctls: &["net.ipv4.neigh.default.gc_thresh1=0"],
                time_server: Some("169.254.169.123"),
                user_data_limit: EC2_USER_DATA,
            },
            Self::Other(name) => CloudDefaults {
                has_controller: true,
                time_server: (*name == "gce").then_some("metadata.google.internal"),
                user_data_limit: match *name {
                    "gce" => 256 << 10,
                    "azure" | "digitalocean" => 65_535,
                    // Its limit of 65,535 is on the base64.
                    "openstack" => 49_149,
                    "hetzner" => 32 << 10,
                    _ => EC2_USER_DATA,
                },
                ..bare
            },
            Self::None => bare,
        }
    }

    /// Where a node calls AWS. `None` off AWS, where no metadata service may be asked.
    pub fn aws(&self) -> Option<&Aws> {
        match self {
            Self::Aws { endpoints, .. } => Some(endpoints),
            Self::Other(_) | Self::None => None,
        }
    }
}

/// Needed before the cloud is known, since the join method both depends on this and can imply it.
pub(super) fn is_named_aws(layers: Layers, report: &Report) -> bool {
    let Fields { provider, .. } = layers.fields(report);
    provider.word() == Some("aws")
}

fn origin(field: &Text) -> Option<HttpUrl> {
    field.check(Code::InvalidUrl, "an endpoint", |text| {
        let url = url::http_url(text)?;
        let is_bare = url.path_and_query() == "/" && !url.may_hold_secret();
        url.origin().parse().ok().filter(|_| is_bare).ok_or("write the scheme, host and port alone".to_owned())
    })
}
