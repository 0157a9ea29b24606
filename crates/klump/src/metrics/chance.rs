//! The mutual information that two labellings share by chance (Vinh, Epps and Bailey, 2010).

/// Overlaps less likely than this, against the likeliest, add nothing in `f64`.
const NEGLIGIBLE: f64 = 1e-20;

/// Its mean over all labellings of `n` rows with these cluster sizes. Each pair of distinct sizes
/// is summed once, and there are fewer than `√(2n)` of them on either side.
pub(super) fn expected_information(first: &[usize], second: &[usize], n: usize) -> f64 {
    let (first, second) = (frequencies(first), frequencies(second));
    let pairs = first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b)));
    pairs.map(|((a, m), (b, k))| m * k * expected_term(a, b, n as f64)).sum()
}

/// Each distinct size, with how often it occurs.
fn frequencies(sizes: &[usize]) -> Vec<(f64, f64)> {
    let mut sizes = sizes.to_vec();
    sizes.sort_unstable();
    sizes.chunk_by(usize::eq).map(|run| (run[0] as f64, run.len() as f64)).collect()
}

/// The expected term of one cell, whose count is hypergeometric. Its odds are built outward from
/// the mode by their ratios, which needs no factorials and so loses no digits to them.
fn expected_term(a: f64, b: f64, n: f64) -> f64 {
    let term = |count: f64| if count > 0.0 { count / n * (n * count / (a * b)).ln() } else { 0.0 };
    let rise = |count: f64| (a - count) * (b - count) / ((count + 1.0) * (n - a - b + count + 1.0));
    let (lowest, highest) = ((a + b - n).max(0.0), a.min(b));
    let mode = ((a + 1.0) * (b + 1.0) / (n + 2.0)).floor().clamp(lowest, highest);
    let (mut sum, mut mass) = (term(mode), 1.0);
    for (step, end) in [(1.0, highest), (-1.0, lowest)] {
        let (mut count, mut odds) = (mode, 1.0);
        while count != end && odds > NEGLIGIBLE {
            odds *= if step > 0.0 { rise(count) } else { rise(count - 1.0).recip() };
            count += step;
            sum += odds * term(count);
            mass += odds;
        }
    }
    sum / mass
}
