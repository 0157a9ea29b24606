//! Serialises a list of reals without its zeros, of which the centres and sums of sparse rows
//! mostly consist: as pairs of a count of zeros and the values that follow them.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<S: Serializer>(
    mut cells: &[f64],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (mut counts, mut values) = (Vec::new(), Vec::new());
    while !cells.is_empty() {
        let zeros = cells.iter().take_while(|cell| cell.to_bits() == 0).count();
        let others = cells[zeros..].iter().take_while(|cell| cell.to_bits() != 0).count();
        counts.push((zeros, others));
        values.extend_from_slice(&cells[zeros..zeros + others]);
        cells = &cells[zeros + others..];
    }
    (counts, values).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: From<Vec<f64>>>(
    from: D,
) -> Result<T, D::Error> {
    let (counts, values) = <(Vec<(usize, usize)>, Vec<f64>)>::deserialize(from)?;
    let mut cells = vec![0.0; counts.iter().map(|(zeros, others)| zeros + others).sum()];
    let (mut at, mut values) = (0, values.into_iter());
    for (zeros, others) in counts {
        cells[at + zeros..][..others].iter_mut().zip(&mut values).for_each(|(cell, x)| *cell = x);
        at += zeros + others;
    }
    Ok(cells.into())
}
