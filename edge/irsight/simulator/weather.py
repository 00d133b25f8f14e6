"""The conditions of a sea scene, and its class among the five of Dong et al. (2020)."""

from dataclasses import dataclass

import numpy as np

from irsight.simulator.fields import sample_log_uniform

SCENES = ("back_lighting", "calm_sea", "large_waves", "sea_fog", "sea_sky_line")
_MIN_ROUGH_SLOPE = 0.09
_MAX_FOG_VISIBILITY_M = 1000.0


@dataclass(frozen=True, slots=True)
class Weather:
    """The camera geometry and the thermal conditions of one scene."""

    horizon: float
    """The horizon's row as a fraction of the frame height; negative when it is above the frame."""
    field_of_view: float
    """Vertical, in radians."""
    height: float
    """The camera's height above the water, in metres."""
    water: float
    """The water temperature in kelvin."""
    air: float
    """The air temperature in kelvin."""
    clearness: float
    """The air temperature minus the apparent temperature of the zenith, in kelvin."""
    slope: float
    """The root-mean-square wave slope."""
    glitter: float
    """The maximum increase from sun glint, in kelvin."""
    visibility: float
    """The distance in metres at which transmission falls to 1/e."""

    @property
    def scene(self) -> str:
        """The scene class. Fog has priority, then, as in the paper, horizon, glint and waves."""
        if self.visibility < _MAX_FOG_VISIBILITY_M:
            return "sea_fog"
        if self.horizon > 0:
            return "sea_sky_line"
        if self.glitter > 0:
            return "back_lighting"
        return "large_waves" if self.slope > _MIN_ROUGH_SLOPE else "calm_sea"


def sample_weather(rng: np.random.Generator, scene: str) -> Weather:
    """Sample conditions of the class `scene`, which may include those of lower-priority classes."""
    if scene not in SCENES:
        raise ValueError(f"scene must be one of {', '.join(SCENES)}, got {scene!r}")
    is_foggy, has_horizon = scene == "sea_fog", scene == "sea_sky_line"
    is_rough = scene == "large_waves" or (scene in ("back_lighting", "sea_sky_line") and rng.random() < 0.4)
    has_glitter = scene == "back_lighting" or (has_horizon and rng.random() < 0.2)
    field_of_view = sample_log_uniform(rng, 0.06, 0.35)
    # The top row's angle below the horizon, in radians. At long range, only large waves are resolved.
    top_depression = rng.uniform(0.01, 0.08) if is_rough else rng.uniform(0.08, 0.2)
    horizon = rng.uniform(0.15, 0.7) if has_horizon else -top_depression / field_of_view
    clearness = rng.uniform(1, 4) if is_foggy else sample_log_uniform(rng, 15, 40)
    water = rng.uniform(277, 301)
    # Fog forms in warm air over cold water. Cold air must be colder than the sky that the water reflects.
    air_excess_kelvin = (
        rng.uniform(1, 4) + 2 * is_foggy
        if is_foggy or rng.random() < 0.85
        else -0.3 * clearness - rng.uniform(2, 5)
    )
    return Weather(
        horizon=rng.uniform(-0.1, 0.4) if is_foggy else horizon,
        field_of_view=field_of_view,
        height=sample_log_uniform(rng, 5, 35),
        water=water,
        air=water + air_excess_kelvin,
        clearness=clearness,
        slope=rng.uniform(0.13, 0.26) if is_rough else sample_log_uniform(rng, 0.02, 0.05),
        glitter=sample_log_uniform(rng, 15, 60) if has_glitter else 0.0,
        visibility=sample_log_uniform(rng, 80, 500) if is_foggy else sample_log_uniform(rng, 10000, 50000),
    )
