"""Whole simulated scans: a scene, a scanner and its noise. Lengths are in point spacings."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pcfix.simulation.details import poles, relief, small_things, waves, wires
from pcfix.simulation.forests import sparse_forest
from pcfix.simulation.junk import mixed_pixels, with_junk
from pcfix.simulation.noise import SimulatedScan, measure, rounded
from pcfix.simulation.returns import Material, Returns
from pcfix.simulation.sampled_meshes import rows_around
from pcfix.simulation.scanners import AERIAL, DEPTH_CAMERA, HAND_HELD, MOBILE, ROTATING, TERRESTRIAL, Scanner, view_from
from pcfix.simulation.scenes import Scene
from pcfix.simulation.shapes.plants import grass
from pcfix.simulation.shapes.primitives import UP, IndexedMesh, block, log_uniform, turned, unit

ON_THE_GROUND = {MOBILE: 0.2, TERRESTRIAL: 0.2, ROTATING: 0.12, DEPTH_CAMERA: 0.25, HAND_HELD: 0.23}


class ScanRequest(NamedTuple):
    """What a scan is made to."""

    rng: Generator
    points: int  # at least
    meshes: Sequence[IndexedMesh] = ()  # to stand in the scene

    @property
    def reach(self) -> float:
        return 0.72 * self.points**0.5

    def scanner(self, chances: Mapping[Scanner, float]) -> Scanner:
        return list(chances)[self.rng.choice(len(chances), p=list(chances.values()))]


ScanMaker = Callable[[ScanRequest], SimulatedScan]


def simulate(request: ScanRequest, makers: Mapping[ScanMaker, float]) -> SimulatedScan:
    """Exactly `request.points` neighbouring points of a scan, by one of the makers, drawn by their weights."""
    weights = np.array(list(makers.values()))
    make = list(makers)[request.rng.choice(len(makers), p=weights / weights.sum())]
    while len((scan := make(request)).points) < request.points:
        pass
    offsets = scan.truth.points - np.median(scan.truth.points, axis=0)
    view = unit(scan.truth.sensors[0] - scan.truth.points[0])  # depth counts less, so that both sides of a jump stay
    return scan.take(rows_around(offsets - 0.7 * np.outer(offsets @ view, view), np.zeros(3), request.points))


def town(request: ScanRequest) -> SimulatedScan:
    """From the air: rough and smooth ground, quarries, houses that may be only a few points wide, trees and wires."""
    rng, noise = request.rng, log_uniform(request.rng, 0.004, 0.25)
    slope = rng.choice([0, log_uniform(rng, 0.01, 0.6)], p=[0.25, 0.75])
    scene = Scene(rng, request.reach, slope, rng.choice([0, 0, 1, 3]) * (slope > 0))
    if rng.random() < 0.75:
        scene.add_houses(log_uniform(rng, 2.5, 22), rng.uniform(0.05, 0.45))
    for _ in range(rng.choice(3, p=[0.45, 0.35, 0.2])):
        scene.add_crowns(log_uniform(rng, 0.5, 7), log_uniform(rng, 0.02, 0.6))
    scanner = request.scanner({AERIAL: 0.7, HAND_HELD: 0.3})
    truth = scene.scan(scanner.sweeps(rng, request.reach, view_from(rng, 0, rng.choice([1, 20]))))
    if slope and rng.random() < 0.6:  # scree, furrows and undergrowth come in patches
        rough = (waves(rng, truth.points, 25, 90) - rng.uniform(-0.3, 1)).clip(0, 1)
        truth.points[:, 2] += rough * waves(rng, truth.points, 2.5, 12) * max(log_uniform(rng, 0.04, 0.4), 2 * noise)
    return measure(rng, _with_strands(rng, truth, scene, 0.25), AERIAL, noise)


def forest(request: ScanRequest) -> SimulatedScan:
    return measure(request.rng, sparse_forest(request.rng), AERIAL, log_uniform(request.rng, 0.01, 0.25))


def street(request: ScanRequest) -> SimulatedScan:
    """A room, a street or a plant, from the ground."""
    rng = request.rng
    scene = Scene(rng, request.reach, rng.choice([0, 0, log_uniform(rng, 0.01, 0.2)]))
    scene.add_structures(int(log_uniform(rng, 2, 25)), log_uniform(rng, 0.15, 1.2) * request.reach, request.meshes)
    return _from_the_ground(request, scene, log_uniform(rng, 0.02, rng.choice([0.4, 1.3])))


def garden(request: ScanRequest) -> SimulatedScan:
    rng = request.rng
    scene = Scene(rng, request.reach, rng.choice([0, log_uniform(rng, 0.01, 0.25)]))
    scene.add_structures(int(rng.choice([0, int(rng.integers(2, 9))])), log_uniform(rng, 10, 55), request.meshes)
    scene.add_plants(log_uniform(rng, 2.5, 32), log_uniform(rng, 0.02, 1))
    if rng.random() < 0.3:
        scene.leaves.append(grass(rng, scene.terrain, 0.7 * request.reach))
    return _from_the_ground(request, scene, log_uniform(rng, 0.01, 0.5))


def yard(request: ScanRequest) -> SimulatedScan:
    """Open ground under wires and between poles."""
    rng, scanner = request.rng, request.scanner({AERIAL: 0.5, HAND_HELD: 0.5})
    scene = Scene(rng, request.reach, rng.choice([0, log_uniform(rng, 0.01, 0.2)]))
    truth = scene.scan(scanner.sweeps(rng, request.reach, view_from(rng, 0, 20)))
    return measure(rng, _with_strands(rng, truth, scene, 0.9), AERIAL, log_uniform(rng, 0.01, 0.25))


def boards(request: ScanRequest) -> SimulatedScan:
    """Things before a wall, mostly with mixed pixels along their outlines."""
    rng, scanner = request.rng, request.scanner({DEPTH_CAMERA: 0.65, TERRESTRIAL: 0.35})
    scene, view = Scene(rng, request.reach, 0), view_from(rng, 0, 35)
    for foot in scene.somewhere(int(rng.integers(1, 4))) * 0.6:
        size = np.exp(rng.normal(0, 0.4, 3)) * request.reach * [0.6, 0.6, rng.choice([0, 0.1])]
        board = turned(block(size, sides=rng.choice([4, 4, 30])), rng.choice([0, rng.uniform(0, 7)]))
        scene.solids.append(board + foot + view * rng.uniform(8, 120))
    truth = scene.scan(scanner.sweeps(rng, request.reach, view, passes=1))
    scan = measure(rng, truth, scanner, log_uniform(rng, 0.05, 0.8), is_white=rng.random() < 0.6)
    return with_junk(scan, mixed_pixels(rng, scan)) if rng.random() < 0.9 else scan


def flat(request: ScanRequest) -> SimulatedScan:
    """A bare floor or road, where all that shows is the scanner's error."""
    scanner = request.scanner({MOBILE: 0.35, TERRESTRIAL: 0.02, ROTATING: 0.08, DEPTH_CAMERA: 0.5, HAND_HELD: 0.05})
    truth, spacing = _panel(request, scanner, 45)
    noise = spacing * log_uniform(request.rng, *((0.03, 0.4) if scanner is MOBILE else (0.15, 1.1)))
    return measure(request.rng, truth, scanner, noise)


def terraces(request: ScanRequest) -> SimulatedScan:
    """A floor or a room in a file that rounds more coarsely than the scanner errs."""
    rng, scanner = request.rng, request.scanner({HAND_HELD: 0.7, TERRESTRIAL: 0.15, MOBILE: 0.15})
    scene, step = Scene(rng, request.reach, rng.choice([0, log_uniform(rng, 0.003, 0.05)])), log_uniform(rng, 0.12, 0.9)
    scene.add_structures(int(rng.choice([0, 0, 3])), request.reach / 2)
    truth = scene.scan(scanner.sweeps(rng, 1.1 * request.reach, view_from(rng, 0, 40)))
    return rounded(rng, measure(rng, truth, scanner, step * log_uniform(rng, 0.06, 0.6)), step)


def wall(request: ScanRequest) -> SimulatedScan:
    """A wall or a road with cracks, bolts and kerbs that are only a few noise levels high."""
    rng, scanner = request.rng, request.scanner({AERIAL: 0.15, MOBILE: 0.12, TERRESTRIAL: 0.3, HAND_HELD: 0.43})
    truth, spacing = _panel(request, scanner, 30)
    noise = spacing * (log_uniform(rng, 0.25, 1) if scanner is TERRESTRIAL else log_uniform(rng, 0.03, 0.5))
    truth.points[:, 2] += relief(rng, truth.points / spacing, noise, int(rng.integers(2, 8)))
    return measure(rng, truth, scanner, noise, is_white=rng.random() < 0.8)


def plate(request: ScanRequest) -> SimulatedScan:
    """Both faces of sheet metal, with little noise or with so much that they overlap."""
    rng, scanner = request.rng, request.scanner({TERRESTRIAL: 0.3, HAND_HELD: 0.7})
    (truth, spacing), is_noisy = _panel(request, scanner, 30, passes=2), rng.random() < 0.65
    gap = rng.uniform(1.2, 5) if is_noisy else log_uniform(rng, 0.15, 2.5)
    noise = spacing * gap / (rng.uniform(2.7, 4.5) if is_noisy else log_uniform(rng, 5, 80))
    behind = truth._replace(points=truth.points - truth.normals * truth.passes[:, None] * gap * spacing)
    return measure(rng, behind, scanner, noise, is_white=True)


def orchard(request: ScanRequest) -> SimulatedScan:
    """Many small things, with the ground taken away or not."""
    rng = request.rng
    truth = small_things(rng, int(1.2 * request.points))
    if rng.random() < 0.25:
        low, high = truth.points.min(0), truth.points.max(0)
        ground = rng.uniform(low, high, (request.points, 3)) * [1, 1, 0] + UP * low
        truth = Returns.joined([truth, Returns.placed(ground, Material.SOLID)])
    return measure(rng, truth, TERRESTRIAL, log_uniform(rng, 0.001, 0.08), is_white=True)


def _panel(request: ScanRequest, scanner: Scanner, flattest: float, passes: int | None = None) -> tuple[Returns, float]:
    """Nearly level ground, and the spacing of its points."""
    rng = request.rng
    scene = Scene(rng, request.reach, rng.choice([0, log_uniform(rng, 0.003, 0.15)], p=[0.6, 0.4]))
    view = view_from(rng, 20, 70) if scanner is ROTATING else view_from(rng, 0, rng.choice([3, flattest]))
    view = view_from(rng, 10, 65) if scanner is DEPTH_CAMERA else view
    truth = scene.scan(scanner.sweeps(rng, request.reach, view, passes))
    radii = KDTree(truth.points).query(truth.points[::50], [50])[0]
    return truth, float(np.median(radii)) / 4


def _from_the_ground(request: ScanRequest, scene: Scene, noise: float) -> SimulatedScan:
    rng, scanner = request.rng, request.scanner(ON_THE_GROUND)
    truth = scene.scan(scanner.sweeps(rng, request.reach, view_from(rng, 15, 72)))
    return measure(rng, _with_strands(rng, truth, scene, 0.1), scanner, noise)


def _with_strands(rng: Generator, truth: Returns, scene: Scene, chance: float) -> Returns:
    parts = [truth]
    if rng.random() < chance:
        parts.append(wires(rng, scene.somewhere() / 2 + UP * log_uniform(rng, 3, 35), 2 * scene.reach))
    if rng.random() < chance:
        parts.append(poles(rng, scene.somewhere(int(rng.integers(1, 10)))))
    for part in parts[1:]:
        part.sensors[:] = truth.sensors[0]
    return Returns.joined(parts)
