use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use std::fs;
use std::io::Write;
use system_tests::host::{Host, archive};
use tar::EntryType;

fn header(name: &str, kind: EntryType, size: u64, target: &str) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_link_name_literal(target).unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o755);
    header.set_cksum();
    header.as_bytes().into()
}

fn gzip(parts: &[Vec<u8>]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&parts.concat()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_archive_stays_in_its_folder() {
    for name in ["../../../outside", "/etc/outside"] {
        let mut host = Host::new();
        host.release("cni", &archive(&[("bridge", b"x"), (name, b"x")]));
        host.render(json!({}));
        host.refuses(&[name, "outside /opt/cni/bin"]);
    }
}

#[test]
fn an_oversized_or_broken_archive_is_refused_with_the_reason_and_no_other_url_is_asked() {
    let long_name = [header("a", EntryType::GNULongName, 1 << 30, ""), vec![b'a'; 1 << 20]];
    let whole = archive(&[("bridge", &[7; 100_000])]);
    // The zeros end the tar archive long before the CRC.
    let mut wrong_crc = gzip(&[header("bridge", EntryType::Regular, 0, ""), vec![0; 1 << 20]]);
    *wrong_crc.iter_mut().nth_back(7).unwrap() ^= 1;
    for (packed, words) in [
        (gzip(&[header("bridge", EntryType::Regular, 5 << 30, "")]), "unpacks to over the limit of 4 GiB"),
        (gzip(&[header("folder", EntryType::Directory, 5 << 30, "")]), "unpacks to over the limit of 4 GiB"),
        (gzip(&vec![header("folder", EntryType::Directory, 0, ""); 2001]), "over the limit of 2000 entries"),
        (gzip(&long_name), "a header is over the limit of 64 KiB"),
        (gzip(&[header("bridge", EntryType::Symlink, 0, "/etc/passwd")]), "outside /opt/cni/bin"),
        (gzip(&[header("bridge", EntryType::Fifo, 0, "")]), "neither a file, a folder nor a link"),
        (whole[..whole.len() / 2].into(), "not a whole .tar.gz archive"),
        (wrong_crc, "checksum mismatch in compressed data"),
        (whole[..whole.len() - 4].into(), "not a whole .tar.gz archive"),
        (
            gzip(&[header("bridge", EntryType::Regular, 0, ""), vec![0; 17 << 20]]),
            "padding is over the limit of 16 MiB",
        ),
        (b"\x1f\x9d, as compress(1) writes".into(), "not gzipped"),
        (b"<html>a page</html>".into(), "not gzipped"),
        (Vec::new(), "not gzipped"),
    ] {
        let mut host = Host::new();
        host.release("cni", &packed);
        host.fetch_from("cni", &["cni", "spare"].map(|name| host.server.url(name)));
        host.refuses(&["cannot fetch cni", words]);
        assert_eq!(host.server.state().requests_for("spare"), [""; 0]);
    }
}

#[test]
fn padding_after_the_gzip_stream_is_allowed() {
    let mut host = Host::new();
    host.release("cni", &[archive(&[("bridge", b"plugin")]), vec![0; 10_240]].concat());
    host.render(json!({}));
    host.apply();
    assert_eq!(fs::read(host.path("/opt/cni/bin/bridge")).unwrap(), b"plugin");
}

#[test]
fn a_link_becomes_a_copy_and_an_empty_file_is_kept() {
    let mut host = Host::new();
    let entries = [
        header("empty", EntryType::Regular, 0, ""),
        header("bridge", EntryType::Regular, 512, ""),
        vec![1; 512],
        header("soft", EntryType::Symlink, 0, "bridge"),
        header("hard", EntryType::Link, 0, "bridge"),
    ];
    host.release("cni", &gzip(&entries));
    host.render(json!({}));
    host.apply();
    for (name, size) in [("empty", 0), ("soft", 512), ("hard", 512)] {
        assert_eq!(fs::read(host.path("/opt/cni/bin").join(name)).unwrap(), vec![1; size], "{name}");
    }
}
