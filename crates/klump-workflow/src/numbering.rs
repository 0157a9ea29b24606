//! Which cluster gets which number. Each function returns the present clusters in their new order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) fn by_size(sizes: &[usize]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&cluster| Reverse(sizes[cluster]));
    order
}

/// Gives each cluster the number that an earlier model gives most of its rows, largest overlap first.
/// `pairs` holds each row's present and earlier label. Clusters without a match take the free numbers, by size.
pub(crate) fn like(pairs: impl Iterator<Item = (usize, usize)>, sizes: &[usize]) -> Vec<usize> {
    let mut overlaps = BTreeMap::new();
    pairs
        .filter(|&(_, earlier)| earlier < sizes.len())
        .for_each(|pair| *overlaps.entry(pair).or_insert(0_usize) += 1);
    let mut overlaps: Vec<_> = overlaps.into_iter().collect();
    overlaps.sort_by_key(|&(_, rows)| Reverse(rows));

    let (mut order, mut is_placed) = (vec![None; sizes.len()], vec![false; sizes.len()]);
    for ((cluster, number), _) in overlaps {
        if order[number].is_none() && !is_placed[cluster] {
            (order[number], is_placed[cluster]) = (Some(cluster), true);
        }
    }
    let mut others = by_size(sizes).into_iter().filter(|&cluster| !is_placed[cluster]);
    order.into_iter().filter_map(|cluster| cluster.or_else(|| others.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_larger_half_of_a_split_keeps_the_number() {
        let pairs = [[(0, 1)].repeat(5), [(1, 0)].repeat(4), [(2, 1)].repeat(3)].concat();
        assert_eq!(like(pairs.into_iter(), &[5, 4, 3]), [1, 0, 2]);
    }
}
