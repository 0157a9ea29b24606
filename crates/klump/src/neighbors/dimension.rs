//! How many dimensions the surroundings of a row have, which may be far fewer than its columns.

/// Levina and Bickel's (2004) estimate, from each row's rising distances to its nearest others.
#[doc(hidden)]
pub fn intrinsic_dimension(lists: impl IntoIterator<Item: AsRef<[f64]>>) -> f64 {
    let (mut sum, mut count) = (0.0, 0.0);
    for list in lists {
        let Some((reach, nearer)) = list.as_ref().split_last() else { continue };
        for log in
            nearer.iter().map(|distance| (reach / distance).ln()).filter(|log| log.is_finite())
        {
            (sum, count) = (sum + log, count + 1.0);
        }
    }
    count / f64::max(sum, f64::MIN_POSITIVE)
}
