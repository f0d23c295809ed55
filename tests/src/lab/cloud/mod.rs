//! An imitation of what a node asks of AWS, on one loopback port: the metadata service, S3, SSM, EC2, and the
//! webhook by which EKS checks a token. Every signature is checked by the AWS SDK's own signer.

mod http;
mod services;
pub mod signature;

use super::network::Endpoint;
use anyhow::Result;
use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub const BUCKET: &str = "private-store";
pub const EKS_CLUSTER: &str = "lab";
pub const INSTANCE_ID: &str = "i-0123456789abcdef0";
pub const PRIVATE_DNS_NAME: &str = "ip-192-0-2-15.eu-west-1.compute.internal";
pub const REGION: &str = "eu-west-1";
/// The bucket is not where the instance is.
pub const BUCKET_REGION: &str = "us-west-2";

#[derive(Default)]
pub struct Account {
    /// The bucket's content.
    pub objects: PathBuf,
    pub bucket_is_public: bool,
    pub parameters: BTreeMap<String, String>,
    pub lacks_role: bool,
    /// IAM actions that the role may not take.
    pub denied: Vec<&'static str>,
    /// So many calls to SSM and EC2 are refused for their rate.
    pub throttled: u32,
    /// Each request's action or path, and its status.
    pub log: Vec<(String, u16)>,
}

pub struct Cloud {
    pub endpoint: Endpoint,
    account: Arc<Mutex<Account>>,
}

impl Cloud {
    pub fn start() -> Result<Self> {
        let (listener, endpoint) = Endpoint::listen()?;
        let cloud = Self { endpoint, account: Arc::default() };
        cloud.serve_on(listener);
        Ok(cloud)
    }

    /// Until the test's process ends.
    pub fn serve_on(&self, listener: TcpListener) {
        let account = self.account.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let account = account.clone();
                std::thread::spawn(move || {
                    http::serve(&stream, |request| services::answer(&mut account.lock().unwrap(), request)).ok()
                });
            }
        });
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap()
    }

    pub fn host_url(&self) -> String {
        format!("http://{}", self.endpoint.host_address())
    }
}
