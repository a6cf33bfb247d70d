"""The gallery's `save` calls, image links and files agree. tests/test_docs.py executes the calls."""

import re
from pathlib import Path

import pytest
from PIL import Image

DOCS = Path(__file__).parents[3] / "docs"


def test_saved_files_match_image_links_and_directory():
    page = (DOCS / "gallery.md").read_text("utf-8")
    saved = re.findall(r'\.save\("(.+?)"', page)
    assert saved == re.findall(r'src="gallery/(.+?)"', page)
    assert sorted(saved) == sorted(path.name for path in (DOCS / "gallery").iterdir())


def test_width_is_the_size_of_its_picture_in_points():
    links = re.findall(r'src="gallery/(.+?\.png)" width="(\d+)"', (DOCS / "gallery.md").read_text("utf-8"))
    assert links
    for filename, width in links:
        with Image.open(DOCS / "gallery" / filename) as image:
            assert int(width) == pytest.approx(image.width * 72 / image.info["dpi"][0], abs=1), filename
