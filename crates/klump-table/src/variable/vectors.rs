//! Reads a column as lists of numbers, all of one length.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Reader, Values, Variable};
use crate::spelling::{counted, quoted};
use crate::stats::spread;
use crate::{BadRows, Cells, Column, Content, Elements, Matrix, Result};

impl<'a> Reader<'a, '_> {
    pub fn vectors(&self, column: &'a Column) -> Result<Variable<'a>> {
        let width = column.habits.as_ref().and_then(|habits| habits.width);
        let (matrix, missing, mut bad) = match &column.content {
            Content::Vectors(matrix) if width.is_none_or(|width| width == matrix.width) => {
                (matrix.clone(), Vec::new(), BadRows::default())
            }
            _ => {
                let width = width.or_else(|| usual_length(column.cells()?));
                self.parse_vectors(column, width.unwrap_or(1))?
            }
        };
        let mut non_finite = BadRows::default();
        for row in matrix.non_finite_rows() {
            self.reject(&mut non_finite, row, &column.name, || {
                let (values, remedy) = (matrix.row(row), "replace it or remove the row");
                let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
                // An array is indexed from 0, unlike the lines of a file.
                let (row, value) = (self.table.lines.of(row) - 1, values[at]);
                match self.table.as_matrix() {
                    Some(_) => {
                        format!("row {row}, column {at} (counting from 0) is {value}; {remedy}")
                    }
                    None => format!("item {} of the list is {value}; {remedy}", at + 1),
                }
            })?;
        }
        bad.unite(&non_finite);
        let n_missing = missing.len();
        Ok(Variable {
            bad,
            ..Self::variable(column, Values::Vectors { matrix, missing }, n_missing)
        })
    }

    /// The matrix, the rows without a list, and those with a wrong one.
    fn parse_vectors(
        &self,
        column: &Column,
        width: usize,
    ) -> Result<(Arc<Matrix>, Vec<usize>, BadRows)> {
        let texts: Vec<_> = (0..column.len()).map(|row| column.text(row)).collect();
        let is_absent = |text: &str| text.is_empty() || text == "[]" || self.is_missing(text);
        let missing: Vec<usize> = (0..texts.len()).filter(|&row| is_absent(&texts[row])).collect();
        crate::limits::check_shape(texts.len() as u64 * width as u64, 1)?;
        let mut values = vec![0.0; texts.len() * width];
        let fill = |(row, out): (usize, &mut [f64])| {
            let list = parse_list(&texts[row]).filter(|list| list.len() == width);
            let is_filled = list.map(|list| out.copy_from_slice(&list)).is_some();
            (!is_filled && !is_absent(&texts[row])).then_some(row)
        };
        let wrong: Vec<usize> = values.par_chunks_mut(width).enumerate().filter_map(fill).collect();
        let mut bad = BadRows::default();
        for row in wrong {
            self.reject(&mut bad, row, &column.name, || {
                let problem = match parse_list(&texts[row]) {
                    Some(list) => format!(
                        "this list has {}, but most have {width}",
                        counted(list.len(), "number")
                    ),
                    None => format!("{} is not a list of numbers", quoted(&texts[row])),
                };
                format!("{problem}; correct it, or --ignore the column")
            })?;
        }
        Ok((Arc::new(Matrix { elements: Elements::F64(values), width }), missing, bad))
    }
}

/// The commonest length of the lists in a column of text; on a tie, the earliest.
pub(super) fn usual_length(cells: &Cells) -> Option<usize> {
    let lists = spread(cells.n_texts(), 200).filter_map(|index| parse_list(cells.nth_text(index)));
    let lengths: Vec<usize> = lists.map(|list| list.len()).collect();
    lengths
        .iter()
        .copied()
        .rev()
        .max_by_key(|length| lengths.iter().filter(|&other| other == length).count())
}

/// The numbers of `[1, 2.5]`, or of `[1 2.5]` as NumPy prints it. Never empty.
pub(crate) fn parse_list(text: &str) -> Option<Vec<f64>> {
    let items = text
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split([',', ' ', '\n'])
        .filter(|item| !item.is_empty());
    items
        .map(|item| fast_float2::parse(item).ok())
        .collect::<Option<Vec<f64>>>()
        .filter(|list| !list.is_empty())
}
