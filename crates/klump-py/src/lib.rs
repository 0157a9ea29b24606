//! The native module `klump._core`. Methods come from the catalogue, and their Python classes are
//! generated from it.

mod call;
mod catalog;
mod embed;
mod fit;
mod fork;
mod labels;
mod matrix;
mod metrics;
mod mixture;
mod model;
mod neighbors;
mod pipeline;
mod request;
mod spark;
mod stream;
mod table;
mod text;
mod workflow;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::catalog::{catalog, estimator_names};
    #[pymodule_export]
    use crate::embed::Embedder;
    #[pymodule_export]
    use crate::fit::{choose_k, fit, fit_mixture, partial_fit};
    #[pymodule_export]
    use crate::fork::{after_fork_in_child, after_fork_in_parent, before_fork};
    #[pymodule_export]
    use crate::metrics::{
        agreement, calinski_harabasz, davies_bouldin, sampled_silhouette, silhouettes,
    };
    #[pymodule_export]
    use crate::mixture::{mixture_likelihood, mixture_precisions, mixture_sample};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::neighbors::Index;
    #[pymodule_export]
    use crate::pipeline::Pipeline;
    #[pymodule_export]
    use crate::spark::{Job, fit_partitions, label_batch, merge_partials};
    #[pymodule_export]
    use crate::stream::Stream;
    #[pymodule_export]
    use crate::table::Table;
    #[pymodule_export]
    use crate::text::{Tokenizer, Vectorizer, read_words, stop_words};
    #[pymodule_export]
    use crate::workflow::{
        Report, check_output, compare_table, duplicates, explain_table, fit_table, keywords, main,
        write_report, write_workbook,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The instruction sets that `KLUMP_ISA` can name on this processor, fastest first.
    #[pyo3::pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        klump::Run::instruction_sets()
    }
}
