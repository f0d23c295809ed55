use super::Output;
use crate::host::Root;
use crate::state::{LastRun, RunResult};
use crate::status::Status;
use std::process::ExitCode;

pub fn run(root: &Root, output: Output) -> anyhow::Result<ExitCode> {
    let status = Status::read(root)?;
    let known = |name: &Option<String>| name.clone().unwrap_or("unknown".into());
    let answer = |yes| if yes { "yes" } else { "no" };
    let mut lines = vec![
        format!("cluster: {}", known(&status.cluster)),
        format!("group: {}", known(&status.group)),
        format!("fingerprint: {}", known(&status.fingerprint.map(|fingerprint| fingerprint.to_string()))),
        format!("joined: {}", answer(status.joined)),
        format!("last apply: {}", known(&status.last_apply.as_ref().map(describe))),
        format!("can roll back: {}", answer(status.can_roll_back)),
    ];
    if status.unfinished {
        lines.push("unfinished: an apply or a rollback has begun, and has not succeeded".into());
    }
    for certificate in &status.certificates {
        lines.push(format!("{} certificate: ends {} ({})", certificate.name, certificate.not_after, certificate.path));
    }
    if status.certificates.iter().any(|certificate| certificate.ends_soon) {
        lines.push(
            "warning: a certificate expires within 30 days, or has expired, and nothing renews it; replace this machine"
                .into(),
        );
    }
    output.print_lines(&status, lines)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(run: &LastRun) -> String {
    let result = match run.result {
        RunResult::Applied => "applied",
        RunResult::RolledBack => "rolled back",
        RunResult::Failed => "failed",
    };
    format!("{result} at {}", run.time)
}
