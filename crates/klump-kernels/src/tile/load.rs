//! Turns rows into strips.

use fearless_simd::{f64x8, prelude::*};

use super::{Strip, Tile};
use crate::prefetch::prefetch;
use crate::rows::WIDE;
use crate::transpose::unshuffle;
use crate::{Element, Rows};

const MAX_MAGNITUDE: f64 = 1e130;
/// Eight rows are read side by side, which the processor foresees poorly, so these many are
/// fetched ahead in order.
const AHEAD: usize = 32;

/// Where a column goes, and as what: `(value − origin) × scale`.
#[derive(Clone, Copy, Debug)]
pub struct ColumnPlace {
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
    pub fn load(
        self,
        rows: &Rows,
        first: usize,
        places: &[ColumnPlace],
        out: &mut [Strip],
    ) -> bool {
        let (n_cols, end) = (places.len(), first + self.n_rows.next_multiple_of(WIDE));
        // Vectors are read whole, and so run on into the next row.
        if rows.is_plain() && (end + WIDE.div_ceil(n_cols)) <= rows.n_rows() {
            return with_cells!(rows.values(), cells => self.place(&cells[first * n_cols..], places, out));
        }
        let mut cells = rows.gather((first..end).map(|row| row.min(first + self.n_rows - 1)));
        cells.extend([0.0; WIDE]);
        self.place(&cells, places, out)
    }

    fn place<T: Element>(self, cells: &[T], places: &[ColumnPlace], out: &mut [Strip]) -> bool {
        let n_cols = places.len();
        let squares = dispatch!(self.isa, simd => {
            let mut squares = [f64x8::splat(simd, 0.0); 4];
            for at in self.vectors() {
                let rows = &cells[at * WIDE * n_cols..];
                for (chunk, places) in places.chunks(WIDE).enumerate() {
                    let mut square = [f64x8::splat(simd, 0.0); WIDE];
                    let ahead = AHEAD * n_cols + chunk * WIDE * WIDE;
                    prefetch(rows.get(ahead..ahead + WIDE * places.len()).unwrap_or_default());
                    for (row, values) in square.iter_mut().enumerate() {
                        let cells = &rows[row * n_cols + chunk * WIDE..][..WIDE];
                        *values = f64x8::from_fn(simd, #[inline(always)] |lane| cells[lane].widen());
                    }
                    let columns = unshuffle(unshuffle(unshuffle(square)));
                    for (lane, &column) in columns.iter().enumerate() {
                        let Some(place) = places.get(lane) else { break };
                        squares[lane % 4] = column.mul_add(column, squares[lane % 4]);
                        out[place.strip].set(at, (column - place.origin) * place.scale);
                    }
                }
            }
            (squares[0] + squares[1] + squares[2] + squares[3]).reduce_sum()
        });
        let is_in_range = |cell: &T| cell.widen().abs() <= MAX_MAGNITUDE;
        squares < MAX_MAGNITUDE * MAX_MAGNITUDE
            || cells[..self.n_rows * n_cols].iter().all(is_in_range)
    }
}
