"""The tests of test_sql.py, in Spark SQL."""

import pandas as pd
import pytest
from databases import cells
from spark_cluster import require_spark

require_spark()

from pyspark.sql import types
from test_sql import *  # noqa: F403

TYPES = {"f": types.DoubleType(), "i": types.LongType(), "b": types.BooleanType()}


class Spark:
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def run(self, query, table, frame):
        kinds = {name: own.kind for name, own in frame.dtypes.items()}
        fields = [
            types.StructField(name, TYPES.get(kinds[name], types.StringType())) for name in kinds
        ]
        rows = self.session.createDataFrame(cells(frame), types.StructType(fields))
        times = {name: rows[name].cast("timestamp") for name in kinds if kinds[name] == "M"}
        (rows.withColumns(times) if times else rows).createOrReplaceTempView(f"`{table}`")
        found = self.session.sql(query)
        return pd.DataFrame(found.collect(), columns=found.columns)


@pytest.fixture(scope="module")
def database(spark):
    return Spark(spark)
