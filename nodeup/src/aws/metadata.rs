//! EC2's instance metadata service, version 2.

use crate::deadline::Deadline;
use anyhow::{Context, anyhow};
use std::time::Duration;
use ureq::Agent;

/// It answers in milliseconds if it is there.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Covers its rate limit, and an address that is not up yet.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Metadata {
    agent: Agent,
    endpoint: String,
    token: String,
    deadline: Deadline,
}

impl Metadata {
    /// By the first of `endpoints` that answers.
    pub fn connect(endpoints: &[String], deadline: Deadline) -> anyhow::Result<Self> {
        let config = Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(REQUEST_TIMEOUT));
        let agent: Agent = config.build().into();
        let ask = |endpoint: &String| {
            let request =
                agent.put(format!("{endpoint}/latest/api/token")).header("X-aws-ec2-metadata-token-ttl-seconds", "600");
            Ok((endpoint.clone(), request.send_empty()?.body_mut().read_to_string()?))
        };
        // An address that refuses is there, which says more than another's silence.
        let either = || {
            let mut faults = Vec::new();
            let found = endpoints.iter().find_map(|endpoint| ask(endpoint).map_err(|fault| faults.push(fault)).ok());
            found.ok_or_else(|| faults.into_iter().min_by_key(may_pass).unwrap_or(ureq::Error::ConnectionFailed))
        };
        let (endpoint, token) = patiently(deadline, either)
            .with_context(|| format!("the instance metadata service at {} gives no session", endpoints.join(" or ")))?;
        Ok(Self { agent, endpoint, token, deadline })
    }

    pub fn get(&self, path: &str) -> anyhow::Result<String> {
        self.get_if_present(path)?.ok_or_else(|| anyhow!("the instance's metadata has no {path}"))
    }

    pub fn get_if_present(&self, path: &str) -> anyhow::Result<Option<String>> {
        let ask = || {
            let request = self.agent.get(format!("{}/latest/meta-data/{path}", self.endpoint));
            request.header("X-aws-ec2-metadata-token", &self.token).call()?.body_mut().read_to_string()
        };
        match patiently(self.deadline, ask) {
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            said => {
                said.map(|text| Some(text.trim().into())).with_context(|| format!("cannot read the instance's {path}"))
            }
        }
    }
}

fn may_pass(fault: &ureq::Error) -> bool {
    !matches!(fault, ureq::Error::StatusCode(status @ ..500) if *status != 429)
}

fn patiently<T>(deadline: Deadline, attempt: impl Fn() -> Result<T, ureq::Error>) -> Result<T, ureq::Error> {
    let mut last = ureq::Error::ConnectionFailed;
    let settled = deadline.within(PATIENCE).poll(Duration::from_secs(2), || match attempt() {
        Err(fault) if may_pass(&fault) => {
            last = fault;
            None
        }
        settled => Some(settled),
    });
    settled.unwrap_or(Err(last))
}
