"""Clouds in Open3D windows, side by side, that all follow one camera."""

import ctypes
import math
import os
import sys
import time
from types import ModuleType
from typing import Any

import numpy as np

from pcfix.cloud import Cloud
from pcfix.cloud.fields import COLOURS, portable_fields, take
from pcfix.errors import MissingExtraError, PcfixError
from pcfix.evaluation.prepared import kept_rows, shared_frame
from pcfix.evaluation.view.colours import BACKGROUND, ColourScale
from pcfix.evaluation.view.scene import bulk, upright

DESK = (1280, 720)  # pixels that the windows share: the smallest usual screen
NO_WINDOW = "cannot open a window; `pcfix view --picture FILE.png` needs no display"


def load_open3d() -> ModuleType:
    """Imports Open3D. Raises PcfixError if it is missing, or if there is no display for it."""
    if sys.platform == "linux":
        if _x_display_answers():
            os.environ["XDG_SESSION_TYPE"] = "x11"  # or GLFW tries Wayland first, where windows cannot be placed
        elif not os.environ.get("WAYLAND_DISPLAY"):
            raise PcfixError(NO_WINDOW)
    try:
        import open3d
    except ModuleNotFoundError as error:
        raise MissingExtraError("pcfix view", "open3d") from error
    except (ImportError, OSError) as error:  # a system library, such as libGL, is missing
        raise PcfixError(f"Open3D is installed but does not load: {error}") from error
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    return open3d


def error_fields(clouds: dict[str, Cloud]) -> tuple[dict[str, np.ndarray], bool]:
    """What `pcfix eval --distances` wrote into the clouds that have it, and whether that is signed in all of them."""
    distances = {title: cloud.field("distance") for title, cloud in clouds.items()}
    sizes = {title: np.abs(values) for title, values in distances.items() if values is not None and values.ndim == 1}
    signed = {}
    for title, values in sizes.items():
        deviations = clouds[title].field("deviation")  # some scanners have a field of this name for the pulse's shape
        if deviations is not None and np.array_equal(np.abs(deviations), values, equal_nan=True):
            signed[title] = deviations
    return (signed, True) if sizes and len(signed) == len(sizes) else (sizes, False)


def show(clouds: dict[str, Cloud], up: str) -> None:
    """Opens a window for each cloud, under its title, and returns when one is closed."""
    open3d, frame = load_open3d(), shared_frame(*clouds.values())
    points = {title: upright(frame.to_metric(cloud.points), up) for title, cloud in clouds.items()}
    kept = {title: kept_rows(cloud.points, cloud.triangles()) for title, cloud in clouds.items()}
    # OpenGL draws in float32, which cannot hold survey coordinates.
    centre, radius = bulk(rows[kept[title]] for title, rows in points.items())
    errors, signed = error_fields(clouds)
    scale = ColourScale.fitted(errors.values(), signed)
    key = f"blue: {-scale.limit:g}, red: {scale.limit:+g}" if signed else f"yellow: {scale.limit:g} or more"
    columns = len(clouds) if len(clouds) <= 3 else math.ceil(math.sqrt(len(clouds)))
    width, height = DESK[0] // columns, DESK[1] // math.ceil(len(clouds) / columns)
    windows = []
    try:
        for number, (title, cloud) in enumerate(clouds.items()):
            window = open3d.visualization.Visualizer()
            caption = f"{title} ({key})" if title in errors else title
            left, top = number % columns * width, number // columns * height + 30
            if not window.create_window(caption, width, height - 30, left, top):
                raise PcfixError(NO_WINDOW)
            windows.append(window)
            colours = scale.colours(errors[title]) / 255 if title in errors else _own_colours(cloud)
            _fill(open3d, window, (points[title] - centre) / radius, kept[title], cloud.triangles(), colours)
            window.get_view_control().set_zoom(0.5 * max(1, height / width))
        _follow(windows)
    finally:
        for window in windows:
            window.destroy_window()


def _x_display_answers() -> bool:
    """Without one, as after a dropped `ssh -X`, Open3D would wait for ever on a window that nobody can see."""
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        return False
    x11.XOpenDisplay.restype = ctypes.c_void_p
    # The connection stays open: a server whose last client leaves resets itself.
    return bool(x11.XOpenDisplay(None))


def _own_colours(cloud: Cloud) -> np.ndarray | None:
    channels = take(portable_fields(cloud.fields, 8, []), COLOURS)
    lit = any(values.any() for values in channels.values())  # LAS files hold zeros for no colour
    return np.column_stack(list(channels.values())) / 255 if lit else None


def _shading(open3d: ModuleType, shape: Any) -> np.ndarray:
    """Greys that show how rough a cloud is. Open3D's own lighting would need normals that all face outwards."""
    shape.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
    light = 0.25 + 0.75 * np.abs(np.asarray(shape.normals) @ [0.2, -0.65, 0.73])
    shape.normals.clear()
    return light[:, None] * [0.9, 0.94, 1]


def _fill(
    open3d: ModuleType,
    window: Any,
    points: np.ndarray,
    kept: np.ndarray,
    triangles: np.ndarray | None,
    colours: np.ndarray | None,
) -> None:
    vectors = open3d.utility.Vector3dVector
    if triangles is None:
        shape = open3d.geometry.PointCloud(vectors(points[kept]))
        shape.colors = vectors(_shading(open3d, shape) if colours is None else colours[kept])
    else:
        faces = open3d.utility.Vector3iVector(triangles[kept[triangles].all(axis=1)].astype(np.int32))
        shape = open3d.geometry.TriangleMesh(vectors(np.where(kept[:, None], points, 0)), faces)
        shape.compute_vertex_normals()
        if colours is not None:
            shape.vertex_colors = vectors(colours)
    # Every window frames the same box, so that they start alike and strays do not shrink the view.
    box = open3d.geometry.AxisAlignedBoundingBox([-1, -1, -1], [1, 1, 1])
    window.add_geometry(box)
    window.remove_geometry(box, reset_bounding_box=False)
    window.add_geometry(shape, reset_bounding_box=False)
    options, control = window.get_render_option(), window.get_view_control()
    options.background_color, options.point_size, options.mesh_show_back_face = np.array(BACKGROUND) / 255, 2, True
    control.set_up([0, 0, 1])
    control.set_front([0.43, -0.75, 0.5])


def _follow(windows: list[Any]) -> None:
    """Copies the camera of whichever window was moved to the others."""
    seen = [window.get_view_status() for window in windows]
    while all(window.poll_events() for window in windows):
        views = [window.get_view_status() for window in windows]
        moved = next((view for view, earlier in zip(views, seen, strict=True) if view != earlier), None)
        if moved:
            for window in windows:
                window.set_view_status(moved)
                window.update_renderer()
            seen = [window.get_view_status() for window in windows]
        time.sleep(0.005)
