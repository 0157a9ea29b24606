//! The last four bytes of every saved file: the CRC-32 of all before them, little-endian.

pub(crate) const LEN: usize = 4;

/// Overwrites the end of `bytes` with the checksum of the rest.
pub(crate) fn stamp(bytes: &mut [u8]) {
    let (content, end) = bytes.split_last_chunk_mut::<LEN>().expect("there is room for it");
    *end = crc32fast::hash(content).to_le_bytes();
}

pub(crate) fn holds(bytes: &[u8]) -> bool {
    bytes
        .split_last_chunk::<LEN>()
        .is_some_and(|(content, end)| crc32fast::hash(content).to_le_bytes() == *end)
}
