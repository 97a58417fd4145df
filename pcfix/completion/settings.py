"""Every tuned number of completion, with its unit and its reason.

Units: a *spacing* is the side of the square of surface that one point stands for. A *radius* is that of the ball
which holds nine in ten of a scan's points. A *voxel* is a cell of the grid on which a solid is built.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class CompletionSettings:
    # The normalised scan
    fewest_points: int = 32  # points; fewer show no shape
    sample_points: int = 100_000  # points; a larger scan is judged by a random sample, which bounds the time
    sketch_points: int = 8192  # points; enough to pick evenly spread ones from
    even_points: int = 1024  # points that stand for the scan by area, whatever its density
    neighbours: int = 12  # points that give a normal and a spacing
    dense_points: int = 3000  # points; in a sparser scan, chance gaps are as large as small holes
    remote: float = 5.0  # usual neighbour distances; a point with nothing this near is a stray
    sparse: float = 2.2  # usual neighbour distances; where there are strays, so is a point this sparse...
    isolated: float = 2.0  # ...if it is also this many times sparser than its neighbours
    stray_share: float = 0.04  # of a scan that may be astray: in far clumps, under its ground, or behind a wall

    # Boundaries
    boundary_neighbours: int = 28  # points among which a boundary point has an empty sector
    open_angle: float = 105  # degrees; random sampling leaves so wide a sector empty at one point in 300
    lopsided: float = 0.18  # of a neighbourhood's reach; its centre lies this far from a boundary point
    sheet_thickness: float = 0.2  # spacings; thicker neighbourhoods are edges, tips or foliage, unless all are
    sheet_width: float = 0.33  # of a neighbourhood's length; 0.5 at a boundary, less on a limb or a scan line
    boundary_link: float = 5  # spacings between the points of one boundary
    fewest_on_boundary: int = 6  # points; chance leaves smaller groups
    fewest_on_loop: int = 12  # points; a shorter stretch is not taken for an opening
    sparser: float = 1.17  # times the spacing behind it that a boundary seems to have; 1.3, and 1.05 at a sharp edge

    # Holes
    narrowest_hole: float = 2.5  # spacings of empty radius; random sampling leaves 2.2 once in 100,000 points
    room_ahead: float = 0.7  # of that radius must be empty ahead of a boundary, before a hole is looked for
    surely_empty: float = 1.5  # spacings; a place this far from every point may be in a hole
    hole_facing: float = 0.3  # cosine; round a hole the surface heads for its middle, unlike at a tube's mouth
    level_sheet: float = 0.7  # cosine between a sheet's normal and those of its own points
    halo: float = 1.5  # of the largest hole's size; a tile sees this far, to hold a hole and its surroundings
    open_edge: float = 3.2  # spacings; a longer edge between neighbours spans a hole, or the gap between objects
    seam: float = 0.6  # spacings left free between a patch and the scan, so that the density runs on evenly
    widest_curved_hole: float = 0.5  # radii; beyond this the surroundings say little about the middle
    boundary_met: float = 0.75  # of a boundary that a curved patch must meet, and of the patch's own border
    same_sheet: float = 25  # degrees between normals that still lie on one facet
    facets_explain: float = 0.9  # of a hole's surroundings, or else it is filled smoothly
    facets_share: float = 0.15  # of a facet's points; facets that share more run into each other smoothly
    fewest_on_facet: int = 10  # points; a quadric has ten weights
    error_slope: float = 0.05  # expected error of a patch for each unit of distance from its boundary
    flat_loop: float = 0.9  # spacings by which most of a flat loop leaves its plane; a clean cut leaves 0.5
    two_layers: float = 2.1  # kurtosis across a wall; one noisy layer has about 2.7, and two layers 1
    steep_wall: float = 0.85  # cosine; a surface that meets its flat loop more steeply gets a flat base
    widest_flat_base: float = 0.9  # of the scan's area; a larger opening is the outline of a sheet
    widest_base: float = 0.36  # of the scan's area; a larger uneven opening is the outline of a single view

    # The ground plane and what stands on it
    fewest_with_ground: int = 1500  # points; in fewer, a table seen from below looks just like a thing on a floor
    plane_slab: float = 0.025  # radii from a trial plane within which a point votes for it
    plane_share: float = 0.08  # of a scan's area that a ground plane must hold
    steepest_ground: float = 30  # degrees from level, where up is known
    ground_margin: float = 0.1  # of the objects' size by which ground reaches beyond them, unlike their own base
    thinnest_ground: float = 0.004  # radii; even a noiseless plane is given this thickness
    wall_length: float = 0.8  # of the ground's width; a longer thing at its edge is a wall
    footprint_overlap: float = 0.3  # of a piece that lies over or under another, which makes them one object
    hovering: float = 0.4  # of a piece's height; if it begins further up, it belongs to a neighbour
    fragment_reach: float = 0.2  # of an object's size; how far from it such a piece, or a small one, may be
    objects_apart: float = 0.5  # of their size; without ground, nearer pieces may be one object seen in part
    smallest_object: float = 0.02  # of the largest one's area; less is a fragment of its neighbour, or debris

    # Scenes
    fewest_in_scene: int = 8000  # points; a smaller cloud is never refused
    most_objects: int = 40  # on one plane; more make a scene
    few_objects: int = 3  # on one plane; so few are no street, however sparse the ground around them
    largest_object: float = 8  # metres or feet of radius, in a georeferenced or classified cloud
    scene_falloff: float = 3.5  # times the usual spacing, at a scene's far end; objects stay under 2.5
    clutter: float = 0.3  # thickness over length of a hundredth of a scan, above which it is no surface at that scale
    cluttered_falloff: float = 2.2  # the falloff that marks a large and cluttered scan as a scene
    foliage: float = 0.42  # thickness over length of a point's neighbours, above which they fill a volume
    wall_share: float = 0.04  # of a room's area that a wall, floor or ceiling holds
    furniture: float = 0.8  # radii across; smaller things within such walls are furniture, not shelves
    terrain_relief: float = 0.2  # of its width; terrain is lower than this...
    terrain_roughness: float = 0.035  # ...and rougher than this, measured as `clutter` is; a board or a dish is not

    # The viewpoint
    sensor_distances: tuple[float, float] = (1.2, 40)  # radii between a scan and an origin that may be its sensor
    edge_on: float = 0.03  # cosine; a sensor sees nothing so edge on, but an origin in a turntable's plane does
    most_hidden: float = 0.02  # of the points that may be hidden from a viewpoint, at depth edges

    # The model's points
    whole_points: int = 16_384  # points over the whole shape, at the least
    most_unseen_points: int = 1_000_000  # points; more would add nothing to a guess
    same_surface: float = 0.035  # radii; how far off a scanned surface the model may draw that same surface
    thinnest_part: float = 0.008  # radii; where it draws that surface exactly, further points are a part's back
    unseen_seam: float = 0.012  # radii left free beside the scan's edge, at the most
    spanned: float = 1.3  # spacings beside a scan's points within which it covers the model's surface
    nearly_whole: float = 0.25  # of the shape far from the scan; with less, and...
    nearly_closed: float = 0.06  # ...less of the scan on a boundary, a missing piece must begin at one...
    boundary_votes: float = 0.4  # ...with this share of its points
    sunken: float = 0.1  # radii under the ground; points down to here are the underside, and are lifted
    least_seen: float = 0.1  # of its shape that a scan is taken to span, which bounds the number of new points
    confident: float = 0.7  # of the model's points, surest first, that further points are put between

    # Solids
    coarse_voxels: int = 120  # along the diagonal, to tell inside from outside; the mesh has twice as many
    widest_sample: float = 3  # voxels; a lone point stands for no wider a square
    opacity: float = 4  # optical depth of a surface that was measured, or that the model is sure of
    haze_opacity: float = 2  # of the model's other points, which are smeared out so that no light leaks between
    glow: float = 1.7  # brightness of a surface's outer side, seen square on; the sky has 1, which is also the limit
    inside_openness: float = 0.4  # of the sky's brightness; a darker voxel is inside
    hollow_openness: float = 0.25  # of all directions; measured walls that leave fewer open may surround a hollow
    shell_density: float = 0.15  # surface for each voxel, above which a voxel is part of the object
    pull_depth: float = 6  # voxels; deeper points are inside the object, and do not draw its surface
    pull_level: float = 0.15  # voxels that the surface stays outside the points, so that thin parts survive
    pull_damping: float = 0.03  # surface for each voxel at which points draw the surface half way to them
    trusted_error: float = 0.8  # voxels of expected error at which a point shapes fine detail half as much
    guess_blur: float = 3  # voxels over which those points are smeared, and the surface among them is smoothed
    detail_reach: float = 1.8  # spacings, or voxels if those are larger, over which tangent planes are blended
    detail_weight: float = 0.15  # of a whole surface's weight, from which tangent planes alone decide
    thinnest_wall: float = 1  # voxels of the mesh; a surface that was seen from one side gets this thickness
    smallest_part: float = 0.005  # of the measured points; a loose part that holds fewer is dropped


SETTINGS = CompletionSettings()
