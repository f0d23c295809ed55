//! Shows what a power cut would lose, without one.

use crate::checklist::ensure_eq;
use anyhow::Result;
use system_tests::lab::Guest;

/// After this, only a sync takes a file to the disk.
pub const NO_WRITEBACK: &str = "sysctl vm.dirty_writeback_centisecs=0 vm.dirty_background_ratio=80 vm.dirty_ratio=90";

/// To run before nodeup. At the moment that the kubelet is enabled, it lists the programs that are not on the disk. ext4
/// marks the data that it has not yet given a place.
pub fn watcher() -> String {
    format!(
        r#"#!/bin/bash
cat >/root/list-unsynced <<END
seq 100000 >/root/control
for file in /usr/local/bin/* /opt/cni/bin/* /root/control; do
  filefrag -v \$file | grep -q delalloc && echo \$file
done >/root/unsynced
sysctl $(sysctl vm.dirty_{{writeback_centisecs,background_ratio,ratio}} | tr -d ' ' | xargs)
END
{NO_WRITEBACK}
systemd-run --remain-after-exit --property=Nice=-19 \
  --path-property=PathExists=/etc/systemd/system/multi-user.target.wants/kubelet.service sh /root/list-unsynced
"#
    )
}

pub fn check_watcher(guest: &Guest) -> Result<()> {
    ensure_eq(guest.sh("cat /root/unsynced")?, "/root/control")
}
