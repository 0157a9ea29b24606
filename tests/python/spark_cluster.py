"""Starts Spark with two executor processes, listening on loopback only."""

import os
import shutil
import socket
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

import klump


def require_spark():
    """Skips without Java or PySpark, which in CI is a failure."""
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    if not (shutil.which(java) and find_spec("pyspark")):
        problem = "the Spark tests need Java 17 and klump's spark extra"
        if os.environ.get("CI"):
            pytest.fail(problem)
        pytest.skip(problem, allow_module_level=True)


def spark_version():
    import pyspark

    return tuple(map(int, pyspark.__version__.split(".")[:2]))


@contextmanager
def cluster(folder):
    require_spark()
    import pyspark
    from pyspark.sql import SparkSession

    home = folder / "home"
    # Executors keep their files under Spark's home, which should not be the installed package.
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    (home / "RELEASE").touch()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(
            str(Path(package.__file__).parents[1]) for package in (klump, pyspark)
        ),
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.locality.wait": "0",
        # Short jobs never repay the optimising compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    if spark_version() >= (4, 0):
        settings["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("SPARK_SCALA_VERSION", "2.13" if spark_version() >= (4, 0) else "2.12")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
