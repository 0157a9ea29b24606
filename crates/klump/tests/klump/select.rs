//! Choosing K, on both sides of the thresholds that switch its path.

use klump::select::ChooseK;
use klump::{Data, Run};

use crate::support::uniform;

/// The K chosen for `n_groups` tight groups at random places.
fn chosen(n_rows: usize, n_cols: usize, n_groups: usize, ks: Option<Vec<usize>>) -> Option<usize> {
    let means = uniform(n_groups * n_cols, 1);
    let cells = uniform(n_rows * n_cols, 2).into_iter().zip(means.iter().cycle());
    let values: Vec<f64> = cells.map(|(noise, mean)| mean + 0.05 * noise).collect();
    let search = ChooseK { ks, ..ChooseK::default() };
    search.choose(&Data::new(&values, n_cols).unwrap(), &Run::new()).unwrap().best_k
}

#[test]
fn all_rows_and_a_coreset_give_the_same_k() {
    assert_eq!([8192, 8193].map(|n_rows| chosen(n_rows, 4, 5, None)), [Some(5); 2]);
}

#[test]
fn the_default_range_widens_for_many_groups() {
    assert_eq!([20, 40].map(|k| chosen(2000, 10, k, None)), [Some(20), Some(40)]);
}

#[test]
fn wide_rows_need_no_test_of_their_columns() {
    let ks = || Some(vec![2, 3, 4, 5]);
    assert_eq!([1024, 1025].map(|n_cols| chosen(120, n_cols, 3, ks())), [Some(3); 2]);
}
