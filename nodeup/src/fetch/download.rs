//! One file's bytes as a single stream. It hides resumed transfers, changes of URL and parallel ranges from its reader.

use super::Client;
use super::error::{FetchError, Retry, WrongBytes};
use super::http::{Body, ByteRange, FileVersion, Request, Response};
use super::ranges::{Prefetch, RangeStore, Throughput, Workers};
use super::sources::Sources;
use nodeup_model::config::{HttpUrl, Sha256};
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::time::Instant;

pub const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;
/// Few system calls, yet small enough to stay in a core's cache from the read to the hash to the write.
pub const BUFFER_BYTES: usize = 128 << 10;

/// The file to download.
pub struct Target<'a> {
    pub what: &'a str,
    pub urls: &'a [HttpUrl],
    pub sha256: Option<Sha256>,
    pub limit: u64,
    /// Called with the bytes so far, and the total if the server gave it.
    pub progress: &'a (dyn Fn(u64, Option<u64>) + Sync),
}

impl Target<'_> {
    pub fn verify(&self, found: Sha256) -> Result<(), WrongBytes> {
        match self.sha256.filter(|pinned| *pinned != found) {
            Some(pinned) => Err(WrongBytes(format!("its sha256 checksum is {found}, not the pinned {pinned}"))),
            None => Ok(()),
        }
    }
}

/// The reader's own connection.
struct Stream {
    source: usize,
    body: Body,
    /// Measured until parallel ranges start. `None` if they cannot be used.
    throughput: Option<Throughput>,
}

pub struct Download<'a, 's> {
    client: &'a Client,
    target: &'a Target<'a>,
    sources: &'a mut Sources<'s>,
    position: u64,
    version: Option<FileVersion>,
    stream: Option<Stream>,
    range_store: Option<RangeStore>,
    workers: Option<Workers>,
    /// The sources that have sent bytes.
    senders: BTreeSet<usize>,
    /// Whether the bytes came in more than one response.
    is_from_parts: bool,
    must_restart: bool,
}

impl<'a, 's> Download<'a, 's> {
    pub fn new(client: &'a Client, target: &'a Target<'a>, sources: &'a mut Sources<'s>) -> Self {
        Self {
            client,
            target,
            sources,
            position: 0,
            version: None,
            stream: None,
            range_store: None,
            workers: None,
            senders: BTreeSet::new(),
            is_from_parts: false,
            must_restart: false,
        }
    }

    /// Allows parallel ranges. Their bytes are kept in `range_store` until the reader reaches them.
    pub fn allow_ranges(&mut self, range_store: RangeStore) {
        self.range_store = Some(range_store);
    }

    /// Whether the download failed in a way that resuming cannot fix.
    pub fn must_restart(&self) -> bool {
        self.must_restart
    }

    /// Records that the bytes were wrong. A URL is given up only if it sent them all in one response.
    pub fn reject(self, message: &str) {
        let error = if self.is_from_parts {
            FetchError::inconsistent(format!("put together from parts, {message}"))
        } else {
            FetchError::permanent(message)
        };
        for source in self.senders {
            self.sources.record_failure(source, 0, error.clone());
        }
    }

    /// `None` if no bytes came this time, and the caller should call again.
    fn next_bytes(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let size = self.version.as_ref().and_then(|version| version.size);
        let mut end = size.unwrap_or(u64::MAX);
        if self.position == end {
            return Ok(Some(0));
        }
        if let Some(workers) = &self.workers {
            match workers.read(self.position, self.stream.is_some(), buffer)? {
                Prefetch::Read(count) => {
                    self.stream = None;
                    self.is_from_parts = true;
                    return Ok(Some(count));
                }
                Prefetch::Pending => return Ok(None),
                Prefetch::Unclaimed { until } => end = until,
            }
        }
        let Some(stream) = &mut self.stream else {
            self.connect(buffer);
            return Ok(None);
        };
        let most = (end - self.position).min(buffer.len() as u64) as usize;
        let start = Instant::now();
        let source = stream.source;
        let count = match stream.body.read(&mut buffer[..most]) {
            Ok(0) if size.is_some() => Err(FetchError::retryable("the transfer ended early")),
            Ok(count) if self.position + count as u64 > self.target.limit => Err(self.too_large()),
            outcome => outcome,
        };
        let count = match count {
            Ok(count) => count,
            Err(error) => {
                self.fail(source, error);
                return Ok(None);
            }
        };
        if let Some(RangeStore::Destination(file)) = &self.range_store {
            // From the first byte on, the file's size cannot change.
            if let (0, Some(size)) = (self.position, size) {
                file.reserve(size);
            }
            file.write_at(self.position, &buffer[..count])?;
        }
        self.consider_ranges(start, count);
        Ok(Some(count))
    }

    fn consider_ranges(&mut self, read_began: Instant, count: usize) {
        let (Some(Stream { throughput, .. }), Some(range_store), None) =
            (&mut self.stream, &self.range_store, &self.workers)
        else {
            return;
        };
        let position = self.position + count as u64;
        if let Some(split) =
            throughput.as_mut().and_then(|throughput| throughput.record_read(read_began.elapsed(), position))
        {
            *throughput = None;
            self.workers = Workers::start(self.client.http.clone(), split, range_store);
        }
    }

    fn connect(&mut self, scratch: &mut [u8]) {
        let Some(index) = self.sources.next() else {
            self.must_restart = true;
            return;
        };
        let pinned = self.target.sha256.is_some();
        let is_whole_only = |index: &usize| self.sources.get(*index).whole_only;
        let whole_only = is_whole_only(&index) || self.senders.iter().any(is_whole_only);
        if self.position > 0 && (whole_only || (!pinned && !self.senders.contains(&index))) {
            self.must_restart = true;
            return;
        }
        let range = (self.position > 0).then_some(ByteRange { start: self.position, end: None });
        let request = Request { url: self.sources.get(index).url.clone(), range, pinned };
        match self.client.http.get_unless_stopped(request).and_then(|response| self.accept(response, scratch)) {
            Ok(response) => {
                if self.position == 0 {
                    self.version = Some(response.version.clone());
                    self.senders.clear();
                }
                self.senders.insert(index);
                self.is_from_parts |= self.position > 0;
                let throughput = Throughput::start(&response, self.position, pinned).filter(|_| !whole_only);
                self.stream = Some(Stream { source: index, body: response.body, throughput });
            }
            Err(error) => self.fail(index, error),
        }
    }

    /// Checks that the response is of the same file, and skips to the reader's position in it.
    fn accept(&self, mut response: Response, scratch: &mut [u8]) -> Result<Response, FetchError> {
        let first = self.version.as_ref().filter(|_| self.position > 0);
        if first.is_some_and(|first| !first.matches(&response.version, self.target.sha256.is_some())) {
            return Err(FetchError::inconsistent("the file may have changed since the transfer began"));
        }
        if response.version.size.is_some_and(|size| size > self.target.limit) {
            return Err(self.too_large());
        }
        response.body.skip(self.position - response.start, scratch)?;
        Ok(response)
    }

    fn fail(&mut self, source: usize, error: FetchError) {
        // A body that exceeded the size limit is not the right file, so another URL must not resume from it.
        self.must_restart = self.stream.take().is_some() && error.retry == Retry::Never;
        self.sources.record_failure(source, self.position, error);
    }

    fn too_large(&self) -> FetchError {
        FetchError::permanent(format!("it is over the limit of {}", format_size(self.target.limit)))
    }
}

impl Read for Download<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            self.must_restart |= self.client.must_stop();
            if self.must_restart {
                return Err(io::Error::other("the download broke off"));
            }
            if let Some(count) = self.next_bytes(buffer)? {
                self.position += count as u64;
                (self.target.progress)(self.position, self.version.as_ref().and_then(|version| version.size));
                return Ok(count);
            }
        }
        Ok(0)
    }
}

/// In the largest unit that is exact.
pub fn format_size(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(bits, _)| bytes.trailing_zeros() >= *bits);
    unit.map_or_else(|| format!("{bytes} bytes"), |(bits, unit)| format!("{} {unit}", bytes >> bits))
}
