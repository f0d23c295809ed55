//! Fingerprints and compresses each group on a second thread, while the first reads the next group. That is about 40%
//! of a render's work.

use crate::fingerprint::{Fingerprinter, Surroundings};
use crate::pack::{self, Compressed, Form};
use nodeup_model::config::{Config, Revision};
use nodeup_model::user_data::Part;
use std::sync::mpsc;
use std::thread;

/// Few, since each group in the queue holds a copy of its Config.
const QUEUED_GROUPS: usize = 8;
/// As much as Linux gives the main thread, which has read the same nested TOML and JSON.
const STACK_BYTES: usize = 8 << 20;

/// A copy of all that goes into a group's fingerprint and user data.
pub struct Unsealed {
    pub config: Config,
    pub parts: Vec<Part>,
    pub surroundings: Surroundings,
    pub form: Form,
}

pub struct Sealed {
    pub revision: Revision,
    /// Its Config has that revision.
    pub compressed: Compressed,
}

impl Unsealed {
    fn seal(self, fingerprinter: &mut Fingerprinter) -> anyhow::Result<Sealed> {
        let Self { mut config, parts, surroundings, form } = self;
        let revision = fingerprinter.revision_of(&config, &parts, surroundings);
        config.revision = Some(revision.clone());
        Ok(Sealed { revision, compressed: pack::compress(&config, &parts, form)? })
    }
}

/// The groups keep their order.
pub fn seal_all<T>(
    groups: impl Iterator<Item = T>,
    copy: impl Fn(&T) -> Unsealed,
) -> anyhow::Result<impl Iterator<Item = (T, Sealed)>> {
    let (queue, queued) = mpsc::sync_channel::<Unsealed>(QUEUED_GROUPS);
    let sealer = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let mut fingerprinter = Fingerprinter::default();
        queued.into_iter().map(|group| group.seal(&mut fingerprinter)).collect::<anyhow::Result<Vec<_>>>()
    })?;
    // The queue closes early only after an error, which the thread returns.
    let groups: Vec<_> = groups.take_while(|group| queue.send(copy(group)).is_ok()).collect();
    drop(queue);
    let sealed = sealer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(groups.into_iter().zip(sealed))
}
