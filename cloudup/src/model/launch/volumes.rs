//! EBS volumes, with kops' defaults.

use super::{checked, choice, number};
use crate::model::Machine;
use crate::report::{At, Code, Report};
use crate::spec::{FieldType, Flag, Integer, Layers, List, Text, fields};
use cloudup_ec2::Volume;
use nodeup_model::config::made_of;
use std::collections::BTreeMap;

pub const ROOT_GIB: u32 = 128;
pub const MAX_GIB: u32 = 65_536;
const DEFAULT_TYPE: &str = "gp3";
const ROOT_TYPES: [&str; 5] = ["gp3", "gp2", "io1", "io2", "standard"];
const ALL_TYPES: [&str; 7] = ["gp3", "gp2", "io1", "io2", "standard", "st1", "sc1"];
const GP3_IOPS: i32 = 3000;
const GP3_THROUGHPUT: i32 = 125;
const IO_IOPS: i32 = 100;

fields! {
    pub struct Fields: on(Group), for_launch, topic(Launching) {
        /// The root volume's type: gp3, gp2, io1, io2 or standard.
        kind: Text = "rootVolumeType" default "`{DEFAULT_TYPE}`";
        /// The root volume's I/O operations a second. The default is also the least.
        iops: Integer = "rootVolumeIops" default "`{GP3_IOPS}` for gp3, `{IO_IOPS}` for io1 and io2";
        /// For gp3, the root volume's MiB a second. The default is also the least.
        throughput: Integer = "rootVolumeThroughput" default "`{GP3_THROUGHPUT}`";
        /// Encrypts the root volume.
        encrypted: Flag = "rootVolumeEncryption" default "`true`";
        /// The KMS key that encrypts the root volume.
        key: Text = "rootVolumeEncryptionKey" default "the account's";
        /// Deletes the root volume with its instance.
        delete: Flag = "rootVolumeDeleteOnTermination" default "`true`";
        /// The image's root device, as in `/dev/xvda`, for Karpenter, where EC2 is not asked. `apply` checks it against
        /// the image.
        device: Text = "rootVolumeDevice" default "the image's";
        /// More EBS volumes. `volumeMounts` formats and mounts them.
        extra: List<Extra> = "volumes";
    }

    struct Extra: for_launch {
        /// Required. The name to attach it by, as in `/dev/xvdd`.
        device: Text = "device";
        /// Required. Its size in GiB.
        size: Integer = "size";
        /// One of gp3, gp2, io1, io2, standard, st1 and sc1.
        kind: Text = "type" default "`{DEFAULT_TYPE}`";
        /// Its I/O operations a second. The default is also the least.
        iops: Integer = "iops" default "`{GP3_IOPS}` for gp3, `{IO_IOPS}` for io1 and io2";
        /// For gp3, its MiB a second. The default is also the least.
        throughput: Integer = "throughput" default "`{GP3_THROUGHPUT}`";
        /// Encrypts it.
        encrypted: Flag = "encrypted" default "`true`";
        /// The KMS key that encrypts it.
        key: Text = "key" default "the account's";
        /// Deletes it with its instance.
        delete: Flag = "deleteOnTermination" default "`true`";
    }
}

pub struct Volumes {
    pub root: Volume,
    pub root_device: Option<At<String>>,
    /// By device.
    pub extra: At<BTreeMap<String, Volume>>,
}

/// What the root volume and the others have alike, under different keys.
struct Settings<'a> {
    kind: Text<'a>,
    iops: Integer<'a>,
    throughput: Integer<'a>,
    encrypted: Flag<'a>,
    key: Text<'a>,
    delete: Flag<'a>,
}

pub fn read(layers: Layers, machine: &Machine, report: &Report) -> Volumes {
    let Fields { kind, iops, throughput, encrypted, key, delete, device, extra, .. } = layers.fields(report);
    let root_size = machine.root_gib.unwrap_or(ROOT_GIB).try_into().ok();
    let root = Settings { kind, iops, throughput, encrypted, key, delete }.volume(root_size, &ROOT_TYPES);
    let root_device = read_device(&device.filled());
    let mut volumes = BTreeMap::new();
    for Extra { device, size, kind, iops, throughput, encrypted, key, delete, .. } in extra.items() {
        let size = number(size.required("add it, in GiB"), 1..=MAX_GIB.cast_signed());
        let volume = Settings { kind, iops, throughput, encrypted, key, delete }.volume(size, &ALL_TYPES);
        let Some(name) = read_device(device.required("add it, as in /dev/xvdd")) else { continue };
        if volumes.insert(name.clone(), volume).is_some() || root_device.as_ref() == Some(&name) {
            device.error(Code::DuplicateItem, format!("another volume has the device {name}"), "give each its own");
        }
    }
    Volumes { root, root_device: root_device.map(|name| device.at(name)), extra: extra.at(volumes) }
}

fn read_device(field: &Text) -> Option<String> {
    checked(field, "a device", |text| made_of(text, "/"), "write it as in /dev/xvdd")
}

impl Settings<'_> {
    fn volume(&self, size: Option<i32>, types: &[&str]) -> Volume {
        let kind = choice(&self.kind, types).unwrap_or_else(|| DEFAULT_TYPE.into());
        if self.key.word().is_some() && self.encrypted.get() == Some(false) {
            let message = "an unencrypted volume has no key";
            self.key.conflict(self.encrypted.span(), Code::ConflictingFields, message, "keep one of the two");
        }
        let (iops, throughput) = match kind.as_str() {
            "gp3" => (rate(&self.iops, Some(GP3_IOPS), &kind), rate(&self.throughput, Some(GP3_THROUGHPUT), &kind)),
            "io1" | "io2" => (rate(&self.iops, Some(IO_IOPS), &kind), rate(&self.throughput, None, &kind)),
            known if types.contains(&known) => (rate(&self.iops, None, &kind), rate(&self.throughput, None, &kind)),
            // A type that EC2 lacks is already reported, and its limits are unknown.
            _ => (given_rate(&self.iops), given_rate(&self.throughput)),
        };
        Volume {
            size,
            iops,
            throughput,
            encrypted: self.encrypted.get().or(Some(true)),
            key: self.key.word().map(String::from),
            delete_on_termination: self.delete.get().or(Some(true)),
            kind: Some(kind),
        }
    }
}

/// To kops, 0 means the default.
fn given_rate(field: &Integer) -> Option<i32> {
    number(field, 0..=1_000_000).filter(|rate| *rate > 0)
}

/// `least` is also the default, and absent for a type that has no such setting.
fn rate(field: &Integer, least: Option<i32>, kind: &str) -> Option<i32> {
    let given = given_rate(field);
    let Some(least) = least else {
        if given.is_some() {
            field.warn(Code::NotCarried, format!("a {kind} volume has no such setting"), "remove it, or use gp3");
        }
        return None;
    };
    if given.is_some_and(|given| given < least) {
        let message = format!("a {kind} volume has at least {least}, so it gets that");
        field.warn(Code::NotCarried, message, "raise or remove it");
    }
    given.max(Some(least))
}
