"""Cars, vans and lorries."""

from dataclasses import dataclass

import numpy as np

from irsight.simulator.shapes.primitives import Capsule, Face, Primitive, create_circle, create_loft

PANEL, DECK, BONNET, ROOF, GLASS, WINDSCREEN, TYRE, HUB, ARCH, UNDERBODY, GRILLE, LAMP, EXHAUST = range(1, 14)


@dataclass(frozen=True, slots=True)
class BodyStyle:
    """Dimensions in metres. `cabin` holds the rear base, rear top, front top and front base as x / length."""

    length: float
    width: float
    belt_height: float
    height: float
    wheel_radius: float
    cabin: tuple[float, float, float, float]
    glazed_sides: bool = True


_STYLES = (
    BodyStyle(4.6, 1.8, 0.93, 1.44, 0.32, (-0.39, -0.22, 0.07, 0.25)),  # saloon
    BodyStyle(4.0, 1.75, 0.95, 1.48, 0.31, (-0.48, -0.35, 0.07, 0.28)),  # hatchback
    BodyStyle(4.6, 1.88, 1.1, 1.7, 0.37, (-0.49, -0.4, 0.08, 0.25)),  # SUV
    BodyStyle(4.7, 1.8, 0.95, 1.48, 0.32, (-0.49, -0.39, 0.07, 0.25)),  # estate
    BodyStyle(5.4, 1.95, 1.22, 1.88, 0.4, (-0.16, -0.13, 0.14, 0.26)),  # pickup
    BodyStyle(5.2, 1.98, 1.2, 2.2, 0.35, (-0.5, -0.48, 0.23, 0.38), glazed_sides=False),  # van
    BodyStyle(7.5, 2.4, 1.5, 3.2, 0.48, (-0.5, -0.49, 0.45, 0.49), glazed_sides=False),  # lorry
    BodyStyle(10.5, 2.5, 1.5, 3.0, 0.48, (-0.5, -0.49, 0.48, 0.5)),  # bus
)
_STYLE_WEIGHTS = (0.23, 0.22, 0.22, 0.1, 0.08, 0.09, 0.04, 0.02)


def sample_vehicle_intensities(rng: np.random.Generator) -> np.ndarray:
    """Return each material's intensity, where ambient is 0 and skin is about 1."""
    uniform = rng.uniform
    heat = uniform(0.4, 1.2) if rng.random() < 0.7 else uniform(0, 0.2)  # driven recently, or parked
    panel, sky_reflection = uniform(-0.1, 0.4), uniform(0, 0.5)
    table = np.full(EXHAUST + 1, panel)
    table[[DECK, ROOF]] -= sky_reflection * uniform(0.4, 1, 2)
    table[BONNET] = table[DECK] + heat * uniform(0, 0.6)
    table[GLASS] += uniform(-0.4, 0.25)
    table[WINDSCREEN] = table[GLASS] - sky_reflection * uniform(0, 0.7)
    table[[TYRE, HUB, ARCH, UNDERBODY]] = 0.15 + heat * uniform((0.4, 0, 0.2, 0.2), (0.9, 0.9, 0.8, 1))
    table[[GRILLE, LAMP, EXHAUST]] += heat * uniform((0.1, -0.2, 0), (1, 0.6, 1.4))
    return table


def build_vehicle(rng: np.random.Generator) -> list[Primitive]:
    """Build one road vehicle."""
    style = _STYLES[rng.choice(len(_STYLES), p=_STYLE_WEIGHTS)]
    length, half_width = style.length * rng.uniform(0.93, 1.07), style.width / 2
    belt, sill = style.belt_height * rng.uniform(0.95, 1.05), 0.7 * style.wheel_radius
    nose = belt * (rng.uniform(0.68, 0.85) if style.cabin[3] < 0.4 else 0.95)
    cowl = min(style.cabin[3], 0.44) * length
    sections = [
        (-0.5 * length, 0.82 * half_width, sill + 0.12, 0.78 * half_width, 0.9 * belt),
        (-0.46 * length, half_width, sill, 0.95 * half_width, belt),
        (cowl, half_width, sill, 0.97 * half_width, belt),
        (0.46 * length, 0.97 * half_width, sill, 0.88 * half_width, 0.4 * belt + 0.6 * nose),
        (0.5 * length, 0.72 * half_width, sill + 0.03, 0.66 * half_width, 0.9 * nose),
    ]
    primitives: list[Primitive] = [
        Face(face.vertices, BONNET, face.normal, 1)
        if face.material == DECK and face.vertices[:, 0].mean() > cowl
        else face
        for face in create_loft(sections, PANEL, DECK, layer=1)
    ]
    primitives += _build_cabin(rng, style, length, belt)
    primitives += _build_wheels(rng, style, length)
    for sign, height, material in ((1, nose, GRILLE), (-1, belt, EXHAUST)):
        x, normal = sign * length / 2, (sign, 0, 0)
        left = 0.45 * half_width
        right, top = (-left, 0.75 * height) if sign > 0 else (rng.uniform(-left, 0.5 * left), sill + 0.14)
        panels = [(left, right, sill + 0.03, top, material)]
        panels += [
            (y * 0.5 * half_width, y * 0.8 * half_width, 0.7 * height, 0.86 * height, LAMP) for y in (-1, 1)
        ]
        for y0, y1, z0, z1, panel_material in panels:
            corners = np.array([(x, y0, z0), (x, y1, z0), (x, y1, z1), (x, y0, z1)])
            primitives.append(Face(corners, panel_material, normal, 2))
    for y in (-0.5 * half_width, 0, 0.5 * half_width):
        primitives.append(Capsule((-0.3 * length, y, sill), (0.36 * length, y, sill), 0.09, 0.13, UNDERBODY))
    return primitives


def _build_cabin(rng: np.random.Generator, style: BodyStyle, length: float, belt: float) -> list[Primitive]:
    xs = (np.array(style.cabin) + rng.uniform(-0.012, 0.012)) * length
    base, roof = 0.48 * style.width, (0.38 if style.height < 2 else 0.45) * style.width
    height = style.height * rng.uniform(0.96, 1.05)
    sections = [
        (xs[0], 0.88 * base, belt - 0.04, 0.88 * base, belt),
        (xs[1], base, belt - 0.04, roof, height - 0.05),
        ((xs[1] + xs[2]) / 2, base, belt - 0.04, roof, height),
        (xs[2], base, belt - 0.04, roof, height - 0.05),
        (xs[3], 0.92 * base, belt - 0.04, 0.92 * base, belt),
    ]
    faces = create_loft(sections, PANEL, ROOF, layer=3)
    windows = []
    for index, face in enumerate(faces[2:]):
        segment, is_top = index // 3, face.material == ROOF
        if (is_top and segment in (1, 2)) or (segment < 3 and not style.glazed_sides):
            continue
        centre = face.vertices.mean(0)
        pane = centre + (face.vertices - centre) * (0.9, 0.86, 0.76)
        windows.append(Face(pane, WINDSCREEN if is_top else GLASS, face.normal, 4))
    return [*faces, *windows]


def _build_wheels(rng: np.random.Generator, style: BodyStyle, length: float) -> list[Primitive]:
    radius, hub_ratio = style.wheel_radius, rng.uniform(0.5, 0.72)
    primitives: list[Primitive] = []
    for x in (-0.29 * length, 0.31 * length):
        for sign in (-1, 1):
            y, normal = sign * style.width / 2, (0, sign, 0)
            for inset in (0.03, 0.08, 0.13, 0.18):  # the tread, visible from the front and the rear
                rim = create_circle((x, y - sign * inset, radius), radius - 0.03, 4)
                primitives.append(Capsule(rim[1], rim[3], 0.04, 0.04, TYRE))
            primitives += [
                Face(create_circle((x, y - sign * 0.2, radius), radius), TYRE),
                Face(create_circle((x, y, 1.17 * radius), 1.12 * radius), ARCH, normal, 5),
                Face(create_circle((x, y, radius), radius), TYRE, normal, 6),
                Face(create_circle((x, y, radius), hub_ratio * radius), HUB, normal, 7),
            ]
    return primitives
