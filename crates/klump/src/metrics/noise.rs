//! The one rule for scoring a partition with noise.
//!
//! Leaving noise out of a score would reward a method for dropping its hardest rows, and so would
//! most ways of counting it. Here a row of noise counts as a blind guess: it joins a cluster at
//! random, in proportion to their sizes. Any method could have guessed, so none gains by abstaining.

use std::borrow::Cow;

use crate::{NOISE, count_labels};

/// An endless run of clusters, each as often as its share of `sizes`. It is the same every time,
/// and more even than random draws.
pub fn blind_guesses(sizes: &[usize]) -> impl Iterator<Item = u32> + use<> {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    let mut total = 0;
    let ends: Vec<usize> = sizes
        .iter()
        .map(|size| {
            total += size;
            total
        })
        .collect();
    (1_u64..).map(move |draw| {
        let row = ((draw as f64 * GOLDEN_RATIO).fract() * total as f64) as usize;
        ends.partition_point(|&end| end <= row).min(ends.len().saturating_sub(1)) as u32
    })
}

/// `labels` with a blind guess in place of each [`NOISE`], which is how klump scores them.
///
/// ```
/// use klump::NOISE;
/// use klump::metrics::{Agreement, guess_noise};
///
/// let labels = guess_noise(&[0, 0, 1, 1, NOISE, NOISE], 2).into_owned();
/// assert!(Agreement::new(&[0, 0, 1, 1, 0, 0], &labels)?.ari() < 1.0);
/// # Ok::<(), klump::Error>(())
/// ```
pub fn guess_noise(labels: &[u32], n_clusters: usize) -> Cow<'_, [u32]> {
    if !labels.contains(&NOISE) {
        return labels.into();
    }
    let mut labels = labels.to_vec();
    let guesses = blind_guesses(&count_labels(&labels, n_clusters));
    labels
        .iter_mut()
        .filter(|label| **label == NOISE)
        .zip(guesses)
        .for_each(|(label, guess)| *label = guess);
    labels.into()
}
