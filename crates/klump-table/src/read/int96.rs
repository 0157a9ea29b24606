//! The timestamps that Spark, Hive and Impala write to Parquet.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::Result;

/// Has INT96 read in microseconds, as Spark does. Nanoseconds wrap around after the year 2262.
pub(super) fn in_microseconds(file: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let leaves = file.parquet_schema().columns().iter();
    let mut is_int96 = leaves.map(|leaf| leaf.physical_type() == Type::INT96);
    if !is_int96.clone().any(|is| is) {
        return Ok(file);
    }
    // They are moments in UTC, unless Arrow wrote them and says otherwise.
    let mut notes = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let usual_zone = (!notes.any(|note| note.key == ARROW_SCHEMA_META_KEY)).then(|| "UTC".into());
    let mut retype = |leaf: &DataType| match (is_int96.next(), leaf) {
        (Some(true), DataType::Timestamp(TimeUnit::Nanosecond, zone)) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone().or(usual_zone.clone()))
        }
        _ => leaf.clone(),
    };
    let fields: Vec<_> = file.schema().fields().iter().map(|f| retyped(f, &mut retype)).collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(file.metadata().clone(), options)
}

/// Calls `retype` on the leaves of a field, in the order of the file's columns.
fn retyped(field: &FieldRef, retype: &mut dyn FnMut(&DataType) -> DataType) -> FieldRef {
    let mut data_type = field.data_type().clone();
    match &mut data_type {
        DataType::Struct(fields) => *fields = fields.iter().map(|f| retyped(f, retype)).collect(),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => *item = retyped(item, retype),
        leaf => *leaf = retype(leaf),
    }
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
