from irsight.app.model_advisor import ModelAdvisor
from irsight.core.result import Result
from irsight.simulator import SeaCamera


def check_sea_view(model_name):
    advisor, camera = ModelAdvisor(model_name), SeaCamera(seed=1)
    advisor.write(Result(camera.shot(0).frame))
    advisor.close()


def test_only_a_model_for_another_viewpoint_gets_a_suggestion(caplog):
    check_sea_view("sea")
    assert not caplog.messages
    check_sea_view("aerial")
    assert "does not match model aerial; --model sea" in caplog.text
