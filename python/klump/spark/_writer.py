"""Saves parameters as Spark does."""

from pyspark.ml.util import DefaultParamsWriter
from pyspark.sql.utils import is_remote


class ParamsWriter(DefaultParamsWriter):
    """Also overwrites over Spark Connect, where PySpark's own writer reaches for the JVM."""

    def _handleOverwrite(self, path: str) -> None:
        if is_remote():
            # It needs gRPC, which only Spark Connect installs.
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)
