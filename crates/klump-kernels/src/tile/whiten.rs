//! The inverse of a Cholesky factor.
//!
//! `A = UᵀU` and `UᵀW = I` are solved together, row by row, since both only subtract the same
//! multiples of earlier rows. One square holds `W` up to the diagonal and `U` beyond it, and a cell
//! of `U` is cleared once it has served as a multiple.

use super::{Strip, TILE, Tile};
use crate::Isa;

/// A smaller pivot, as a share of its diagonal cell, is rounding.
const LEAST_PIVOT: f64 = 1e-14;
/// The rows from which all earlier ones are subtracted in one matrix product. It divides `TILE`.
const PANEL: usize = 16;

/// For a symmetric row-major matrix `A` of `side` rows, the lower triangular `W` with `W A Wᵀ = I`.
/// `None` unless `A` is clearly positive definite, or once `go_on` says no.
pub fn whitener(
    isa: Isa,
    matrix: &[f64],
    side: usize,
    go_on: &dyn Fn() -> bool,
) -> Option<Vec<f64>> {
    let mut cells = matrix.to_vec();
    // The finished rows, cut into bands of columns.
    let mut bands: Vec<Vec<Strip>> = vec![Vec::new(); side.div_ceil(TILE)];
    for (panel, first) in cells.chunks_mut(PANEL * side).zip((0..).step_by(PANEL)) {
        if first > 0 {
            go_on().then_some(())?;
            subtract_earlier(isa, &mut bands, panel, first, side);
        }
        for row in 0..panel.len() / side {
            let (earlier, own) = panel.split_at_mut(row * side);
            let (own, diagonal) = (&mut own[..side], first + row);
            own[first..diagonal].fill(0.0);
            for earlier in earlier.chunks_mut(side) {
                let multiple = earlier[diagonal];
                own.iter_mut().zip(&*earlier).for_each(|(cell, other)| *cell -= multiple * other);
                earlier[diagonal] = 0.0;
            }
            let least = (LEAST_PIVOT * matrix[diagonal * (side + 1)]).max(f64::MIN_POSITIVE);
            let pivot = Some(std::mem::replace(&mut own[diagonal], 1.0)).filter(|&p| p > least)?;
            let factor = pivot.sqrt().recip();
            own.iter_mut().for_each(|cell| *cell *= factor);
        }
        if first + PANEL < side {
            for row in panel.chunks_mut(side) {
                for (band, part) in bands.iter_mut().zip(row.chunks(TILE)) {
                    let mut strip = Strip::ZERO;
                    strip.0[..part.len()].copy_from_slice(part);
                    band.push(strip);
                }
                row[first + PANEL..].fill(0.0);
            }
        }
    }
    Some(cells)
}

/// Takes the multiples of the rows before `first` from those of the `panel`.
fn subtract_earlier(
    isa: Isa,
    bands: &mut [Vec<Strip>],
    panel: &mut [f64],
    first: usize,
    side: usize,
) {
    let (n_rows, own_band, place) = (panel.len() / side, first / TILE, first % TILE);
    let mut multiples = vec![0.0; n_rows * first];
    for (earlier, strip) in bands[own_band].iter().enumerate() {
        (0..n_rows).for_each(|row| multiples[row * first + earlier] = strip.0[place + row]);
    }
    panel.chunks_mut(side).for_each(|row| row[..first].fill(0.0));
    let (mut products, mut wanted) = ([Strip::ZERO; PANEL], Vec::new());
    for (band, strips) in bands.iter().enumerate() {
        // Left of the panel, the rows before a band hold only zeros in it.
        let skipped = if band < own_band { band * TILE } else { 0 };
        wanted.clear();
        multiples.chunks(first).for_each(|row| wanted.extend_from_slice(&row[skipped..]));
        let tile = Tile::new(isa, TILE.min(side - band * TILE));
        tile.transform(&strips[skipped..], &wanted, &mut products[..n_rows]);
        for (row, products) in panel.chunks_mut(side).zip(&products) {
            row[band * TILE..].iter_mut().zip(&products.0).for_each(|(cell, part)| *cell -= part);
        }
    }
    bands[own_band].iter_mut().for_each(|strip| strip.0[place..place + n_rows].fill(0.0));
}
