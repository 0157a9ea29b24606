//! The schema that Spark keeps in a Parquet file. Without it, an ML vector is read back as a struct.

use arrow_schema::{DataType, Fields, Schema, TimeUnit};
use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use crate::read::ml_vectors::is_vector;

/// The note, if there is a vector and Spark has every type.
pub(super) fn note(schema: &Schema) -> Option<KeyValue> {
    schema.fields().iter().find(|field| is_vector(field.data_type()))?;
    let key = "org.apache.spark.sql.parquet.row.metadata".to_owned();
    Some(KeyValue::new(key, of_fields(schema.fields())?.to_string()))
}

fn of_fields(fields: &Fields) -> Option<Value> {
    let fields = fields.iter().map(|field| {
        let (name, kind, nullable) =
            (field.name(), of_type(field.data_type())?, field.is_nullable());
        Some(json!({"name": name, "type": kind, "nullable": nullable, "metadata": {}}))
    });
    Some(json!({"type": "struct", "fields": fields.collect::<Option<Vec<_>>>()?}))
}

fn of_type(data_type: &DataType) -> Option<Value> {
    use DataType::*;
    Some(match data_type {
        Boolean => json!("boolean"),
        Int8 => json!("byte"),
        Int16 => json!("short"),
        Int32 => json!("integer"),
        Int64 => json!("long"),
        Float32 => json!("float"),
        Float64 => json!("double"),
        Utf8 | LargeUtf8 | Utf8View => json!("string"),
        Binary | LargeBinary | BinaryView => json!("binary"),
        Date32 | Date64 => json!("date"),
        Timestamp(TimeUnit::Nanosecond, _) => return None,
        Timestamp(_, Some(_)) => json!("timestamp"),
        Timestamp(_, None) => json!("timestamp_ntz"),
        Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale) => {
            json!(format!("decimal({digits},{scale})"))
        }
        Dictionary(_, values) => of_type(values)?,
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            json!({"type": "array", "elementType": of_type(item.data_type())?, "containsNull": true})
        }
        Map(entries, _) => {
            let Struct(pair) = entries.data_type() else { return None };
            let [keys, values] = [0, 1].map(|at| of_type(pair.get(at)?.data_type()));
            json!({"type": "map", "keyType": keys?, "valueType": values?, "valueContainsNull": true})
        }
        Struct(fields) if is_vector(data_type) => json!({
            "type": "udt",
            "class": "org.apache.spark.ml.linalg.VectorUDT",
            "pyClass": "pyspark.ml.linalg.VectorUDT",
            "sqlType": of_fields(fields)?,
        }),
        Struct(fields) => of_fields(fields)?,
        _ => return None,
    })
}
