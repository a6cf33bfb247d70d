"""Run the code on the gallery's page, and update its pictures and their widths: `python docs/draw_gallery.py`."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

DOCS = Path(__file__).resolve().parent
GIF_DPI = (96, 96)


def reduce_colours(image: Image.Image) -> Image.Image:
    """Return `image` with its 256 most frequent colours. `Image.quantize` would merge pale fills with white."""
    pixels = np.asarray(image.convert("RGBA")).view(np.uint32)[..., 0]
    packed_colours, indices, counts = np.unique(pixels, return_inverse=True, return_counts=True)
    colours = packed_colours.view(np.uint8).reshape(-1, 4)[:, :3]
    palette = colours[np.argsort(-counts, kind="stable")[:256]]
    result = Image.fromarray(KDTree(palette).query(colours)[1].astype(np.uint8)[indices])
    result.putpalette(palette.tobytes())
    return result


def main() -> None:
    page = (DOCS / "gallery.md").read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (DOCS / "gallery").mkdir(exist_ok=True)
    with TemporaryDirectory() as working_directory, chdir(working_directory):
        exec("\n".join(blocks), {})
        for path in sorted(Path().iterdir()):
            target = DOCS / "gallery" / path.name
            with Image.open(path) as image:
                dpi = image.info.get("dpi", GIF_DPI)
                width = round(image.width * 72 / dpi[0])  # one CSS pixel per point
                if path.suffix == ".png":  # a 256-colour palette reduces the file size by about two thirds
                    reduce_colours(image).save(target, optimize=True, dpi=dpi)
                else:
                    target.write_bytes(path.read_bytes())
            page = re.sub(rf'(src="gallery/{re.escape(path.name)}" width=)"\d+"', rf'\1"{width}"', page)
            print(f"{target.name}: {target.stat().st_size // 1000} kB")
    (DOCS / "gallery.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
