//! The weighted median, by selection instead of sorting.

/// Among pairs of a value and a weight, the lowest value at which the running weight reaches
/// `rank`, and the lowest at which it passes it. At half the total weight these are the two
/// medians.
pub(crate) fn values_at_rank(pairs: &mut [(f64, f64)], rank: f64) -> (f64, f64) {
    (select(pairs, rank, f64::ge), select(pairs, rank, f64::gt))
}

/// The lower and the upper median of at least one pair of a value and a weight.
pub(crate) fn weighted_medians(mut pairs: Vec<(f64, f64)>) -> (f64, f64) {
    let half = pairs.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    values_at_rank(&mut pairs, half)
}

fn select(mut pairs: &mut [(f64, f64)], mut rank: f64, is_enough: fn(&f64, &f64) -> bool) -> f64 {
    while pairs.len() > 1 {
        let middle = pairs.len() / 2;
        pairs.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = pairs.split_at_mut(middle);
        let weight: f64 = lower.iter().map(|pair| pair.1).sum();
        (pairs, rank) =
            if is_enough(&weight, &rank) { (lower, rank) } else { (upper, rank - weight) };
    }
    pairs[0].0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_count_as_copies() {
        for len in 1..30_usize {
            let pairs =
                Vec::from_iter((0..len).map(|at| ((at * 7 % 11) as f64, (1 + at % 3) as f64)));
            let mut copies = Vec::from_iter(pairs.iter().flat_map(|&(x, n)| vec![x; n as usize]));
            copies.sort_by(f64::total_cmp);
            let expected = (copies[(copies.len() - 1) / 2], copies[copies.len() / 2]);
            assert_eq!(weighted_medians(pairs), expected);
        }
    }
}
