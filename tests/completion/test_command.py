import json
from pathlib import Path

import numpy as np
import pytest
from shapes import is_closed, sphere, woodland

import pcfix
from pcfix.models.network import network_class
from pcfix.models.weights import save_network


@pytest.fixture
def scan(command):
    points = sphere(2000).points
    points = points[points[:, 2] > 0]
    colours = dict.fromkeys(("red", "green", "blue"), np.where(points[:, 0] > 0, 200, 20).astype(np.uint8))
    pcfix.write("scan.ply", pcfix.Cloud(points, colours | dict(zip(("nx", "ny", "nz"), points.T, strict=True))))
    return pcfix.read("scan.ply")


def test_measured_rows_come_first_and_new_ones_are_marked_and_coloured(command, scan):
    assert command("complete scan.ply -o whole.ply").code == 0
    whole, count = pcfix.read("whole.ply"), len(scan)
    assert np.array_equal(whole.points[:count], scan.points)
    assert all(np.array_equal(whole.fields[name][:count], values) for name, values in scan.fields.items())
    assert np.array_equal(whole.fields["generated"], np.arange(len(whole)) >= count)
    assert np.array_equal(whole.fields["expected_error"] > 0, whole.fields["generated"])
    assert (whole.fields["red"][whole.points[:, 0] > 0.3] == 200).all()
    assert (whole.fields["object"] == 1).all()
    assert np.linalg.norm(whole.normals, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.mean((whole.normals * whole.points).sum(1)[count:] > 0) > 0.95


@pytest.mark.parametrize("output", ["whole.stl", "whole.ply --mesh", "whole.obj --mesh", "whole.off --mesh"])
def test_a_mesh_is_still_closed_when_it_is_read_back(command, scan, output):
    assert command(f"complete scan.ply -o {output}").code == 0
    mesh = pcfix.read(output.split()[0])
    assert is_closed(mesh.triangles())
    if "ply" in output:
        on_scan = (np.linalg.norm(mesh.points, axis=1) > 0.98) & (mesh.points[:, 2] > 0)
        assert (mesh.fields["red"][mesh.points[:, 0] > 0.3] == 200).all()
        assert mesh.fields["expected_error"][mesh.fields["generated"] == 1].mean() > 0.01
        assert np.median(mesh.fields["expected_error"][on_scan]) == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-o out.las --mesh", "holds no faces"),
        ("--in-place --mesh", "leaves out the measured points"),
        ("-o out.ply --viewpoint 1,2", "three numbers"),
        ("-o out.ply --holes 0", "above 0"),
        ("-o out.ply --holes 1 --points 9", "cannot be combined"),
    ],
)
def test_wrong_usage_is_named(command, scan, options, complaint):
    ran = command(f"complete scan.ply {options}")
    assert ran.code == 2
    assert complaint in ran.err


def test_las_uses_its_synthetic_flag(command, scan):
    assert command("complete scan.ply -o whole.las --points 500 --up -z").code == 0
    assert pcfix.read("whole.las").fields["synthetic"].tolist() == [0] * len(scan) + [1] * 500


def test_a_refused_file_does_not_stop_the_others(command, scan):
    pcfix.write("forest.ply", woodland()[0])
    pcfix.write("few.ply", np.eye(3))
    pcfix.write("ball.ply", sphere(17_000).points)
    ran = command("complete forest.ply scan.ply few.ply ball.ply -o out/ --report run.json")
    assert ran.code == 1
    assert "forest.ply: this looks like terrain" in ran.err
    assert "few.ply: 3 distinct points are too few" in ran.err
    assert "already complete" in ran.err
    assert sorted(path.name for path in Path("out").iterdir()) == ["ball.ply", "scan.ply"]
    assert json.loads(Path("run.json").read_text())["failed"] == 2


def test_the_shape_alone_never_replaces_the_scan(command, scan):
    assert command("complete scan.ply --in-place --shape-only").code == 2


def test_a_model_with_a_fixed_count_works_but_cannot_serve_points(command, scan):
    save_network(network_class("pn-tree")(), "tree.safetensors")
    ran = command("complete scan.ply -o out.ply --model tree.safetensors --points 99")
    assert ran.code == 2
    assert "--points needs a model" in ran.err
    assert command("complete scan.ply -o out.ply --model tree.safetensors --shape-only").code == 0
    assert len(pcfix.read("out.ply")) == 2048
    assert "expected_error" not in pcfix.read("out.ply").fields


def test_clouds_in_one_batch_give_what_they_give_alone(scan):
    completer, clouds = pcfix.Completer(device="cpu", shape_only=True), [scan.points, np.eye(3), scan.points[:300]]
    alone = completer.complete_all(clouds)
    completer.batch_clouds = 3
    together = completer.complete_all(clouds)
    assert isinstance(together[1], pcfix.PcfixError)
    assert all(np.abs(alone[i].points - together[i].points).mean() < 0.01 for i in (0, 2))
