//! The commands that give an EKS cluster's nodes their role, and let that role join.

use crate::model::S3Folder;
use nodeup_model::template::Template;
use serde_json::{Value, json};

static COMMANDS: Template = Template::shell(include_str!("../../../templates/eks-role.sh.hbs"));

const SUFFIX: &str = "-nodes";
const MAX_NAME_CHARS: usize = 64;
/// AWS manages the network add-on's policy only for IPv4.
const IPV6_ACTIONS: [&str; 5] = [
    "ec2:AssignIpv6Addresses",
    "ec2:DescribeInstances",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeTags",
];

pub struct Role {
    /// Of the role, and of its instance profile.
    pub name: String,
    cluster: String,
    partition: String,
    region: String,
    account: String,
    has_access_entries: bool,
    is_ipv6: bool,
}

impl Role {
    /// `None` if the cluster's ARN does not tell its account.
    pub fn new(name: &str, cluster: &cloudup_ec2::EksCluster) -> Option<Self> {
        let parts: Vec<_> = cluster.arn.as_ref()?.split(':').collect();
        let ["arn", partition, "eks", region, account, _] = parts[..] else { return None };
        Some(Self {
            name: name.chars().take(MAX_NAME_CHARS - SUFFIX.len()).chain(SUFFIX.chars()).collect(),
            cluster: name.into(),
            partition: partition.into(),
            region: region.into(),
            account: account.into(),
            has_access_entries: cluster.has_access_entries,
            is_ipv6: cluster.service_cidr.as_ref().is_some_and(|range| range.contains(':')),
        })
    }

    /// A shell script for the AWS CLI. The nodes may read `store`.
    pub fn commands(&self, store: Option<&S3Folder>) -> anyhow::Result<String> {
        let Self { name, partition, account, .. } = self;
        let allow =
            |action: Value, resource: String| json!({"Effect": "Allow", "Action": action, "Resource": resource});
        let mut own = Vec::new();
        if let Some(store) = store {
            own.push(allow(json!("s3:GetObject"), format!("arn:{partition}:s3:::{}/{}", store.bucket, store.key("*"))));
        }
        let mut managed = vec!["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"];
        if self.is_ipv6 {
            own.push(allow(json!(IPV6_ACTIONS), "*".into()));
            own.push(allow(json!("ec2:CreateTags"), format!("arn:{partition}:ec2:*:*:network-interface/*")));
        } else {
            managed.push("AmazonEKS_CNI_Policy");
        }
        let service = if partition == "aws-cn" { "ec2.amazonaws.com.cn" } else { "ec2.amazonaws.com" };
        let trust = json!({"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"});
        let document = |statements: Vec<Value>| json!({"Version": "2012-10-17", "Statement": statements}).to_string();
        COMMANDS.render(&json!({
            "name": name,
            "arn": format!("arn:{partition}:iam::{account}:role/{name}"),
            "cluster": self.cluster,
            "region": self.region,

            "trust": document(vec![trust]),
            "managed": Vec::from_iter(managed.iter().map(|policy| format!("arn:{partition}:iam::aws:policy/{policy}"))),
            "own": (!own.is_empty()).then(|| document(own)),
            "hasAccessEntries": self.has_access_entries,
        }))
    }
}
