import numpy as np
import pytest
from scipy.spatial import KDTree
from shapes import rms

from pcfix.simulation import foliage, junk, scanners, scans
from pcfix.simulation.noise import measure, rounded
from pcfix.simulation.returns import Material
from pcfix.simulation.scenes import Scene
from pcfix.simulation.shapes.primitives import UP, unit

MAKERS = [scans.town, scans.forest, scans.street, scans.garden, scans.yard, scans.flat, scans.wall, scans.plate]
SCANNERS = [scanners.AERIAL, *scans.ON_THE_GROUND]


def scan_of(maker, seed=0, count=1500):
    return scans.simulate(scans.ScanRequest(np.random.default_rng(seed), count), {maker: 1})


@pytest.mark.parametrize("maker", [*MAKERS, scans.orchard, foliage.grove, foliage.thicket, foliage.sprays])
def test_a_scan_repeats_and_has_the_noise_that_it_reports(maker):
    scan = scan_of(maker)
    assert scan.points.shape == (1500, 3) and np.array_equal(scan.points, scan_of(maker).points)
    along_normals = ((scan.points - scan.truth.points) * scan.truth.normals).sum(1)
    assert rms(along_normals) == pytest.approx(rms(scan.noise), rel=0.25)


@pytest.mark.parametrize("scanner", SCANNERS, ids=lambda scanner: scanner.name)
def test_every_scanner_covers_level_ground_at_about_one_point_a_unit_of_area(scanner):
    rng = np.random.default_rng(1)
    truth = Scene(rng, 20, 0).scan(scanner.sweeps(rng, 20, UP))
    assert not truth.points[:, 2].any()
    assert np.count_nonzero(np.linalg.norm(truth.points, axis=1) < 12) == pytest.approx(np.pi * 144, rel=0.25)


def test_a_depth_camera_errs_along_its_rays_and_in_steps():
    rng = np.random.default_rng(0)
    truth = Scene(rng, 20, 0).scan(scanners.DEPTH_CAMERA.sweeps(rng, 20, UP))
    points = measure(rng, truth, scanners.DEPTH_CAMERA, 0.3).points
    assert unit(points - truth.sensors) == pytest.approx(unit(truth.points - truth.sensors))
    assert len(np.unique(points[:, 2].round(1))) < 20 and points[:, 2].std() == pytest.approx(0.3, rel=0.4)


def test_rounding_puts_each_point_on_a_lattice_once():
    scan = rounded(np.random.default_rng(0), scan_of(scans.flat), 0.8)
    squared = (KDTree(scan.points).query(scan.points, 2)[0][:, 1] / 0.8) ** 2
    assert squared == pytest.approx(squared.round()) and squared.min() == pytest.approx(1)


@pytest.mark.parametrize("make", [junk.strays, junk.clumps])
def test_only_what_stands_clear_of_the_surface_is_junk(make):
    clean = scan_of(scans.flat)
    scan = junk.with_junk(clean, make(np.random.default_rng(0), clean))
    is_junk = scan.truth.materials == Material.JUNK
    assert is_junk[1500:].any() and not is_junk[:1500].any()
    assert KDTree(clean.truth.points).query(scan.points[is_junk])[0].min() > 1.5


def test_mixed_pixels_hang_between_a_board_and_its_wall():
    scan = scan_of(scans.boards, seed=0, count=4000)
    heights, is_junk = scan.truth.points[:, 2], scan.truth.materials == Material.JUNK
    assert is_junk.sum() > 10 and 0 < heights[is_junk].min() < heights[is_junk].max() < heights[~is_junk].max()
