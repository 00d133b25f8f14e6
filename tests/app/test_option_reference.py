from pathlib import Path

from irsight.app.config import RunConfig
from irsight.app.config.option import format_flag, list_options
from tests.app.option_reference import generate_reference


def test_the_page_is_current_and_has_every_option_of_run():
    page = (Path(__file__).parents[2] / "docs/options.md").read_text()
    assert page == generate_reference(), "run: python -m tests.app.option_reference > docs/options.md"
    flags = [format_flag(name) for name, option in list_options(RunConfig).items() if not option.positional]
    assert flags and [flag for flag in flags if f"| `{flag}" not in page] == []
