"""The options `width`, `font_size`, `font` and `transparent`."""

import re
from io import BytesIO

import pytest
from PIL import Image

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main
from hexq_viz.scene.fonts import get_font_directory
from support import rendering
from support.svg_document import SVG, SvgDocument, get_hierarchy


def measure_svg(picture):
    """Return the width and the smallest font size of the SVG file, in points."""
    root = SvgDocument(picture).root
    width = float(root.get("width").removesuffix("pt"))
    sizes = [
        text.get("font-size") or re.search(r"([\d.]+)px", text.get("style"))[1] for text in root.iter(f"{SVG}text")
    ]
    return width, min(map(float, sizes)) * width / float(root.get("viewBox").split()[2])


@pytest.mark.parametrize("view", ["dag", "storage"])
@pytest.mark.parametrize(("width", "points"), [("3.3in", 237.6), ("12,7 CM", 360), ("254mm", 720), ("300pt", 300)])
def test_files_have_requested_width_and_font_size(view, width, points):
    picture = viz.draw(get_hierarchy("taxi"), view, width=width, font_size=7)
    assert measure_svg(picture) == pytest.approx((points, 7), abs=0.01)
    (page,) = rendering.extract_pdf_text(picture.render("pdf"))
    assert page.size[0] == pytest.approx(points, abs=0.01)
    assert all(left >= 0 and right <= points for _, left, _, right, _ in page.words)
    png = Image.open(BytesIO(picture.render("png", 100)))
    assert (png.width, round(png.info["dpi"][0])) == (round(points / 72 * 100), 100)


@pytest.mark.parametrize("view", ["dag", "storage"])
@pytest.mark.parametrize(("unit", "step"), [("in", 0.01), ("mm", 1)])
def test_error_gives_smallest_width_that_fits(view, unit, step):
    taxi = get_hierarchy("taxi")
    with pytest.raises(hq.ModelError, match="smallest width") as error:
        viz.draw(taxi, view, width=f"1{unit}", font_size=8)
    width = float(re.search(rf"fits is ([\d.]+){unit}", str(error.value))[1])
    viz.draw(taxi, view, width=f"{width}{unit}", font_size=8)
    with pytest.raises(hq.ModelError, match="smallest width"):
        viz.draw(taxi, view, width=f"{width - step:.2f}{unit}", font_size=8)


@pytest.mark.parametrize(
    "options",
    [{"width": 3.3}, {"width": "3.3"}, {"width": "0in"}, {"width": "9999in"}, {"font_size": -1}, {"font": "no such"}],
)
def test_invalid_option_is_named(options):
    with pytest.raises(hq.ModelError, match=f"^{next(iter(options))} must be"):
        viz.draw(get_hierarchy("taxi"), **options)


@pytest.mark.parametrize("view", ["dag", "storage"])
@pytest.mark.parametrize(
    ("font", "name"),
    [("times", "STIXGeneral"), ("DejaVu Serif", "DejaVuSerif"), (get_font_directory() / "DejaVuSansMono.ttf", "Mono")],
    ids=["built-in", "family", "file"],
)
def test_font_is_embedded(view, font, name):
    pdf = viz.draw(get_hierarchy("taxi"), view, font=font).render("pdf")
    embedded_names = re.findall(rb"/FontName /(\S+)", pdf)
    assert embedded_names
    assert all(name.encode() in embedded_name for embedded_name in embedded_names)


@pytest.mark.parametrize("view", ["dag", "storage"])
@pytest.mark.parametrize("transparent", [False, True])
def test_transparent_omits_background(view, transparent):
    picture = viz.draw(get_hierarchy("taxi"), view, transparent=transparent)
    for image in (Image.open(BytesIO(picture.render("png", 30))), rendering.rasterize_svg(picture.render("svg"))):
        assert image.convert("RGBA").getpixel((1, 1))[3] == (0 if transparent else 255)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["taxi", "rooms"])
def test_export_command_fits_all_views_to_page_width(model, tmp_path):
    options = ["--format", "svg,tex", "--width", "6.9in", "--font-size", "8", "--font", "serif", "--transparent"]
    assert main(["export", model, "-o", str(tmp_path), *options]) == 0
    assert {path.stem for path in tmp_path.glob("*.tex")} == {path.stem for path in tmp_path.glob("*.svg")}
    assert {float(re.search(r'width="(.*?)pt"', path.read_text())[1]) for path in tmp_path.glob("*.svg")} == {496.8}


@pytest.mark.slow
def test_export_writes_views_that_fit_and_names_the_others(tmp_path):
    with pytest.raises(hq.ModelError, match=r"\n  storage: .*smallest width") as error:
        viz.export(get_hierarchy("taxi"), tmp_path, width="2.2in", font_size=7)
    names = {path.stem for path in tmp_path.glob("*.svg")}
    assert names
    assert names.isdisjoint(re.findall(r"\n  (\S+):", str(error.value)))
