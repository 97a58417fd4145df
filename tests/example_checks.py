"""What must hold after the calls in the docs' examples. Their scans are noisy unit spheres, and their meshes cubes."""

from pathlib import Path

import numpy as np
from PIL import Image
from shapes import cube, rms, sphere

from pcfix import Cloud, Denoiser, read
from pcfix.cloud.arrays import as_array
from pcfix.cloud.fields import ABOVE_SURFACE

from_sphere, from_cube = sphere(1).distance, cube(1).distance


def points_of(given):
    return given.points if isinstance(given, Cloud) else as_array(given)


def denoised(result, given, **_):
    assert result.points.shape == points_of(given).shape
    assert rms(from_sphere(result.points.reshape(-1, 3))) < 0.9 * rms(from_sphere(points_of(given).reshape(-1, 3)))


def completed(result, given, holes=None, **_):
    assert np.array_equal(result.points[~result.generated], points_of(given))
    assert np.isfinite(result.points).all() and (holes or result.generated.any())


def upsampled(result, given, factor=4, **_):
    assert len(result.points) == factor * len(points_of(given))
    assert rms(from_sphere(result.points[result.generated])) < 1.5 * rms(from_sphere(points_of(given)))


def evaluated(found, given, mesh, tolerance=None, **_):
    points = found.alignment.apply(points_of(given)) if found.alignment else points_of(given)
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    half_side = (high - low).mean() / 2
    expected = from_cube((points - (low + high) / 2) / half_side) * half_side
    np.testing.assert_allclose(found.deviations, expected, atol=1e-9)
    assert found.metrics.get("within_tolerance") == (tolerance and np.mean(np.abs(expected) <= tolerance))


def written(notes, path, cloud, **_):
    stored = read(path)
    if isinstance(cloud, Cloud):  # not chunks, which are used up
        np.testing.assert_allclose(stored.points, cloud.points, atol=2e-3)
        assert cloud.fields.keys() - {ABOVE_SURFACE} <= stored.fields.keys()
        assert len(cloud.polygons or ()) == len(stored.polygons or ())


def drawn(nothing, path, clouds, **_):
    panels = np.array_split(np.array(Image.open(path))[40:-70], len(clouds), axis=1)
    assert all(len(np.unique(panel)) > 50 for panel in panels)


def trained(state, run, **_):
    assert state.step == 1 and np.isfinite(state.best)
    assert Denoiser(model=Path(run, "model.safetensors")).denoise_all([sphere(100).points])[0].points.shape == (100, 3)


# Each is given the call's result, and then its arguments.
CHECKS = {
    "pcfix.denoise": denoised,
    "pcfix.complete": completed,
    "pcfix.upsample": upsampled,
    "pcfix.evaluate": evaluated,
    "pcfix.write": written,
    "pcfix.evaluation.picture.render": drawn,
    "pcfix.training.loop.train": trained,
}
