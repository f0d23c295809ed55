//! Text made on several cores, and taken in order.

use std::sync::mpsc;
use std::thread;

/// More would only wait for the reader.
const MOST_THREADS: usize = 4;
const BUFFERS_EACH: usize = 4;

pub fn in_order<Job: Sync, Made: Send>(
    jobs: &[Job],
    make: impl Fn(&Job, &mut Vec<u8>) -> Made + Sync,
    mut take: impl FnMut(Made, &[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(jobs.len());
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for first in 0..threads {
            // Its buffers go round, which bounds how far a worker runs ahead.
            let ((give_back, empty), (send, full), make) = (mpsc::channel(), mpsc::channel(), &make);
            thread::Builder::new().spawn_scoped(scope, move || {
                let buffers = std::iter::repeat_n(Vec::new(), BUFFERS_EACH).chain(empty);
                jobs[first..].iter().step_by(threads).zip(buffers).try_for_each(|(job, mut buffer)| {
                    buffer.clear();
                    send.send((make(job, &mut buffer), buffer)).ok()
                })
            })?;
            workers.push((give_back, full));
        }
        for (give_back, full) in workers.iter().cycle().take(jobs.len()) {
            let (made, buffer) = full.recv()?;
            take(made, &buffer)?;
            // A worker that has finished wants none.
            let _ = give_back.send(buffer);
        }
        Ok(())
    })
}
