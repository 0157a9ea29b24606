//! Which cluster gets which number. Each function returns the present clusters in their new order.

use std::cmp::Reverse;

pub(crate) fn by_size(sizes: &[usize]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&cluster| Reverse(sizes[cluster]));
    order
}

/// Gives each cluster the number that an earlier model gives most of its rows, largest overlap first.
/// `pairs` holds each row's present and earlier label. Clusters without a match take the free numbers, by size.
pub(crate) fn like(pairs: impl Iterator<Item = (usize, usize)>, sizes: &[usize]) -> Vec<usize> {
    klump::order_like(pairs.map(|(cluster, earlier)| (cluster, earlier, 1.0)), by_size(sizes))
}
