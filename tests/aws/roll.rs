//! `status`, `roll` and `delete` with moto's machines, and a real API server on which the test makes their Nodes.

use crate::account::{Account, decoded, scaled};
use crate::moto::call;
use crate::proxy::Fault;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use nodeup_model::user_data::{Payload, unpack};
use serde_json::json;
use std::process::{Child, Stdio};
use std::time::Duration;
use system_tests::lab::{ControlPlane, Lab, SimulatedNode, poll};
use system_tests::project::{Run, SPEC};

const TIMEOUT: Duration = Duration::from_secs(300);

struct Fleet {
    account: Account,
    cluster: ControlPlane,
}

impl Fleet {
    fn set_spec(&self, machine_type: &str, max_size: u32) {
        let fields = format!("machineType: {machine_type}\nminSize: 2\nmaxSize: {max_size}");
        self.account.layer(self.cluster.join_layer() + &scaled(&fields));
    }

    fn start(&self, arguments: &str) -> Result<Child> {
        let mut command = self.account.command(&format!("{arguments} {SPEC}"));
        Ok(command
            .env("KUBECONFIG", self.cluster.kubeconfig())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?)
    }

    fn run(&self, arguments: &str) -> Result<Run> {
        Ok(self.start(arguments)?.wait_with_output()?.into())
    }

    fn machines(&self) -> Vec<String> {
        let group = self.account.scaling_group();
        let instances = group["Instances"].as_array().into_iter().flatten();
        let mut ids = Vec::from_iter(instances.map(|instance| instance["InstanceId"].as_str().unwrap().to_owned()));
        ids.sort();
        ids
    }

    /// Each machine that has not joined yet does, with the fingerprint in its user data.
    fn join(&self, joined: &mut Vec<String>) -> Result<()> {
        for id in self.machines() {
            if joined.contains(&id) {
                continue;
            }
            let attribute = call("ec2.describe_instance_attribute", json!({"InstanceId": id, "Attribute": "userData"}));
            let Payload::Config(config) = unpack(&decoded(&attribute["UserData"]["Value"]))? else {
                panic!("it spilled")
            };
            let node = SimulatedNode::new(&id, self.account.name, &config.revision.unwrap().fingerprint.to_string());
            self.cluster.create([node.with(&["spec", "providerID"], format!("aws:///us-east-1a/{id}")).0])?;
            joined.push(id);
        }
        Ok(())
    }

    /// Returns the writes to AWS too.
    fn roll_while_machines_join(&self, joined: &mut Vec<String>) -> Result<(Run, Vec<String>)> {
        self.account.proxy.take_writes();
        let mut roll = self.start("roll --yes --watch 1s")?;
        poll("the roll to end", TIMEOUT, || {
            self.join(joined)?;
            Ok(roll.try_wait()?)
        })?;
        Ok((roll.wait_with_output()?.into(), self.account.proxy.take_writes()))
    }

    fn say_on_console(&self, line: &str) {
        let output = BASE64_STANDARD.encode(format!("login:\r\nnodeup: {line}\r\n"));
        self.account.proxy.inject("GetConsoleOutput", [Fault::Page(format!("<output>{output}</output>"))]);
    }

    fn assert_is_current_without(&self, old: &[String]) -> Result<()> {
        let machines = self.machines();
        assert!(machines.len() == 2 && machines.iter().all(|id| !old.contains(id)), "{machines:?}");
        assert_eq!(self.account.scaling_group()["DesiredCapacity"], 2);
        assert_eq!(self.cluster.names(&["nodes"])?, machines);
        assert_eq!(self.cluster.traces_of_roll()?, [""; 0]);
        self.run("status")?.exits(0);
        Ok(())
    }
}

#[test]
#[ignore = "needs moto and the lab: tests/aws/run"]
fn machines_are_replaced_one_after_another_and_their_group_is_deleted() -> Result<()> {
    let lab = Lab::find()?;
    let fleet = Fleet { account: Account::new("rolled"), cluster: ControlPlane::for_simulated_nodes(&lab)? };
    let Fleet { account, cluster } = &fleet;
    let mut joined = Vec::new();
    fleet.set_spec("m5.large", 3);
    account.apply("--yes").exits(0);

    // A machine that is no Node shows with its console's words.
    fleet.say_on_console("error: the token was refused");
    let shown = fleet.run("status")?.stdout;
    assert!(shown.contains("has no Node after 0 min: error: the token was refused"), "{shown}");
    fleet.join(&mut joined)?;
    let old = fleet.machines();
    cluster.simulate_pod("web", &old[0], Some("ReplicaSet"))?;
    fleet.assert_is_current_without(&[])?;

    // New machines would be born stale.
    fleet.set_spec("m6i.large", 3);
    account.proxy.take_writes();
    fleet.run("roll --yes")?.fails_with(&["would be born stale", "cloudup apply --yes"]);
    assert_eq!(account.proxy.take_writes(), [""; 0]);
    account.apply("--yes").exits(0);

    // The new machine never joins.
    fleet.say_on_console("error: no kubelet could be fetched");
    fleet
        .run("roll --yes --timeout 2s --watch 0s")?
        .fails_with(&["no kubelet could be fetched", "The surge was undone"]);
    assert_eq!(fleet.machines(), old);
    assert_eq!(account.scaling_group()["DesiredCapacity"], 2);
    assert_eq!(cluster.names(&["pods"])?, ["web"]);
    assert_eq!(cluster.traces_of_roll()?, [""; 0]);

    // A roll is killed after its surge. The next does not surge again, and outlasts throttling.
    let mut killed = fleet.start("roll --yes")?;
    let surged = poll("the surge", TIMEOUT, || Ok((fleet.machines().len() == 3).then_some(())));
    killed.kill()?;
    killed.wait()?;
    surged?;
    account.proxy.inject("DescribeInstances", [Fault::Refuse(503, "RequestLimitExceeded")]);
    let (run, writes) = fleet.roll_while_machines_join(&mut joined)?;
    run.exits(0);
    let end = "TerminateInstanceInAutoScalingGroup";
    assert_eq!(writes, [end, end]);
    assert_eq!(cluster.names(&["pods"])?, [""; 0]);
    fleet.assert_is_current_without(&old)?;

    // At its largest, the group cannot surge. Nor does a second machine go while the first one's successor is missing.
    let old = fleet.machines();
    fleet.set_spec("m7i.large", 2);
    account.apply("--yes").exits(0);
    for _ in 0..2 {
        fleet.run("roll --yes --timeout 1s --watch 0s")?.fails_with(&["to be a Ready node"]);
        assert_eq!(fleet.machines().iter().filter(|id| old.contains(id)).count(), 1);
    }
    let (run, writes) = fleet.roll_while_machines_join(&mut joined)?;
    run.exits(0);
    assert_eq!(writes, [end]);
    fleet.assert_is_current_without(&old)?;

    // `delete` removes only what is ours, and leaves a group that it cannot drain as it was.
    cluster.simulate_pod("guarded", &fleet.machines()[0], Some("ReplicaSet"))?;
    cluster.set_budget("guarded", 1)?;
    fleet.run("delete nodes --yes --timeout 1s")?.fails_with(&["nothing was deleted", "disruption budget"]);
    assert_eq!(account.proxy.take_writes(), ["SuspendProcesses", "ResumeProcesses"]);
    assert_eq!(cluster.traces_of_roll()?, [""; 0]);
    // Launches are resumed even if the lock is lost, or the next run would take their suspension for the user's.
    let delete = fleet.start("delete nodes --yes --timeout 20s")?;
    poll("the cordon", TIMEOUT, || Ok(cluster.traces_of_roll()?.pop()))?;
    cluster.kubectl(&["delete", "lease", "--namespace=kube-system", "nodeup-roll"])?;
    Run::from(delete.wait_with_output()?).fails_with(&["nothing was deleted", "some nodes stay cordoned"]);
    assert_eq!(account.proxy.take_writes(), ["SuspendProcesses", "ResumeProcesses"]);
    cluster.set_budget("guarded", 0)?;
    let stranger = json!({"LaunchTemplateName": "other.rolled", "LaunchTemplateData": {"InstanceType": "t3.nano"}});
    call("ec2.create_launch_template", stranger);
    fleet.run("delete other --yes")?.fails_with(&["cloudup did not make the launch template other.rolled"]);
    fleet.run("delete nodes")?.exits(3);
    assert_eq!(account.proxy.take_writes(), [""; 0]);
    fleet.run("delete nodes --yes")?.exits(0);
    assert_eq!(account.proxy.take_writes(), ["SuspendProcesses", "DeleteAutoScalingGroup", "DeleteLaunchTemplate"]);
    assert_eq!(cluster.names(&["nodes"])?, [""; 0]);
    assert_eq!(fleet.run("delete nodes --yes")?.exits(0).stdout, "there is nothing to delete\n");
    lab.passed();
    Ok(())
}
