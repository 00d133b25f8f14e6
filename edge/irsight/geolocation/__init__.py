"""Projection of pixels and targets onto the ground."""

from irsight.geolocation.geolocator import Geolocator, locate_pixel

__all__ = ["Geolocator", "locate_pixel"]
