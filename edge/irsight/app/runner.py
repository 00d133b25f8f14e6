"""One camera's run: a source, a pipeline and outputs, assembled from a configuration."""

from collections.abc import Sequence
from itertools import chain

from irsight.app.config import RunConfig
from irsight.app.frame_loop import FrameLoop
from irsight.app.model_advisor import ModelAdvisor
from irsight.app.output_factory import OutputContext, open_outputs
from irsight.app.pipeline_factory import load_pipeline
from irsight.outputs.base import Output
from irsight.outputs.run_statistics import RunStatistics


def run_camera(config: RunConfig, extra_outputs: Sequence[Output] = ()) -> int:
    """Process the configured source until it ends or a stop signal arrives. Return the exit code."""
    pipeline = load_pipeline(config.pipeline, config.source, config.rules)
    with FrameLoop() as loop:
        source = loop.open_source(config.source)
        loop.add_output(RunStatistics(tuple(region.name for region in config.rules.regions)))
        for output in chain(extra_outputs, open_outputs(OutputContext(config, source, pipeline))):
            loop.add_output(output)
        model_name = config.pipeline.model
        viewpoint = pipeline.model.about.get("detector", {}).get("viewpoint", "any")
        if model_name and viewpoint != "any":
            loop.add_output(ModelAdvisor(model_name))
        loop.run_pipeline(pipeline, config.pipeline)
    return loop.exit_code
