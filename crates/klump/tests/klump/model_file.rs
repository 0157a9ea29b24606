//! Saving and loading.

use std::io::{self, Write};

use klump::stream::State;
use klump::{Drafts, Error, ModelFile, Run, catalog, write_atomically};
use serde_json::json;

use crate::support::{data, uniform};

fn fitted(method: &str) -> ModelFile {
    let algorithm = catalog::find(method).unwrap().configure(json!({"n_clusters": 3})).unwrap();
    let fit = algorithm.fit(&data(&uniform(200, 0), 2, &None)).unwrap();
    let columns = Some(vec!["größe".into(), "a\"b".into()]);
    ModelFile { columns, ..ModelFile::new(method, algorithm.params(), &fit) }
}

/// The same bytes with a true checksum, so that the checks behind it are reached.
fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn with_format(number: u8) -> Vec<u8> {
    let mut bytes = fitted("kmeans").to_bytes().unwrap();
    let mark = br#"format\":2"#;
    let at = bytes.windows(mark.len()).position(|window| window == mark).unwrap();
    bytes[at + mark.len() - 1] = b'0' + number;
    bytes
}

#[test]
fn every_flipped_bit_is_refused() {
    let mut stream = State::start("birch", json!({"n_clusters": 2}), 2, 0).unwrap();
    stream.insert(&data(&uniform(20, 0), 2, &None), None, &Run::new()).unwrap();
    let models = ["kmeans", "medoids", "gmm"].map(|method| fitted(method).to_bytes().unwrap());
    for mut bytes in models.into_iter().chain([stream.to_bytes(None)]) {
        assert!(ModelFile::from_bytes(&bytes).is_ok());
        for bit in 0..8 * bytes.len() {
            bytes[bit / 8] ^= 1 << (bit % 8);
            let error = ModelFile::from_bytes(&bytes).unwrap_err().to_string();
            assert!(error.contains("damaged"), "bit {bit}: {error}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn a_file_cannot_escape_its_checksum_by_claiming_format_1() {
    assert!(ModelFile::from_bytes(&with_format(1)).unwrap_err().to_string().contains("checksum"));
}

#[test]
fn a_cut_off_or_foreign_file_is_refused() {
    let bytes = fitted("kmeans").to_bytes().unwrap();
    let foreign: [&[u8]; 3] = [b"x,y\n1,2\n3,4\n", &[0xff; 64], b"\x02\0\0\0\0\0\0\0{}"];
    for bytes in (0..bytes.len()).map(|len| &bytes[..len]).chain(foreign) {
        assert!(matches!(ModelFile::from_bytes(bytes), Err(Error::ModelFile(_))));
    }
}

#[test]
fn a_changed_byte_gives_an_error_or_a_model_that_works() {
    let bytes = fitted("kmeans").to_bytes().unwrap();
    for at in 0..bytes.len() {
        for byte in [0, b'0', b'9', 0x7f, bytes[at] ^ 1] {
            let mut bytes = bytes.clone();
            bytes[at] = byte;
            if let Ok(file) = ModelFile::from_bytes(&resealed(bytes)) {
                assert!(file.model.predict(&data(&[0.0, 1.0], 2, &None)).unwrap()[0] < 3);
            }
        }
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let bytes = resealed(with_format(9));
    assert!(ModelFile::from_bytes(&bytes).unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept");
    std::fs::write(&path, "old").unwrap();
    let failed = write_atomically(&path, |file| {
        file.write_all(b"half")?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(matches!(failed, Err(Error::Io { .. })));
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_failed_rename_takes_back_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let [blocked, old, new] = ["blocked", "old", "new"].map(|name| folder.path().join(name));
    std::fs::write(&old, "old").unwrap();
    let drafts = Drafts::default();
    for path in [&blocked, &old, &new] {
        drafts.write(path, |file| file.write_all(b"draft")).unwrap();
    }
    std::fs::create_dir(&blocked).unwrap();
    assert!(matches!(drafts.commit(), Err(Error::Io { path, .. }) if path == blocked));
    assert_eq!(std::fs::read(&old).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

/// The fixtures must never be written again: they stand for the files that users have.
#[test]
fn every_format_still_opens() {
    check_fixture(include_bytes!("fixtures/format-1.klump"));
    check_fixture(include_bytes!("fixtures/format-2.klump"));
}

fn check_fixture(bytes: &[u8]) {
    let file = ModelFile::from_bytes(bytes).unwrap();
    assert_eq!(file.model.centers(), [0.0, 1.0, 10.0, 0.5]);
    assert_eq!(file.model.predict(&data(&[9.0, 9.0, 1.0, 1.0], 2, &None)).unwrap(), [1, 0]);
    assert_eq!(file.columns.unwrap(), ["width", "height"]);
    assert_eq!(file.training.map(|fit| (fit.inertia, fit.sizes)), Some((Some(2.5), vec![3, 2])));
    let method = catalog::find(&file.method).unwrap();
    assert_eq!(method.class, "KMeans");
    assert_eq!(method.configure(file.params).unwrap().params()["n_clusters"], 2);
}
