//! An order of rows that depends only on their values, and in which equal rows are neighbours.
//!
//! Narrow rows follow a Z-shaped curve (Morton, 1966), which also gives their tree. Others follow a
//! hash, so that any stretch of them is a fair sample.

use klump_kernels::near::MAX_TREE_COLS;

use crate::base::parallel::{self, block_rows};
use crate::neighbors::Space;
use crate::{Result, Run};

/// The likeness of equal rows.
pub(crate) const EQUAL: u16 = u16::MAX;
/// The bits of a place on the curve.
const CODE_BITS: u32 = 32;

/// Rows in their order. Equal rows keep the order that they were given in.
pub(crate) struct Sorted {
    pub rows: Vec<u32>,
    /// For each row, how many halvings of the space leave it with the row before, or [`EQUAL`].
    pub likeness: Vec<u16>,
}

impl Sorted {
    /// Sorts some ascending rows.
    pub fn new(space: Space, rows: Vec<u32>, run: &Run) -> Result<Self> {
        let mut likeness = vec![0; rows.len()];
        let rows = match space {
            Space::Precomputed(_) => rows,
            Space::Dense(all) if all.n_cols() <= MAX_TREE_COLS => {
                let cells = all.gather(rows.iter().map(|&row| row as usize));
                let mut keys = Vec::from_iter(0..rows.len() as u64);
                Curve::new(&cells, all.n_cols(), run).sort(&mut keys, &mut likeness, 0)?;
                keys.into_iter().map(|key| rows[key as u32 as usize]).collect()
            }
            _ => by_hash(space, &rows, &mut likeness, run)?,
        };
        Ok(Self { rows, likeness })
    }
}

fn by_hash(space: Space, rows: &[u32], likeness: &mut [u16], run: &Run) -> Result<Vec<u32>> {
    let hashed =
        parallel::map(run, 100 * rows.len(), rows.chunks(block_rows(rows.len())), |_, rows| {
            let mut room = Vec::new();
            Ok(Vec::from_iter(rows.iter().map(|&row| (space.fingerprint(row, &mut room), row))))
        })?;
    let (mut keys, mut room) = (hashed.concat(), Default::default());
    parallel::sort(&mut keys);
    let mut start = 0;
    for twins in keys.chunk_by_mut(|a, b| a.0 == b.0) {
        twins.sort_by(|a, b| space.compare(a.1, b.1, &mut room));
        for (pair, likeness) in twins.windows(2).zip(&mut likeness[start + 1..]) {
            *likeness =
                if space.compare(pair[0].1, pair[1].1, &mut room).is_eq() { EQUAL } else { 0 };
        }
        start += twins.len();
    }
    Ok(keys.into_iter().map(|(_, row)| row).collect())
}

struct Curve<'a> {
    cells: &'a [f64],
    n_cols: usize,
    /// The bits of each byte, `n_cols` places apart.
    spread: [u64; 256],
    run: &'a Run,
}

impl<'a> Curve<'a> {
    fn new(cells: &'a [f64], n_cols: usize, run: &'a Run) -> Self {
        let spread =
            |byte: usize| (0..8).map(|bit| (byte as u64 >> bit & 1) << (bit * n_cols)).sum();
        Self { cells, n_cols, spread: std::array::from_fn(spread), run }
    }

    /// The low half of a key is a row of `cells`.
    fn row(&self, key: u64) -> &[f64] {
        &self.cells[key as u32 as usize * self.n_cols..][..self.n_cols]
    }

    /// Sorts by the place in a grid over these rows, and then again within each of its squares, so
    /// that remote rows cost no resolution.
    fn sort(&self, keys: &mut [u64], likeness: &mut [u16], depth: u16) -> Result<()> {
        let (mut lows, mut highs) = ([f64::MAX; MAX_TREE_COLS], [f64::MIN; MAX_TREE_COLS]);
        for &key in &*keys {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(self.row(key)) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
        let side = (0..self.n_cols).fold(0.0, |side, col| (highs[col] - lows[col]).max(side));
        if side == 0.0 {
            likeness.iter_mut().skip(1).for_each(|likeness| *likeness = EQUAL);
            return Ok(());
        }
        let steps = ((1_u64 << (CODE_BITS as usize / self.n_cols)) - 1) as f64;
        let encode = |key: &mut u64| {
            let code = self.row(*key).iter().zip(lows).fold(0, |code, (value, low)| {
                let bytes = (((value - low) / side * steps) as u32).to_be_bytes();
                let spread =
                    |all: u64, &byte| all << (8 * self.n_cols) | self.spread[usize::from(byte)];
                code << 1 | bytes.iter().fold(0, spread)
            });
            *key = code << CODE_BITS | u64::from(*key as u32);
        };
        if keys.len() < 1 << 12 {
            keys.iter_mut().for_each(encode);
        } else {
            parallel::map(self.run, 30 * keys.len(), keys.chunks_mut(1 << 12), |_, keys| {
                keys.iter_mut().for_each(encode);
                Ok(())
            })?;
        }
        parallel::sort(keys);

        let (mut start, mut before) = (0, 0);
        for square in keys.chunk_by_mut(|a, b| (a ^ b) >> CODE_BITS == 0) {
            if start > 0 {
                likeness[start] = depth + (square[0] ^ before).leading_zeros() as u16;
            }
            before = square[0];
            if square.len() > 1 {
                // Each level gains five bits or more, so the range of `f64` ends long before `u16`.
                self.sort(
                    square,
                    &mut likeness[start..][..square.len()],
                    depth + CODE_BITS as u16,
                )?;
            }
            start += square.len();
        }
        Ok(())
    }
}
