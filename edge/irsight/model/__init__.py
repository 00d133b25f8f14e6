"""Models and their files."""

from irsight.model.model import Model

__all__ = ["Model"]
