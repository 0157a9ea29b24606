//! Keeping the numbers of clusters from one model to the next.

use std::collections::BTreeMap;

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
