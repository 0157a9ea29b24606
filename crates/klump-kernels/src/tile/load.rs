//! Turns rows into strips.

use fearless_simd::{f64x8, prelude::*};

use super::{Strip, Tile};
use crate::Rows;
use crate::rows::WIDE;
use crate::transpose::unshuffle;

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
    /// Reads the rows from `first` on, given a placement for each column. The last row also fills
    /// the rest of its vector. Returns false if a cell is huge or not finite.
    pub fn load(self, rows: &Rows, first: usize, places: &[Placement], out: &mut [Strip]) -> bool {
        let (rows, last) = (*rows, first + self.n_rows - 1);
        let (body, tail) = places.split_at((places.len() - 1) / WIDE * WIDE);
        with_cells!(rows.values(), cells => dispatch!(self.isa, simd => {
            let mut tame = true;
            for at in self.vectors() {
                let mut eight = [rows.row(cells, last); WIDE];
                for (row, slot) in (first + at * WIDE..last).zip(&mut eight) {
                    *slot = rows.row(cells, row);
                }
                let mut square = [f64x8::splat(simd, 0.0); WIDE];
                for (chunk, places) in body.as_chunks::<WIDE>().0.iter().enumerate() {
                    for (values, row) in square.iter_mut().zip(&eight) {
                        *values = row.load(simd, &row.body()[chunk]);
                    }
                    tame &= place(square, places, at, out);
                }
                for (values, row) in square.iter_mut().zip(&eight) {
                    *values = row.tail(simd);
                }
                tame &= place(square, tail, at, out);
            }
            tame
        }))
    }
}

#[inline(always)]
fn place<S: Simd>(
    rows: [f64x8<S>; WIDE],
    places: &[Placement],
    at: usize,
    out: &mut [Strip],
) -> bool {
    let columns = unshuffle(unshuffle(unshuffle(rows)));
    let mut tame = columns[0].abs().simd_le(MAX_MAGNITUDE);
    for (column, place) in columns.into_iter().zip(places) {
        tame &= column.abs().simd_le(MAX_MAGNITUDE);
        out[place.strip].set(at, (column - place.origin) * place.scale);
    }
    tame.all_true()
}
