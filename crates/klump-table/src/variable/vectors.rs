//! Reads a column as lists of numbers, all of one length.

use std::sync::Arc;

use klump::for_caller;
use rayon::prelude::*;

use super::{Reader, Values, Variable};
use crate::spelling::{counted, quoted};
use crate::stats::spread;
use crate::{BadRows, Cells, Column, Content, Elements, Matrix, Result};

const CUT_OFF: &str = "this list was cut off when it was saved, so numbers are lost; save the \
    vectors again as Parquet or .npy, or as whole lists with tolist()";

impl<'a> Reader<'a, '_> {
    pub fn vectors(&self, column: &'a Column) -> Result<Variable<'a>> {
        let width = column.habits.as_ref().and_then(|habits| habits.width);
        let (matrix, missing, mut bad) = match &column.content {
            Content::Vectors(matrix) if width.is_none_or(|width| width == matrix.width) => {
                (matrix.clone(), Vec::new(), BadRows::default())
            }
            _ => {
                let width = width.or_else(|| usual_length(column.cells()?));
                let cut_off = || column.cells()?.texts().find(|(_, text)| is_cut_off(text));
                // Without one whole list, skipping the bad rows would leave none.
                if let Some((row, _)) = width.is_none().then(cut_off).flatten() {
                    let problem = format!("{CUT_OFF}, or {}", for_caller("`ignore` the column"));
                    return Err(self.table.cell_error(row, &column.name, problem));
                }
                self.parse_vectors(column, width.unwrap_or(1))?
            }
        };
        let mut non_finite = BadRows::default();
        for row in matrix.non_finite_rows() {
            self.reject(&mut non_finite, row, &column.name, || {
                let (values, remedy) = (matrix.row(row), "replace it or remove the row");
                let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
                // An array is indexed from 0, unlike the lines of a file.
                let (row, value) = (self.table.part_and_line(row).1 - 1, values[at]);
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
                    None if is_cut_off(&texts[row]) => {
                        return format!("{CUT_OFF}, or {}", for_caller("`ignore` the column"));
                    }
                    None => format!("{} is not a list of numbers", quoted(&texts[row])),
                };
                format!("{problem}; correct it, or {}", for_caller("`ignore` the column"))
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

/// What follows the opening bracket of a list, split at the closing one if there is any.
fn open_list(text: &str) -> Option<(&str, Option<&str>)> {
    let is_call = |name: &&str| name.ends_with("array(") || name.ends_with("tensor(");
    let call =
        text.split_inclusive('(').next().filter(is_call).filter(|name| !name.contains([' ', '[']));
    let list = &text[call.map_or(0, str::len)..];
    let (open, close) = [("[[", "]]"), ("[", "]"), ("(", ")"), ("{", "}")]
        .into_iter()
        .find(|(open, _)| list.starts_with(open))?;
    let inner = &list[open.len()..];
    Some(match inner.rsplit_once(close) {
        // A call ends with its other arguments, such as `dtype=float32`.
        Some((items, rest)) => (items, Some(if call.is_some() { "" } else { rest })),
        None => (inner, None),
    })
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\n', '\r', '\t']).filter(|item| !item.is_empty())
}

/// A number, also as Python shows one of NumPy's or PyTorch's: `np.float32(0.1)`.
fn parse_item(item: &str) -> Option<f64> {
    let wrapped = || {
        let (name, number) = item.strip_suffix(')')?.split_once('(')?;
        let is_type = name.starts_with("np.") || name == "tensor";
        fast_float2::parse(number).ok().filter(|_| is_type)
    };
    fast_float2::parse(item).ok().or_else(wrapped)
}

/// The numbers of `[1, 2.5]`, or of a list as NumPy, PyTorch or PostgreSQL prints it. Never empty.
pub(crate) fn parse_list(text: &str) -> Option<Vec<f64>> {
    let (list, Some("")) = open_list(text)? else { return None };
    // `(1)` is a footnote, and `(1, 2)` may be a range.
    let fewest = if text.starts_with(['(', '{']) { 3 } else { 1 };
    items(list).map(parse_item).collect::<Option<Vec<f64>>>().filter(|list| list.len() >= fewest)
}

/// Whether `text` is a list of numbers that has `...` for some of them, or has lost its end.
pub(crate) fn is_cut_off(text: &str) -> bool {
    let Some((list, rest)) = open_list(text) else { return false };
    let is_dots = |item: &str| item.ends_with("...") || item.ends_with('…');
    let mut items: Vec<&str> = items(list).collect();
    let has_dots = items.iter().any(|item| is_dots(item));
    // The last item may have lost any part of itself.
    items.truncate(items.len().saturating_sub(usize::from(rest.is_none())));
    items.retain(|item| !is_dots(item));
    (has_dots || rest.is_none())
        && items.len() >= 2
        && items.iter().all(|item| parse_item(item).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_programs_print_them() {
        for text in [
            "[1, 2.5, -3]",
            "[ 1.   2.5\r\n -3. ]",
            "[[1, 2.5, -3]]",
            "[np.float32(1.0), np.float32(2.5), np.int64(-3)]",
            "[tensor(1.), tensor(2.5000), tensor(-3.)]",
            "(np.float64(1.0), np.float64(2.5), np.float64(-3.0))",
            "array([ 1. ,  2.5, -3. ], dtype=float32)",
            "tensor([[ 1.0, 2.5, -3.0]], device='cuda:0')",
            "{1,2.5,-3}",
        ] {
            assert_eq!(parse_list(text), Some(vec![1.0, 2.5, -3.0]), "{text}");
            assert!(!is_cut_off(text), "{text}");
        }
    }

    #[test]
    fn lists_that_lost_numbers_are_told_from_other_text() {
        for text in [
            "[0.1 0.2 0.3 ... 0.7 0.8 0.9]",
            "array([0.1, 0.2, ..., 0.9], shape=(1536,))",
            "[0.1, 0.2, 0.3, 0.41...",
            "[0.1, 0.2, 0.3, -",
        ] {
            assert!(is_cut_off(text) && parse_list(text).is_none(), "{text}");
        }
        for text in
            ["[...]", "[1] and so on...", "[a, b, ...]", "(1, 2)", "[1, 2)", "[[1], [2]]", "["]
        {
            assert!(!is_cut_off(text) && parse_list(text).is_none(), "{text}");
        }
    }
}
