//! Hashes and writes an archive's files on a thread of its own, while the caller inflates the next bytes.

use super::folder::AssetFolder;
use crate::fetch::disk::unwritable;
use crate::host::os;
use nodeup_model::config::{Mode, Sha256};
use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

const BUFFERS: usize = 4;
const BUFFER_BYTES: usize = 256 << 10;

enum Instruction {
    Begin { mode: Mode, size: u64 },
    Append(Vec<u8>, usize),
    End,
}

pub struct Writer {
    instructions: SyncSender<Instruction>,
    spare: Receiver<Vec<u8>>,
    count: usize,
}

impl Writer {
    /// Returns the result of `work`, and each file's checksum in the order that the files were added.
    pub fn run<T>(
        folder: &AssetFolder,
        hashes_members: bool,
        work: impl FnOnce(Writer) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Vec<Sha256>)> {
        let (instructions, queue) = mpsc::sync_channel(4 * BUFFERS);
        let (give_back, spare) = mpsc::sync_channel(BUFFERS);
        for _ in 0..BUFFERS {
            give_back.send(vec![0; BUFFER_BYTES])?;
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .spawn_scoped(scope, move || write_files(folder, hashes_members, &queue, &give_back))?;
            let outcome = work(Writer { instructions, spare, count: 0 });
            // If the writer failed, that is why `work` did.
            let checksums = thread.join().unwrap_or_else(|_| Err(stopped()))?;
            Ok((outcome?, checksums))
        })
    }

    /// Returns the file's number in the folder.
    pub fn add(&mut self, mode: Mode, mut content: impl Read, size: u64) -> io::Result<usize> {
        self.send(Instruction::Begin { mode, size })?;
        let mut left = size;
        while left > 0 {
            let mut buffer = self.spare.recv().map_err(|_| stopped())?;
            let count = left.min(BUFFER_BYTES as u64) as usize;
            content.read_exact(&mut buffer[..count])?;
            self.send(Instruction::Append(buffer, count))?;
            left -= count as u64;
        }
        self.send(Instruction::End)?;
        self.count += 1;
        Ok(self.count - 1)
    }

    fn send(&self, instruction: Instruction) -> io::Result<()> {
        self.instructions.send(instruction).map_err(|_| stopped())
    }
}

fn write_files(
    folder: &AssetFolder,
    hashes_members: bool,
    queue: &Receiver<Instruction>,
    give_back: &SyncSender<Vec<u8>>,
) -> io::Result<Vec<Sha256>> {
    let mut checksums = Vec::new();
    while let Ok(Instruction::Begin { mode, size }) = queue.recv() {
        let mut new = folder.create(checksums.len(), mode)?;
        os::disk::reserve(&new.file, size);
        let mut hasher = hashes_members.then(Sha256::hasher);
        while let Ok(Instruction::Append(buffer, count)) = queue.recv() {
            if let Some(hasher) = &mut hasher {
                hasher.update(&buffer[..count]);
            }
            new.file.write_all(&buffer[..count]).map_err(unwritable(folder.path()))?;
            new.record_growth(count)?;
            let _ = give_back.send(buffer);
        }
        new.finish();
        checksums.push(hasher.map_or(Sha256::PENDING, |hasher| hasher.finish()));
    }
    Ok(checksums)
}

fn stopped() -> io::Error {
    io::Error::other("the writer stopped")
}
