"""Seeded thermal cameras with ground truth, at sea and on land, and a renderer of training data."""

from irsight.simulator.camera import DEMO_FPS, SeaCamera, Shot, generate_demo_frames
from irsight.simulator.sea_targets import TARGETS
from irsight.simulator.weather import SCENES

__all__ = ["DEMO_FPS", "SCENES", "TARGETS", "SeaCamera", "Shot", "generate_demo_frames"]
