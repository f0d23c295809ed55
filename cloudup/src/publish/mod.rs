//! Launch templates and the store, on AWS.

mod changes;
pub mod launch;
mod lookup;
pub mod plan;
pub mod store;
mod user_data;

use cloudup_ec2::Account;

#[derive(clap::Args)]
#[command(next_help_heading = "AWS")]
pub struct Access {
    /// The profile in ~/.aws/config. Default: AWS_PROFILE, or the usual credentials
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Default: AWS_REGION, or the profile's
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
}

impl Access {
    pub fn is_given(&self) -> bool {
        self.profile.is_some() || self.region.is_some()
    }

    pub fn connect(&self) -> anyhow::Result<Box<dyn Account>> {
        Ok(cloudup_ec2::connect(self.profile.as_deref(), self.region.as_deref())?)
    }
}
