//! The little of AWS that a node needs, without the SDK.

mod api;
mod instance;
mod kops_token;
mod lifecycle;
mod metadata;
mod s3;
mod session;
pub mod sigv4;
mod token;

pub use api::{parameter, private_dns_name};
pub use instance::Instance;
pub use kops_token::kops_token;
pub use lifecycle::Lifecycle;
pub use session::{Account, Session};
pub use token::exec_credential;

use crate::deadline::Deadline;
use crate::fetch::Client;
use nodeup_model::config::{Aws, Proxy};

/// A client that signs its downloads from the buckets of `aws`, if there is one.
pub fn download_client(
    aws: Option<&Aws>,
    proxy: Option<&Proxy>,
    may_ask_metadata: bool,
    deadline: Deadline,
) -> anyhow::Result<Client> {
    let signer = aws.map(|aws| Session::new(aws, may_ask_metadata, deadline)).transpose()?;
    Ok(Client::signing(proxy, signer, deadline))
}
