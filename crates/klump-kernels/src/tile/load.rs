//! Turns rows into strips.

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::{Strip, Tile};
use crate::rows::WIDE;
use crate::transpose::unshuffle;
use crate::{Element, Rows};

const MAX_MAGNITUDE: f64 = 1e130;

/// Where a column goes, and as what: `(value − origin) × scale`.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The number of its strip.
    pub strip: usize,
    /// What is subtracted.
    pub origin: f64,
    /// What the difference is multiplied by.
    pub scale: f64,
}

impl Tile {
    /// Reads the rows from `first` on, given a placement for each column. The rest of the last
    /// vector is filled too. Returns false if a cell is huge or not finite.
    pub fn load(self, rows: &Rows, first: usize, places: &[Placement], out: &mut [Strip]) -> bool {
        let (n_cols, end) = (places.len(), first + self.n_rows.next_multiple_of(WIDE));
        // Vectors are read whole, and so run on into the next row.
        if rows.is_plain() && (end + WIDE.div_ceil(n_cols)) <= rows.n_rows() {
            return with_cells!(rows.values(), cells => self.place(&cells[first * n_cols..], places, out));
        }
        let mut cells = rows.gather((first..end).map(|row| row.min(first + self.n_rows - 1)));
        cells.extend([0.0; WIDE]);
        self.place(&cells, places, out)
    }

    fn place<T: Element>(self, cells: &[T], places: &[Placement], out: &mut [Strip]) -> bool {
        let n_cols = places.len();
        dispatch!(self.isa, simd => {
            let mut tame = mask64x8::splat(simd, true);
            for at in self.vectors() {
                for (chunk, places) in places.chunks(WIDE).enumerate() {
                    let mut square = [f64x8::splat(simd, 0.0); WIDE];
                    for (row, values) in square.iter_mut().enumerate() {
                        let cells = &cells[(at * WIDE + row) * n_cols + chunk * WIDE..][..WIDE];
                        *values = f64x8::from_fn(simd, #[inline(always)] |lane| cells[lane].widen());
                    }
                    let columns = unshuffle(unshuffle(unshuffle(square)));
                    for (lane, &column) in columns.iter().enumerate() {
                        let Some(place) = places.get(lane) else { break };
                        tame &= column.abs().simd_le(MAX_MAGNITUDE);
                        out[place.strip].set(at, (column - place.origin) * place.scale);
                    }
                }
            }
            tame.all_true()
        })
    }
}
