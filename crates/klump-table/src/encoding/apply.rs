//! Writes variables into a row-major matrix.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Coding, Encoding, Feature, Transform, on_circle, on_globe};
use crate::spelling::level_keys;
use crate::stats::Limits;
use crate::survey::mix;
use crate::{Categories, Elements, Matrix, Result, Table, Values, Variable};

/// The matrix is written column by column within tiles of this many values, which stay in cache.
const TILE_VALUES: usize = 4096;

/// A cell without a usable value. Its dimensions in the matrix hold 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// The row.
    pub row: usize,
    /// The index into [`Encoding::features`].
    pub feature: usize,
}

/// A table as numbers.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// A row for each row of the table. Vectors that need no change are shared with the table, not copied.
    pub matrix: Arc<Matrix>,
    /// The missing cells and unseen categories, by row.
    pub gaps: Vec<Gap>,
    /// The rows in which a value was capped, in rising order.
    pub capped: Vec<usize>,
}

/// Where a category of this table goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Level(usize),
    Rare,
    Unseen,
}

pub(super) fn slots(levels: &[String], rare_share: f64, categories: &Categories) -> Vec<Slot> {
    let known: HashMap<String, usize> = level_keys(levels, levels).into_iter().zip(0..).collect();
    let other = if rare_share > 0.0 { Slot::Rare } else { Slot::Unseen };
    let keys = level_keys(&categories.levels, levels);
    keys.iter().map(|key| known.get(key).map_or(other, |&at| Slot::Level(at))).collect()
}

impl Transform {
    /// For each of the `found` levels, whether it has no dimension.
    pub fn unseen(&self, found: &Categories) -> Vec<bool> {
        self.level_indices(found).iter().map(Option::is_none).collect()
    }

    /// For each of the `found` levels, which of its own that is.
    pub fn level_indices(&self, found: &Categories) -> Vec<Option<usize>> {
        let levels = if let Self::Category { levels, .. } = self { &levels[..] } else { &[] };
        let index = |slot| if let Slot::Level(level) = slot { Some(level) } else { None };
        slots(levels, 0.0, found).into_iter().map(index).collect()
    }
}

impl Encoding {
    /// Encodes the variables of `table`: those it was fitted on, or those from [`read`](Self::read).
    pub fn encode(&self, table: &Table, variables: &[Variable<'_>]) -> Result<Encoded> {
        if let ([feature], [Variable { values: Values::Vectors { matrix, missing }, .. }]) =
            (&self.features[..], variables)
            && matches!(&feature.transform, Transform::Vector { scales, .. } if scales.is_empty())
        {
            let gaps = missing.iter().map(|&row| Gap { row, feature: 0 }).collect();
            return Ok(Encoded { matrix: matrix.clone(), gaps, capped: Vec::new() });
        }
        let (n_rows, width) = (table.n_rows(), self.width().max(1));
        crate::limits::check_shape(n_rows as u64 * width as u64, 1)
            .map_err(|error| error.in_file(table.name()))?;
        let writers = self.features.iter().zip(variables).zip(self.spans()).enumerate();
        let writers: Vec<_> = writers
            .filter(|(_, ((feature, _), _))| feature.counts())
            .map(|(index, ((feature, variable), span))| {
                let slots = match (&feature.transform, &variable.values) {
                    (Transform::Category { levels, rare_share, .. }, Values::Categories(found)) => {
                        slots(levels, *rare_share, found)
                    }
                    _ => Vec::new(),
                };
                let latitudes = match feature.transform {
                    Transform::Longitude { latitude, .. } => {
                        variables[self.index_of(latitude)].values.numbers()
                    }
                    _ => None,
                };
                Writer {
                    index,
                    feature,
                    variable,
                    span,
                    slots,
                    latitudes: latitudes.unwrap_or_default(),
                    table,
                }
            })
            .collect();

        let tile_rows = (TILE_VALUES / width).max(8);
        let mut values = vec![0.0; n_rows * width];
        let tiles = values.par_chunks_mut(tile_rows * width).with_min_len(16).enumerate().map(
            |(index, out)| {
                let rows = index * tile_rows..index * tile_rows + out.len() / width;
                let mut tile = Tile { rows, out, width, gaps: Vec::new(), capped: Vec::new() };
                writers.iter().for_each(|writer| writer.write(&mut tile));
                tile.gaps.sort_unstable();
                tile.capped.sort_unstable();
                tile.capped.dedup();
                (tile.gaps, tile.capped)
            },
        );
        let (gaps, capped): (Vec<_>, Vec<_>) = tiles.unzip();
        let matrix = Arc::new(Matrix { elements: Elements::F64(values), width });
        Ok(Encoded { matrix, gaps: gaps.concat(), capped: capped.concat() })
    }
}

struct Tile<'a> {
    rows: Range<usize>,
    out: &'a mut [f64],
    width: usize,
    gaps: Vec<Gap>,
    capped: Vec<usize>,
}

struct Writer<'a> {
    index: usize,
    feature: &'a Feature,
    variable: &'a Variable<'a>,
    span: Range<usize>,
    slots: Vec<Slot>,
    /// For a longitude.
    latitudes: &'a [f64],
    table: &'a Table,
}

impl Writer<'_> {
    fn write(&self, tile: &mut Tile<'_>) {
        let outs = tile.rows.clone().zip(tile.out.chunks_exact_mut(tile.width));
        let Self { feature, span, .. } = self;
        let mut gap = |row: usize, out: &mut [f64]| match feature.blank {
            Some(mark) if !self.table.is_blank(row) => out[span.end - 1] = mark,
            _ => tile.gaps.push(Gap { row, feature: self.index }),
        };
        let numbers = self.variable.values.numbers().unwrap_or_default();
        let mut place = |row: usize, out: &mut [f64], point: &[f64], scale: f64| match point[0]
            .is_nan()
        {
            true => gap(row, out),
            false => out[span.start..].iter_mut().zip(point).for_each(|(out, x)| *out = x * scale),
        };
        match (&feature.transform, &self.variable.values) {
            (transform @ &Transform::Number { limits, shift, scale, .. }, _) => {
                let limits = limits.unwrap_or(Limits::NONE);
                for ((row, out), &value) in outs.zip(&numbers[tile.rows.clone()]) {
                    let x = transform.compared(value);
                    if limits.contain(x) {
                        out[span.start] = (x - shift) * scale;
                    } else if x.is_nan() {
                        gap(row, out);
                    } else {
                        out[span.start] = (limits.pull_in(x) - shift) * scale;
                        tile.capped.push(row);
                    }
                }
            }
            (&Transform::Cycle { period, scale, .. }, _) => {
                outs.for_each(|(row, out)| {
                    place(row, out, &on_circle(numbers[row], period), scale)
                });
            }
            (&Transform::Latitude { scale }, _) => {
                outs.for_each(|(row, out)| {
                    place(row, out, &on_globe(numbers[row], 0.0)[..1], scale)
                });
            }
            (&Transform::Longitude { scale, .. }, _) => outs.for_each(|(row, out)| {
                place(row, out, &on_globe(self.latitudes[row], numbers[row])[1..], scale)
            }),
            (&Transform::Category { scale, coding, .. }, Values::Categories(categories)) => {
                for (row, out) in outs {
                    match self.slots.get(categories.codes[row] as usize) {
                        Some(&Slot::Level(level)) => {
                            write_level(level, coding, scale, &mut out[span.clone()])
                        }
                        Some(Slot::Rare) => {}
                        Some(Slot::Unseen) | None => gap(row, out),
                    }
                }
            }
            (Transform::Vector { shifts, scales, .. }, Values::Vectors { matrix, missing }) => {
                for (row, out) in outs {
                    if missing.binary_search(&row).is_ok() {
                        gap(row, out);
                        continue;
                    }
                    let out = &mut out[self.span.clone()];
                    matrix.copy_row(row, out);
                    out.iter_mut()
                        .zip(shifts)
                        .zip(scales)
                        .for_each(|((x, shift), scale)| *x = (*x - shift) * scale);
                }
            }
            _ => unreachable!("a variable is read for its transform"),
        }
    }
}

pub(crate) fn write_level(level: usize, coding: Coding, scale: f64, out: &mut [f64]) {
    match coding {
        Coding::OneHot => out[level] = scale,
        Coding::Flag => out[0] = scale * level as f64,
        Coding::Hashed => {
            let (bits, side) = (mix(level as u64), scale / (Coding::HASHED_WIDTH as f64).sqrt());
            for (bit, out) in out[..Coding::HASHED_WIDTH].iter_mut().enumerate() {
                *out = if bits >> bit & 1 == 1 { side } else { -side };
            }
        }
    }
}
