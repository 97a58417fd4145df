import runpy
from pathlib import Path

import pcfix

DOCS = Path(__file__).parents[1] / "docs"


def test_the_reference_matches_the_code():
    made = runpy.run_path(str(DOCS / "generate.py"))["reference"]()
    assert (DOCS / "reference.md").read_text(encoding="utf-8") == made, "run: python docs/generate.py"
    assert all(f"\n### pcfix.{name}\n" in made for name in pcfix.__all__)
