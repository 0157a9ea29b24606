//! Large zeroed buffers on huge pages.

use klump_kernels::LANES;
use memmap2::MmapMut;

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Touching fresh memory 4 KiB at a time costs more than packing rows into it.
pub(crate) enum Buffer {
    Small(Vec<i32>),
    Mapped(MmapMut),
}

impl Buffer {
    pub fn zeroed(words: usize) -> Result<Self> {
        let bytes = words * size_of::<i32>();
        if bytes < 8 * HUGE_PAGE {
            return Ok(Self::Small(vec![0; words + LANES]));
        }
        let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE)).map_err(|error| {
            Error::Resources(format!("cannot reserve {} MB of memory: {error}", bytes >> 20))
        })?;
        // Only advice: without it the buffer works the same.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(map))
    }

    pub fn words(&self) -> &[i32] {
        match self {
            Self::Small(words) => &words[first_aligned(words)..],
            Self::Mapped(map) => bytemuck::cast_slice(map),
        }
    }

    pub fn words_mut(&mut self) -> &mut [i32] {
        match self {
            Self::Small(words) => {
                let start = first_aligned(words);
                &mut words[start..]
            }
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}

/// A vector load that straddles two cache lines costs double.
fn first_aligned(words: &[i32]) -> usize {
    words.as_ptr().align_offset(size_of::<[i32; LANES]>()).min(LANES)
}
