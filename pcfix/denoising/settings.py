"""What the user chooses about denoising, and the constants that were tuned."""

import math
from dataclasses import dataclass

from pcfix.errors import UsageError
from pcfix.models.registry import Model

CHOICES = {"along": (None, "any", "normal", "z", "ray"), "normals": ("refresh", "keep", "add")}


@dataclass(frozen=True, kw_only=True)
class DenoisingOptions:
    """Distances are in the cloud's unit, or in metres where it is in degrees."""

    fast: bool = False  # the light network, or the first two steps of `model`
    noise: float | None = None  # the points' RMS distance from their surface; None estimates it
    max_move: float | None = None  # 0 only finds the outliers
    along: str | None = None  # "any", "normal", "z" or "ray"; None chooses
    classes: tuple[int, ...] | None = None  # only points of these classes move
    normals: str = "refresh"  # those of moved points; or "keep" them all, or "add" them where there are none
    outlier_threshold: float = 0.3  # the chance above which a point is an outlier
    model: Model = None
    surface_model: Model = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.noise is not None and not 0 < self.noise < math.inf:
            raise UsageError(f"the noise level must be a distance above 0, not {self.noise}")
        if self.max_move is not None and not self.max_move >= 0:
            raise UsageError(f"the longest move must be a distance of 0 or more, not {self.max_move}")
        if not 0 < self.outlier_threshold <= 1:
            raise UsageError(f"the outlier threshold is a chance above 0 and up to 1, not {self.outlier_threshold}")
        if self.classes is not None and not all(number in range(256) for number in self.classes):
            raise UsageError(f"classes are whole numbers from 0 to 255, not {self.classes}")
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(
                    f"{name} must be one of {', '.join(filter(None, choices))}, not {getattr(self, name)!r}"
                )


@dataclass(frozen=True)
class Tuning:
    """A spacing is the usual distance between neighbours. A pair is where a fade starts, and where it is complete."""

    fewest_points: int = 200  # with fewer the network does more harm than good

    # The sensor's noise level, and the limit on a move
    smoothest: float = 0.1  # the share of a region's cells that is taken to show nothing but noise
    # A region of so many points has a level of its own if its rougher cells are at most so many times its smoother.
    even_regions: tuple[tuple[int, float], ...] = ((6000, 1.7), (2000, 1.22))
    estimate_spread: float = 1.6  # times that of the smoothest cells: estimates up to it differ only by chance
    flattest_fit: float = 0.5  # in noise levels: the scatter of 8 points about their plane, in the smoothest tenth
    fair_fit: tuple[float, float, float] = (0.45, 0.17, 3e-4)  # its least width, length in cell radii, and thickness
    even_density: float = 2.5  # the most that cell radii differ by, in a scan for which those fits count
    misread: float = 2.0  # times the level of those fits: a higher one from the denoiser is not believed
    sparse_noise: float = 0.04  # in local scales, at most, for that; heavier noise that is smooth also fits well
    densest: float = 0.25  # of the usual cell radius: smaller cells, as on a scanner's own tripod, set no overall level
    too_fine: float = 0.008  # in local scales: a level that the denoiser cannot measure in the midst of detail
    mistaken: tuple[float, float] = (4, 0.005)  # it is then told, if it found so many times the level on this share
    drowned: float = 0.135  # of the cloud's radius: what seems this noisy is a small filled volume
    roughest: float = 2.0  # in noise levels; the network takes more than this for noise only where there is detail
    longest_move: float = 8.0  # in noise levels; real noise has heavy tails, and a move undoes it along three axes

    # Outliers
    tail: float = 0.5  # in local scales: a longer move is to a surface, and not about within a clump
    # In noise levels: nearer to its surface, a point is noise. The second holds where strays outnumber such tails.
    longest_tail: tuple[float, float] = (5.5, 4.1)
    many_strays: float = 0.003  # a share of the points
    denoiser_odds: float = 8.0  # a factor; few of the points that the denoiser learnt from were outliers
    sunken_window: int = 5000  # points around a low group: wider than a courtyard
    sunken_share: float = 0.012  # of them, at most, are in the group
    sunken_gap: float = 4.0  # in local scales, of about 1.6 spacings: the empty height above it
    sunken_chance: float = 0.9

    # Foliage
    foliage_by_model: tuple[float, float] = (0.65, 0.9)  # the surface model's chance
    foliage_by_file: tuple[float, float] = (0.1, 0.25)  # the share of neighbours that the file marks
    foliage_neighbours: int = 64

    # Noise that is many spacings thick
    crowded: float = 0.4  # the surface model's mean chance over `crowd_points`
    crowd_points: int = 1000
    wide_points: int = 20_000  # thin walls and limbs also look crowded, but not over a region of this size
    fewest_in_subset: int = 500
    clumpy: tuple[float, float] = (2.7, 1.05)  # overlapping stacks: under this dimension, and noise in local scales
    # Pairs of a dimension after the moves (2 is a surface, 3 a volume) and the noise that must go with it.
    still_thick: tuple[tuple[float, float], ...] = ((2.55, 0), (2.08, 1.44))

    # Stacked frames
    most_touching: int = 30  # stacks in one connected group; a larger one is a surface
    least_kurtosis: float = 0.88  # of a Gaussian's; a ball of leaves has 0.7, and a post 0.6
    quadric_stacks: int = 20  # under one fitted quadric
    worst_fit: float = 2.5  # its squared misfit, over what the stacks' scatter predicts

    # Meshes
    fewest_edges: int = 100  # between two faces; fewer say nothing about noise
    flat_bend: float = 0.002  # radians: two faces that bend less were meant to be one plane
    flat_share: float = 0.1  # of the edges; a mesh with more flat ones is CAD, or from a sensor with depth steps
    # The share of neighbours that bend alike in a clean mesh, without such planes and with. Noise gives 0.45 to 0.5.
    bend_alike: tuple[float, float] = (0.75, 0.57)
    steepest_turn: float = 0.05  # the cosine between a face's old and new normal; above 0, as the file will round

    # Normals, and moves along one direction
    normal_neighbours: tuple[int, ...] = (16, 96)  # the second is for where the first lie on one scan line
    narrowest_plane: float = 0.2  # its width over its length
    fine_noise: float = 0.1  # in local scales; under it, nothing shows where along the surface a point belongs
    grazing: float = 0.3  # the cosine to the normal below which a direction no longer leads to the surface
    most_grazing: float = 0.25  # the share of such rays, at most, if they truly come from the sensor


TUNING = Tuning()
