"""The moving least squares of Open3D and PCL. PCL's is the program pcl_mls_smoothing, in Debian's pcl-tools."""

import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import open3d as o3d

import pcfix


def open3d_mls(points: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
    """The smoothed points, and the seconds taken. It fits planes."""
    start, cloud = time.perf_counter(), o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    smoothed = np.asarray(cloud.smooth_mls(o3d.geometry.KDTreeSearchParamRadius(radius)).points)
    return smoothed, time.perf_counter() - start


def pcl_mls(points: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
    """It fits quadrics, on one core. The time is the one that it prints, without start-up and files."""
    with tempfile.TemporaryDirectory() as name:
        source, target = Path(name, "in.pcd"), Path(name, "out.pcd")
        pcfix.write(source, points.astype(np.float32))
        line = ["pcl_mls_smoothing", source, target, "-radius", str(radius), "-sqr_gauss_param", str(radius**2)]
        printed = subprocess.run(line, check=True, capture_output=True, text=True).stdout
        milliseconds = re.search(r"Computing.*?done, *([\d.e+]+) ms", re.sub(r"\x1b\[[\d;]*m", "", printed), re.DOTALL)
        return pcfix.read(target).points, float(milliseconds[1]) / 1000


SMOOTHERS = {"Open3D MLS": open3d_mls} | ({"PCL MLS": pcl_mls} if shutil.which("pcl_mls_smoothing") else {})
