"""Written by tools/generate.py from the parameter structs; edit those instead."""

from klump._base import NativeEstimator
from klump._estimators._affinity import AffinityPropagation
from klump._estimators._agglomerative import AgglomerativeClustering
from klump._estimators._auto import AutoCluster
from klump._estimators._balanced import BalancedKMeans
from klump._estimators._bilayer import BiLayerKMeans
from klump._estimators._birch import Birch
from klump._estimators._bisecting import BisectingKMeans
from klump._estimators._clustream import CluStream
from klump._estimators._cofkm import CoFKM
from klump._estimators._combkm import CombKM
from klump._estimators._comec import CoMEC
from klump._estimators._dbscan import DBSCAN
from klump._estimators._drcc import DRCC
from klump._estimators._frsde import FRSDE
from klump._estimators._frsmeap import FRSMEAP
from klump._estimators._fuzzy import FuzzyCMeans
from klump._estimators._global import GlobalKMeans
from klump._estimators._global_minibatch import GlobalMiniBatchKMeans
from klump._estimators._gmm import GaussianMixture
from klump._estimators._hdbscan import HDBSCAN
from klump._estimators._kcenter import KCenter
from klump._estimators._kmeans import KMeans
from klump._estimators._leiden import Leiden
from klump._estimators._lsearch import StreamLSearch
from klump._estimators._lssmtc import LSSMTC
from klump._estimators._meanshift import MeanShift
from klump._estimators._meap import MEAP
from klump._estimators._mec import MEC
from klump._estimators._medians import KMedians
from klump._estimators._medoids import KMedoids
from klump._estimators._minibatch import MiniBatchKMeans
from klump._estimators._mst import SpanningTreeCut
from klump._estimators._optics import OPTICS
from klump._estimators._rpkm import RPKM
from klump._estimators._spectral import SpectralClustering
from klump._estimators._spherical import SphericalKMeans
from klump._estimators._streaming import StreamingKMeans
from klump._estimators._subspace import SubspaceKMeans
from klump._estimators._trilevel import TriLevelKMeans
from klump._estimators._twkmeans import TWKMeans
from klump._estimators._wcomec import WCoMEC

__all__ = [
    "AutoCluster",
    "KMeans",
    "SphericalKMeans",
    "MiniBatchKMeans",
    "GlobalKMeans",
    "GlobalMiniBatchKMeans",
    "BalancedKMeans",
    "BisectingKMeans",
    "RPKM",
    "TriLevelKMeans",
    "BiLayerKMeans",
    "SubspaceKMeans",
    "KMedoids",
    "KMedians",
    "KCenter",
    "AffinityPropagation",
    "MEAP",
    "FRSDE",
    "FRSMEAP",
    "HDBSCAN",
    "DBSCAN",
    "OPTICS",
    "MeanShift",
    "AgglomerativeClustering",
    "SpanningTreeCut",
    "SpectralClustering",
    "Leiden",
    "GaussianMixture",
    "FuzzyCMeans",
    "MEC",
    "WCoMEC",
    "CoMEC",
    "CoFKM",
    "TWKMeans",
    "CombKM",
    "LSSMTC",
    "DRCC",
    "StreamingKMeans",
    "Birch",
    "CluStream",
    "StreamLSearch",
]

ESTIMATORS: dict[str, type[NativeEstimator]] = {
    "auto": AutoCluster,
    "kmeans": KMeans,
    "spherical": SphericalKMeans,
    "minibatch": MiniBatchKMeans,
    "global": GlobalKMeans,
    "global-minibatch": GlobalMiniBatchKMeans,
    "balanced": BalancedKMeans,
    "bisecting": BisectingKMeans,
    "rpkm": RPKM,
    "trilevel": TriLevelKMeans,
    "bilayer": BiLayerKMeans,
    "subspace": SubspaceKMeans,
    "medoids": KMedoids,
    "medians": KMedians,
    "kcenter": KCenter,
    "affinity": AffinityPropagation,
    "meap": MEAP,
    "frsde": FRSDE,
    "frsmeap": FRSMEAP,
    "hdbscan": HDBSCAN,
    "dbscan": DBSCAN,
    "optics": OPTICS,
    "meanshift": MeanShift,
    "agglomerative": AgglomerativeClustering,
    "mst": SpanningTreeCut,
    "spectral": SpectralClustering,
    "leiden": Leiden,
    "gmm": GaussianMixture,
    "fuzzy": FuzzyCMeans,
    "mec": MEC,
    "wcomec": WCoMEC,
    "comec": CoMEC,
    "cofkm": CoFKM,
    "twkmeans": TWKMeans,
    "combkm": CombKM,
    "lssmtc": LSSMTC,
    "drcc": DRCC,
    "streaming": StreamingKMeans,
    "birch": Birch,
    "clustream": CluStream,
    "lsearch": StreamLSearch,
}
