use super::http::{Request, Response};
use super::signature::{ROLE, is_signed_by_role, is_token_of_role};
use super::{Account, BUCKET, BUCKET_REGION, EKS_CLUSTER, INSTANCE_ID, PRIVATE_DNS_NAME, REGION};
use serde_json::{Value, json};

const SESSION: &str = "a-session";

pub fn answer(account: &mut Account, request: &Request) -> Response {
    let target = request.target.as_str();
    let (name, response) = match request.method.as_str() {
        _ if target.starts_with("/latest/") => (target, metadata(account, request)),
        "POST" if target.starts_with("/authenticate") => ("eks:Authenticate", review_token(request)),
        "POST" if request.header("x-amz-target") == "AmazonSSM.GetParameter" => {
            ("ssm:GetParameter", ssm(account, request))
        }
        "POST" => ("ec2:DescribeInstances", ec2(account, request)),
        _ => (target, s3(account, request)),
    };
    account.log.push((name.into(), response.status));
    response
}

fn metadata(account: &Account, request: &Request) -> Response {
    if (request.method.as_str(), request.target.as_str()) == ("PUT", "/latest/api/token") {
        let has_lifetime =
            request.header("x-aws-ec2-metadata-token-ttl-seconds").parse().is_ok_and(|seconds: u32| seconds <= 21600);
        return Response::new(if has_lifetime { 200 } else { 400 }, SESSION);
    }
    let credentials = json!({"Code": "Success", "AccessKeyId": ROLE[0], "SecretAccessKey": ROLE[1], "Token": ROLE[2]});
    let found = match request.target.trim_start_matches("/latest/meta-data/") {
        _ if request.header("x-aws-ec2-metadata-token") != SESSION => return Response::new(401, ""),
        "instance-id" => INSTANCE_ID.into(),
        "instance-type" => "m5.large".into(),
        "local-ipv4" => "192.0.2.15".into(),
        "placement/region" => REGION.into(),
        "placement/availability-zone" => format!("{REGION}b"),
        "iam/security-credentials/" if !account.lacks_role => "node".into(),
        "iam/security-credentials/node" => format!("{credentials:#}").replace("\": ", "\" : "),
        _ => return Response::new(404, ""),
    };
    Response::new(200, found)
}

fn s3(account: &Account, request: &Request) -> Response {
    let Some(key) = request.target.strip_prefix(&format!("/{BUCKET}")) else { return Response::new(404, "") };
    let is_allowed = match request.header("authorization") {
        "" => account.bucket_is_public,
        _ if is_signed_by_role(request, BUCKET_REGION, "s3") => !account.denied.contains(&"s3:GetObject"),
        _ if is_signed_by_role(request, REGION, "s3") => {
            return Response::new(301, "").with("x-amz-bucket-region", BUCKET_REGION);
        }
        _ => false,
    };
    if !is_allowed {
        // S3 tells a bucket's region to anyone.
        return Response::new(403, "").with("x-amz-bucket-region", BUCKET_REGION);
    }
    let Ok(bytes) = std::fs::read(account.objects.join(key.trim_start_matches('/').replace("%2B", "+"))) else {
        return Response::new(404, "");
    };
    let range = request.header("range").strip_prefix("bytes=").and_then(|range| range.split_once('-'));
    let Some((first, last)) = range else { return Response::new(200, bytes).with("Accept-Ranges", "bytes") };
    let (first, last) = (first.parse().unwrap_or(0), last.parse().unwrap_or(usize::MAX).min(bytes.len() - 1));
    Response::new(206, &bytes[first..=last])
        .with("Accept-Ranges", "bytes")
        .with("Content-Range", format!("bytes {first}-{last}/{}", bytes.len()))
}

fn is_throttled(account: &mut Account) -> bool {
    account.throttled.checked_sub(1).map(|left| account.throttled = left).is_some()
}

fn ssm(account: &mut Account, request: &Request) -> Response {
    let asked: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let value = asked["Name"].as_str().and_then(|name| account.parameters.get(name)).cloned();
    let code = match value {
        _ if !is_signed_by_role(request, REGION, "ssm") => "InvalidSignatureException",
        _ if is_throttled(account) => "ThrottlingException",
        _ if account.denied.contains(&"ssm:GetParameter") => "AccessDeniedException",
        Some(value) if asked["WithDecryption"] == true => {
            return Response::new(200, json!({"Parameter": {"Value": value}}).to_string());
        }
        _ => "ParameterNotFound",
    };
    Response::new(400, json!({"__type": code}).to_string())
}

fn ec2(account: &mut Account, request: &Request) -> Response {
    let (status, code) = match String::from_utf8_lossy(&request.body) {
        _ if !is_signed_by_role(request, REGION, "ec2") => (401, "AuthFailure"),
        _ if is_throttled(account) => (503, "RequestLimitExceeded"),
        _ if account.denied.contains(&"ec2:DescribeInstances") => (403, "UnauthorizedOperation"),
        asked if asked.contains("Action=DescribeInstances") && asked.contains(INSTANCE_ID) => {
            let interfaces =
                "<networkInterfaceSet><item><privateDnsName>another</privateDnsName></item></networkInterfaceSet>";
            return Response::new(
                200,
                format!("<item>{interfaces}<privateDnsName>{PRIVATE_DNS_NAME}</privateDnsName></item>"),
            );
        }
        _ => (400, "InvalidAction"),
    };
    Response::new(status, format!("<Response><Errors><Error><Code>{code}</Code></Error></Errors></Response>"))
}

fn review_token(request: &Request) -> Response {
    let mut review: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let is_role = is_token_of_role(review["spec"]["token"].as_str().unwrap_or_default(), REGION, EKS_CLUSTER);
    let user = json!({"username": format!("system:node:{PRIVATE_DNS_NAME}"), "groups": ["system:nodes"]});
    review["status"] = json!({"authenticated": is_role, "user": user});
    Response::new(200, review.to_string()).with("Content-Type", "application/json")
}
