//! Reading and checking a method's parameters. Ranges are declared on the struct, with `garde`.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wording::option_name;
use crate::{Error, Result};

/// A parameter struct from JSON. An error names the parameter.
pub fn parse<A: DeserializeOwned>(params: Value) -> Result<A> {
    serde_path_to_error::deserialize(params).map_err(|error| {
        Error::Parameter(match error.path().iter().next() {
            Some(_) => format!("{}: {}", option_name(&error.path().to_string()), error.inner()),
            None => error.to_string(),
        })
    })
}

/// Checks the ranges that a parameter struct declares.
pub(crate) fn check_params(params: &impl garde::Validate<Context = ()>) -> Result<()> {
    params.validate().map_err(|report| {
        let problems = report.iter().map(|(path, problem)| match path.is_empty() {
            true => problem.to_string(),
            false => format!("{}: {problem}", option_name(&path.to_string())),
        });
        Error::Parameter(problems.collect::<Vec<_>>().join("\n"))
    })
}

/// The rule for a count, if given, that must allow for every cluster.
pub(crate) fn covers(n_clusters: usize) -> impl Fn(&Option<usize>, &()) -> garde::Result {
    move |count, ()| match count.is_none_or(|count| count >= n_clusters) {
        true => Ok(()),
        false => Err(garde::Error::new("lower than n_clusters")),
    }
}

/// The numbers above zero, for [`within`].
pub(crate) const POSITIVE: (Bound<f64>, Bound<f64>) = (Excluded(0.0), Unbounded);

/// The rule that a real parameter, if it is given, is finite and in `range`. Unlike garde's `range`
/// it takes open ends, and its message names the whole range.
pub(crate) fn within<T: Copy + Into<Option<f64>>>(
    range: impl RangeBounds<f64>,
) -> impl FnOnce(&T, &()) -> garde::Result {
    move |value, ()| {
        let refused = (*value).into().filter(|x| !(x.is_finite() && range.contains(x)));
        let Some(value) = refused else { return Ok(()) };
        let show = |number: &f64| {
            if (1e-4..1e6).contains(&number.abs()) || *number == 0.0 {
                format!("{number}")
            } else {
                format!("{number:e}")
            }
        };
        let allowed = match (range.start_bound().map(show), range.end_bound().map(show)) {
            (Included(low), Included(high)) => format!("from {low} to {high}"),
            (Included(low), Excluded(high)) => format!("at least {low} and below {high}"),
            (Included(low), Unbounded) => format!("{low} or more"),
            (Excluded(low), Included(high)) => format!("above {low} and at most {high}"),
            (Excluded(low), Excluded(high)) => format!("above {low} and below {high}"),
            (Excluded(low), Unbounded) => format!("above {low}"),
            (Unbounded, Included(high)) => format!("at most {high}"),
            (Unbounded, Excluded(high)) => format!("below {high}"),
            (Unbounded, Unbounded) => "finite".to_owned(),
        };
        Err(garde::Error::new(format!("must be {allowed}, not {}", show(&value))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_range_and_the_value() {
        let message = |result: garde::Result| result.unwrap_err().to_string();
        assert_eq!(message(within(POSITIVE)(&0.0, &())), "must be above 0, not 0");
        assert_eq!(message(within(0.0..=10.0)(&f64::NAN, &())), "must be from 0 to 10, not NaN");
        assert_eq!(message(within(0.5..1.0)(&1.0, &())), "must be at least 0.5 and below 1, not 1");
        assert_eq!(message(within(..)(&Some(f64::INFINITY), &())), "must be finite, not inf");
        assert!(within(0.0..)(&0.0, &()).is_ok() && within(POSITIVE)(&None, &()).is_ok());
    }
}
