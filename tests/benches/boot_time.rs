//! From the start of the user data to a Ready Node and to its first pod, by a token and through kops-controller,
//! against a sequential shell script on the same guest: `cargo bench -p system-tests --bench boot_time`.
//! Needs the lab.
//!
//! | Variable | Sets |
//! |---|---|
//! | `BOOT_TIME_ROUNDS` | Boots of each side. 3 unless set |
//! | `BOOT_TIME_SIDES` | Some of `shell,token,kops`. All unless set |
//! | `BOOT_TIME_NETWORK` | `add-on` has the first pod write the pod network's config. `given`, unless set, has it in the user data |
//! | `BOOT_TIME_CPUS` | The guest's CPUs. 2 unless set |
//! | `BOOT_TIME_BASELINE` | Another program that prints the baseline's user data; see `baseline.sh` |
//! | `BOOT_TIME_SPEC` | JSON to lay over our Cluster's spec, to try a setting |
//! | `NODEUP`, `CLOUDUP` | The builds to use in place of fresh ones |

#[cfg(target_os = "linux")]
#[path = "boot_time/mod.rs"]
mod boot_time;

fn main() -> anyhow::Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    #[cfg(target_os = "linux")]
    if std::env::args().any(|argument| argument == "--bench") {
        boot_time::run()?;
    }
    Ok(())
}
