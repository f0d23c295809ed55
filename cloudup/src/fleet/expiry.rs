//! Credentials that are about to end. The spec's own certificates are checked when it is read.

use super::Survey;
use crate::kubernetes::{Api, SYSTEM_NAMESPACE, in_namespace};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use nodeup_model::fleet::{AGENT, Agent};
use serde_json::Value;
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(24 * 3600);
const TOKEN_NOTICE_DAYS: u32 = 7;
const CERTIFICATE_NOTICE_DAYS: u32 = 30;
const MAX_NAMES: usize = 5;

pub fn warnings(api: &Api, survey: &Survey) -> Vec<String> {
    token(api, survey).into_iter().chain(certificates(survey)).collect()
}

/// The warning has neither half of the token in it.
fn token(api: &Api, survey: &Survey) -> Option<String> {
    let join = survey.groups.iter().find_map(|group| group.built.setup.config.join.as_ref())?;
    let (id, _) = join.credential.token()?.split_once('.').filter(|(id, _)| id.len() == 6 && !id.starts_with('<'))?;
    let secret = match api.get::<Value>(&in_namespace(SYSTEM_NAMESPACE, "secrets"), &format!("bootstrap-token-{id}")) {
        Ok(Some(secret)) => secret,
        // The API server of a kops cluster has its tokens in a file.
        Ok(None) if survey.build.cluster.is_kops => return None,
        Ok(None) => {
            return Some("the cluster does not have the spec's bootstrap token, so new machines cannot join".into());
        }
        Err(error) if error.is_forbidden() => {
            return Some("the bootstrap token's end is not checked, since its Secret may not be read".into());
        }
        Err(_) => return Some("the bootstrap token's end is not checked, since its Secret cannot be read".into()),
    };
    let end = String::from_utf8(BASE64_STANDARD.decode(secret["data"]["expiration"].as_str()?).ok()?).ok()?;
    ends_within(&end, TOKEN_NOTICE_DAYS).then(|| {
        format!("the bootstrap token ends at {end}, and from then on new machines cannot join; make a new one")
    })
}

fn certificates(survey: &Survey) -> Option<String> {
    let nodes = survey.groups.iter().flat_map(|group| &group.members).map(|member| &member.node);
    let ends = nodes.filter_map(|node| Some((node.record::<Agent>(AGENT)?.certificates_end?, node.name())));
    let mut soon = Vec::from_iter(ends.filter(|(end, _)| ends_within(end, CERTIFICATE_NOTICE_DAYS)));
    soon.sort();
    let (first, _) = soon.first()?;
    let names = super::status::some_of(soon.iter().map(|(_, name)| *name), MAX_NAMES);
    Some(format!("certificates that nothing renews end from {first} on {names}; replace these machines"))
}

fn ends_within(end: &str, days: u32) -> bool {
    end.parse::<Timestamp>().is_ok_and(|end| SystemTime::from(end) <= SystemTime::now() + DAY * days)
}
