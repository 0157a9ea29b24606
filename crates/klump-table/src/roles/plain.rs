//! Columns as they stand, for telling rows apart: nothing is pooled, capped, filled or taken for missing.

use std::sync::Arc;

use arrow_schema::DataType;
use klump::for_caller;

use super::names::{Hint, hint, words};
use super::{Role, infer, key};
use crate::table::Original;
use crate::variable::Reader;
use crate::{BadRows, Column, Matrix, Result, Table, Values};

/// What a column holds.
#[derive(Clone, Debug)]
pub enum Plain {
    /// Names, categories, codes or dates.
    Labels,
    /// Quantities; NaN where a cell holds none.
    Numbers(Vec<f64>),
    /// Sentences.
    Text,
    /// Lists of numbers; zeros where a cell holds none.
    Vectors(Arc<Matrix>),
}

impl Table {
    /// Whether a column says only which row this is, as an id without repeats or a document's path does.
    pub fn only_names_rows(&self, position: usize) -> bool {
        let column = &self.columns[position];
        if let Some(role) = column.declared {
            return role != Role::Text;
        }
        // These are facts about a product or a person, and are not given out by one table.
        let is_fact = |word: &String| ["sku", "isbn", "ssn", "iban"].contains(&word.as_str());
        let is_id = matches!(hint(&column.name), Some(Hint::Id))
            && !words(&column.name).iter().any(is_fact);
        // A data frame saves its row numbers as an index, or as a first column without a name.
        let is_index = column.is_index || (self.has_names && column.name == "column_1");
        let counts_rows = |cells: &crate::Cells| {
            cells.n_texts() == 0 && cells.numbers().iter().all(|number| number.fract() == 0.0)
        };
        (is_id || is_index && column.cells().is_some_and(counts_rows)) && key::is_unique(column)
    }

    /// Reads a column, and adds the rows that are skipped to `bad`.
    pub fn plain(&self, position: usize, bad: &mut BadRows) -> Result<Plain> {
        let (column, reader) = (&self.columns[position], Reader { table: self, na: &[] });
        bad.unite(&self.bad);
        if has_lost_values(column) {
            let problem = "it holds maps or nested records, which cannot be compared; leave it out with `ignore`";
            return Err(self.error(for_caller(problem)).in_column(&column.name));
        }
        let role = column.declared.unwrap_or_else(|| infer::guess(column, position, &reader).role);
        Ok(match role {
            Role::Text => Plain::Text,
            Role::Numeric => {
                let numbers = reader.numbers(column).ok();
                let numbers = numbers.as_ref().and_then(|variable| variable.values.numbers());
                numbers.map_or(Plain::Labels, |numbers| Plain::Numbers(numbers.to_vec()))
            }
            Role::Vector => {
                let variable = reader.vectors(column)?;
                bad.unite(&variable.bad);
                let Values::Vectors { matrix, .. } = variable.values else {
                    unreachable!("vectors were asked for")
                };
                Plain::Vectors(matrix)
            }
            _ => Plain::Labels,
        })
    }
}

/// Whether the source has values of a type that is read as empty cells.
fn has_lost_values(column: &Column) -> bool {
    fn is_lost(data_type: &DataType) -> bool {
        match data_type {
            DataType::Map(..) | DataType::Union(..) => true,
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::FixedSizeList(item, _) => {
                matches!(item.data_type(), DataType::Struct(_)) || is_lost(item.data_type())
            }
            _ => false,
        }
    }
    let Some(Original::Arrow(arrays)) = &column.original else { return false };
    arrays.iter().any(|array| is_lost(array.data_type()))
}
