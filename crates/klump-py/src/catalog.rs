//! The catalogue of methods, from which their Python classes are generated.

use klump::catalog::methods;
use pyo3::prelude::*;
use serde_json::json;

/// Every method with its schema and capabilities, as JSON.
#[pyfunction]
pub(crate) fn catalog() -> String {
    let methods = methods().iter().map(|method| {
        json!({
            "name": method.name,
            "class": method.class,
            "capabilities": method.capabilities,
            "schema": method.schema(),
        })
    });
    json!(methods.collect::<Vec<_>>()).to_string()
}

/// The class of every method, without the cost of building the schemas.
#[pyfunction]
pub(crate) fn estimator_names() -> Vec<&'static str> {
    methods().iter().map(|method| method.class).collect()
}
