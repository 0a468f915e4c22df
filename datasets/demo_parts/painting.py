"""Paint a scene: shapes afloat over hills. Each shape fills its box exactly."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter

from .scenes import CLASSES, Scene

ZOOM = 3  # painted large and then reduced, for smooth edges
SKIES = (  # zenith, horizon, hills
    ("#6fb1e3", "#e6f4f7", "#3f8468"),
    ("#41508f", "#f7bfa0", "#3b3560"),
    ("#8fa9e0", "#fde7d3", "#5b6f9e"),
    ("#17264d", "#5f86ad", "#12263d"),
    ("#63bcc4", "#fbf2cf", "#b07d4f"),
)
COLOURS = {
    "balloon": ("#ef5b4c", "#f58b3c", "#2a9d8f"),
    "gem": ("#2fc4b2", "#8f6fe8", "#3d8bf2"),
    "heart": ("#ec4f7c", "#e23d56", "#f279a6"),
    "kite": ("#7d5be0", "#f2762e", "#3fae6a"),
    "star": ("#ffc933", "#ffb627", "#ffd95a"),
}

Facet = tuple[np.ndarray, float]  # a polygon, and how much lighter (or darker, below 0) it is than the shape's colour
TURN = np.linspace(0, 2 * np.pi, 120)


def balloon() -> list[Facet]:
    x, y = np.sin(TURN) * (1 + 0.24 * np.cos(TURN)), -np.cos(TURN)
    stripes = [(np.column_stack([x * width, y]), shade) for width, shade in ((1, 0), (0.66, 0.75), (0.26, 0))]
    ropes = np.array([(-0.3, 0.9), (0.3, 0.9), (0.16, 1.25), (-0.16, 1.25)])
    basket = np.array([(-0.22, 1.2), (0.22, 1.2), (0.17, 1.5), (-0.17, 1.5)])
    return [(ropes, 0.5), (basket, -0.5), *stripes]


def gem() -> list[Facet]:
    a, b, c, d, e, f, g, h = np.array([(2, 0), (5, 0), (8, 0), (0, 3), (3, 3), (7, 3), (10, 3), (5, 10)])
    facets = [(a, d, e), (a, b, e), (b, e, f), (b, c, f), (c, f, g), (d, e, h), (e, f, h), (f, g, h)]
    return list(zip(map(np.array, facets), (0.3, 0.6, 0.35, 0.5, 0.1, -0.05, 0.15, -0.25), strict=True))


def heart() -> list[Facet]:
    y = -13 * np.cos(TURN) + 5 * np.cos(2 * TURN) + 2 * np.cos(3 * TURN) + np.cos(4 * TURN)
    outline = np.column_stack([16 * np.sin(TURN) ** 3, y])
    shine = np.column_stack([2.6 * np.cos(TURN) - 9, 2 * np.sin(TURN) - 6.5])
    return [(outline, 0), (outline[: len(TURN) // 2 + 1], -0.12), (shine, 0.55)]


def fan(rim: np.ndarray, shades: tuple[float, ...]) -> list[Facet]:
    """Triangles from the origin to each side of `rim`."""
    return [(np.array([(0, 0), rim[i - 1], rim[i]]), shades[i % len(shades)]) for i in range(len(rim))]


def kite() -> list[Facet]:
    return fan(np.array([(0, -1), (1, 0), (0, 2), (-1, 0)]), (0.6, 0, 0.45, -0.15))


def star() -> list[Facet]:
    angle = np.arange(10) * np.pi / 5
    return fan(np.column_stack([np.sin(angle), -np.cos(angle)]) * np.tile([1, 0.46], 5)[:, None], (0.25, -0.1))


SHAPES = {"balloon": balloon(), "gem": gem(), "heart": heart(), "kite": kite(), "star": star()}


def mix(a: str, b: str, share: float) -> tuple[int, ...]:
    return tuple(round(x + (y - x) * share) for x, y in zip(ImageColor.getrgb(a), ImageColor.getrgb(b), strict=True))


def landscape(rng: np.random.Generator, width: int, height: int) -> Image.Image:
    zenith, horizon, hills = SKIES[rng.integers(len(SKIES))]
    fade = Image.linear_gradient("L").resize((width, height))
    picture = Image.composite(Image.new("RGB", fade.size, horizon), Image.new("RGB", fade.size, zenith), fade)

    clouds = Image.new("L", fade.size)
    for x, y in rng.random((4, 2)) * (width, 0.55 * height):
        for dx, dy, radius in rng.uniform((-0.08, -0.012, 0.03), (0.08, 0.012, 0.06), (6, 3)) * width:
            bounds = (x + dx - radius, y + dy - radius / 2.4, x + dx + radius, y + dy + radius / 2.4)
            ImageDraw.Draw(clouds).ellipse(bounds, fill=70)
    picture.paste("white", mask=clouds.filter(ImageFilter.GaussianBlur(3 * ZOOM)))

    x = np.linspace(0, 1, 200)
    for level, depth in (0.72, 0.3), (0.81, 0.6), (0.9, 0.95):
        waves = sum(np.sin(x * rng.uniform(4, 7) * k + rng.uniform(0, 7)) * 0.035 / k for k in (1, 2.3))
        ridge = np.column_stack([x * width, (level + waves) * height]).ravel().tolist()
        ImageDraw.Draw(picture).polygon([*ridge, width, height, 0, height], fill=mix(horizon, hills, depth))
    return picture


def paint(rng: np.random.Generator, scene: Scene) -> Image.Image:
    picture = landscape(rng, scene.width * ZOOM, scene.height * ZOOM)
    draw = ImageDraw.Draw(picture)
    for thing in scene.things:
        name = CLASSES[thing.label]
        colour = str(rng.choice(COLOURS[name]))
        tilt = rng.normal(0, 0.14)
        rotation = np.array([(np.cos(tilt), np.sin(tilt)), (-np.sin(tilt), np.cos(tilt))])
        facets = [(polygon @ rotation, shade) for polygon, shade in SHAPES[name]]
        points = np.vstack([polygon for polygon, _ in facets])
        for polygon, shade in facets:
            placed = (polygon - points.min(axis=0)) / np.ptp(points, axis=0) * thing.box[2:] + thing.box[:2]
            fill = mix(colour, "white" if shade > 0 else "black", abs(shade))
            draw.polygon((placed * ZOOM).ravel().tolist(), fill=fill)
    return picture.reduce(ZOOM)
