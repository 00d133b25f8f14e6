"""The simulated sea camera as a source."""

from irsight.simulator import DEMO_FPS, generate_demo_frames
from irsight.sources.live.latest_frame import deliver_live
from irsight.sources.source import OpenedSource, SourceContext


def open_source(name: str, context: SourceContext) -> OpenedSource:
    """Play the demonstration clip in real time."""
    options = context.options
    options.reject(
        name, "no source is named, so the simulator plays", "format", "size", "live", "fps", "units"
    )
    frames = deliver_live(generate_demo_frames(loop=options.loop), context, options.pace or DEMO_FPS)
    return OpenedSource(frames, name, DEMO_FPS, is_live=True)
