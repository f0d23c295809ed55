//! One moto for all the tests. It ends when they do, since its standard input does.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use system_tests::programs::workspace;

pub struct Moto {
    pub port: u16,
    pipes: Mutex<(Child, BufReader<ChildStdout>)>,
}

pub static MOTO: LazyLock<Moto> = LazyLock::new(|| {
    let mut python = isolated(Command::new(tool("venv/bin/python")));
    python.arg(workspace().join("tests/aws/serve_moto.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().expect("moto must start");
    let (mut answers, mut port) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    answers.read_line(&mut port).unwrap();
    Moto { port: port.trim().parse().expect("moto must start"), pipes: Mutex::new((child, answers)) }
});

pub fn tool(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CLOUDUP_AWS_TOOLS").expect("run these tests by tests/aws/run")).join(path)
}

/// With made-up credentials, and nothing of the caller's account, proxy or metadata service.
pub fn isolated(mut command: Command) -> Command {
    let is_callers = |name: &str| name.starts_with("AWS_") || name.to_ascii_lowercase().ends_with("_proxy");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_callers(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command.envs([
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ]);
    command
}

/// A boto3 call, as in `ec2.describe_images`.
#[track_caller]
pub fn call(name: &str, arguments: Value) -> Value {
    let (service, operation) = name.split_once('.').unwrap();
    let mut line = String::new();
    {
        let (child, answers) = &mut *MOTO.pipes.lock().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{}", json!([service, operation, arguments])).unwrap();
        answers.read_line(&mut line).unwrap();
    }
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert!(answer["Failure"].is_null(), "{name}: {answer}");
    answer
}
