//! Which cluster gets which number. An order lists the present numbers in their new sequence.

use std::cmp::Ordering::Equal;
use std::collections::BTreeMap;

/// The clusters by falling size or weight, and then by a `key`, such as the centre, so that numbers do not
/// depend on the seed.
#[doc(hidden)]
pub fn order_by_size<Key: IntoIterator<Item: PartialOrd>>(
    sizes: &[impl PartialOrd],
    key: impl Fn(usize) -> Key,
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| {
        let by_key = || key(a).into_iter().partial_cmp(key(b)).unwrap_or(Equal);
        sizes[b].partial_cmp(&sizes[a]).unwrap_or(Equal).then_with(by_key)
    });
    order
}

/// Gives each cluster the number that an earlier model gives most of its weight, largest overlap
/// first, and returns the clusters in their new order.
///
/// `rows` holds each row's present label, earlier label and weight. `fallback` lists every cluster
/// in the order in which those without a match take the free numbers.
///
/// # Panics
/// If `fallback` names a cluster beyond its own length.
///
/// ```
/// // Earlier cluster 1 has split, and its larger half keeps the number.
/// let rows = [(0, 1, 5.0), (1, 0, 4.0), (2, 1, 3.0)];
/// assert_eq!(klump::order_like(rows, vec![0, 1, 2]), [1, 0, 2]);
/// ```
pub fn order_like(
    rows: impl IntoIterator<Item = (usize, usize, f64)>,
    fallback: Vec<usize>,
) -> Vec<usize> {
    let mut overlaps = BTreeMap::new();
    for (cluster, number, weight) in
        rows.into_iter().filter(|row| row.0.max(row.1) < fallback.len())
    {
        *overlaps.entry((cluster, number)).or_insert(0.0) += weight;
    }
    let mut overlaps: Vec<(_, f64)> = overlaps.into_iter().collect();
    overlaps.sort_by(|a, b| b.1.total_cmp(&a.1));

    let (mut order, mut is_placed) = (vec![None; fallback.len()], vec![false; fallback.len()]);
    for ((cluster, number), _) in overlaps {
        if order[number].is_none() && !is_placed[cluster] {
            (order[number], is_placed[cluster]) = (Some(cluster), true);
        }
    }
    let mut others = fallback.into_iter().filter(|&cluster| !is_placed[cluster]);
    order.into_iter().filter_map(|cluster| cluster.or_else(|| others.next())).collect()
}

/// For each present cluster, its place in `order`.
pub(crate) fn new_numbers(order: &[usize]) -> Vec<u32> {
    let mut numbers = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&cluster, number)| numbers[cluster] = number);
    numbers
}

/// `cells`, cut into as many rows as `order` names, in that order.
pub(crate) fn reorder_rows<T: Copy>(cells: &[T], order: &[usize]) -> Vec<T> {
    let width = cells.len() / order.len().max(1);
    order.iter().flat_map(|row| &cells[row * width..][..width]).copied().collect()
}
