"""An episode as a GIF: the environment, beside the call stack of sub-MDPs."""

from collections.abc import Sequence
from copy import replace
from functools import cache
from io import BytesIO
from itertools import accumulate

from PIL import Image

from hexq_graph.hierarchy.execution import Episode, Step
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count, format_short_number, format_value
from hexq_graph.utils.validation import check_integer, check_limit
from hexq_viz.components.environment.world import World
from hexq_viz.components.fitting import wrap_to_width
from hexq_viz.components.labels import format_sub_mdp_label
from hexq_viz.figure.frame import add_frame
from hexq_viz.figure.picture import MAX_PIXELS, Picture
from hexq_viz.scene.canvas import Canvas, Shape, Stroke
from hexq_viz.scene.geometry import Box
from hexq_viz.theme import Theme
lazy from hexq_viz.backends.painter import to_image

MAX_FRAMES, MAX_STACK = 100, 8
_ROW_HEIGHT, _INDENT, _SPRITE_MARGIN = 27, 9, 3


class Animation(Picture):
    """A GIF, with a frame for each step and one for the end. It has 96 dots per inch by default."""

    default_dpi, default_pixels = 96, 1_000_000

    def __init__(self, title: str, background: Canvas, frames: Sequence[Canvas]) -> None:
        self.title, self._background, self._frames = title, background, frames
        self._box = background.box

    @property
    def formats(self) -> tuple[str, ...]:
        return ("gif",)

    @property
    def size(self) -> tuple[float, float]:
        size = self._box.size * self._background.theme.scale
        return size.real, size.imag

    @property
    def min_font_size(self) -> float:
        shapes = (shape for canvas in (self._background, *self._frames) for shape in canvas.shapes)
        return min(shape.font_size for shape in shapes if shape.label) * self._background.theme.scale

    def _render_format(self, format: str, dpi: float) -> bytes:
        pixel_count = len(self._frames) * self.size[0] * self.size[1] * (dpi / 72) ** 2
        check_limit(pixel_count, 4 * MAX_PIXELS, "pixels in this animation", "lower the dpi or the horizon")

        theme = self._background.theme
        scale, sprite_theme = theme.scale * dpi / 72, replace(theme, transparent=True)
        opaque_background = replace(self._background, theme=replace(theme, transparent=False))
        background = to_image(opaque_background, self._box, dpi).convert("RGB")

        @cache
        def render_sprite(shape: Shape) -> Image.Image:
            return to_image(Canvas(sprite_theme, [shape]), shape.box.add_margin(_SPRITE_MARGIN), dpi)

        def render_frame(frame: Canvas) -> Image.Image:
            """Paste the cached sprites of `frame` on the background, so that each shape is painted once."""
            composite = background.copy()
            for shape in frame.shapes:
                sprite_image = render_sprite(replace(shape, centre=0))
                corner = (shape.box.add_margin(_SPRITE_MARGIN).top_left - self._box.top_left) * scale
                composite.paste(sprite_image, (round(corner.real), round(corner.imag)), sprite_image)
            return composite

        images = map(render_frame, self._frames)
        sample = render_frame(self._frames[0]).resize((240, 160), Image.Resampling.NEAREST)
        sample = sample.point(lambda intensity: 255 if intensity > 249 else intensity)  # keeps white exact
        palette = sample.quantize(255)
        first, *rest = (frame_image.quantize(palette=palette, dither=Image.Dither.NONE) for frame_image in images)
        buffer, duration_ms = BytesIO(), 600 if len(rest) < 30 else 250
        durations = [duration_ms] * len(rest) + [2000]
        first.save(buffer, "gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
        return buffer.getvalue()


def draw_animation(episode: Episode, theme: Theme, *, horizon: int = MAX_FRAMES) -> Animation:
    """Draw a frame for each of the first `horizon` steps, with the state, the active sub-MDPs and the action."""
    horizon = check_integer("horizon", horizon)
    if not episode.steps:
        raise ModelError("cannot animate an episode with 0 steps")
    mdp, steps = episode.hierarchy.mdp, episode.steps[:horizon]
    world = World(mdp, theme)
    background = world.build_canvas()
    stacks = [
        [
            (wrap_to_width(theme, name, 10, theme.max_width - 24 - _INDENT * depth), level)
            for depth, (name, level) in enumerate(_list_stack_labels(step))
        ]
        for step in steps
    ]
    row_height = _ROW_HEIGHT + 12 * max(name.count("\n") for stack in stacks for name, _ in stack)
    captions = [f"Step {step_index + 1} of {len(episode):,}" for step_index in range(len(steps))]
    captions.append("Done" if episode.done and len(steps) == len(episode) else "More steps follow")
    returns = accumulate((mdp.discount**index * step.reward for index, step in enumerate(steps)), initial=0.0)
    return_label = "discounted return" if mdp.discount < 1 else "return so far"
    headings = [
        f"{caption}\n{return_label}: {format_short_number(total, 6)}" for caption, total in zip(captions, returns)
    ]
    names = [(name, depth) for stack in stacks for depth, (name, _) in enumerate(stack)]
    names += [(heading, 0) for heading in headings]
    width = max(background.measure_text(name, 10).real + 24 + _INDENT * depth for name, depth in names)
    corner = complex(background.box.right + 26, background.box.top)
    if background.box.size.real + 26 + width > theme.max_width:
        corner = complex(background.box.centre.real - width / 2, background.box.bottom + 12)
    background.add_panel(
        Box.from_points([corner, corner + complex(width, 40 + row_height * len(stacks[0]))]), None, rounded=False
    )

    frames = []
    for step_index, (heading, stack) in enumerate(zip(headings, [*stacks, []])):
        frame = Canvas(theme)
        if stack:
            world.draw_pieces(frame, steps[step_index].state)
        else:
            world.draw_pieces_after(frame, steps[-1])
        frame.add_text(corner + 14j, heading, 10.5, align="left")
        for depth, (name, level) in enumerate(stack):
            size = complex(width - _INDENT * depth, row_height - 5)
            centre = corner + complex(_INDENT * depth, 38 + row_height * depth) + size / 2
            colour = theme.get_level_colour(level)
            shape, fill = "rounded" if level else "box", theme.blend_with_background(colour)
            frame.add_shape(shape, centre, size, name, fill=fill, stroke=Stroke(colour), font_size=10)
        frames.append(frame)
    title = f"An episode of {mdp.name}"
    notes = [f"The animation ends after {format_count(horizon, 'step')}."] * (len(steps) < len(episode))
    return Animation(title, add_frame(background, title, "", world.build_legend(), notes), frames)


def _list_stack_labels(step: Step) -> list[tuple[str, int]]:
    """Return the label and level number of the innermost active sub-MDPs, and then of the action."""
    return [
        *((format_sub_mdp_label(sub_mdp), sub_mdp.level.number) for sub_mdp in step.stack[-MAX_STACK:]),
        (format_value(step.action), 0),
    ]
