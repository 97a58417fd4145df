import numpy as np
import pytest
from training.training_data import CUBE, box, noisy, save, sphere

from pcfix.errors import FileError, PcfixError, UsageError
from pcfix.training.complete.shapes import load_shapes
from pcfix.training.denoise import sources
from pcfix.training.denoise.sources import MeshSource, load_sources
from pcfix.training.files import find_files, group_files
from pcfix.training.settings import Settings


def settings(*data, **more):
    return Settings(task="any", arch="any", data=list(data), **more)


@pytest.mark.parametrize(
    ("roots", "pairs"),
    [
        (["set"], {"set/noisy/a.ply": "set/clean/a.xyz", "set/noisy/b.ply": "set/clean/b.off"}),
        (["noisy", "gt"], {"noisy/clean_room.ply": "gt/clean_room.ply"}),
        (["noisy_set"], {"noisy_set/a_noisy.ply": "noisy_set/a_clean.ply"}),
        (["scans-noisy", "scans-clean"], {"scans-noisy/x/a.ply": "scans-clean/x/a.ply"}),
        (["s"], {"s/noisy_10k_1/a.ply": "s/clean_10k/a.ply", "s/noisy_50k_1/a.ply": "s/clean_50k/a.ply"}),
        (["s"], {"s/Noisy/car/7/00.ply": "s/Clean/car/7.ply", "s/Noisy/car/7/01.ply": "s/Clean/car/7.ply"}),
    ],
)
def test_inputs_find_their_truths(tmp_path, roots, pairs):
    for name in [*pairs, *pairs.values()]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files = find_files([str(tmp_path / root) for root in roots], {".ply", ".xyz", ".off"})
    found = {path: group.truth for group in group_files(files, "noisy", {"clean", "gt"}) for path in group.inputs}
    assert found == {tmp_path / path: tmp_path / truth for path, truth in pairs.items()}


def test_bad_files_are_named_and_skipped(tmp_path, caplog):
    good = {"a.off": box(), "b.ply": sphere(300), "clean/far.ply": sphere(300)}
    bad = {"flat.off": box(1, 0, 0), "few.xyz": CUBE, "noisy/far.ply": sphere(300) + 3, "noisy/alone.ply": sphere(300)}
    save(tmp_path, good | bad)
    (tmp_path / "broken.ply").write_text("ply\nnonsense")
    split = load_sources(settings(str(tmp_path)))
    assert len(split.training) == len(split.held_out) == 1
    assert all(f"skipped {tmp_path / name}: " in caplog.text for name in [*bad, "broken.ply"])


def test_data_with_nothing_to_learn_from_is_refused(tmp_path):
    with pytest.raises(FileError, match="holds no point clouds"):
        load_sources(settings(str(tmp_path)))
    with pytest.raises(FileError, match="no such file"):
        load_sources(settings(str(tmp_path / "missing")))
    with pytest.raises(PcfixError, match="none of the training files"):
        load_sources(settings(save(tmp_path / "tiny", {"a.xyz": CUBE})))
    with pytest.raises(UsageError, match="--unsupervised"):
        load_sources(settings(save(tmp_path / "noisy", {"a.xyz": sphere(300)})))


def test_validation_folders_are_held_out_and_test_folders_never_read(tmp_path):
    split = load_sources(
        settings(save(tmp_path, {"train/a.off": box(), "val/b.ply": sphere(300), "test/c.off": box()}))
    )
    assert [type(source) for source in split.training] == [MeshSource]
    assert [len(source.columns) for source in split.held_out] == [300]


def test_a_runs_log_is_not_data(tmp_path):
    save(tmp_path, {"run/log.csv": sphere(300), "scans/log.csv": sphere(300)})
    (tmp_path / "run/checkpoint.safetensors").touch()
    assert list(find_files([str(tmp_path)], {".csv"})) == [tmp_path / "scans/log.csv"]


def test_a_lone_large_scan_is_split_in_space(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PART_POINTS", 600)
    split = load_sources(settings(save(tmp_path, {"a.ply": sphere(2000)}), unsupervised=True))
    assert [len(side) for side in (split.training, split.held_out)] == [3, 1]


@pytest.mark.parametrize("truth", ["same rows", "other points", "mesh"])
def test_each_noisy_point_gets_its_place_on_the_surface(tmp_path, truth):
    rng, survey = np.random.default_rng(0), np.array([5e5, 4e6, 100])
    top, other = (np.c_[rng.uniform(-0.7, 0.7, (3000, 2)), np.ones(3000)] + survey for _ in range(2))
    clean = {"same rows": top, "other points": other, "mesh": box().with_points(CUBE + survey)}[truth]
    data = save(tmp_path, {"clean/a.ply": clean, "noisy/a.ply": noisy(top, 0.01)})
    clean, normals, measured = np.split(load_sources(settings(data)).training[0].columns, 3, axis=1)
    assert np.abs(clean[:, 2]).max() < 1e-5 and np.abs(normals[:, 2]).min() > 0.999
    sideways = 0.01 if truth == "same rows" else 0
    assert (measured - clean).std(0) == pytest.approx([sideways, sideways, 0.01], abs=0.0015)


def test_the_pcn_layout_keeps_scans_in_their_shapes_frame(tmp_path):
    whole = sphere(5000) * 3 + 10
    files = {f"{side}/complete/car/7.pcd": whole for side in ("train", "val")}
    files |= {
        f"{side}/partial/car/7/0{view}.pcd": whole[whole[:, view] > 10] for side in ("train", "val") for view in (0, 1)
    }
    (shape,) = load_shapes(settings(save(tmp_path, files))).training
    assert shape.points.shape == (4096, 3) and len(shape.scans) == 2
    for points in shape.points, *shape.scans:
        assert np.linalg.norm(points, axis=1) == pytest.approx(12**-0.5, rel=0.01)


def test_the_completion3d_layout_is_read_without_its_padding(tmp_path, caplog):
    h5py = pytest.importorskip("h5py")
    padded = np.r_[sphere(500), np.zeros((1548, 3))]
    for name, points in {"gt/a": sphere(2048), "partial/a": padded, "gt/b": np.zeros(4)}.items():
        (path := tmp_path / f"train/{name}.h5").parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path, "w") as file:
            file["data"] = points
    (shape,) = load_shapes(settings(str(tmp_path))).training
    assert [len(scan) for scan in shape.scans] == [500] and len(np.unique(shape.points, axis=0)) == 4096
    assert "b.h5: its data has shape (4,)" in caplog.text


def test_columns_say_where_the_coordinates_are(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.c_[np.random.default_rng(0).normal(0, 99, 300), sphere(300)])
    (scan,) = load_sources(settings(str(tmp_path), columns="_,x,y,z")).training
    points = scan.columns[:, :3]
    radii = np.linalg.norm(points - (points.min(0) + points.max(0)) / 2, axis=1)
    assert radii.std() < 0.05 * radii.mean()
