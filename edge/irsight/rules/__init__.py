"""Rules that filter targets and raise events. Pass them to `Pipeline.load(..., rules=[...])`."""

from irsight.rules.filtering import TargetFilter
from irsight.rules.regions import Line, Zone

Rule = TargetFilter | Zone | Line

__all__ = ["Line", "Rule", "TargetFilter", "Zone"]
